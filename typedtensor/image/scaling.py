"""Normalising a batch in hand."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from typedtensor._native import engine
from typedtensor.core import dtypes
from typedtensor.core.dtypes import DType, Float
from typedtensor.core.errors import ShapeError
from typedtensor.core.tensor import Tensor
from typedtensor.image.arguments import (
    PerChannel,
    hashable,
)
from typedtensor.image.operations import (
    Scaling,
    fits_float,
)
from typedtensor.image.results import Array, deliver, destination, thread_count, to_array

# Arrays whose structure does not matter are cut into rows of about this many elements, for threads to share.
_ROW_LENGTH = 16384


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
    settings = hashable(owner, "mean", mean), hashable(owner, "std", std), dtype
    rows, program = _plan(owner, source.dtype, source.shape, source.flags.c_contiguous, *settings)
    result = None if out is None else destination(owner, out, source.shape, program.dtype, source)
    result = engine.run(source.reshape(rows), program, result, thread_count(owner, threads))
    return deliver(result.reshape(source.shape), out)


@lru_cache(maxsize=256)
def _plan(
    owner: str,
    source: np.dtype[Any],
    shape: tuple[int, ...],
    is_contiguous: bool,
    mean: PerChannel,
    std: PerChannel,
    dtype: type[DType],
) -> tuple[tuple[int, ...], engine.Program]:
    """The shape to see the array in, and the program for its rows."""
    result = dtypes.to_numpy(dtype)
    scaling = Scaling.standardizing(owner, mean, std, result)
    if owner == "normalize":
        scaling = scaling.normalizing(owner, source)
    if scaling.is_uniform and (is_contiguous or len(shape) < 2):
        shape = _even_rows(shape)
    elif len(shape) < 2:
        raise ShapeError(f"{owner}: x is {shape}, but a mean or std for each channel needs (N, C, ...)")
    size = (1, 1, shape[1]) if len(shape) == 2 else (shape[1], math.prod(shape[2:-1]), shape[-1])
    operation = scaling.operation(owner, size, shape[1], is_wide=not fits_float(source))
    return shape, engine.Program([operation], [0], source, size, result, size, shape[1:])


def _even_rows(shape: tuple[int, ...]) -> tuple[int, int]:
    total = math.prod(shape)
    fewest = max(total // _ROW_LENGTH, 1)
    natural = shape[0] if len(shape) > 1 and total else 1
    count = next(
        (count for count in range(fewest, min(2 * fewest, fewest + 4096)) if total % count == 0), natural
    )
    return count, total // count
