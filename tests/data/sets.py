"""Small datasets, and ways to look at what loaders give."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np

import typedtensor as tt

ROOT = Path(__file__).parents[2]


def pixels(count, shape=(3, 6, 7)):
    return np.random.default_rng(0).integers(0, 256, (count, *shape), dtype=np.uint8)


def images(count):
    """Each image's target is its index."""
    return tt.Dataset.from_images(pixels(count), np.arange(count), "NCHW")


def augmented(count):
    return images(count).augment(tt.RandomAffine(degrees=30, translate=0.2)).normalize(0.5, 0.25)


def indices(batches):
    return [i for batch in batches for i in np.asarray(batch.indices)[np.asarray(batch.valid)].tolist()]


def rows(batches):
    """The index and bytes of every row that is not padding."""
    return [
        (index, row.tobytes())
        for batch in batches
        for index, row, valid in zip(
            *map(np.asarray, (batch.indices, batch.inputs, batch.valid)), strict=True
        )
        if valid
    ]


def dealt_back(ranks):
    """The ranks' rows in the order of the epoch, given each rank's list of batches."""
    result = []
    for step in zip(*ranks, strict=True):
        hands = [rows([batch]) for batch in step]
        result += [hand[k] for k in range(len(hands[0])) for hand in hands if k < len(hand)]
    return result


def run_python(*arguments, cwd=ROOT, timeout=240):
    environment = os.environ | {
        "PYTHONPATH": str(ROOT),
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    }
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=environment,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def scored():
    """Scores and labels for `guess`."""
    return tt.Dataset(pixels(41, (3,)).astype("f4"), np.arange(41) % 3)


def guess(scores):
    return scores


def refusal(attempt):
    try:
        attempt()
    except ValueError as error:
        return str(error)
    return "accepted"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def torchrun(*arguments, cwd=ROOT):
    meeting = "--master-addr=127.0.0.1", f"--master-port={free_port()}"
    return run_python("-m", "torch.distributed.run", "--nproc-per-node=2", *meeting, *arguments, cwd=cwd)
