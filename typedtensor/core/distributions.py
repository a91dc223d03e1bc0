"""Random tensors. A seed gives the same values for as long as NumPy keeps its streams."""

# mypy cannot see that `dtype=Float` stands for the type variable's default.
# mypy: disable-error-code="assignment"

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np

from typedtensor.core.creation import numbers_for
from typedtensor.core.dtypes import Float, Int64, from_numpy, to_numpy
from typedtensor.core.operands import Scalar, ShapeLike, to_shape
from typedtensor.core.tensor import Tensor, wrap
from typedtensor.core.variables import OrFloat, OrInt64
from typedtensor.shapes import dtypes as dtype_rules

Seed: TypeAlias = "int | np.integer[Any] | np.random.Generator | None"


def _floating(operation: str, dtype: Any) -> np.dtype[Any]:
    stored = to_numpy(dtype)
    dtype_rules.require(operation, "dtype", from_numpy(stored).__name__, dtype_rules.FLOATS)
    return stored


def rand(shape: ShapeLike, *, seed: Seed = None, dtype: type[OrFloat] = Float) -> Tensor[OrFloat, Any]:
    """Uniform values in [0, 1)."""
    return _uniform("rand", shape, 0.0, 1.0, seed, dtype)


def uniform(
    shape: ShapeLike,
    low: Scalar = 0.0,
    high: Scalar = 1.0,
    *,
    seed: Seed = None,
    dtype: type[OrFloat] = Float,
) -> Tensor[OrFloat, Any]:
    """Uniform values in [low, high)."""
    return _uniform("uniform", shape, low, high, seed, dtype)


def _uniform(
    operation: str, shape: ShapeLike, start: Scalar, stop: Scalar, seed: Seed, dtype: Any
) -> Tensor[Any, Any]:
    stored = _floating(operation, dtype)
    _, (low, high) = numbers_for(operation, dtype, start, stop)
    # Rounding to the dtype must not carry a value out of the range.
    with np.errstate(over="ignore"):
        least, most = np.array([low, high], np.float64).astype(stored)
    finite = math.isfinite(float(most) - float(least))
    if float(least) < low:
        least = np.nextafter(least, stored.type(math.inf))
    if float(most) >= high:
        most = np.nextafter(most, stored.type(-math.inf))
    if not finite or least > most:
        raise ValueError(
            f"{operation}: needs finite bounds with a {dtype} value between them, got [{low}, {high})"
        )
    values = np.random.default_rng(seed).uniform(low, high, to_shape(shape, operation))
    return wrap(np.clip(values, float(least), float(most)).astype(stored, copy=False))


def randn(shape: ShapeLike, *, seed: Seed = None, dtype: type[OrFloat] = Float) -> Tensor[OrFloat, Any]:
    """Standard normal values."""
    stored = _floating("randn", dtype)
    drawn: Any = np.float64 if stored == np.float64 else np.float32
    values = np.random.default_rng(seed).standard_normal(to_shape(shape, "randn"), drawn)
    return wrap(values.astype(stored, copy=False))


def randint(
    shape: ShapeLike, low: int, high: int | None = None, *, seed: Seed = None, dtype: type[OrInt64] = Int64
) -> Tensor[OrInt64, Any]:
    """Uniform integers in [low, high), or in [0, low) if `high` is left out."""
    stored = to_numpy(dtype)
    dtype_rules.require("randint", "dtype", from_numpy(stored).__name__, dtype_rules.INTEGERS)
    low, high = (0, low) if high is None else (low, high)
    if low >= high:
        raise ValueError(f"randint: [{low}, {high}) is empty")
    numbers_for("randint", dtype, low, high - 1)
    return wrap(np.random.default_rng(seed).integers(low, high, to_shape(shape, "randint"), stored))
