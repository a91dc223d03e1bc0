from collections.abc import Callable, Iterable
from typing import Any, Final, Self

from typing_extensions import disjoint_base

MAX_SLOTS: Final[int]

@disjoint_base
class Pattern: ...

@disjoint_base
class TensorPattern(Pattern):
    def __new__(cls, dtype: int, sizes: Iterable[int], rest: int) -> Self: ...

@disjoint_base
class OptionalPattern(Pattern):
    def __new__(cls, item: Pattern) -> Self: ...

@disjoint_base
class TuplePattern(Pattern):
    def __new__(cls, items: Iterable[Pattern]) -> Self: ...

@disjoint_base
class Parameter:
    def __new__(cls, position: int, name: str | None, default: object, pattern: Pattern) -> Self: ...

@disjoint_base
class QuickCall:
    def __new__(
        cls,
        function: Callable[..., object],
        parameters: Iterable[Parameter],
        result: Pattern,
        careful: Callable[[tuple[Any, ...], dict[str, Any]], object],
        recheck: Callable[[tuple[Any, ...], dict[str, Any], object], object],
    ) -> Self: ...
    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any: ...
