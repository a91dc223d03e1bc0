"""Normalising a batch in hand."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from typedtensor._native import engine
from typedtensor.core import dtypes
from typedtensor.core.dtypes import DType, Float
from typedtensor.core.errors import ShapeError
from typedtensor.core.tensor import Tensor
from typedtensor.image.arguments import PerChannel
from typedtensor.image.function import Array, Function, Plan
from typedtensor.image.operations import FLOAT, Scaling, fits_float

# Arrays whose structure does not matter are cut into rows, for threads to share. A row that is narrowed
# afterwards has to fit the first-level cache as floats.
_SHORTEST_ROW, _LONGEST_NARROWED_ROW, _LONGEST_ROW = 256, 4096, 16384
_MOST_CHANNELS = 4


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
    return _NORMALIZE.apply(x, (mean, std, dtype), out, threads)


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
    return _STANDARDIZE.apply(x, (mean, std, dtype), out, threads)


def _plan(owner: str, x: NDArray[Any], mean: PerChannel, std: PerChannel, dtype: type[DType]) -> Plan:
    source, shape, result = x.dtype, x.shape, dtypes.to_numpy(dtype)
    scaling = Scaling.standardizing(owner, mean, std, result)
    if owner == "normalize":
        scaling = scaling.normalizing(owner, source)
    if scaling.is_uniform and (x.flags.c_contiguous or len(shape) < 2):
        shape = _even_rows(shape, _LONGEST_ROW if result == FLOAT else _LONGEST_NARROWED_ROW)
    elif len(shape) < 2:
        raise ShapeError(f"{owner}: x is {shape}, but a mean or std for each channel needs (N, C, ...)")
    size = _size(shape[1:], scaling.is_uniform)
    operation = scaling.operation(owner, size, shape[1], is_wide=not fits_float(source))
    return engine.Program([operation], [0], source, size, result, size, shape[1:]), shape, x.shape


_NORMALIZE = Function("normalize", partial(_plan, "normalize"))
_STANDARDIZE = Function("standardize", partial(_plan, "standardize"))


def _size(row: tuple[int, ...], is_uniform: bool) -> tuple[int, int, int]:
    """The channels, height and width as which the kernels take a row, chosen to give them long runs."""
    if len(row) == 1 or (is_uniform and row[-1] <= _MOST_CHANNELS):
        return 1, 1, math.prod(row)
    if is_uniform and len(row) == 2:
        return 1, row[0], row[1]
    return row[0], math.prod(row[1:-1]), row[-1]


def _even_rows(shape: tuple[int, ...], longest: int) -> tuple[int, int]:
    total = math.prod(shape)
    if total <= longest:
        return 1, total
    lengths = np.arange(_SHORTEST_ROW, longest + 1)
    natural = total // shape[0] if len(shape) > 1 else total
    length = int(lengths[total % lengths == 0].max(initial=0)) or natural
    return total // length, length
