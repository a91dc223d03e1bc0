"""Dtypes, tensors and their guards."""

from typedtensor.core.dtypes import (
    BFloat16,
    Bool,
    Double,
    DType,
    Float,
    Floating,
    Half,
    Int8,
    Int16,
    Int32,
    Int64,
    Integer,
    UInt8,
    UInt16,
)
from typedtensor.core.errors import DataError, DTypeError, ShapeError
from typedtensor.core.tensor import BatchSize, Tensor, asarray

__all__ = [
    "BFloat16",
    "BatchSize",
    "Bool",
    "DType",
    "DTypeError",
    "DataError",
    "Double",
    "Float",
    "Floating",
    "Half",
    "Int8",
    "Int16",
    "Int32",
    "Int64",
    "Integer",
    "ShapeError",
    "Tensor",
    "UInt8",
    "UInt16",
    "asarray",
]
