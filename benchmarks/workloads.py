"""The five reference workloads: shuffled epochs from uint8 NHWC arrays to normalised float32 NCHW batches."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

import typedtensor as tt
from benchmarks.timing import THREADS, Epoch

MEAN, STD = 0.1307, 0.3081
GAIN, BIAS = np.float32(1 / (255 * STD)), np.float32(-MEAN / STD)
DEGREES, SHIFT, ZOOM, SHEAR = 45, 0.1, (0.6, 1.5), 17

rng = np.random.default_rng(0)


def noise(*shape: int) -> NDArray[np.uint8]:
    return rng.integers(0, 256, shape, dtype=np.uint8)


@dataclass(frozen=True)
class Workload:
    name: str
    shape: tuple[int, int, int, int]
    side: int
    batch_size: int

    @cached_property
    def images(self) -> NDArray[np.uint8]:
        """Fashion-MNIST where it applies and is at hand. No kernel's time depends on the pixels."""
        folder = os.environ.get("TYPEDTENSOR_FASHION_MNIST")
        if folder and self.side == 28:
            return np.array(tt.read_idx(f"{folder}/train-images-idx3-ubyte.gz")).reshape(self.shape)
        return noise(*self.shape)

    @cached_property
    def labels(self) -> NDArray[np.int64]:
        return rng.integers(0, 10, self.shape[0])

    @property
    def warps(self) -> bool:
        return self.name in ("affine", "warp224")

    def shuffled(self) -> NDArray[np.int64]:
        """The indices of an epoch's whole batches."""
        count = self.shape[0] // self.batch_size
        return rng.permutation(self.shape[0])[: count * self.batch_size].reshape(count, -1)


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("plain", (60_000, 28, 28, 1), 28, 256),
        Workload("affine", (60_000, 28, 28, 1), 28, 256),
        Workload("cifar", (50_000, 32, 32, 3), 32, 512),
        Workload("warp224", (2048, 256, 256, 3), 224, 64),
        Workload("crop224", (2048, 256, 256, 3), 224, 64),
    )
}


def dataset(work: Workload) -> "tt.Dataset[Any, Any]":
    data: tt.Dataset[Any, Any] = tt.Dataset.from_images(work.images, work.labels, layout="NHWC")
    if work.warps:
        data = data.augment(tt.RandomAffine(DEGREES, SHIFT, ZOOM, SHEAR))
    if work.name == "warp224":
        data = data.center_crop(work.side)
    if work.name == "cifar":
        data = data.random_crop(work.side, pad=4).augment(tt.RandomFlip(), tt.Cutout(8))
    if work.name == "crop224":
        data = data.random_resized_crop(work.side).augment(tt.RandomFlip())
    return data.normalize(MEAN, STD)


def epochs(data: "tt.Dataset[Any, Any]", batch_size: int, threads: int = THREADS) -> Epoch:
    loader = data.batches(batch_size, shuffle=True, seed=0, drop_last=True, threads=threads)
    return lambda: loader


def typedtensor(work: Workload) -> Epoch:
    return epochs(dataset(work), work.batch_size)


def one_thread(work: Workload) -> Epoch:
    return epochs(dataset(work), work.batch_size, threads=1)


def store_only(work: Workload) -> Epoch:
    """The limit for the workload: converting stored pixels of the final size, in order, and writing them."""
    images = noise(work.batch_size, work.shape[3], work.side, work.side)
    loader = (
        tt.Dataset.from_images(images, layout="NCHW")
        .normalize(MEAN, STD)
        .batches(
            work.batch_size,
            sampler=np.arange(work.shape[0]) % work.batch_size,
            drop_last=True,
            threads=THREADS,
        )
    )
    return lambda: loader


def random_matrices(count: int, source_side: int, side: int) -> NDArray[np.float32]:
    """The workloads' affine maps, from output to source."""
    angle = np.radians(rng.uniform(-DEGREES, DEGREES, count))
    slope = np.tan(np.radians(rng.uniform(-SHEAR, SHEAR, count)))
    cosine, sine = np.array([np.cos(angle), np.sin(angle)]) / rng.uniform(*ZOOM, count)
    matrices = np.empty((count, 2, 3), np.float32)
    matrices[:, :, :2] = np.array([[cosine, cosine * slope - sine], [sine, sine * slope + cosine]]).transpose(
        2, 0, 1
    )
    centres = (source_side - 1) / 2 + rng.uniform(-SHIFT, SHIFT, (count, 2)) * source_side
    matrices[:, :, 2] = centres - (matrices[:, :, 0] + matrices[:, :, 1]) * ((side - 1) / 2)
    return matrices


def random_boxes(count: int, side: int) -> list[list[int]]:
    """Top, left, height, width and whether to flip, for a random resized crop."""
    root = np.sqrt(rng.uniform(0.08, 1, count)) * side
    stretch = (4 / 3) ** rng.uniform(-0.5, 0.5, count)
    sizes = np.clip([root / stretch, root * stretch], 1, side).astype(int)
    boxes: list[list[int]] = np.vstack(
        [rng.integers(side - sizes + 1), sizes, rng.integers(2, size=count)]
    ).T.tolist()
    return boxes
