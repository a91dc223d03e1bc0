"""The shape that an index selects, by NumPy's rules."""

from collections.abc import Sequence
from types import EllipsisType
from typing import NamedTuple, TypeAlias

from typedtensor.shapes import rules
from typedtensor.shapes.dims import UNKNOWN, Dim, Shape, Unknown, differ, show
from typedtensor.shapes.errors import BoundsError, ShapeError


class Slice(NamedTuple):
    start: Dim | None
    stop: Dim | None
    step: Dim | None


class Take(NamedTuple):
    """An array of positions, with those of its values that are known."""

    shape: Shape
    values: tuple[int, ...] = ()


class Mask(NamedTuple):
    shape: Shape


Item: TypeAlias = int | Unknown | Slice | Take | Mask | EllipsisType | None


def _sliced(size: Dim, item: Slice) -> Dim:
    start, stop, step = item
    if step == 0:
        raise ShapeError("index: a slice's step cannot be 0")
    if all(part is None or isinstance(part, int) for part in item) and isinstance(size, int):
        return len(range(*slice(*item).indices(size)))
    reaches_end = stop is None or (stop == size and not isinstance(size, Unknown))
    if (step in (None, 1) and start in (None, 0) and reaches_end) or item == (None, None, -1):
        return size
    return UNKNOWN


def _axes_used(item: Item) -> int:
    if isinstance(item, Mask):
        return len(item.shape)
    return 0 if item is None or item is ... else 1


def _check_bounds(shape: Shape, axis: int, values: Sequence[int]) -> None:
    size = shape[axis]
    for value in values:
        if isinstance(size, int) and not -size <= value < size:
            raise BoundsError(f"index {show(shape)}: {value} is out of range for axis {axis} of size {size}")


def index(shape: Shape, items: Sequence[Item]) -> Shape:
    used = sum(map(_axes_used, items))
    if used > len(shape):
        raise BoundsError(f"index {show(shape)}: {used} indices are too many for {len(shape)} axes")
    if sum(item is ... for item in items) > 1:
        raise BoundsError(f"index {show(shape)}: only one ... is allowed")

    kept: list[Dim] = []
    picked: list[Shape] = []
    places: dict[int, int] = {}  # From a picking item's place in the index to its place in `kept`.
    axis = 0
    for place, item in enumerate(items):
        if item is None:
            kept.append(1)
        elif item is ...:
            kept += shape[axis : axis + len(shape) - used]
            axis += len(shape) - used
        elif isinstance(item, Slice):
            kept.append(_sliced(shape[axis], item))
        else:
            places[place] = len(kept)
            picked.append(_picked(shape, axis, item))
        axis += _axes_used(item)
    kept += shape[axis:]

    block = rules.elementwise("index arrays", *picked)
    # The picked axes stay where they were if they are neighbours, and otherwise move to the front.
    together = places and max(places) - min(places) < len(places)
    at = min(places.values()) if together else 0
    return rules.within_rank("index", (*kept[:at], *block, *kept[at:]))


def _picked(shape: Shape, axis: int, item: int | Unknown | Take | Mask) -> Shape:
    if isinstance(item, Mask):
        # NumPy lets an empty mask stand on an axis of any size.
        if any(size != 0 and differ(size, own) for size, own in zip(item.shape, shape[axis:], strict=False)):
            raise BoundsError(
                f"index {show(shape)}: a mask of {show(item.shape)} does not fit at axis {axis}"
            )
        return (0 if 0 in item.shape else UNKNOWN,)
    if isinstance(item, Take):
        _check_bounds(shape, axis, item.values)
        return item.shape
    if isinstance(item, int):
        _check_bounds(shape, axis, [item])
    return ()


def assign(shape: Shape, items: Sequence[Item], value: Shape) -> Shape:
    target = index(shape, items)
    # NumPy drops a value's extra leading axes of size 1.
    while len(value) > len(target) and not differ(value[0], 1):
        value = value[1:]
    return rules.assign("assignment", target, value)
