"""The library's errors."""

from typedtensor.shapes.errors import DataError, DTypeError, ShapeError

__all__ = ["DTypeError", "DataError", "ShapeError"]
