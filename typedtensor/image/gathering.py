"""Rows by index."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from typedtensor._native import engine
from typedtensor.core.errors import DTypeError, ShapeError
from typedtensor.core.tensor import Tensor, wrap
from typedtensor.image.results import Array, deliver, destination, thread_count, to_array

_INT64 = np.dtype(np.int64)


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
    if chosen.dtype is not _INT64:
        chosen = _as_int64(chosen, len(source))
    if out is None:
        return wrap(engine.run(source, None, None, thread_count("gather", threads), chosen))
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
