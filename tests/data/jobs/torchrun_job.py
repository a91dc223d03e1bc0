"""Run by torchrun. Each rank writes what it saw to the folder given."""

import pickle
import sys
from pathlib import Path

import torch.distributed as dist

import typedtensor as tt
from tests.data.sets import augmented, guess, refusal, scored

ds = augmented(41)
report = {"before the group": list(ds.batches(4, shuffle=True, seed=0, shard="auto").numpy())}
dist.init_process_group("gloo")
loader = ds.batches(4, shuffle=True, seed=0, shard="auto").torch()
report |= {
    "epochs": [list(loader), list(loader)],
    "accuracy": [
        tt.accuracy(scored().batches(4, **options).torch(), guess, samples)
        for options in ({"shard": "auto"}, {"shard": "auto", "pad_last": True}, {"shard": False})
        for samples in (None, 9)
    ],
    "no shard": refusal(lambda: ds.batches(4)),
    "own seeds": refusal(lambda: ds.batches(4, shuffle=True, seed=2**63 + dist.get_rank(), shard="auto")),
}
Path(sys.argv[1], f"{dist.get_rank()}.pickle").write_bytes(pickle.dumps(report))
dist.destroy_process_group()
