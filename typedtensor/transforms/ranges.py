"""Ranges as users write them, and distributions as native steps read them (see tt_draw)."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from typedtensor.image.arguments import numbers

Range: TypeAlias = float | Sequence[float]
Interval: TypeAlias = tuple[float, float]
Distribution: TypeAlias = tuple[float, ...]


def number(owner: str, name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    values = numbers(owner, name, value)
    if len(values) != 1 or not low <= values[0] <= high:
        raise ValueError(f"{owner}: {name} is {value!r}, expected one number{_bounds(low, high)}")
    return values[0]


def interval(
    owner: str,
    name: str,
    value: Any,
    low: float = -math.inf,
    high: float = math.inf,
    centre: float | None = None,
) -> Interval:
    """(from, to) within [low, high]. One number is a reach either side of `centre`, or else a fixed value."""
    values = numbers(owner, name, value)
    if len(values) > 2:
        raise ValueError(f"{owner}: {name} is {value!r}, expected a number or (low, high)")
    start, end = values[0], values[-1]
    if len(values) == 1 and centre is not None:
        if end < 0:
            raise ValueError(f"{owner}: {name} is {value!r}, but a single number is a reach, at least 0")
        start, end = centre - end, centre + end
    if start > end:
        raise ValueError(f"{owner}: {name} is {value!r}, a reversed range; expected (low, high)")
    if start < low or end > high:
        raise ValueError(
            f"{owner}: {name} is {value!r}, which spans {start:g} to {end:g}; "
            f"expected values{_bounds(low, high)}"
        )
    return start, end


def _bounds(low: float, high: float) -> str:
    if high < math.inf:
        return f" from {low:g} to {high:g}"
    return f" of at least {low:g}" if low > -math.inf else ""


def uniform(low: float, high: float) -> Distribution:
    return 0, low, high


def integers(low: int, high: int) -> Distribution:
    """Both ends included."""
    return -1, low, high


def among(values: Iterable[float]) -> Distribution:
    listed = tuple(values)
    return len(listed), *listed


def fixed(value: float) -> Distribution:
    return among([value])


def box(owner: str, scale: Range, ratio: Range, is_upright: bool = False) -> Distribution:
    """The arguments of tt_draw_box. `ratio` is width over height, or the reverse if `is_upright`."""
    shares = interval(owner, "scale", scale, 0, 1)
    if shares[1] == 0:
        raise ValueError(f"{owner}: scale is {scale!r}, expected a share of the area above 0")
    low, high = map(math.log, interval(owner, "ratio", ratio, 1e-6, 1e6))
    return uniform(*shares) + (uniform(-high, -low) if is_upright else uniform(low, high))
