"""The errors, which every layer raises."""


class ShapeError(ValueError):
    """A shape does not fit an operation or an annotation."""

    __module__ = "typedtensor"


class DataError(ValueError):
    """A file or a sample is damaged, or is not what it was said to be."""

    __module__ = "typedtensor"


class DTypeError(TypeError):
    """A dtype does not fit an operation or an annotation."""

    __module__ = "typedtensor"


class BoundsError(ShapeError, IndexError):
    """An index or an axis that the shape does not have."""


class RangeError(DTypeError, OverflowError):
    """A number that the dtype cannot hold."""
