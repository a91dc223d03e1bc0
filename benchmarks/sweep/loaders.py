"""The loader over batch sizes, image sizes, layouts, dtypes, sources and frameworks."""

import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

import typedtensor as tt
from benchmarks.sweep import opencv_transforms as cv
from benchmarks.sweep.cases import SOURCE_BYTES, Case, Cases, Images, by_hand, copying
from benchmarks.sweep.functions import BORDERS
from benchmarks.timing import THREADS
from benchmarks.workloads import BIAS, DEGREES, GAIN, MEAN, STD, ZOOM, rng

TORCH_DTYPES = {
    tt.Float: torch.float32,
    tt.Half: torch.float16,
    tt.BFloat16: torch.bfloat16,
    tt.UInt8: torch.uint8,
}


def filling(height: int, width: int, channels: int = 3, layout: str = "NHWC", dtype: str = "uint8") -> Images:
    return Images(
        max(SOURCE_BYTES // (height * width * channels), 32), height, width, channels, layout, dtype
    )


def mapped(array: NDArray[Any]) -> NDArray[Any]:
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, array)
        view: NDArray[Any] = np.load(file.name, mmap_mode="r")
    return view


def loader(
    images: Images,
    batch_size: int,
    step: str = "plain",
    padding: Any = "constant",
    dtype: type[tt.DType] = tt.Float,
    channels_last: bool = False,
    view: Callable[[NDArray[Any]], NDArray[Any]] = np.asarray,
    form: str = "numpy",
) -> Case:
    is_planar = images.layout == "NCHW"
    source = view(images.planar if is_planar else images.interleaved)
    labels = rng.integers(10, size=len(source))
    data: Any = tt.Dataset.from_images(source, labels, layout="NCHW" if is_planar else "NHWC")
    if step == "affine":
        data = data.augment(tt.RandomAffine(DEGREES, scale=ZOOM, padding=padding))
    elif step == "crop":
        data = data.random_crop((images.height, images.width), 4, padding).augment(tt.RandomFlip())
    if dtype is not tt.UInt8:
        data = (data.standardize if images.dtype == "float32" else data.normalize)(MEAN, STD, dtype)
    ours = (data.channels_last() if channels_last else data).batches(
        batch_size, shuffle=True, seed=0, drop_last=True, threads=THREADS
    )
    ours = getattr(ours, form)()

    def augmented(image: NDArray[Any]) -> NDArray[Any]:
        image = cv2.merge(list(image)) if is_planar else image
        result = (
            cv.affine(image, BORDERS[padding])
            if step == "affine"
            else cv.flip(cv.padded_crop(image, BORDERS[padding]))
        )
        return np.atleast_3d(result)

    def selected(indices: NDArray[np.int64]) -> NDArray[Any]:
        """In the order of the result's axes."""
        if step == "plain":
            batch = source.take(indices, 0) if source.flags.c_contiguous else source[indices]
            batch = batch.transpose(0, 2, 3, 1) if is_planar else batch
        else:
            batch = np.array([augmented(source[index]) for index in indices.tolist()])
        return batch if channels_last else batch.transpose(0, 3, 1, 2)

    hand_off = hand_offs(form)

    def with_numpy(indices: NDArray[np.int64]) -> Any:
        batch = selected(indices).astype(np.uint8 if dtype is tt.UInt8 else np.float32, "C", copy=False)
        if dtype is not tt.UInt8:
            batch *= GAIN
            batch += BIAS
        return hand_off(batch), hand_off(labels[indices])

    def with_torch(indices: NDArray[np.int64]) -> Any:
        batch = torch.from_numpy(selected(indices)).to(
            TORCH_DTYPES[dtype], memory_format=torch.contiguous_format
        )
        return batch.contiguous() if dtype is tt.UInt8 else batch.mul_(float(GAIN)).add_(float(BIAS)), labels[
            indices
        ]

    peers = by_hand(with_torch, len(source), batch_size, "torch") if form != "jax" else {}
    if dtype in (tt.Float, tt.UInt8):
        peers |= by_hand(with_numpy, len(source), batch_size, "NumPy" if step == "plain" else "OpenCV")
    only_copies = (
        step == "plain" and dtype is tt.UInt8 and (channels_last != is_planar or images.channels == 1)
    )
    elements = batch_size * source[0].size
    copy = copying(elements * source.itemsize, elements * TORCH_DTYPES[dtype].itemsize, source)
    return Case(lambda: ours, peers, copy, only_copies)


def hand_offs(form: str) -> Callable[[Any], Any]:
    if form == "jax":
        import jax

        return jax.device_put
    return torch.from_numpy if form == "torch" else lambda array: array


def cases() -> Cases:
    digits, tiles, photos = filling(28, 28, 1), filling(32, 32), filling(224, 224)
    for step in "plain", "affine":
        for size in 1, 4, 16, 64, 1000, 4096:
            yield f"{step}, batches of {size}, {digits}", partial(loader, digits, size, step)
    sides = [(8, 8), (15, 17), (31, 33), (48, 48), (65, 63), (97, 150), (255, 257), (512, 512), (1024, 1024)]
    for (height, width), channels in zip(
        sides * 2, [3, 1, 4, 1, 3, 4, 1, 3, 3, 1, 3, 3, 4, 1, 3, 3, 1, 1], strict=True
    ):
        images = filling(height, width, channels, "NCHW" if (height + channels) % 3 == 0 else "NHWC")
        size = min(max(400_000 // (height * width), 4), 256)
        for step in "plain", "crop", "affine":
            yield f"{step}, batches of {size}, {images}", partial(loader, images, size, step, "reflect")
    for images, size in (tiles, 128), (photos, 32):
        variants: dict[str, dict[str, Any]] = {
            f"to {dtype}": {"dtype": dtype} for dtype in (tt.Half, tt.BFloat16, tt.UInt8)
        }
        variants |= {
            f"to channels-last {dtype}": {"dtype": dtype, "channels_last": True}
            for dtype in (tt.Float, tt.UInt8)
        }
        variants |= {"mapped": {"view": mapped}, "BGR view": {"view": lambda array: array[..., ::-1]}}
        variants |= {"every other sample": {"view": lambda array: array[::2]}, "edge": {"padding": "edge"}}
        variants |= {f"as {form}": {"form": form} for form in ("torch", "jax")}
        for step in "plain", "crop", "affine":
            for name, settings in variants.items():
                if step != "plain" or name != "edge":
                    yield f"{step}, {name}, {images}", partial(loader, images, size, step, **settings)
        for source in (
            images._replace(dtype="uint16"),
            images._replace(dtype="float32"),
            images._replace(layout="NCHW"),
        ):
            for step in "plain", "crop", "affine":
                yield f"{step}, {source}", partial(loader, source, size, step)
