"""The kernels as functions over a batch in hand."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from typedtensor._native import engine
from typedtensor.core import dtypes
from typedtensor.core.cpus import default_threads
from typedtensor.core.dtypes import DType, Float
from typedtensor.core.errors import DTypeError, ShapeError
from typedtensor.core.tensor import Tensor
from typedtensor.image.affine import Affine
from typedtensor.image.arguments import (
    Interpolation,
    Padding,
    PerChannel,
    Size,
    check_sides,
    numbers,
    size_pair,
)
from typedtensor.image.operations import (
    ANTIALIASED,
    LINEAR,
    Operation,
    Scaling,
    check_pixel_dtype,
    fill_values,
    fits_float,
    sampling,
)
from typedtensor.image.results import Array, deliver, destination, thread_count, to_array

# Arrays with no structure that matters are cut into rows of this many elements, for threads to share.
_ROW_LENGTH = 16384


class KernelInfo(NamedTuple):
    """The instruction set in use, those that this processor runs, and the default number of threads."""

    isa: str
    supported: tuple[str, ...]
    threads: int


def kernel_info() -> KernelInfo:
    """Says which kernels run. `TYPEDTENSOR_ISA`, read at import, forces one of those supported."""
    return KernelInfo(engine.current_target(), engine.supported_targets(), default_threads())


def gather(
    x: Array, indices: Tensor[Any, Any] | ArrayLike, *, out: Array | None = None, threads: int | None = None
) -> Tensor[Any, Any]:
    """The rows of `x` at `indices`, copied. An index outside [-n, n) is an `IndexError`."""
    source = to_array(x)
    chosen = np.asarray(indices)
    if source.ndim == 0 or chosen.ndim != 1:
        raise ShapeError(
            f"gather: got x {source.shape} and indices {chosen.shape}, expected (N, ...) and (K,)"
        )
    if chosen.dtype != np.int64:
        chosen = _as_int64(chosen, len(source))
    if out is None:
        return deliver(engine.run(source, None, None, thread_count("gather", threads), chosen), None)
    result = destination("gather", out, (len(chosen), *source.shape[1:]), source.dtype, source, chosen)
    # Checked first, so that a bad index leaves `out` as it was.
    _as_int64(chosen, len(source))
    return deliver(engine.run(source, None, result, thread_count("gather", threads), chosen), out)


def _as_int64(indices: NDArray[Any], length: int) -> NDArray[np.int64]:
    if indices.size:
        if indices.dtype.kind not in "iu":
            raise DTypeError(f"gather: indices are {indices.dtype}, expected integers")
        for index in int(indices.min()), int(indices.max()):
            if not -length <= index < length:
                raise IndexError(f"index {index} is out of range for {length} rows")
    return indices.astype(np.int64, copy=False)


def normalize(
    x: Array,
    mean: PerChannel = 0.0,
    std: PerChannel = 1.0,
    dtype: type[DType] = Float,
    *,
    out: Array | None = None,
    threads: int | None = None,
) -> Tensor[Any, Any]:
    """`(x / 255 - mean) / std` for `UInt8`, with 65535 for `UInt16`.

    `mean` and `std` are numbers, or hold one for each channel on axis 1.
    """
    return _scale("normalize", to_array(x), mean, std, dtype, out, threads)


def standardize(
    x: Array,
    mean: PerChannel = 0.0,
    std: PerChannel = 1.0,
    dtype: type[DType] = Float,
    *,
    out: Array | None = None,
    threads: int | None = None,
) -> Tensor[Any, Any]:
    """`(x - mean) / std`, for data of any dtype. Otherwise like `normalize`."""
    return _scale("standardize", to_array(x), mean, std, dtype, out, threads)


def _scale(
    owner: str,
    source: NDArray[Any],
    mean: PerChannel,
    std: PerChannel,
    dtype: type[DType],
    out: Array | None,
    threads: int | None,
) -> Tensor[Any, Any]:
    means, deviations = numbers(owner, "mean", mean), numbers(owner, "std", std)
    result = destination(owner, out, source.shape, dtypes.to_numpy(dtype), source)
    pieces = [(source, result)]
    if len(means) == len(deviations) == 1 and (source.flags.c_contiguous or source.ndim < 2):
        pieces = list(zip(_cut_into_rows(source), _cut_into_rows(result), strict=True))
    elif source.ndim < 2:
        raise ShapeError(
            f"{owner}: x is {source.shape}, but a mean or std for each channel needs (N, C, ...)"
        )
    for rows, target in pieces:
        program = _scaling_program(owner, rows.dtype, rows.shape[1:], means, deviations, result.dtype)
        engine.run(rows, program, target, thread_count(owner, threads))
    return deliver(result, out)


def _cut_into_rows(array: NDArray[Any]) -> list[NDArray[Any]]:
    if array.size <= 4 * _ROW_LENGTH:
        return [array.reshape(1, array.size)]
    flat = array.reshape(-1)
    whole = array.size - array.size % _ROW_LENGTH
    return [flat[:whole].reshape(-1, _ROW_LENGTH), flat[None, whole:]]


@lru_cache(maxsize=128)
def _scaling_program(
    owner: str,
    source: np.dtype[Any],
    shape: tuple[int, ...],
    mean: tuple[float, ...],
    std: tuple[float, ...],
    result: np.dtype[Any],
) -> engine.Program:
    scaling = Scaling.standardizing(owner, mean, std, result)
    if owner == "normalize":
        scaling = scaling.normalizing(owner, source)
    size = (1, 1, shape[0]) if len(shape) == 1 else (shape[0], math.prod(shape[1:-1]), shape[-1])
    operation = scaling.operation(owner, size, shape[0], is_wide=not fits_float(source))
    return engine.Program([operation], [0], source, size, result, size, shape)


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
    source = _images("warp_affine", x)
    sides = source.shape[2:] if size is None else size_pair("warp_affine", size)
    fills = numbers("warp_affine", "fill", fill)
    program = _warp_program(source.dtype, source.shape[1:], sides, interpolation, padding, fills)
    matrices = matrix.matrix(source.shape[2:], sides) if isinstance(matrix, Affine) else np.asarray(matrix)
    if matrices.shape not in ((2, 3), (1, 2, 3), (len(source), 2, 3)):
        raise ShapeError(f"warp_affine: matrix is {matrices.shape}, expected (2, 3) or ({len(source)}, 2, 3)")
    if matrices.dtype.kind not in "iuf":
        raise DTypeError(f"warp_affine: matrix holds {matrices.dtype}, expected real numbers")
    return _resample("warp_affine", source, program, out, threads, engine.invert(matrices, len(source)))


@lru_cache(maxsize=128)
def _warp_program(
    dtype: np.dtype[Any],
    shape: tuple[int, int, int],
    sides: tuple[int, int],
    interpolation: str,
    padding: str,
    fill: tuple[float, ...],
) -> engine.Program:
    settings = sampling(
        "warp_affine", interpolation, padding, fill_values("warp_affine", fill, dtype, shape[0])
    )
    return _resampling_program(
        "warp_affine", Operation("given_matrix", (*settings, *sides)), dtype, shape, sides
    )


def resize(
    x: Array, size: Size, antialias: bool = True, *, out: Array | None = None, threads: int | None = None
) -> Tensor[Any, Any]:
    """Resizes images `(N, C, H, W)` bilinearly, on half-pixel centres as Pillow and torch do."""
    source = _images("resize", x)
    sides = size_pair("resize", size)
    operation = Operation("resize", (*sides, ANTIALIASED if antialias else LINEAR))
    program = _resampling_program("resize", operation, source.dtype, source.shape[1:], sides)
    return _resample("resize", source, program, out, threads)


@lru_cache(maxsize=128)
def _resampling_program(
    owner: str,
    operation: Operation,
    dtype: np.dtype[Any],
    shape: tuple[int, int, int],
    sides: tuple[int, int],
) -> engine.Program:
    check_pixel_dtype(owner, dtype)
    check_sides(owner, *shape)
    result = (shape[0], *sides)
    return engine.Program([operation], [0], dtype, shape, dtype, result, result)


def _images(owner: str, x: Array) -> NDArray[Any]:
    source = to_array(x)
    if source.ndim != 4:
        raise ShapeError(f"{owner}: x is {source.shape}, expected a batch of images (N, C, H, W)")
    return source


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
