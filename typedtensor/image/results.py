"""Where a kernel function's result goes, and how many threads make it."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from typedtensor._native.engine import empty
from typedtensor.core import dtypes
from typedtensor.core.cpus import default_threads
from typedtensor.core.errors import DTypeError, ShapeError
from typedtensor.core.tensor import Tensor, asarray, wrap
from typedtensor.image.arguments import whole_number

Array: TypeAlias = Tensor[Any, Any] | NDArray[Any]

_USUAL_DTYPES = frozenset(map(np.dtype, ("uint8", "uint16", "int64", "float32")))


def to_array(x: Array) -> NDArray[Any]:
    # The usual case skips making a tensor, which would cost as much as a small kernel.
    if type(x) is np.ndarray and x.dtype in _USUAL_DTYPES:
        return x
    return asarray(x).numpy()


def thread_count(owner: str, threads: int | None) -> int:
    return default_threads() if threads is None else whole_number(owner, "threads", threads, 1, 1 << 16)


def destination(
    owner: str, out: Array | None, shape: tuple[int, ...], dtype: np.dtype[Any], *inputs: NDArray[Any]
) -> NDArray[Any]:
    """The array for a kernel to write: `out`, unless it is strided or overlaps an input."""
    if out is None:
        return empty(shape, dtype)
    if not isinstance(out, Tensor | np.ndarray):
        raise TypeError(f"{owner}: out is {type(out).__name__}, expected a tensor or a NumPy array")
    array = np.asarray(out)
    if array.dtype != dtype:
        raise DTypeError(f"{owner}: out holds {array.dtype}, expected {dtypes.from_numpy(dtype)}")
    if array.shape != shape:
        raise ShapeError(f"{owner}: out is {array.shape}, expected {shape}")
    if not array.flags.writeable:
        raise ValueError(f"{owner}: out is read-only")
    if array.flags.carray and not any(np.may_share_memory(array, source) for source in inputs):
        return array
    return empty(shape, dtype)


def deliver(result: NDArray[Any], out: Array | None) -> Tensor[Any, Any]:
    """Finishes what `destination` began."""
    if out is None:
        return wrap(result)
    array = np.asarray(out)
    if not np.may_share_memory(array, result):
        array[...] = result
    return out if isinstance(out, Tensor) else wrap(array)
