"""The library's errors."""

from typedtensor.shapes.errors import DTypeError, ShapeError

__all__ = ["DTypeError", "DataError", "ShapeError"]


class DataError(ValueError):
    """A file or a sample is damaged, or is not what it was said to be."""

    __module__ = "typedtensor"
