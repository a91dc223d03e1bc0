"""Checks of the settings that functions and steps share. `owner` is the name that errors start with."""

import operator
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from typedtensor._native.engine import MAX_SIDE
from typedtensor.core.errors import ShapeError
from typedtensor.core.tensor import Tensor

Size: TypeAlias = int | Sequence[int]
PerChannel: TypeAlias = float | Sequence[float] | NDArray[Any] | Tensor[Any, Any]
Padding: TypeAlias = Literal["constant", "edge", "reflect"]
Interpolation: TypeAlias = Literal["bilinear", "nearest"]

MAX_CHANNELS = 16384
_LARGEST_FLOAT = float(np.finfo(np.float32).max)


def whole(value: Any, name: str, low: int = 0, high: int = 2**63 - 1) -> int:
    """`value` as an int from `low` to `high`."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} is {value!r}, expected a whole number")
    number = operator.index(value)
    if not low <= number <= high:
        bounds = f"at least {low}" if number < low and high >= 2**31 else f"{low} to {high}"
        raise ValueError(f"{name} is {number}, expected {bounds}")
    return number


def whole_number(owner: str, name: str, value: Any, low: int, high: int) -> int:
    return whole(value, f"{owner}: {name}", low, high)


def size_pair(owner: str, size: Size, name: str = "size") -> tuple[int, int]:
    """(height, width), from that or from the side of a square."""
    is_pair = not isinstance(size, int) and (isinstance(size, tuple) or np.ndim(size))
    sides: Any = size if is_pair else (size, size)
    if len(sides) != 2:
        raise ShapeError(f"{owner}: {name} is {size!r}, expected a side or (height, width)")
    return whole_number(owner, name, sides[0], 1, MAX_SIDE), whole_number(owner, name, sides[1], 1, MAX_SIDE)


def check_sides(owner: str, channels: int, height: int, width: int) -> None:
    if not (1 <= channels <= MAX_CHANNELS and 1 <= height <= MAX_SIDE and 1 <= width <= MAX_SIDE):
        raise ShapeError(
            f"{owner}: images are {(channels, height, width)}, "
            f"expected 1 to {MAX_CHANNELS} channels and sides from 1 to {MAX_SIDE}"
        )


def choice(owner: str, name: str, value: object, options: tuple[str, ...]) -> int:
    """The value's place among the options."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{owner}: {name} is {value!r}, expected {' or '.join(map(repr, options))}")
    return options.index(value)


def numbers(owner: str, name: str, value: Any) -> tuple[float, ...]:
    """One number or a flat list of them, each within what a float32 holds."""
    if isinstance(value, int | float):
        values: tuple[float, ...] = (value,)
    elif type(value) is tuple and set(map(type, value)) == {float}:
        values = value
    else:
        array = np.asarray(value)
        if array.dtype.kind not in "biufV" or array.size == 0 or array.size != max(array.shape, default=1):
            raise TypeError(f"{owner}: {name} is {value!r}, expected a number or a list of numbers")
        values = tuple(array.astype(np.float64).ravel().tolist())
    for number in values:
        if not abs(number) <= _LARGEST_FLOAT:
            raise ValueError(f"{owner}: {name} is {value!r}, expected finite numbers that fit a float32")
    return tuple(map(float, values))


def per_channel(owner: str, name: str, values: tuple[float, ...], channels: int) -> tuple[float, ...]:
    if len(values) == 1:
        return values * channels
    if len(values) != channels:
        raise ShapeError(
            f"{owner}: {name} has {len(values)} values, expected 1 or one for each of {channels} channels"
        )
    return values
