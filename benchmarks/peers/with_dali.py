"""DALI on the CPU. It has no reflect padding for crops, so `cifar` is padded with zeros."""

from collections.abc import Iterator
from typing import Any

from nvidia.dali import Pipeline, fn, types

from benchmarks.timing import THREADS, Epoch, calls
from benchmarks.workloads import MEAN, STD, Workload, random_matrices


def pipeline(work: Workload) -> Epoch:
    size = work.side, work.side

    def batches() -> Iterator[Any]:
        for indices in work.shuffled():
            matrices = random_matrices(len(indices), work.shape[1], work.side)
            yield work.images.take(indices, 0), work.labels[indices], matrices

    with Pipeline(work.batch_size, THREADS, device_id=None) as graph:
        images, labels, matrices = fn.external_source(batches, 3, cycle=True, layout=["HWC"], no_copy=True)
        if work.warps:
            images = fn.warp_affine(images, matrices, size=size, fill_value=0)
        if work.name == "crop224":
            images = fn.random_resized_crop(images, size=size)
        if work.name == "cifar":
            corner = fn.random.uniform(range=(-4, 4), shape=2, dtype=types.INT32)
            images = fn.slice(images, start=corner, shape=size, axes=[0, 1], out_of_bounds_policy="pad")
            images = fn.erase(
                images, anchor=fn.random.uniform(range=(0, 24), shape=2), shape=[8.0, 8.0], axes=[0, 1]
            )
        mirror = fn.random.coin_flip() if work.name in ("cifar", "crop224") else 0
        images = fn.crop_mirror_normalize(
            images, mean=255 * MEAN, std=255 * STD, mirror=mirror, output_layout="CHW"
        )
        graph.set_outputs(images, labels)
    return calls(graph.run)
