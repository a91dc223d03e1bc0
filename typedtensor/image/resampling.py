"""Warping and resizing a batch in hand."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from typedtensor._native import engine
from typedtensor.core.errors import DTypeError, ShapeError
from typedtensor.core.tensor import Tensor
from typedtensor.image.affine import Affine
from typedtensor.image.arguments import (
    Interpolation,
    Padding,
    PerChannel,
    Size,
    check_sides,
    hashable,
    size_pair,
)
from typedtensor.image.operations import (
    ANTIALIASED,
    LINEAR,
    Operation,
    check_pixel_dtype,
    fill_values,
    sampling,
)
from typedtensor.image.results import Array, deliver, destination, thread_count, to_array


def warp_affine(
    x: Array,
    matrix: Affine | Tensor[Any, Any] | ArrayLike,
    size: Size | None = None,
    interpolation: Interpolation = "bilinear",
    padding: Padding = "constant",
    fill: PerChannel = 0,
    *,
    out: Array | None = None,
    threads: int | None = None,
) -> Tensor[Any, Any]:
    """Resamples images `(N, C, H, W)` into `size`, which is theirs by default, keeping their dtype.

    `matrix` is an `Affine`, or `(2, 3)` or `(N, 2, 3)` from source to output in pixel indices, x right and
    y down. `padding` is as in `numpy.pad`; with "constant", taps outside the image blend in as `fill`.
    """
    source = to_array(x)
    settings = (
        _hashable_size("warp_affine", size),
        interpolation,
        padding,
        hashable("warp_affine", "fill", fill),
    )
    program = _warp_program(source.dtype, source.shape, *settings)
    matrices = (
        matrix.matrix(source.shape[2:], program.shape[1:])
        if isinstance(matrix, Affine)
        else np.asarray(matrix)
    )
    if matrices.shape not in ((2, 3), (1, 2, 3), (len(source), 2, 3)):
        raise ShapeError(f"warp_affine: matrix is {matrices.shape}, expected (2, 3) or ({len(source)}, 2, 3)")
    if matrices.dtype.kind not in "iuf":
        raise DTypeError(f"warp_affine: matrix holds {matrices.dtype}, expected real numbers")
    return _resample("warp_affine", source, program, out, threads, engine.invert(matrices, len(source)))


@lru_cache(maxsize=256)
def _warp_program(
    dtype: np.dtype[Any],
    shape: tuple[int, ...],
    size: Size | None,
    interpolation: str,
    padding: str,
    fill: PerChannel,
) -> engine.Program:
    source = _image_size("warp_affine", dtype, shape)
    result = source if size is None else (source[0], *size_pair("warp_affine", size))
    fills = fill_values("warp_affine", fill, dtype, source[0])
    operation = Operation(
        "given_matrix", (*sampling("warp_affine", interpolation, padding, fills), *result[1:])
    )
    return engine.Program([operation], [0], dtype, source, dtype, result, result)


def resize(
    x: Array, size: Size, antialias: bool = True, *, out: Array | None = None, threads: int | None = None
) -> Tensor[Any, Any]:
    """Resizes images `(N, C, H, W)` bilinearly, on half-pixel centres as Pillow and torch do."""
    source = to_array(x)
    program = _resize_program(source.dtype, source.shape, _hashable_size("resize", size), antialias)
    return _resample("resize", source, program, out, threads)


@lru_cache(maxsize=256)
def _resize_program(
    dtype: np.dtype[Any], shape: tuple[int, ...], size: Any, antialias: bool
) -> engine.Program:
    source = _image_size("resize", dtype, shape)
    result = source[0], *size_pair("resize", size)
    operation = Operation("resize", (*result[1:], ANTIALIASED if antialias else LINEAR))
    return engine.Program([operation], [0], dtype, source, dtype, result, result)


def _hashable_size(owner: str, size: Size | None) -> Any:
    """Checked here only where a cache could take it for another, as it would take 2.0 for 2."""
    if size is None or type(size) is int or (type(size) is tuple and {*map(type, size)} == {int}):
        return size
    return size_pair(owner, size)


def _image_size(owner: str, dtype: np.dtype[Any], shape: tuple[int, ...]) -> tuple[int, int, int]:
    if len(shape) != 4:
        raise ShapeError(f"{owner}: x is {shape}, expected a batch of images (N, C, H, W)")
    check_pixel_dtype(owner, dtype)
    check_sides(owner, *shape[1:])
    return shape[1], shape[2], shape[3]


def _resample(
    owner: str,
    source: NDArray[Any],
    program: engine.Program,
    out: Array | None,
    threads: int | None,
    matrices: NDArray[np.float64] | None = None,
) -> Tensor[Any, Any]:
    result = (
        None if out is None else destination(owner, out, (len(source), *program.shape), source.dtype, source)
    )
    return deliver(engine.run(source, program, result, thread_count(owner, threads), None, matrices), out)
