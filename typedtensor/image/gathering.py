"""Rows by index."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from typedtensor._native import engine
from typedtensor.core.errors import DTypeError, ShapeError
from typedtensor.core.tensor import Tensor
from typedtensor.image.function import Array, Function, Plan


def gather(
    x: Array, indices: Tensor[Any, Any] | ArrayLike, *, out: Array | None = None, threads: int | None = None
) -> Tensor[Any, Any]:
    """The rows of `x` at `indices`, copied. An index outside [-n, n) is an `IndexError`."""
    return _GATHER.gather(x, indices, out, threads)


class _Gather(Function):
    def as_indices(self, indices: Any, source: NDArray[Any]) -> NDArray[np.int64]:
        chosen = np.asarray(indices)
        if source.ndim == 0 or chosen.ndim != 1:
            raise ShapeError(
                f"gather: got x {source.shape} and indices {chosen.shape}, expected (N, ...) and (K,)"
            )
        if chosen.size and chosen.dtype.kind not in "iu":
            raise DTypeError(f"gather: indices are {chosen.dtype}, expected integers")
        # The largest unsigned numbers would turn into negative indices.
        if chosen.size and chosen.dtype.kind == "u" and chosen.max() >= len(source):
            raise IndexError(f"index {chosen.max()} is out of range for {len(source)} rows")
        return chosen.astype(np.int64, copy=False)


def _plan(x: NDArray[Any]) -> Plan:
    size = x.shape[1:]
    return engine.Program([], [], x.dtype, size, x.dtype, size, size), x.shape, x.shape


_GATHER = _Gather("gather", _plan)
