"""Rearranging an array's axes. NumPy goes first, and a rule explains its refusal."""

from math import prod
from typing import Any

from typedtensor.core.errors import explain
from typedtensor.core.operands import Array, to_ints
from typedtensor.shapes import rules
from typedtensor.shapes.dims import MAX_RANK


def reshape(array: Array, sizes: tuple[Any, ...]) -> Array:
    if len(sizes) == 1 and not isinstance(sizes[0], int):
        sizes = sizes[0] if type(sizes[0]) is tuple else to_ints(sizes[0], "reshape", "sizes")
    try:
        result = array.reshape(sizes)
    except (ValueError, TypeError, OverflowError) as error:
        explain(error, rules.reshape, array.shape, to_ints(sizes, "reshape", "sizes"))
    for size in sizes:
        if size < -1:  # NumPy takes any negative size for -1.
            rules.reshape(array.shape, sizes)
    return result


def flatten(array: Array, start: int, end: int) -> Array:
    shape = array.shape
    if end == -1 and start == 0:
        return array.reshape(-1)
    if end == -1 and 0 < start < len(shape):
        return array.reshape(shape[:start] + (-1 if array.size else prod(shape[start:]),))  # noqa: RUF005
    flat: Any = rules.flatten(shape, *to_ints((start, end), "flatten", "axes"))
    return array.reshape(flat)


def permute(array: Array, axes: tuple[Any, ...]) -> Array:
    if len(axes) == 1 and not isinstance(axes[0], int):
        axes = to_ints(axes[0], "permute", "axes")
    try:
        return array.transpose(axes)
    except (ValueError, TypeError, OverflowError) as error:
        explain(error, rules.permute, array.shape, to_ints(axes, "permute", "axes"))


def transpose(array: Array, first: int, second: int) -> Array:
    try:
        return array.swapaxes(first, second)
    except (ValueError, OverflowError) as error:
        explain(error, rules.transpose, array.shape, first, second)


def squeeze(array: Array, axis: int) -> Array:
    # NumPy would accept axis 0 of a scalar, and None for every axis of size 1.
    if type(axis) is not int or not array.ndim:
        rules.squeeze(array.shape, *to_ints((axis,), "squeeze", "axes"))
    try:
        return array.squeeze(axis)
    except (ValueError, OverflowError) as error:
        explain(error, rules.squeeze, array.shape, axis)


def unsqueeze(array: Array, axis: int) -> Array:
    if type(axis) is not int or not -array.ndim - 1 <= axis <= array.ndim < MAX_RANK:
        rules.unsqueeze(array.shape, to_ints((axis,), "unsqueeze", "axes")[0])
    every = (slice(None),)
    return array[every * axis + (None, ...) if axis >= 0 else (..., None) + every * (-1 - axis)]
