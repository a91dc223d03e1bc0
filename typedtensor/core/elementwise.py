"""Elementwise operations and matmul on arrays, under the library's dtype rules."""

from collections.abc import Callable
from typing import Any

import numpy as np

from typedtensor._native.tensor import Storage
from typedtensor.core.dtypes import named
from typedtensor.core.errors import DTypeError, explain
from typedtensor.core.operands import Array, common_dtype, dtype_name, to_number, to_operand, widened
from typedtensor.shapes import dtypes as dtype_rules
from typedtensor.shapes import rules


def _plain_types(name: str) -> int:
    """A bit for each NumPy type number on which NumPy already gives the dtype that the rules ask for."""
    bits = 0
    for dtype in dtype_rules.NAMES:
        try:
            if dtype != "BFloat16" and (
                name in dtype_rules.COMPARISONS or dtype_rules.result(name, dtype) == dtype
            ):
                bits |= 1 << named(dtype).num
        except DTypeError:
            continue
    return bits


class Operation:
    """A NumPy function with the name that the rules and their messages know it by."""

    __slots__ = ("function", "name", "plain_types", "takes_scalars")

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self.name = name
        self.function = function
        self.plain_types = _plain_types(name)
        self.takes_scalars = name != "matmul"

    def __call__(self, *values: object) -> Any:
        operands = [to_operand(value, self.name) for value in values]
        dtype = common_dtype(self.name, operands)
        produced = dtype_rules.result(self.name, dtype)
        if not any(isinstance(operand, np.ndarray) for operand in operands):
            operands[0] = np.asarray(operands[0], named(dtype))
        if produced == "Float":
            operands = [
                item.astype(np.float32, copy=False) if isinstance(item, np.ndarray) else item
                for item in operands
            ]
        try:
            result = self.function(*map(widened, operands))
        except ValueError as error:
            explain(error, self._shape_rule, *map(np.shape, operands))
        return np.asarray(result, named(produced))

    def _shape_rule(self, *shapes: tuple[int, ...]) -> object:
        return rules.matmul(*shapes) if self.name == "matmul" else rules.elementwise(self.name, *shapes)

    def unary(self, array: Array) -> Any:
        return self.function(array) if self.plain_types >> array.dtype.num & 1 else self(array)


class Operator(Operation):
    """An operation with a symbol, which gives way to the other operand's class if it is not ours."""

    __slots__ = ()

    def __call__(self, *values: object) -> Any:
        for value in values:
            if not isinstance(value, Storage | np.ndarray) and to_number(value) is None:
                return NotImplemented
        return super().__call__(*values)

    def in_place(self, array: Array, other: object) -> None:
        value = other._array if isinstance(other, Storage) else other
        alike = isinstance(value, np.ndarray) and value.dtype == array.dtype
        try:
            if (
                alike or (type(value) is float and array.dtype.kind == "f")
            ) and self.plain_types >> array.dtype.num & 1:
                self.function(array, value, array)
                return
        except ValueError:
            pass  # The general path fails too, and explains why.
        operand = to_operand(other, f"{self.name}=")
        dtype_rules.in_place(self.name, dtype_name(array))
        rules.assign(f"{self.name}=", array.shape, np.shape(operand))
        array[...] = self(array, operand)


class Reflected(Operator):
    """An operator whose tensor stands on the right."""

    __slots__ = ("_operator",)

    def __init__(self, operator: Operator) -> None:
        super().__init__(operator.name, lambda right, left: operator.function(left, right))
        self._operator = operator

    def __call__(self, *values: object) -> Any:
        return self._operator(*reversed(values))


ADD = Operator("+", np.add)
SUBTRACT = Operator("-", np.subtract)
MULTIPLY = Operator("*", np.multiply)
DIVIDE = Operator("/", np.true_divide)
FLOOR_DIVIDE = Operator("//", np.floor_divide)
REMAINDER = Operator("%", np.remainder)
POWER = Operator("**", np.power)
MATMUL = Operator("matmul", np.matmul)
AND = Operator("&", np.bitwise_and)
OR = Operator("|", np.bitwise_or)
XOR = Operator("^", np.bitwise_xor)
EQUAL = Operator("==", np.equal)
NOT_EQUAL = Operator("!=", np.not_equal)
LESS = Operator("<", np.less)
LESS_EQUAL = Operator("<=", np.less_equal)
GREATER = Operator(">", np.greater)
GREATER_EQUAL = Operator(">=", np.greater_equal)

SUBTRACT_FROM = Reflected(SUBTRACT)
DIVIDE_INTO = Reflected(DIVIDE)
FLOOR_DIVIDE_INTO = Reflected(FLOOR_DIVIDE)
REMAINDER_OF = Reflected(REMAINDER)
POWER_OF = Reflected(POWER)
MATMUL_BY = Reflected(MATMUL)

NEGATE = Operation("-", np.negative)
INVERT = Operation("~", np.invert)
ABSOLUTE = Operation("abs", np.absolute)
EXP = Operation("exp", np.exp)
LOG = Operation("log", np.log)
SQRT = Operation("sqrt", np.sqrt)
TANH = Operation("tanh", np.tanh)
MAXIMUM = Operation("maximum", np.maximum)
MINIMUM = Operation("minimum", np.minimum)
