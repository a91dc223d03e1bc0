"""Other ways through a dataset: masks, Python functions, items, samplers, single samples and statistics."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch.utils.data import WeightedRandomSampler

import typedtensor as tt
from benchmarks.peers.by_hand import normalized
from benchmarks.sweep import opencv_transforms as cv
from benchmarks.sweep.cases import SOURCE_BYTES, Case, Cases, Images, by_hand, copying
from benchmarks.sweep.loaders import filling
from benchmarks.sweep.transforms import to_floats
from benchmarks.timing import THREADS, calls
from benchmarks.workloads import DEGREES, MEAN, STD, ZOOM, epochs, noise, random_matrices, rng

WARP = tt.RandomAffine(DEGREES, scale=ZOOM)


def labelled(images: Images) -> tuple[NDArray[Any], NDArray[Any], Any]:
    source, labels = images.interleaved, rng.integers(10, size=images.count)
    return source, labels, tt.Dataset.from_images(source, labels, layout="NHWC")


def with_masks(images: Images, size: int, step: str) -> Case:
    source, masks = images.interleaved, noise(images.count, images.height, images.width) % 21
    data: Any = tt.Dataset.from_images(source, masks=masks, layout="NHWC")
    data = data.augment(WARP if step == "affine" else tt.RandomFlip())

    def make(indices: NDArray[np.int64]) -> Any:
        pairs = []
        for index, matrix in zip(
            indices.tolist(), random_matrices(size, images.width, images.width), strict=True
        ):
            pair = source[index], masks[index]
            if step == "affine":
                flags = cv2.INTER_LINEAR, cv2.INTER_NEAREST
                pair = [
                    cv2.warpAffine(x, matrix, pair[1].shape, flags=flag)
                    for x, flag in zip(pair, flags, strict=True)
                ]
            elif index % 2:
                pair = [cv2.flip(x, 1) for x in pair]
            pairs.append(pair)
        return normalized([pair[0] for pair in pairs]), np.array([pair[1] for pair in pairs], np.int64)

    peers = by_hand(make, images.count, size, "OpenCV")
    return Case(epochs(data.normalize(MEAN, STD), size), peers, to_floats(images, size))


def patches(images: Images, side: int, size: int, step: str, mask_dtype: str) -> Case:
    """Crops, turned or not, from images and masks that are several times their size."""
    source = images.interleaved
    masks = (noise(images.count, images.height, images.width) % 21).astype(mask_dtype)
    data: Any = tt.Dataset.from_images(source, masks=masks, layout="NHWC")
    data = (data.augment(WARP) if step == "affine" else data).random_crop(side)

    def make(indices: NDArray[np.int64]) -> Any:
        pairs = []
        corners = rng.integers(images.width - side, size=(size, 2)).tolist()
        for index, (x, y), matrix in zip(
            indices.tolist(), corners, random_matrices(size, side, side), strict=True
        ):
            if step == "affine":
                matrix[:, 2] += x, y
                flags = cv2.INTER_LINEAR, cv2.INTER_NEAREST
                pairs.append(
                    [
                        cv2.warpAffine(part[index], matrix, (side, side), flags=flag | cv2.WARP_INVERSE_MAP)
                        for part, flag in zip((source, masks), flags, strict=True)
                    ]
                )
            else:
                pairs.append([part[index, y : y + side, x : x + side] for part in (source, masks)])
        return normalized([pair[0] for pair in pairs]), np.array([pair[1] for pair in pairs], np.int64)

    peers = by_hand(make, images.count, size, "OpenCV")
    return Case(epochs(data.normalize(MEAN, STD), size), peers, to_floats(filling(side, side), size))


def with_function(images: Images, size: int) -> Case:
    """The function does nothing, which leaves what it costs to have one."""
    source, labels, data = labelled(images)
    data = data.augment(tt.RandomFlip()).map_batches(lambda x: x).normalize(MEAN, STD)

    def make(indices: NDArray[np.int64]) -> Any:
        return normalized([cv.flip(source[index]) for index in indices.tolist()]), labels[indices]

    return Case(epochs(data, size), by_hand(make, images.count, size, "OpenCV"), to_floats(images, size))


def flipped_items(
    data: Any, items: list[tuple[Any, int]], prepare: Callable[[Any], Any], results: Images, size: int
) -> Case:
    """The peer's `prepare` does to one image what `data` does."""

    def make(indices: NDArray[np.int64]) -> Any:
        chosen = [items[index] for index in indices.tolist()]
        return normalized([cv.flip(prepare(x)) for x, _ in chosen]), np.array([y for _, y in chosen])

    ours = epochs(data.augment(tt.RandomFlip()).normalize(MEAN, STD), size)
    return Case(ours, by_hand(make, len(items), size, "OpenCV"), to_floats(results, size))


