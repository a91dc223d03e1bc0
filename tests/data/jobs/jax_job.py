"""One of two JAX processes: jax_job.py FOLDER PORT RANK."""

import pickle
import sys
from pathlib import Path

import jax

import typedtensor as tt
from tests.data.sets import guess, indices, scored

folder, port, rank = sys.argv[1:]
jax.config.update("jax_platforms", "cpu")
address = f"127.0.0.1:{port}"
jax.distributed.initialize(
    address, 2, int(rank), coordinator_bind_address=address, cluster_detection_method="deactivate"
)
loader = scored().batches(4, shuffle=True, seed=0, shard="auto").jax()
report = {"indices": indices(loader), "accuracy": tt.accuracy(loader, guess)}
Path(folder, f"{rank}.pickle").write_bytes(pickle.dumps(report))
