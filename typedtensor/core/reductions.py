"""Reductions on arrays, under the library's dtype rules."""

from collections.abc import Callable
from typing import Any

import numpy as np

from typedtensor.core.dtypes import named
from typedtensor.core.errors import explain
from typedtensor.core.operands import Array, dtype_name, to_ints, widened
from typedtensor.shapes import dtypes as dtype_rules
from typedtensor.shapes import rules


class Reduction:
    """One of NumPy's reductions. Those that `accumulate` do so in a dtype wide enough for long sums."""

    __slots__ = ("accumulate", "function", "name")

    def __init__(self, name: str, function: Callable[..., Any], accumulate: bool = False) -> None:
        self.name = name
        self.function = function
        self.accumulate = accumulate

    def of(self, array: Array, axis: Any, keepdims: bool) -> Any:
        try:
            # NumPy would accept axis 0 of a scalar.
            if array.ndim and (array.dtype.char in "fd" or (array.dtype.num < 32 and not self.accumulate)):
                return self.function(array, axis, keepdims=keepdims)
            return self._converted(array, axis, keepdims)
        except (ValueError, IndexError, OverflowError) as error:
            explain(error, self._rule, array, axis, keepdims)

    def _rule(self, array: Array, axis: Any, keepdims: bool) -> None:
        rules.reduction(
            self.name, array.shape, None if axis is None else to_ints(axis, self.name, "axes"), keepdims
        )

    def _converted(self, array: Array, axis: Any, keepdims: bool) -> Any:
        if not array.ndim:
            self._rule(array, axis, keepdims)
        dtype = dtype_name(array)
        produced = named(dtype_rules.result(self.name, dtype))
        if not self.accumulate:
            return np.asarray(self.function(widened(array), axis, keepdims=keepdims), produced)
        wide = np.int64 if produced == np.int64 else np.float64
        return np.asarray(self.function(widened(array), axis, wide, keepdims=keepdims), produced)


SUM = Reduction("sum", np.add.reduce, accumulate=True)
MEAN = Reduction("mean", np.ndarray.mean, accumulate=True)
STD = Reduction("std", np.ndarray.std, accumulate=True)
VAR = Reduction("var", np.ndarray.var, accumulate=True)
MAX = Reduction("max", np.maximum.reduce)
MIN = Reduction("min", np.minimum.reduce)
ARGMAX = Reduction("argmax", np.ndarray.argmax)
ARGMIN = Reduction("argmin", np.ndarray.argmin)
ANY = Reduction("any", np.ndarray.any)
ALL = Reduction("all", np.ndarray.all)