def from_items(images: Images, size: int, kind: Callable[[NDArray[Any]], Any]) -> Case:
    items = [(kind(image), index % 10) for index, image in enumerate(images.interleaved[: 64 * size])]
    return flipped_items(tt.Dataset.from_items(items), items, np.asarray, images, size)


def of_many_sizes(side: int, size: int) -> Case:
    """Of large ones, there are more sizes than a dataset keeps compiled steps for."""
    pixels, items = noise(SOURCE_BYTES), []
    for index, (height, width) in enumerate(rng.integers(side, 2 * side, (32768, 2)).tolist()):
        start = rng.integers(len(pixels) - 3 * height * width)
        items.append((pixels[start : start + 3 * height * width].reshape(height, width, 3), index % 10))
    data = tt.Dataset.from_items(items).resize(side)
    return flipped_items(data, items, partial(cv2.resize, dsize=(side, side)), filling(side, side), size)


def table(columns: int, size: int, dtype: str) -> Case:
    source = rng.random((4_000_000 // columns, columns)).astype(dtype)
    labels = rng.integers(10, size=len(source))
    mean, std = rng.random((2, columns), np.float32) + 1
    data = tt.Dataset(source, labels).to(tt.Float).standardize(mean, std)

    def make(indices: NDArray[np.int64]) -> Any:
        batch = source.take(indices, 0).astype(np.float32, copy=False)
        batch -= mean
        batch /= std
        return batch, labels[indices]

    copy = copying(size * source[0].nbytes, 4 * size * columns, source)
    return Case(epochs(data, size), by_hand(make, len(source), size, "NumPy"), copy)


def weighted(count: int, replacement: bool) -> Case:
    """An epoch's order, up to its first batch."""
    weights, drawn = rng.random(count), count if replacement else count // 2
    sampler = tt.WeightedSampler(weights, drawn, replacement=replacement)
    loader = tt.Dataset(np.arange(count)).batches(64, sampler=sampler, threads=THREADS)
    theirs = WeightedRandomSampler(torch.from_numpy(weights), drawn, replacement)
    shares = weights / weights.sum()
    peers = {
        "torch": calls(lambda: next(iter(theirs))),
        "NumPy": calls(lambda: rng.choice(count, drawn, replacement, shares)),
    }
    return Case(calls(lambda: next(iter(loader))), peers, calls(weights.copy))


def one_sample(images: Images, is_in_hand: bool) -> Case:
    source, labels, data = labelled(images._replace(count=16))
    data = data.augment(WARP).normalize(MEAN, STD)
    steps = data.steps
    ours = calls((lambda: steps(source[3])) if is_in_hand else lambda: data[3])
    peer = calls(lambda: (normalized([cv.affine(source[3])]), labels[3]))
    return Case(ours, {"OpenCV": peer}, to_floats(images, 1))


def stats(images: Images) -> Case:
    source, _, data = labelled(images._replace(count=images.count // 4))
    rows, tensor = source.reshape(len(source), -1, images.channels), torch.from_numpy(source)
    peers = {
        "OpenCV": calls(lambda: cv2.meanStdDev(rows)),
        "torch": calls(lambda: torch.std_mean(tensor.float(), (0, 1, 2))),
    }
    return Case(calls(data.stats), peers, calls(source.copy))


def cases() -> Cases:
    for images, size in (filling(32, 32), 128), (filling(224, 224), 32):
        for step in "flip", "affine":
            yield f"{step} with masks, {images}", partial(with_masks, images, size, step)
        yield f"map_batches, {images}", partial(with_function, images, size)
        yield f"from_items of arrays, {images}", partial(from_items, images, size, np.asarray)
        yield f"from_items of tensors, {images}", partial(from_items, images, size, torch.from_numpy)
        yield f"from_items of pictures, {images}", partial(from_items, images, size, Image.fromarray)
        yield f"from_items of many sizes, to {images}", partial(of_many_sizes, images.height, size)
        yield f"ds[i], {images}", partial(one_sample, images, False)
        yield f"ds.steps(image), {images}", partial(one_sample, images, True)
        yield f"stats, {images}", partial(stats, images)
    for step, dtype in ("crop", "uint8"), ("crop", "int64"), ("affine", "uint8"), ("affine", "int16"):
        name = f"{step} to 224 with {dtype} masks, {filling(1024, 1024)}"
        yield name, partial(patches, filling(1024, 1024), 224, 8, step, dtype)
    for columns, size, dtype in (
        (4, 256, "float32"),
        (30, 64, "float64"),
        (30, 1024, "float32"),
        (784, 256, "float32"),
    ):
        yield f"table of {columns} {dtype} columns, batches of {size}", partial(table, columns, size, dtype)
    for count in 60_000, 1_300_000:
        for replacement in True, False:
            name = f"WeightedSampler {'with' if replacement else 'without'} replacement, {count:,} weights"
            yield name, partial(weighted, count, replacement)
