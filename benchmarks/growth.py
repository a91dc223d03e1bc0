"""Start-up costs, and how time and memory grow with the number of samples. Memory is read on Linux."""

import argparse
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

import typedtensor as tt
from benchmarks.timing import THREADS, batches_per_second
from benchmarks.workloads import MEAN, STD, epochs, noise, rng

START_UP = """
import time, numpy
images = numpy.ones((60_000, 28, 28), numpy.uint8)
times = [time.perf_counter()]
import typedtensor as tt
times.append(time.perf_counter())
tt.Dataset
times.append(time.perf_counter())
next(iter(tt.presets.mnist(tt.Dataset.from_images(images), train=True).batches(256, shuffle=True)))
times.append(time.perf_counter())
print(*numpy.diff(times) * 1000)
"""


def start_up() -> None:
    runs = [subprocess.check_output([sys.executable, "-c", START_UP]).split() for _ in range(7)]
    names = "import typedtensor, after NumPy", "loading the data layers on first use", "arrays to first batch"
    for name, milliseconds in zip(names, np.median(np.array(runs, float), axis=0), strict=True):
        print(f"{name}: {milliseconds:.1f} ms")


def private_megabytes() -> float:
    fields = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields["RssAnon"].split()[0]) / 1024


def growth(count: int, side: int) -> None:
    images = noise(count, side, side)
    data = tt.Dataset.from_images(images, np.zeros(count, np.uint8) + 1, layout="NHW")
    before = private_megabytes()
    epoch = epochs(data.augment(tt.RandomFlip()).normalize(MEAN, STD), 256)
    rate = 256 * batches_per_second(epoch, seconds=1)
    extra = private_megabytes() - before
    # What the machine itself charges for random rows, as they outgrow its caches and its page tables' caches.
    chosen = rng.integers(count, size=(4000, 256))
    bare = 256 * batches_per_second(lambda: (images.take(rows, 0) for rows in chosen), seconds=0.3)
    print(
        f"{count:>11,} images of side {side}: {1e9 / rate:5.1f} ns each, {extra:+.1f} MiB beyond the source; "
        f"numpy.take {1e9 / bare:5.1f} ns"
    )


def larger_than_memory(folder: Path, gigabytes: float) -> None:
    block = noise(1 << 24)
    path = folder / "typedtensor-benchmark.bin"
    with path.open("xb") as file:
        for _ in range(int(gigabytes * 1e9 / block.size)):
            file.write(block.data)
    try:
        stored = np.memmap(path, mode="r")
        for side, batch_size in (256, 64), (32, 512):
            size = side * side * 3
            images = stored[: len(stored) // size * size].reshape(-1, side, side, 3)
            data: Any = tt.presets.cifar(tt.Dataset.from_images(images), train=True)
            loader = data.batches(batch_size, shuffle=True, seed=0, threads=THREADS)
            start = time.perf_counter()
            count = sum(len(batch.indices) for batch in islice(loader, 100))
            rate = count / (time.perf_counter() - start)
            print(f"{gigabytes:g} GB mapped, {side} x {side} x 3, shuffled: {rate:,.0f} images a second")
    finally:
        path.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mapped", type=float, metavar="GB", help="also train from a file this large")
    parser.add_argument("--folder", type=Path, default=Path(), help="where to put that file")
    options = parser.parse_args()
    start_up()
    for count, side in (
        (60_000, 28),
        (600_000, 28),
        (6_000_000, 28),
        (1_000_000, 4),
        (10_000_000, 4),
        (100_000_000, 4),
    ):
        growth(count, side)
    if options.mapped:
        larger_than_memory(options.folder, options.mapped)


if __name__ == "__main__":
    main()
