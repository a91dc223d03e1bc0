"""Element types. Each is a class, so that it can stand in an annotation and be passed as a value."""

from typing import Any, final

import numpy as np

from typedtensor.core.errors import DTypeError
from typedtensor.core.extras import require
from typedtensor.shapes.dtypes import NAMES


class _Named(type):
    def __repr__(cls) -> str:
        return cls.__name__


class DType(metaclass=_Named):
    """The base of all dtypes."""


class Integer(DType):
    """The base of the integer dtypes, as a bound for type variables."""


class Floating(DType):
    """The base of the floating-point dtypes, as a bound for type variables."""


@final
class Bool(DType):
    """True or false, in one byte."""


@final
class UInt8(Integer):
    """Integers from 0 to 255."""


@final
class UInt16(Integer):
    """Integers from 0 to 65535."""


@final
class Int8(Integer):
    """Signed 8-bit integers."""


@final
class Int16(Integer):
    """Signed 16-bit integers."""


@final
class Int32(Integer):
    """Signed 32-bit integers."""


@final
class Int64(Integer):
    """Signed 64-bit integers."""


@final
class Half(Floating):
    """IEEE float16."""


@final
class BFloat16(Floating):
    """The upper half of a float32. Needs ml_dtypes."""


@final
class Float(Floating):
    """IEEE float32."""


@final
class Double(Floating):
    """IEEE float64."""


_TO_NUMPY: dict[type[DType], np.dtype[Any]] = {
    Bool: np.dtype(np.bool_),
    UInt8: np.dtype(np.uint8),
    UInt16: np.dtype(np.uint16),
    Int8: np.dtype(np.int8),
    Int16: np.dtype(np.int16),
    Int32: np.dtype(np.int32),
    Int64: np.dtype(np.int64),
    Half: np.dtype(np.float16),
    Float: np.dtype(np.float32),
    Double: np.dtype(np.float64),
}
_FROM_NUMPY = {numpy_dtype: dtype for dtype, numpy_dtype in _TO_NUMPY.items()}
SUPPORTED = _FROM_NUMPY.keys()
BY_NAME = {dtype.__name__: dtype for dtype in _TO_NUMPY} | {"BFloat16": BFloat16}
_CHOICES = "one of " + ", ".join(NAMES)


def to_numpy(dtype: type[DType]) -> np.dtype[Any]:
    """The NumPy dtype that stores `dtype`."""
    try:
        return _TO_NUMPY[dtype]
    except (KeyError, TypeError):
        if dtype is not BFloat16:
            raise DTypeError(f"{dtype!r} is not a typedtensor dtype; use {_CHOICES}") from None
    _TO_NUMPY[BFloat16] = np.dtype(require("ml_dtypes", "BFloat16").bfloat16)
    return _TO_NUMPY[BFloat16]


def from_numpy(dtype: np.dtype[Any]) -> type[DType]:
    """The dtype whose values a NumPy dtype holds, in either byte order."""
    try:
        return _FROM_NUMPY[dtype]
    except KeyError:
        pass
    if dtype.name == "bfloat16":
        _FROM_NUMPY[dtype] = BFloat16
        return BFloat16
    if not dtype.isnative:
        return from_numpy(dtype.newbyteorder())
    raise DTypeError(f"NumPy's {dtype} has no typedtensor dtype; convert it with .astype() to fit {_CHOICES}")


def named(name: object) -> np.dtype[Any]:
    """The NumPy dtype for a name that the rules gave."""
    return to_numpy(BY_NAME[str(name)])
