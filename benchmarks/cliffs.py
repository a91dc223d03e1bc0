"""Time per pixel from each side to the next, and the largest jumps in it."""

import argparse
from collections import deque
from collections.abc import Callable
from itertools import islice, pairwise
from typing import Any

import typedtensor as tt
from benchmarks.timing import batches_per_second
from benchmarks.workloads import DEGREES, MEAN, SHEAR, SHIFT, STD, ZOOM, epochs, noise

# Each power of two, where caches alias, and each point at which a kernel changes its method.
SIDES = [
    side + step for side in (16, 32, 48, 64, 96, 128, 150, 192, 256, 384, 512, 1024) for step in (-1, 0, 1)
]
BATCH_ELEMENTS, SOURCE_BYTES = 1 << 20, 64 << 20
TURNS = 4
STEPS: dict[str, Callable[[Any, int], Any]] = {
    "plain": lambda data, side: data,
    "crop": lambda data, side: data.random_crop(side, 4).augment(tt.RandomFlip()),
    "affine": lambda data, side: data.augment(tt.RandomAffine(DEGREES, SHIFT, ZOOM, SHEAR)),
    "steep turn": lambda data, side: data.augment(tt.RandomRotation((60, 90), interpolation="nearest")),
    "resized crop": lambda data, side: data.random_resized_crop(side),
    "blur": lambda data, side: data.augment(tt.GaussianBlur(5)),
}


def nanoseconds_per_pixel(step: str, side: int, channels: int, pixels: Any, seconds: float) -> float:
    size = side * side * channels
    images = pixels[: len(pixels) // size * size].reshape(-1, side, side, channels)
    batch_size = 2 * -(-BATCH_ELEMENTS // (2 * size))
    data = STEPS[step](tt.Dataset.from_images(images, layout="NHWC"), side).normalize(MEAN, STD)
    epoch = epochs(data, batch_size)
    # Touching fresh buffers for large batches can take longer than a whole pass.
    deque(islice(epoch(), 6), maxlen=1)
    return 1e9 / (batches_per_second(epoch, seconds, 1) * batch_size * side * side)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.03, help="the length of each pass")
    options = parser.parse_args()
    pixels, jumps = noise(SOURCE_BYTES), []
    for step in STEPS:
        for channels in 1, 3:
            # In turns, so that a disturbance does not take all of one side's passes.
            turns = [
                [nanoseconds_per_pixel(step, side, channels, pixels, options.seconds) for side in SIDES]
                for _ in range(TURNS)
            ]
            times = dict(zip(SIDES, map(min, *turns), strict=True))
            name = f"{step}, {channels} channel{'s' * (channels > 1)}"
            print(f"{name}:", *(f"{side}:{time:.2f}" for side, time in times.items()), flush=True)
            jumps += [
                (max(times[a], times[b]) / min(times[a], times[b]), f"{name}, from {a} to {b}")
                for a, b in pairwise(SIDES)
                if b == a + 1
            ]
    print("\nLargest jumps:", *(f"{jump:.2f}x  {name}" for jump, name in sorted(jumps)[:-11:-1]), sep="\n")


if __name__ == "__main__":
    main()
