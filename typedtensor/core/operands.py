"""Users' arguments as the arrays, numbers and sizes that NumPy computes with."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from typedtensor._native.tensor import Storage
from typedtensor.core import handoff
from typedtensor.core.dtypes import SUPPORTED, BFloat16, from_numpy
from typedtensor.shapes import dtypes as dtype_rules
from typedtensor.shapes import rules

Array: TypeAlias = NDArray[Any]
Scalar: TypeAlias = float | np.bool_ | np.integer[Any] | np.floating[Any]
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]


def dtype_name(array: Array) -> str:
    return from_numpy(array.dtype).__name__


def to_array(source: Any, operation: str) -> Array:
    """A NumPy array of a supported dtype, in native byte order, sharing `source`'s memory where it can."""
    if type(source) is np.ndarray and source.dtype in SUPPORTED:
        return source
    if isinstance(source, Storage):
        return source._array
    if isinstance(source, np.ndarray) and type(source) is not np.ndarray and hasattr(source, "mask"):
        raise TypeError(f"{operation}: a tensor has no mask; call .filled() on the masked array first")
    if hasattr(source, "__dlpack__") and not isinstance(source, np.ndarray):
        array = handoff.from_dlpack(source)
    elif hasattr(source, "__array__") or hasattr(source, "__array_interface__"):
        array = np.asarray(source)
    else:
        remedy = "; tt.tensor() makes one from numbers and lists" * isinstance(
            source, int | float | list | tuple
        )
        raise TypeError(f"{operation}: needs a tensor or an array, got {type(source).__name__}{remedy}")
    from_numpy(array.dtype)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def to_number(value: object) -> bool | int | float | None:
    """A Python or NumPy scalar as a plain Python one, which has no dtype to impose. None for all else."""
    if isinstance(value, np.generic):
        value = value.item() if value.dtype.kind in "biuf" or value.dtype.name == "bfloat16" else None
    if isinstance(value, bool):
        return value
    if isinstance(value, int):
        return int(value)
    return float(value) if isinstance(value, float) else None


def to_operand(value: object, operation: str) -> Array | float:
    number = to_number(value)
    return to_array(value, operation) if number is None else number


def common_dtype(operation: str, operands: Iterable[Array | float]) -> str:
    """The dtype that the arrays share, once the numbers are known to fit it."""
    operands = list(operands)
    numbers = [operand for operand in operands if not isinstance(operand, np.ndarray)]
    names = [dtype_name(operand) for operand in operands if isinstance(operand, np.ndarray)]
    name = dtype_rules.shared(operation, names) or dtype_rules.of_scalars(map(type, numbers))
    for number in numbers:
        dtype_rules.adapt(operation, name, type(number), number)
    return str(name)


def widened(operand: Any) -> Any:
    """BFloat16 as Float, in which it is computed: ml_dtypes' own promotion differs between operations."""
    is_bfloat16 = isinstance(operand, np.ndarray) and from_numpy(operand.dtype) is BFloat16
    return operand.astype(np.float32) if is_bfloat16 else operand


def to_ints(values: Any, operation: str, what: str) -> tuple[int, ...]:
    """One int, or a sequence of them, as a tuple."""
    items = values if isinstance(values, tuple | list) or np.ndim(values) == 1 else (values,)
    try:
        if not any(isinstance(item, bool) for item in items):
            return tuple(map(operator.index, items))
    except TypeError:
        pass
    raise TypeError(f"{operation}: {what} must be ints, got {values!r:.200}")


def to_shape(shape: object, operation: str) -> tuple[int, ...]:
    sizes = to_ints(shape, operation, "sizes")
    rules.create(operation, sizes)
    return sizes
