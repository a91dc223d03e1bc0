"""Warping and resizing a batch in hand."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from typedtensor._native import engine
from typedtensor.core.errors import DTypeError, ShapeError
from typedtensor.core.tensor import Tensor
from typedtensor.image.affine import Affine, matrix_between
from typedtensor.image.arguments import (
    Interpolation,
    Padding,
    PerChannel,
    Size,
    check_sides,
    size_pair,
)
from typedtensor.image.function import Array, Function, Plan
from typedtensor.image.operations import (
    ANTIALIASED,
    LINEAR,
    Operation,
    check_pixel_dtype,
    fill_values,
    sampling,
)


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
    return _WARP.warp(x, matrix, (size, interpolation, padding, fill), out, threads)


def resize(
    x: Array, size: Size, antialias: bool = True, *, out: Array | None = None, threads: int | None = None
) -> Tensor[Any, Any]:
    """Resizes images `(N, C, H, W)` bilinearly, on half-pixel centres as Pillow and torch do."""
    return _RESIZE.apply(x, (size, antialias), out, threads)


class _Warp(Function):
    def as_matrices(self, matrix: Any, source: NDArray[Any], program: engine.Program) -> NDArray[Any]:
        is_affine = isinstance(matrix, Affine)
        matrices = (
            matrix_between(matrix, source.shape[2:], program.shape[1:]) if is_affine else np.asarray(matrix)
        )
        if matrices.shape not in ((2, 3), (1, 2, 3), (len(source), 2, 3)):
            raise ShapeError(
                f"warp_affine: matrix is {matrices.shape}, expected (2, 3) or ({len(source)}, 2, 3)"
            )
        if matrices.dtype.kind not in "iuf":
            raise DTypeError(f"warp_affine: matrix holds {matrices.dtype}, expected real numbers")
        return matrices


def _plan_warp(
    x: NDArray[Any], size: Size | None, interpolation: str, padding: str, fill: PerChannel
) -> Plan:
    _check_images("warp_affine", x)
    sides = x.shape[2:] if size is None else size_pair("warp_affine", size)
    fills = fill_values("warp_affine", fill, x.dtype, x.shape[1])
    arguments = *sampling("warp_affine", interpolation, padding, fills), *sides
    return _plan(x, Operation("given_matrix", arguments), *sides)


def _plan_resize(x: NDArray[Any], size: Size, antialias: bool) -> Plan:
    _check_images("resize", x)
    sides = size_pair("resize", size)
    return _plan(x, Operation("resize", (*sides, ANTIALIASED if antialias else LINEAR)), *sides)


def _check_images(owner: str, x: NDArray[Any]) -> None:
    if x.ndim != 4:
        raise ShapeError(f"{owner}: x is {x.shape}, expected a batch of images (N, C, H, W)")
    check_pixel_dtype(owner, x.dtype)
    check_sides(owner, *x.shape[1:])


def _plan(x: NDArray[Any], operation: Operation, height: int, width: int) -> Plan:
    source, result = x.shape[1:], (x.shape[1], height, width)
    return (
        engine.Program([operation], [0], x.dtype, source, x.dtype, result, result),
        x.shape,
        (len(x), *result),
    )


_WARP = _Warp("warp_affine", _plan_warp)
_RESIZE = Function("resize", _plan_resize)
