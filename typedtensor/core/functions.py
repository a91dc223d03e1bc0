"""Operations that are functions rather than methods."""

# mypy cannot see that `dtype=Float` stands for the type variable's default.
# mypy: disable-error-code="assignment"

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from typedtensor._native.tensor import arrays_alike
from typedtensor.core import elementwise
from typedtensor.core.dtypes import Bool, Float, named, to_numpy
from typedtensor.core.errors import explain
from typedtensor.core.operands import Array, Scalar, common_dtype, dtype_name, to_array, to_ints, to_operand
from typedtensor.core.tensor import Operand, Tensor, wrap
from typedtensor.core.variables import D, OrFloat, S
from typedtensor.shapes import dtypes as dtype_rules
from typedtensor.shapes import rules
from typedtensor.shapes.errors import BoundsError


def exp(x: Tensor[Any, S]) -> Tensor[Any, S]:
    return elementwise.EXP.unary(x)


def log(x: Tensor[Any, S]) -> Tensor[Any, S]:
    """The natural logarithm."""
    return elementwise.LOG.unary(x)


def sqrt(x: Tensor[Any, S]) -> Tensor[Any, S]:
    return elementwise.SQRT.unary(x)


def tanh(x: Tensor[Any, S]) -> Tensor[Any, S]:
    return elementwise.TANH.unary(x)


def maximum(x: "Operand[D]", y: "Operand[D]") -> Tensor[D, Any]:
    """The larger of each pair; `maximum(x, 0)` is ReLU."""
    return elementwise.MAXIMUM.binary(x, y)


def minimum(x: "Operand[D]", y: "Operand[D]") -> Tensor[D, Any]:
    return elementwise.MINIMUM.binary(x, y)


def clip(x: Tensor[D, S], low: Scalar, high: Scalar) -> Tensor[D, S]:
    return minimum(maximum(x, low), high)


def where(condition: Tensor[Bool, Any] | Array, x: "Operand[D]", y: "Operand[D]") -> Tensor[D, Any]:
    """`x` where `condition` is true, and `y` elsewhere."""
    mask = condition._array if type(condition) is Tensor else to_array(condition, "where")
    left: Any = x._array if type(x) is Tensor else x
    right: Any = y._array if type(y) is Tensor else y
    if mask.dtype.kind != "b":
        dtype_rules.require("where", "the condition", dtype_name(mask), ["Bool"])
    alike = type(x) is Tensor and (
        right.dtype == left.dtype if type(y) is Tensor else type(y) in (int, float) and left.dtype.kind == "f"
    )
    if not alike:
        left, right = to_operand(x, "where"), to_operand(y, "where")
        dtype = named(common_dtype("where", (left, right)))
        left, right = np.asarray(left, dtype), np.asarray(right, dtype)
    try:
        return wrap(np.where(mask, left, right))
    except ValueError as error:
        explain(error, rules.elementwise, "where", mask.shape, np.shape(left), np.shape(right))


def one_hot(
    labels: Tensor[Any, Any] | Array, classes: int, dtype: type[OrFloat] = Float
) -> Tensor[OrFloat, Any]:
    """Integer labels as rows of `classes` values, with a 1 at the label."""
    array = to_array(labels, "one_hot")
    dtype_rules.require("one_hot", "labels", dtype_name(array), dtype_rules.INTEGERS)
    shape: Any = rules.one_hot(array.shape, *to_ints((classes,), "one_hot", "classes"))
    flat = array.ravel()
    for label in (int(flat.min()), int(flat.max())) if flat.size else ():
        if not 0 <= label < classes:
            raise BoundsError(f"one_hot: label {label} is outside 0 to {classes - 1}")
    result = np.zeros((flat.size, classes), to_numpy(dtype))
    result[np.arange(flat.size), flat] = 1
    return wrap(result.reshape(shape))


def _join(
    operation: str, function: Callable[..., Array], tensors: Iterable[Any], axis: int
) -> Tensor[Any, Any]:
    arrays = arrays_alike(tensors)
    if arrays is None:
        if isinstance(tensors, Tensor):
            raise TypeError(f"{operation}: needs a list of tensors, got one tensor")
        arrays = [to_array(item, operation) for item in tensors]
        common_dtype(operation, arrays)
    if type(axis) is not int:
        (axis,) = to_ints((axis,), operation, "axes")
    try:
        return wrap(function(arrays, axis))
    except (ValueError, IndexError, OverflowError) as error:
        rule: Any = rules.concat if operation == "concat" else partial(rules.stack, count=len(arrays))
        explain(error, rule, [array.shape for array in arrays], axis)


def concat(tensors: Iterable[Tensor[D, Any]], axis: int = 0) -> Tensor[D, Any]:
    """Join tensors along an axis that they have."""
    return _join("concat", np.concatenate, tensors, axis)


def stack(tensors: Iterable[Tensor[D, Any]], axis: int = 0) -> Tensor[D, Any]:
    """Join tensors of one shape along a new axis."""
    return _join("stack", np.stack, tensors, axis)
