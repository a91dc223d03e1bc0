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
