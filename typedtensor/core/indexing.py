"""Reading and writing an array through an index."""

import operator
from typing import Any

import numpy as np

from typedtensor._native.tensor import Storage
from typedtensor.core.errors import explain
from typedtensor.core.operands import Array, common_dtype, dtype_name, to_operand
from typedtensor.shapes import dtypes as dtype_rules
from typedtensor.shapes import indexing as rules


def _unwrapped(index: Any) -> Any:
    if type(index) is tuple:
        for item in index:
            if isinstance(item, Storage):
                return tuple(map(_unwrapped, index))
    return index._array if isinstance(index, Storage) else index


def _item(value: Any) -> rules.Item:
    if value is None or value is ...:
        return value
    if isinstance(value, slice):
        parts = (value.start, value.stop, value.step)
        return rules.Slice(*(part if part is None else operator.index(part) for part in parts))
    if type(value) is int:
        return value
    if not isinstance(value, np.ndarray | np.generic | list | tuple | range | bool):
        raise TypeError(f"index: needs ints, slices, None, ... or tensors, got {type(value).__name__}")
    array = np.asarray(value, np.int64 if isinstance(value, list) and not value else None)
    dtype_rules.require("index", "positions", dtype_name(array), dtype_rules.WHOLE)
    if array.dtype == np.bool_:
        return rules.Mask(array.shape)
    return rules.Take(array.shape, (int(array.min()), int(array.max())) if array.size else ())


def _items(index: Any) -> list[rules.Item]:
    return [*map(_item, index if isinstance(index, tuple) else (index,))]


def read(array: Array, index: Any) -> Any:
    index = _unwrapped(index)
    try:
        return array[index]
    except (IndexError, ValueError, OverflowError) as error:
        explain(error, lambda: rules.index(array.shape, _items(index)))


def write(array: Array, index: Any, value: object) -> None:
    index = _unwrapped(index)
    operand: Any = value._array if isinstance(value, Storage) else value
    alike = type(operand) is np.ndarray and operand.dtype == array.dtype
    if not alike and not (type(operand) is float and array.dtype.kind == "f"):
        operand = to_operand(value, "assignment")
        common_dtype("assignment", (array, operand))
    try:
        array[index] = operand
    except (IndexError, ValueError, TypeError, OverflowError) as error:
        # NumPy drops a value's spare leading axis of size 1 for most kinds of index, but not for all.
        if np.shape(operand)[:1] == (1,) and operand.ndim > np.ndim(read(array, index)):
            return write(array, index, operand[0, ...])
        explain(error, lambda: rules.assign(array.shape, _items(index), np.shape(operand)))
