"""Elementwise operations and matmul on arrays, under the library's dtype rules."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from typedtensor._native.tensor import Shortcut, Storage
from typedtensor.core.dtypes import named
from typedtensor.core.errors import DTypeError, explain
from typedtensor.core.operands import Array, common_dtype, dtype_name, to_operand, widened
from typedtensor.shapes import dtypes as dtype_rules
from typedtensor.shapes import rules


def _types(holds: Callable[[str], object]) -> int:
    """A bit for the NumPy type number of each dtype that passes a test, which may raise to say no."""
    bits = 0
    for dtype in dtype_rules.NAMES:
        with suppress(DTypeError):
            if dtype != "BFloat16" and holds(dtype):
                bits |= 1 << named(dtype).num
    return bits


class Operation(Shortcut):
    """A NumPy function with the name that the rules and their messages know it by."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        def takes(number: type, dtype: str) -> bool:
            dtype_rules.adapt(name, dtype, number)
            return name != "matmul"

        self.name = name
        super().__init__(
            function,
            _types(lambda dtype: dtype_rules.result(name, dtype) in (dtype, "Bool")),
            _types(lambda dtype: dtype_rules.result(name, dtype) == "Float"),
            _types(partial(takes, int)),
            _types(partial(takes, float)),
        )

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


class Operator(Operation):
    """An operation with a symbol, which gives way to the other operand's class if it is not ours."""

    def __call__(self, *values: object) -> Any:
        for value in values:
            if not isinstance(value, Storage | np.ndarray | np.generic | int | float):
                return NotImplemented
        return super().__call__(*values)

    def update(self, array: Array, other: object) -> None:
        operand = to_operand(other, f"{self.name}=")
        dtype_rules.in_place(self.name, dtype_name(array))
        rules.assign(f"{self.name}=", array.shape, np.shape(operand))
        array[...] = self(array, operand)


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


NEGATE = Operation("-", np.negative)
INVERT = Operation("~", np.invert)
ABSOLUTE = Operation("abs", np.absolute)
EXP = Operation("exp", np.exp)
LOG = Operation("log", np.log)
SQRT = Operation("sqrt", np.sqrt)
TANH = Operation("tanh", np.tanh)
MAXIMUM = Operation("maximum", np.maximum)
MINIMUM = Operation("minimum", np.minimum)
