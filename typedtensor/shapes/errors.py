"""The errors that the rules raise."""


class ShapeError(ValueError):
    """A shape does not fit an operation or an annotation."""

    __module__ = "typedtensor"


class DTypeError(TypeError):
    """A dtype does not fit an operation or an annotation."""

    __module__ = "typedtensor"
