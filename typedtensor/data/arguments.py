"""Turns what users pass into checked numbers, indices and arrays."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from typedtensor.core import DTypeError, ShapeError, Tensor, asarray
from typedtensor.image.arguments import whole

Array = NDArray[Any]
Indices = NDArray[np.int64]

MAX_SEED = 2**64 - 1
MAX_EPOCH = 2**32 - 1
_INT64 = np.dtype(np.int64)


def checked_seed(seed: Any) -> int:
    return whole(seed, "seed", high=MAX_SEED)


def position_in(index: Any, length: int, what: str) -> int:
    """`index` counted from the start, as a list would take it."""
    number = operator.index(index)
    if not -length <= number < length:
        raise IndexError(f"index {number} is out of range for {length} {what}")
    return number % length


def as_array(values: Any, name: str) -> Array:
    """An array's own memory, or Python numbers as Int64 or Float."""
    # Labels come here one by one.
    if type(values) is int and abs(values) < 2**63:
        return np.array(values, _INT64)
    if isinstance(values, Tensor | np.ndarray | np.generic) or hasattr(values, "__dlpack__"):
        array = values
    else:
        try:
            array = np.asarray(values)
        except ValueError as error:
            raise ShapeError(
                f"{name} is ragged; for images of several sizes use Dataset.from_items, then resize"
            ) from error
        first = values
        while isinstance(first, list | tuple) and first:
            first = first[0]
        if array.dtype == np.float64 and type(first) in (int, float):
            array = array.astype(np.float32)
    if isinstance(array, np.ndarray | np.generic) and array.dtype.kind in "OSUT":
        raise DTypeError(
            f"{name} must hold numbers, not {'objects' if array.dtype.kind == 'O' else 'text'}; "
            "number the labels from 0, and give their names as classes="
        )
    return asarray(array).numpy()


def as_rows(values: Any, name: str) -> Array:
    """An array with one sample along its first axis."""
    array = as_array(values, name)
    if array.ndim == 0:
        raise ShapeError(f"{name} is a single number; it needs a first axis that counts the samples")
    return array


def as_indices(values: Any, length: int, name: str) -> Indices:
    """A private copy of indices into `length` samples, counted from the start. Booleans select."""
    array = np.arange(values.start, values.stop, values.step) if isinstance(values, range) else None
    array = np.asarray(values).copy() if array is None else array
    if array.ndim != 1:
        raise ShapeError(f"{name} must be a flat sequence of indices, not one of shape {array.shape}")
    if array.dtype == np.bool_:
        if len(array) != length:
            raise ShapeError(f"{name} has {len(array)} booleans for {length} samples")
        return np.flatnonzero(array)
    if array.size and array.dtype.kind not in "iu":
        raise DTypeError(f"{name} must hold integers, not {array.dtype}")
    return counted_from_start(array, length, name)


def counted_from_start(indices: Array, length: int, name: str) -> Indices:
    """Checks the range of an integer array that the caller owns, and resolves its negatives in place."""
    if not indices.size:
        return np.empty(0, np.int64)
    lowest, highest = int(indices.min()), int(indices.max())
    if lowest < -length or highest >= length:
        index = highest if highest >= length else lowest
        raise IndexError(f"{name} has index {index}, out of range for {length} samples")
    result = indices.astype(np.int64, copy=False)
    if lowest < 0:
        result %= length
    return result
