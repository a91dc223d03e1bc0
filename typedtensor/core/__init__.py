"""Dtypes, tensors and their guards."""

from typedtensor.core.annotations import BatchSize, set_guards
from typedtensor.core.dimensions import Add, Mul
from typedtensor.core.distributions import rand, randint, randn, uniform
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
from typedtensor.core.functions import (
    clip,
    concat,
    exp,
    log,
    maximum,
    minimum,
    one_hot,
    sqrt,
    stack,
    tanh,
    where,
)
from typedtensor.core.guards import checked
from typedtensor.core.tensor import Tensor, asarray

# isort: split
# Last, so that type checkers take `tensor` for the function and not for the module.
from typedtensor.core.creation import arange, eye, full, ones, ones_like, tensor, zeros, zeros_like

__all__ = [
    "Add",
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
    "Mul",
    "ShapeError",
    "Tensor",
    "UInt8",
    "UInt16",
    "arange",
    "asarray",
    "checked",
    "clip",
    "concat",
    "exp",
    "eye",
    "full",
    "log",
    "maximum",
    "minimum",
    "one_hot",
    "ones",
    "ones_like",
    "rand",
    "randint",
    "randn",
    "set_guards",
    "sqrt",
    "stack",
    "tanh",
    "tensor",
    "uniform",
    "where",
    "zeros",
    "zeros_like",
]
