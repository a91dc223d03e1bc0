"""The type variables of the library's own annotations."""

from typing import TYPE_CHECKING, Any

from typedtensor.core.dtypes import DType, Float, Int64

# Defaults matter only to type checkers, and Python has them only from 3.13.
if TYPE_CHECKING:
    from typing_extensions import TypeVar

    D = TypeVar("D", bound=DType, default=Any)
    S = TypeVar("S", bound=tuple[Any, ...], default=Any)
    E = TypeVar("E", bound=DType, default=Any)
    OrFloat = TypeVar("OrFloat", bound=DType, default=Float)
    OrInt64 = TypeVar("OrInt64", bound=DType, default=Int64)
else:
    from typing import TypeVar

    D, S, E, OrFloat, OrInt64 = map(TypeVar, ["D", "S", "E", "OrFloat", "OrInt64"])
