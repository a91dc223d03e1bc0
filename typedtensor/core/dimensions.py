"""`Add` and `Mul` as users import them.

A checker that cannot do arithmetic would find `Mul[28, 28]` different from 784, so to checkers they are
aliases of Any. The mypy plugin puts the real classes in their place.
"""

from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from typing_extensions import TypeAliasType

    A = TypeVar("A")
    B = TypeVar("B")
    Add = TypeAliasType("Add", Any, type_params=(A, B))
    Mul = TypeAliasType("Mul", Any, type_params=(A, B))
else:
    from typedtensor.core.annotations import Add, Mul

__all__ = ["Add", "Mul"]
