"""The dtype that each operation gives, or the error that it raises.

A dtype is its name, a symbol for a type variable, or None if it is unknown.
"""

from collections.abc import Iterable
from typing import TypeAlias

from typedtensor.shapes.dims import Symbol
from typedtensor.shapes.errors import DTypeError, RangeError

Kind: TypeAlias = str | Symbol | None

FLOATS = ("Half", "BFloat16", "Float", "Double")
INTEGERS = {
    "UInt8": range(2**8),
    "UInt16": range(2**16),
    "Int8": range(-(2**7), 2**7),
    "Int16": range(-(2**15), 2**15),
    "Int32": range(-(2**31), 2**31),
    "Int64": range(-(2**63), 2**63),
}
WHOLE = ("Bool", *INTEGERS)
NAMES = (*WHOLE, *FLOATS)
PIXELS = ("UInt8", "UInt16", "Int8", "Int16", *FLOATS)
_GROUPS: dict[tuple[str, ...], str] = {
    FLOATS: "a floating dtype",
    tuple(INTEGERS): "an integer dtype",
    WHOLE: "integers or Bool",
    PIXELS: "floats, or integers of 8 or 16 bits",
}

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_BITWISE = ("&", "|", "^", "~")
_NOT_ON_BOOL = ("-", "**", "//", "%", "matmul")
_FRACTIONAL = ("/", "mean", "std", "var", "exp", "log", "sqrt", "tanh")
_FIXED_RESULT = {
    **dict.fromkeys((*COMPARISONS, "any", "all"), "Bool"),
    **dict.fromkeys(("argmax", "argmin"), "Int64"),
}


def show(dtype: Kind) -> str:
    return dtype.name if isinstance(dtype, Symbol) else dtype or "Any"


def shared(operation: str, dtypes: Iterable[Kind]) -> Kind:
    """The one dtype of an operation's tensors."""
    known = list(dict.fromkeys(dtype for dtype in dtypes if dtype is not None))
    if len(known) > 1:
        raise DTypeError(
            f"{operation} {show(known[0])} and {show(known[1])}: dtypes differ; convert one with .to()"
        )
    return known[0] if known else None


def result(operation: str, dtype: Kind) -> Kind:
    if operation in _FIXED_RESULT:
        return _FIXED_RESULT[operation]
    if dtype == "Bool" and operation in _NOT_ON_BOOL:
        raise DTypeError(f"{operation} is not defined on Bool; use & | ^ ~, or convert with .to()")
    if operation in _BITWISE and dtype in FLOATS:
        raise DTypeError(f"{operation} needs Bool or integers, got {dtype}")
    if operation in _FRACTIONAL and dtype not in FLOATS:
        return "Float" if dtype in WHOLE else None
    if operation == "sum" and dtype not in FLOATS:
        return "Int64" if dtype in WHOLE else None
    return dtype


def in_place(operation: str, dtype: Kind) -> Kind:
    if dtype in WHOLE and (produced := result(operation, dtype)) != dtype:
        raise DTypeError(
            f"{operation}= gives {produced}, which a tensor of {dtype} cannot hold; use {operation}"
        )
    return dtype


def adapt(operation: str, dtype: Kind, scalar: type, value: object = None) -> None:
    """Check that a bool, int or float can take a tensor's dtype and lose nothing but precision."""
    if operation == "/" or operation in COMPARISONS or scalar is bool or dtype not in WHOLE:
        return
    if scalar is float or dtype == "Bool":
        target = "Float" if scalar is float else "Int64"
        number = "a float" if scalar is float else "an int"
        raise DTypeError(f"{operation}: {number} does not fit {dtype}; convert the tensor with .to({target})")
    if isinstance(value, int) and value not in INTEGERS[str(dtype)]:
        raise RangeError(f"{operation}: {value} does not fit {dtype}")


def of_scalars(scalars: Iterable[type]) -> str:
    """The dtype of Python numbers that no tensor comes with."""
    seen = set(scalars)
    return "Float" if float in seen or not seen else "Int64" if int in seen else "Bool"


def require(operation: str, what: str, dtype: Kind, allowed: Iterable[str], remedy: str = "") -> None:
    choices = tuple(allowed)
    if isinstance(dtype, str) and dtype not in choices:
        wanted = _GROUPS.get(choices) or " or ".join(choices)
        raise DTypeError(f"{operation}: {what} must be {wanted}, got {dtype}{remedy and '; '}{remedy}")
