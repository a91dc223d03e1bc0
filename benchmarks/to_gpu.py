"""The reference workloads on a CUDA device, beside a fused Numba loop whose batches torch copies there."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch

from benchmarks.peers.with_numba import fused
from benchmarks.timing import THREADS, Epoch, batches_per_second
from benchmarks.workloads import WORKLOADS, dataset


def copied(epoch: Epoch, pins: bool) -> Iterator[Any]:
    for batch in epoch():
        tensors = map(torch.from_numpy, batch)
        yield [(x.pin_memory() if pins else x).to("cuda", non_blocking=True) for x in tensors]


def microseconds(epoch: Epoch) -> float:
    """Passes are long, so copies that are still under way at their ends count for little."""
    torch.cuda.synchronize()
    return 1e6 / batches_per_second(epoch, seconds=0.5)


def main() -> None:
    torch.set_num_threads(THREADS)
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}; microseconds a batch")
    print(f"{'':8}{'on the CPU':>12}{'copy alone':>12}{'on the GPU':>12}{'Numba':>12}")
    for name, work in WORKLOADS.items():
        loader = dataset(work).batches(work.batch_size, shuffle=True, drop_last=True, threads=THREADS)
        pinned = loader.torch()[0].inputs.pin_memory()
        times = [
            microseconds(partial(iter, loader.torch())),
            microseconds(partial(map, pinned.to, ["cuda"] * 16)),
            microseconds(partial(iter, loader.torch("cuda"))),
        ]
        if peer := fused(work):
            times.append(min(microseconds(partial(copied, peer, pins)) for pins in (False, True)))
        print(f"{name:8}" + "".join(f"{time:12,.0f}" for time in times), flush=True)


if __name__ == "__main__":
    main()
