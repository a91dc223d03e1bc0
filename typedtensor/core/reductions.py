"""Reductions on arrays, under the library's dtype rules."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from typedtensor.core.dtypes import named
from typedtensor.core.errors import explain
from typedtensor.core.operands import Array, dtype_name, to_ints, widened
from typedtensor.shapes import dtypes as dtype_rules
from typedtensor.shapes import rules


class Reduction:
    """One of NumPy's reductions. Those that `accumulate` do so in a dtype wide enough for long sums."""

    def __init__(self, name: str, function: Callable[..., Any], accumulate: bool = False) -> None:
        self.name = name
        self.function = function
        self.accumulate = accumulate
        self._by_dtype: dict[np.dtype[Any], Callable[..., Any]] = {}

    def of(self, array: Array, axis: Any, keepdims: bool) -> Any:
        function = self._by_dtype.get(array.dtype) or self._specialize(array)
        if axis is not None and not array.ndim:  # NumPy would accept axis 0 of a scalar.
            self._rule(array, axis, keepdims)
        try:
            return function(array, axis, keepdims=True) if keepdims else function(array, axis)
        except (ValueError, IndexError, OverflowError) as error:
            explain(error, self._rule, array, axis, keepdims)

    def _rule(self, array: Array, axis: Any, keepdims: bool) -> None:
        axes = None if axis is None else to_ints(axis, self.name, "axes")
        rules.reduction(self.name, array.shape, axes, keepdims)

    def _specialize(self, array: Array) -> Callable[..., Any]:
        dtype = dtype_name(array)
        produced = named(dtype_rules.result(self.name, dtype))
        function = self.function
        if self.accumulate and dtype not in ("Float", "Double"):
            function = partial(function, dtype=np.int64 if produced == np.int64 else np.float64)

        def converted(array: Array, axis: Any, keepdims: bool = False) -> Array:
            return np.asarray(function(widened(array), axis, keepdims=keepdims), produced)

        is_narrowed = function is not self.function and produced != np.int64
        self._by_dtype[array.dtype] = converted if is_narrowed or dtype == "BFloat16" else function
        return self._by_dtype[array.dtype]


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
