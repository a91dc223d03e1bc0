"""The kernel functions, beside NumPy, torch and OpenCV."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

import typedtensor as tt
from benchmarks.peers.by_hand import pool
from benchmarks.sweep.cases import SOURCE_BYTES, Case, Cases, Images, copying
from benchmarks.timing import THREADS, Epoch, calls
from benchmarks.workloads import BIAS, GAIN, MEAN, STD, random_matrices, rng

BORDERS = {"constant": cv2.BORDER_CONSTANT, "edge": cv2.BORDER_REPLICATE, "reflect": cv2.BORDER_REFLECT_101}
TORCH_BORDERS = {"constant": "zeros", "edge": "border", "reflect": "reflection"}
SIZES = [
    Images(1, 28, 28, 1),
    Images(4096, 8, 8, 1),
    Images(256, 28, 28, 1),
    Images(100, 37, 61, 3, "NCHW"),
    Images(128, 32, 32),
    Images(1, 224, 224),
    Images(32, 224, 224, 3, "NCHW"),
    Images(16, 301, 199, 4),
    Images(1, 1024, 1024),
    Images(4, 1024, 1024, 1),
]
FLOAT_SIZES = [Images(256, 28, 28, 1, "NCHW", "float32"), Images(32, 224, 224, 3, "NCHW", "float32")]


def in_halves(work: Callable[[slice], object], count: int) -> Callable[[], object]:
    parts = [slice(count * i // THREADS, count * (i + 1) // THREADS) for i in range(THREADS)]
    return lambda: list(pool.map(work, parts))


def gather(images: Images) -> Case:
    source = images._replace(count=max(8 * images.count, 16)).planar.copy()
    indices = rng.integers(len(source), size=images.count)
    tensor, tensor_indices = torch.from_numpy(source), torch.from_numpy(indices)
    peers = {
        "NumPy": calls(lambda: source.take(indices, 0)),
        "torch": calls(lambda: tensor.index_select(0, tensor_indices)),
    }
    size = source[0].nbytes * images.count
    return Case(calls(lambda: tt.gather(source, indices)), peers, copying(size, size), only_copies=True)


def gather_anew(images: Images) -> Case:
    """Other rows each time, from a source too large for the caches."""
    source = images._replace(count=SOURCE_BYTES // images.planar[0].nbytes).planar.copy()
    tensor, indices = torch.from_numpy(source), rng.integers(len(source), size=(1000, images.count))
    peers: dict[str, Epoch] = {
        "NumPy": lambda: (source.take(each, 0) for each in indices),
        "torch": lambda: (tensor.index_select(0, each) for each in torch.from_numpy(indices)),
    }
    size = source[0].nbytes * images.count
    return Case(partial(map, partial(tt.gather, source), indices), peers, copying(size, size, source), True)


def scale(images: Images, dtype: type[tt.DType]) -> Case:
    source = images.planar
    tensor = torch.from_numpy(source)
    torch_dtype = {tt.Float: torch.float32, tt.Half: torch.float16, tt.BFloat16: torch.bfloat16}[dtype]
    ours = tt.normalize if source.dtype.kind == "u" else tt.standardize

    def with_numpy() -> NDArray[Any]:
        result: NDArray[Any] = np.multiply(source, GAIN, dtype=np.float32, order="C")
        result += BIAS
        return result

    def with_torch() -> torch.Tensor:
        result = tensor.to(torch_dtype, copy=True, memory_format=torch.contiguous_format)
        return result.mul_(float(GAIN)).add_(float(BIAS))

    peers = {"torch": calls(with_torch)} | ({"NumPy": calls(with_numpy)} if dtype is tt.Float else {})
    return Case(
        calls(lambda: ours(source, MEAN, STD, dtype)),
        peers,
        copying(source.nbytes, source.size * torch_dtype.itemsize),
    )


def with_opencv(
    images: Images, size: tuple[int, int], run: Callable[[Any, int, Any], object]
) -> dict[str, Epoch]:
    """Calls `run(picture, image's number, target)` on whole images, or on planes if they are stored so."""
    is_packed = images.layout == "NHWC"
    source = images.interleaved[:, None] if is_packed else images.planar
    result = np.empty((*source.shape[:2], *size, *source.shape[4:]), source.dtype)

    def work(part: slice) -> None:
        for number in range(images.count)[part]:
            for picture, target in zip(source[number], result[number], strict=True):
                run(picture, number, target)

    def inside_opencv() -> None:
        cv2.setNumThreads(THREADS)
        work(slice(None))
        cv2.setNumThreads(0)

    threaded = in_halves(work, images.count) if images.count > 1 else inside_opencv
    return {"OpenCV": calls(lambda: work(slice(None))), "OpenCV, threads": calls(threaded)}


def warp(images: Images, padding: Any, interpolation: Any) -> Case:
    source, size = images.planar, (images.height, images.width)
    matrices = random_matrices(images.count, min(size), min(size)).astype(np.float64)
    flags = cv2.INTER_LINEAR if interpolation == "bilinear" else cv2.INTER_NEAREST
    tensor, theta = torch.from_numpy(source), torch.from_numpy(random_matrices(images.count, 1, 1))

    def with_torch() -> torch.Tensor:
        grid = functional.affine_grid(theta, list(source.shape), align_corners=True)
        return functional.grid_sample(tensor.float(), grid, interpolation, TORCH_BORDERS[padding], True)

    peers = with_opencv(
        images,
        size,
        lambda picture, i, target: cv2.warpAffine(
            picture, matrices[i], size[::-1], target, flags, BORDERS[padding]
        ),
    )
    ours = calls(lambda: tt.warp_affine(source, matrices, None, interpolation, padding))
    return Case(ours, peers | {"torch": calls(with_torch)}, copying(source.nbytes, source.nbytes))


def resize(images: Images, factor: float, antialias: bool) -> Case:
    """OpenCV's nearest match to antialiased shrinking is INTER_AREA."""
    source, size = images.planar, (round(images.height * factor), round(images.width * factor))
    tensor = torch.from_numpy(source)
    flags = cv2.INTER_AREA if antialias and factor < 1 else cv2.INTER_LINEAR
    peers = with_opencv(
        images, size, lambda picture, _, target: cv2.resize(picture, size[::-1], target, 0, 0, flags)
    )
    if images.dtype != "uint16":
        peers["torch"] = calls(
            lambda: functional.interpolate(tensor, size, mode="bilinear", antialias=antialias)
        )
    return Case(
        calls(lambda: tt.resize(source, size, antialias)),
        peers,
        copying(source.nbytes, round(source.nbytes * factor**2)),
    )


