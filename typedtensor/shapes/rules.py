"""The shape that each operation gives, or the error that it raises.

An axis is None where it was left out, and an `Unknown` where mypy cannot tell its value.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import zip_longest
from typing import TypeAlias

from typedtensor.shapes import dims
from typedtensor.shapes.dims import MAX_RANK, MAX_SIZE, UNKNOWN, Dim, Polynomial, Shape, Unknown, differ, show
from typedtensor.shapes.errors import BoundsError, ShapeError

Axis: TypeAlias = int | Unknown


def within_rank(operation: str, shape: Shape) -> Shape:
    if len(shape) > MAX_RANK:
        raise ShapeError(f"{operation}: {len(shape)} axes are more than the limit of {MAX_RANK}")
    return shape


def create(operation: str, shape: Shape) -> Shape:
    for dim in within_rank(operation, shape):
        if isinstance(dim, int) and not 0 <= dim <= MAX_SIZE:
            raise ShapeError(f"{operation} {show(shape)}: a size cannot be {dim}")
    return shape


def position(operation: str, shape: Shape, axis: int, added: int = 0) -> int:
    """An axis counted from the front, in a shape that gains `added` axes."""
    rank = len(shape) + added
    if not -rank <= axis < rank:
        choices = f"use {-rank} to {rank - 1}" if rank else "a scalar has no axes"
        raise BoundsError(f"{operation} {show(shape)}: axis {axis} is out of range; {choices}")
    return axis % rank


def _positions(operation: str, shape: Shape, axes: Sequence[Axis]) -> list[int]:
    found = [position(operation, shape, axis) for axis in axes if isinstance(axis, int)]
    if len(set(found)) < len(found):
        raise ShapeError(f"{operation} {show(shape)}: axes {show(axes)} repeat an axis")
    return found


def broadcast(subject: str, *shapes: Shape) -> Shape:
    """NumPy's broadcasting. `subject` opens the error message."""

    def merge(left: Dim, right: Dim) -> Dim:
        if left == right or right == 1:
            return left
        if left == 1:
            return right
        if differ(left, right):
            raise ShapeError(f"{subject}: cannot broadcast {left} with {right}")
        # A symbol beside an unknown size may itself be the 1 that stretches.
        return next((dim for dim in (left, right) if isinstance(dim, int)), UNKNOWN)

    columns = zip_longest(*map(reversed, shapes), fillvalue=1)
    return tuple(reduce(merge, column) for column in columns)[::-1]


def elementwise(operation: str, *shapes: Shape) -> Shape:
    return broadcast(f"{operation} {' and '.join(map(show, shapes))}", *shapes)


def assign(operation: str, target: Shape, value: Shape) -> Shape:
    """`value` stretches over `target`, which cannot grow."""
    pairs = zip(reversed(target), reversed(value), strict=False)
    if len(value) > len(target) or any(given != 1 and differ(size, given) for size, given in pairs):
        raise ShapeError(f"{operation}: cannot write {show(value)} into {show(target)}")
    return target


def matmul(left: Shape, right: Shape) -> Shape:
    subject = f"matmul {show(left)} @ {show(right)}"
    if not left or not right:
        raise ShapeError(f"{subject}: a scalar has no axes; use *")
    if differ(left[-1], right[-2] if len(right) > 1 else right[0]):
        raise ShapeError(f"{subject}: inner dimensions differ")
    columns = right[-1:] if len(right) > 1 else ()
    return broadcast(subject, left[:-2], right[:-2]) + left[-2:-1] + columns


def reshape(shape: Shape, target: Shape) -> Shape:
    subject = f"reshape {show(shape)} to {show(within_rank('reshape', target))}"
    if target.count(-1) > 1:
        raise ShapeError(f"{subject}: only one size can be -1")
    given = [dim for dim in target if dim != -1]
    for dim in given:
        if isinstance(dim, int) and not 0 <= dim <= MAX_SIZE:
            raise ShapeError(f"{subject}: a size cannot be {dim}")
    size, part = dims.product(shape), dims.product(given)
    if -1 not in target:
        if differ(size, part):
            raise ShapeError(f"{subject}: {size} elements cannot become {part}")
        return target
    if part == 0:
        raise ShapeError(f"{subject}: -1 is ambiguous beside a size of 0")
    missing = dims.divide(size, part)
    if missing is None:
        raise ShapeError(f"{subject}: {size} elements do not divide by {part}")
    row = dims.product(shape[1:])
    # Only a lucky batch size would fit, and each new row would mix parts of two samples.
    if (
        isinstance(size, Polynomial)
        and isinstance(row, int)
        and isinstance(part, int)
        and row % part
        and part % row
    ):
        raise ShapeError(f"{subject}: rows of {row} elements do not divide by {part}")
    return tuple(missing if dim == -1 else dim for dim in target)


def flatten(shape: Shape, start: int, end: int) -> Shape:
    whole = shape or (1,)
    first, last = position("flatten", whole, start), position("flatten", whole, end)
    if first > last:
        raise ShapeError(f"flatten {show(shape)}: start {start} comes after end {end}")
    merged = whole[first] if first == last else dims.product(whole[first : last + 1])
    return (*whole[:first], merged, *whole[last + 1 :])


