"""Making tensors from sizes and from nested lists."""

# mypy cannot see that `dtype=Float` stands for the type variable's default.
# mypy: disable-error-code="assignment"

from typing import Any

import numpy as np

from typedtensor._native.tensor import Storage
from typedtensor.core.dtypes import Bool, Float, from_numpy, named, to_numpy
from typedtensor.core.errors import DTypeError, ShapeError, explain
from typedtensor.core.operands import Array, Scalar, ShapeLike, to_array, to_number, to_shape
from typedtensor.core.tensor import Tensor, wrap
from typedtensor.core.variables import D, E, OrFloat, S
from typedtensor.shapes import dtypes as dtype_rules
from typedtensor.shapes import rules
from typedtensor.shapes.dims import MAX_RANK, Shape


def _allocate(operation: str, function: Any, shape: Any, dtype: np.dtype[Any]) -> Tensor[Any, Any]:
    try:
        # NumPy would take None for the shape of a scalar.
        return wrap(function(shape if type(shape) is tuple else to_shape(shape, operation), dtype))
    except (ValueError, TypeError) as error:
        explain(error, rules.create, operation, to_shape(shape, operation))


def zeros(shape: ShapeLike, dtype: type[OrFloat] = Float) -> Tensor[OrFloat, Any]:
    return _allocate("zeros", np.zeros, shape, to_numpy(dtype))


def ones(shape: ShapeLike, dtype: type[OrFloat] = Float) -> Tensor[OrFloat, Any]:
    return _allocate("ones", np.ones, shape, to_numpy(dtype))


def zeros_like(x: Tensor[D, S]) -> Tensor[D, S]:
    return wrap(np.zeros_like(to_array(x, "zeros_like"), order="C"))


def ones_like(x: Tensor[D, S]) -> Tensor[D, S]:
    return wrap(np.ones_like(to_array(x, "ones_like"), order="C"))


def numbers_for(operation: str, dtype: Any, *values: object) -> tuple[np.dtype[Any], list[float]]:
    """The dtype asked for, or else the one that the numbers imply, and the numbers if they fit it."""
    numbers = [number for number in map(to_number, values) if number is not None]
    if len(numbers) < len(values):
        raise TypeError(
            f"{operation}: needs numbers, got {', '.join(type(value).__name__ for value in values)}"
        )
    stored = named(dtype_rules.of_scalars(map(type, numbers))) if dtype is None else to_numpy(dtype)
    for number in numbers:
        dtype_rules.adapt(operation, from_numpy(stored).__name__, type(number), number)
    return stored, numbers


def full(shape: ShapeLike, value: Scalar, dtype: type[E] | None = None) -> Tensor[E, Any]:
    """A tensor of one value. Without `dtype`, a float gives Float, an int Int64 and a bool Bool."""
    stored, (number,) = numbers_for("full", dtype, value)
    return wrap(np.full(to_shape(shape, "full"), number, stored))


def eye(size: int, dtype: type[OrFloat] = Float) -> Tensor[OrFloat, Any]:
    """The identity matrix."""
    return wrap(np.eye(to_shape((size, size), "eye")[0], dtype=to_numpy(dtype)))


def arange(
    start: Scalar, stop: Scalar | None = None, step: Scalar = 1, dtype: type[E] | None = None
) -> Tensor[E, tuple[Any]]:
    """As `range`. Without `dtype`, ints give Int64 and floats Float."""
    implied, (first, last, stride) = numbers_for(
        "arange", None, *((0, start) if stop is None else (start, stop)), step
    )
    if stride == 0:
        rules.arange(0, 0, 0)
    values = np.arange(first, last, stride)
    if dtype is not None and values.size:
        numbers_for("arange", dtype, values[0], values[-1])
    return wrap(values.astype(implied if dtype is None else to_numpy(dtype), copy=False))


def tensor(data: object, dtype: type[E] | None = None) -> Tensor[E, Any]:
    """A new tensor from a number, nested lists or an array. Floats give Float, ints Int64, bools Bool."""
    shape, leaf = _first_path(data)
    # Lists that share their items can describe more elements than memory holds.
    np.empty(shape, np.uint8)
    try:
        array = np.array(data if isinstance(data, list | tuple | range) or leaf is None else leaf, order="C")
    except ValueError as error:
        explain(error, _check_nesting, data, shape)
    if array.dtype.kind in "OSU" or (array.dtype == np.uint64 and leaf is None):
        raise DTypeError(f"tensor: needs numbers that fit 64 bits, got {_odd_one(array)!r:.80}")
    if dtype is None:
        return wrap(
            array.astype(np.float32)
            if array.dtype == np.float64 and leaf is None
            else to_array(array, "tensor")
        )
    if leaf is None and array.size and dtype is not Bool:
        numbers_for("tensor", dtype, array.min(), array.max())
    return wrap(array.astype(to_numpy(dtype), copy=False))


def _first_path(data: Any) -> tuple[tuple[int, ...], Array | None]:
    """The shape by the first item at each depth, and the array at the end of that path, if there is one."""
    shape: tuple[int, ...] = ()
    while isinstance(data, list | tuple | range):
        if len(shape) == MAX_RANK:
            raise ShapeError(f"tensor: the lists are nested deeper than the limit of {MAX_RANK}")
        shape += (len(data),)
        data = data[0] if data else None
    if not isinstance(data, Storage) and not hasattr(data, "__dlpack__"):
        return shape, None
    leaf = to_array(data, "tensor")
    return shape + leaf.shape, leaf


def _check_nesting(data: Any, shape: Shape) -> None:
    rules.nest([shape, _first_path(data)[0]])
    for item in data if isinstance(data, list | tuple) else ():
        _check_nesting(item, shape[1:])


def _odd_one(array: Array) -> object:
    def fits(value: object) -> bool:
        return isinstance(value, float) or (isinstance(value, int) and value in dtype_rules.INTEGERS["Int64"])

    return next((value for value in array.ravel().tolist() if not fits(value)), array.dtype)