def cases() -> Cases:
    for images in SIZES + FLOAT_SIZES:
        name = f"{images.count} of {images}"
        yield f"gather, {name}", partial(gather, images)
        yield f"normalize, {name}", partial(scale, images, tt.Float)
        yield f"warp_affine, {name}", partial(warp, images, "constant", "bilinear")
        for factor in 0.3, 0.5, 0.875, 1.6:
            yield f"resize by {factor}, {name}", partial(resize, images, factor, True)
    for images in Images(256, 8, 8, 1), Images(128, 28, 28, 1), Images(64, 32, 32):
        yield f"gather from memory, {images.count} of {images}", partial(gather_anew, images)
    for images in Images(128, 32, 32), Images(32, 224, 224):
        name = f"{images.count} of {images}"
        yield f"normalize, {name} as uint16", partial(scale, images._replace(dtype="uint16"), tt.Float)
        for stored in "int16", "int32", "float16", "float64":
            yield f"standardize, {name} as {stored}", partial(scale, images._replace(dtype=stored), tt.Float)
        for dtype in tt.Half, tt.BFloat16:
            yield f"normalize to {dtype}, {name}", partial(scale, images, dtype)
        for padding, interpolation in ("edge", "bilinear"), ("reflect", "bilinear"), ("constant", "nearest"):
            yield (
                f"warp_affine {padding} {interpolation}, {name}",
                partial(warp, images, padding, interpolation),
            )
        yield f"resize by 0.6 without antialias, {name}", partial(resize, images, 0.6, False)
    # Rows that lie a power of two apart compete for the caches.
    for images, factor in (Images(32, 256, 256, 3, "NCHW", "float32"), 0.875), (Images(4, 512, 512), 2):
        yield f"resize by {factor}, {images.count} of {images}", partial(resize, images, factor, True)
    for images in Images(8, 512, 512, 1), Images(8, 512, 512, 3, "NCHW"):
        yield f"warp_affine constant nearest, 8 of {images}", partial(warp, images, "constant", "nearest")
