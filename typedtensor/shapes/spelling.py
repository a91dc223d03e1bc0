"""What mypy and the run time both say about a misspelled annotation."""

ARGUMENTS = "Tensor takes a dtype and a shape, as in Tensor[Float, (N, 784)]"
TWO_RESTS = "a shape can have only one ... or *Ts"
NOT_CONSTANT = "mypy cannot compute in an annotation; name the size, as in `PIXELS: Final = 28 * 28`"


def not_a_dtype(text: str) -> str:
    return f"{text} is not a dtype; use Float, UInt8, Int64 or another of typedtensor's"


def not_a_shape(text: str) -> str:
    return f"{text} is not a shape; write a tuple, as in (N, 784)"


def missing_comma(dim: object) -> str:
    return f"({dim}) is not a shape; a shape of one axis needs a trailing comma: ({dim},)"


def not_a_dimension(text: str) -> str:
    return f"{text} is not a dimension; use a size, a Final int, a TypeVar or NewType of int, or Any"


def not_final(name: str) -> str:
    return f"{name} is a variable, so mypy cannot know its size; declare it as `{name}: Final = ...`"


def two_operands(name: str) -> str:
    return f"{name} takes two dimensions, as in {name}[N, M]"
