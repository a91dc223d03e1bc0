"""The library's errors."""

from collections.abc import Callable
from typing import NoReturn

from typedtensor.shapes.errors import DataError, DTypeError, ShapeError

__all__ = ["DTypeError", "DataError", "ShapeError", "explain"]


def explain(error: Exception, rule: Callable[..., object], *arguments: object) -> NoReturn:
    """Replace NumPy's error with the rule's. Rules run only after a failure, so success costs nothing."""
    try:
        rule(*arguments)
    except (ShapeError, DTypeError) as explained:
        raise explained from None
    raise error
