"""A fused parallel loop for each workload: the best that a user can do without C."""

from collections.abc import Iterator
from typing import Any

import numba
import numpy as np

from benchmarks.timing import THREADS, Epoch
from benchmarks.workloads import BIAS, GAIN, Workload, random_matrices, rng

numba.set_num_threads(THREADS)
compiled = numba.njit(parallel=True, fastmath=True)
f32, u32 = np.float32, np.uint32


def fused(work: Workload) -> Epoch | None:
    # The sizes are constants of the compiled loops.
    side, source_side, channels = work.side, work.shape[1], work.shape[3]
    last = side - 1

    @compiled
    def convert(images: Any, indices: Any, batch: Any) -> None:
        for k in numba.prange(len(indices)):
            source, target = images[indices[k]].ravel(), batch[k].ravel()
            for i in range(len(source)):
                target[i] = source[i] * GAIN + BIAS

    @compiled
    def warp(images: Any, indices: Any, batch: Any, matrices: Any) -> None:
        for k in numba.prange(len(indices)):
            image, matrix = images[indices[k]], matrices[k]
            for row in range(side):
                for column in range(side):
                    x = matrix[0, 0] * f32(column) + matrix[0, 1] * f32(row) + matrix[0, 2]
                    y = matrix[1, 0] * f32(column) + matrix[1, 1] * f32(row) + matrix[1, 2]
                    if not (0 <= x < source_side - 1 and 0 <= y < source_side - 1):
                        for c in range(channels):
                            batch[k, c, row, column] = BIAS
                        continue
                    left, top = u32(x), u32(y)
                    right, down = x - f32(left), y - f32(top)
                    for c in range(channels):
                        upper = (
                            f32(image[top, left, c]) * (f32(1) - right) + f32(image[top, left + 1, c]) * right
                        )
                        lower = (
                            f32(image[top + 1, left, c]) * (f32(1) - right)
                            + f32(image[top + 1, left + 1, c]) * right
                        )
                        batch[k, c, row, column] = (upper * (f32(1) - down) + lower * down) * GAIN + BIAS

    @compiled
    def crop_flip_cutout(images: Any, indices: Any, batch: Any, draws: Any) -> None:
        for k in numba.prange(len(indices)):
            image = images[indices[k]]
            columns = last - np.abs(last - np.abs(np.arange(side) + draws[k, 0] - 4))
            if draws[k, 2]:
                columns = columns[::-1].copy()
            for row in range(side):
                source = image[last - abs(last - abs(row + draws[k, 1] - 4))]
                for column in range(side):
                    for c in range(channels):
                        batch[k, c, row, column] = f32(source[u32(columns[column]), c]) * GAIN + BIAS
            batch[k, :, draws[k, 3] : draws[k, 3] + 8, draws[k, 4] : draws[k, 4] + 8] = BIAS

    def epoch() -> Iterator[Any]:
        for indices in work.shuffled():
            batch = np.empty((len(indices), channels, side, side), np.float32)
            if work.warps:
                warp(work.images, indices, batch, random_matrices(len(indices), source_side, side))
            elif work.name == "cifar":
                draws = rng.integers(0, (9, 9, 2, side - 7, side - 7), (len(indices), 5))
                crop_flip_cutout(work.images, indices, batch, draws)
            else:
                convert(work.images, indices, batch)
            yield batch, work.labels[indices]

    if work.name == "crop224":
        return None
    next(epoch())
    return epoch
