"""One OpenCV call for each image, and NumPy over the batch."""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.timing import THREADS, Epoch
from benchmarks.workloads import BIAS, GAIN, Workload, random_boxes, random_matrices

cv2.setNumThreads(0)
pool = ThreadPoolExecutor(THREADS)


def normalized(images: NDArray[Any] | list[NDArray[Any]]) -> NDArray[np.float32]:
    """From HWC images to float32 NCHW."""
    if isinstance(images, list):
        planar = np.empty((len(images), *images[0].transpose(2, 0, 1).shape), np.float32)
        for image, target in zip(images, planar, strict=True):
            target[...] = image.transpose(2, 0, 1)
    else:
        planar = images.transpose(0, 3, 1, 2).astype(np.float32, order="C")
    planar *= GAIN
    planar += BIAS
    return planar


def in_threads(
    make: Callable[[NDArray[np.int64]], Any], batches: Iterable[NDArray[np.int64]]
) -> Iterator[Any]:
    """A few batches ahead, so that an epoch cut short leaves little running."""
    ahead = []
    try:
        for indices in batches:
            ahead.append(pool.submit(make, indices))
            if len(ahead) > THREADS:
                yield ahead.pop(0).result()
        while ahead:
            yield ahead.pop(0).result()
    finally:
        for future in ahead:
            future.cancel()


def opencv(work: Workload) -> Epoch | None:
    """OpenCV does not antialias, which is less work than the workload asks for."""
    images, labels, size = work.images, work.labels, (work.side, work.side)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP

    def make(indices: NDArray[np.int64]) -> Any:
        if work.name == "plain":
            return normalized(images.take(indices, 0)), labels[indices]
        batch = np.empty((len(indices), *size, work.shape[3]), np.uint8)
        if work.warps:
            matrices = random_matrices(len(indices), work.shape[1], work.side)
            for index, matrix, target in zip(indices.tolist(), matrices, batch, strict=True):
                cv2.warpAffine(images[index], matrix, size, target, flags)
        else:
            boxes = random_boxes(len(indices), work.shape[1])
            for index, (top, left, height, width, flip), target in zip(
                indices.tolist(), boxes, batch, strict=True
            ):
                box = images[index, top : top + height, left : left + width]
                cv2.resize(cv2.flip(box, 1) if flip else box, size, target)
        return normalized(batch), labels[indices]

    if work.name == "cifar":
        return None
    # On small images, threads only fight over the GIL.
    if math.prod(size) > 10_000:
        return lambda: in_threads(make, work.shuffled())
    return lambda: map(make, work.shuffled())