def permute(shape: Shape, axes: Sequence[Axis]) -> Shape:
    if len(axes) != len(shape):
        raise ShapeError(f"permute {show(shape)}: needs {len(shape)} axes, got {show(axes)}")
    _positions("permute", shape, axes)
    return tuple(shape[axis] if isinstance(axis, int) else UNKNOWN for axis in axes)


def transpose(shape: Shape, first: Axis, second: Axis) -> Shape:
    if isinstance(first, Unknown) or isinstance(second, Unknown):
        return (UNKNOWN,) * len(shape)
    a, b = position("transpose", shape, first), position("transpose", shape, second)
    swapped = list(shape)
    swapped[a], swapped[b] = shape[b], shape[a]
    return tuple(swapped)


def squeeze(shape: Shape, axis: Axis) -> Shape:
    if isinstance(axis, Unknown):
        return (UNKNOWN,) * (len(shape) - 1)
    at = position("squeeze", shape, axis)
    if differ(shape[at], 1):
        raise ShapeError(f"squeeze {show(shape)}: axis {axis} has size {shape[at]}, not 1")
    return shape[:at] + shape[at + 1 :]


def unsqueeze(shape: Shape, axis: Axis, size: Dim = 1, operation: str = "unsqueeze") -> Shape:
    if isinstance(axis, Unknown):
        return (UNKNOWN,) * (len(shape) + 1)
    at = position(operation, shape, axis, added=1)
    return within_rank(operation, (*shape[:at], size, *shape[at:]))


def reduction(operation: str, shape: Shape, axes: Sequence[Axis] | None, keepdims: bool) -> Shape:
    axes = range(len(shape)) if axes is None else axes
    reduced = _positions(operation, shape, axes)
    if len(reduced) < len(axes):
        return (UNKNOWN,) * (len(shape) if keepdims else len(shape) - len(axes))
    if operation in ("max", "min", "argmax", "argmin"):
        for axis in reduced:
            if shape[axis] == 0:
                raise ShapeError(f"{operation} {show(shape)}: axis {axis} is empty")
    return tuple(
        1 if axis in reduced else dim for axis, dim in enumerate(shape) if keepdims or axis not in reduced
    )


def _agree(operation: str, shapes: Sequence[Shape], skip: int | None = None) -> Shape:
    if not shapes:
        raise ShapeError(f"{operation}: needs at least one tensor")
    agreed = shapes[0]
    for shape in shapes[1:]:
        subject = f"{operation} {show(agreed)} and {show(shape)}"
        if len(shape) != len(agreed):
            raise ShapeError(f"{subject}: the numbers of axes differ")
        for axis, (left, right) in enumerate(zip(agreed, shape, strict=True)):
            if axis != skip and differ(left, right):
                raise ShapeError(f"{subject}: sizes differ on axis {axis}")
        agreed = tuple(map(dims.better_known, agreed, shape))
    return agreed


def concat(shapes: Sequence[Shape], axis: Axis) -> Shape:
    if isinstance(axis, Unknown):
        return _agree("concat", [(UNKNOWN,) * len(shape) for shape in shapes])
    at = position("concat", shapes[0], axis) if shapes else 0
    agreed = _agree("concat", shapes, skip=at)
    return (*agreed[:at], reduce(dims.add, (shape[at] for shape in shapes)), *agreed[at + 1 :])


def stack(shapes: Sequence[Shape], axis: Axis, count: Dim) -> Shape:
    return unsqueeze(_agree("stack", shapes), axis, count, "stack")


def nest(rows: Sequence[Shape]) -> Shape:
    """The shape of a list whose items have these shapes."""
    try:
        return stack(rows, 0, len(rows)) if rows else (0,)
    except ShapeError:
        other = next(row for row in rows if row != rows[0])
        raise ShapeError(
            f"tensor: the lists are ragged; items are {show(rows[0])} and {show(other)}"
        ) from None


def one_hot(shape: Shape, classes: Dim) -> Shape:
    if isinstance(classes, int) and classes < 1:
        raise ShapeError(f"one_hot: needs at least one class, got {classes}")
    return within_rank("one_hot", (*shape, classes))


def arange(start: Dim, stop: Dim, step: Dim) -> Shape:
    if step == 0:
        raise ShapeError("arange: the step cannot be 0")
    if isinstance(start, int) and isinstance(stop, int) and isinstance(step, int):
        return create("arange", (max(0, -((start - stop) // step)),))
    return (dims.subtract(stop, start) if step == 1 else UNKNOWN,)


def single(operation: str, shape: Shape) -> Shape:
    """For operations that take the tensor as one number."""
    if any(differ(dim, 1) for dim in shape):
        raise ShapeError(f"{operation} {show(shape)}: needs exactly one element; reduce or index it first")
    return ()


def rows(operation: str, shape: Shape) -> Shape:
    """The shape of one item along the first axis."""
    if not shape:
        raise ShapeError(f"{operation} (): a scalar has no axes")
    return shape[1:]
