"""What `Tensor[dtype, shape]` is at run time."""

import os
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import GenericAlias, UnionType
from typing import TYPE_CHECKING, Any, Generic, Literal, NewType, Self, TypeVar, TypeVarTuple, Union, final

from typedtensor._native.tensor import Storage, wrap
from typedtensor.core.dtypes import BY_NAME, DType, from_numpy
from typedtensor.core.errors import DTypeError, ShapeError
from typedtensor.core.operands import to_array
from typedtensor.shapes import dims, rules, spelling
from typedtensor.shapes.dims import UNKNOWN, Dim, Pattern, Rest, Symbol
from typedtensor.shapes.dtypes import Kind
from typedtensor.shapes.matching import Bindings, Form, Source

A = TypeVar("A", bound=int)
B = TypeVar("B", bound=int)

BatchSize = NewType("BatchSize", int)
"""The batch axis of a loader whose last batch may be short."""


class _Switch:
    on = os.environ.get("TYPEDTENSOR_GUARDS") != "0"


guards = _Switch()


def set_guards(enabled: bool) -> bool:
    """Turn `@checked` and `.check` on or off for the process, and return the former setting.

    They start off if the environment has TYPEDTENSOR_GUARDS=0. Operations and kernels always check.
    """
    former, guards.on = guards.on, bool(enabled)
    return former


class _Computed:
    """`Add[...]` or `Mul[...]`: its normal form, and its type variables in their written order."""

    def __init__(self, dim: Dim, parameters: tuple[Any, ...]) -> None:
        self.dim = dim
        self.__parameters__ = parameters

    def __getitem__(self, arguments: object) -> "_Computed":
        given = arguments if isinstance(arguments, tuple) else (arguments,)
        return _Computed(
            _substituted(self.dim, assign_parameters(self.__parameters__, given)), _parameters(given)
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Computed) and self.dim == other.dim

    def __hash__(self) -> int:
        return hash(self.dim)

    def __repr__(self) -> str:
        return str(self.dim)


def _parameters(items: Iterable[Any]) -> tuple[Any, ...]:
    """The type variables in some annotations, in order of appearance."""
    found: list[Any] = []
    for item in items:
        if isinstance(item, TypeVar | TypeVarTuple):
            found.append(item)
        elif isinstance(item, tuple):
            found += _parameters(item)
        elif not isinstance(item, type):
            found += getattr(item, "__parameters__", ())
    return tuple(dict.fromkeys(found))


def _substituted(dim: Dim, assigned: Mapping[Any, tuple[Any, ...]]) -> Dim:
    def size(symbol: Symbol) -> Dim:
        return _dimension(assigned[symbol.key][0]) if symbol.key in assigned else dims.variable(symbol)

    return dims.substitute(dim, size)


def _arithmetic(name: str, combine: Callable[[Dim, Dim], Dim], operands: object) -> Any:
    if not isinstance(operands, tuple) or len(operands) != 2:
        raise TypeError(spelling.two_operands(name))
    return _Computed(combine(*map(_dimension, operands)), _parameters(operands))


@final
class Add(int, Generic[A, B]):
    """The sum of two dimensions. `Add[N, M]` and `Add[M, N]` are the same."""

    if not TYPE_CHECKING:

        def __class_getitem__(cls, operands: object) -> Any:
            return _arithmetic("Add", dims.add, operands)


@final
class Mul(int, Generic[A, B]):
    """The product of two dimensions. `Mul[H, W]` and `Mul[W, H]` are the same."""

    if not TYPE_CHECKING:

        def __class_getitem__(cls, operands: object) -> Any:
            return _arithmetic("Mul", dims.multiply, operands)


def symbol_for(variable: Any) -> Symbol:
    return Symbol(variable.__name__, variable)


def unalias(annotation: Any) -> Any:
    """See through a `type` statement's alias."""
    origin = typing.get_origin(annotation) or annotation
    if type(origin).__name__ != "TypeAliasType":
        return annotation
    arguments = typing.get_args(annotation) or [Any] * len(origin.__type_params__)
    return unalias(substitute(origin.__value__, assign_parameters(origin.__type_params__, tuple(arguments))))


def assign_parameters(parameters: tuple[Any, ...], arguments: tuple[Any, ...]) -> dict[Any, tuple[Any, ...]]:
    """Pair type parameters with their arguments. A TypeVarTuple takes as many as are left over."""
    spare = len(arguments) - len(parameters)
    if spare < -1 or (spare and not any(isinstance(parameter, TypeVarTuple) for parameter in parameters)):
        raise TypeError(f"{len(parameters)} type arguments are needed, got {len(arguments)}")
    assigned = {}
    for parameter in parameters:
        count = 1 + spare * isinstance(parameter, TypeVarTuple)
        assigned[parameter], arguments = arguments[:count], arguments[count:]
    return assigned


def substitute(annotation: Any, assigned: Mapping[Any, tuple[Any, ...]]) -> Any:
    if isinstance(annotation, TypeVar):
        return assigned.get(annotation, (annotation,))[0]
    parameters = () if isinstance(annotation, type) else getattr(annotation, "__parameters__", ())
    if not any(parameter in assigned for parameter in parameters):
        return annotation
    kept = {
        parameter: tuple(parameter) if isinstance(parameter, TypeVarTuple) else (parameter,)
        for parameter in parameters
    }
    return annotation[
        tuple(item for parameter in parameters for item in assigned.get(parameter, kept[parameter]))
    ]


def _dimension(item: Any) -> Dim:
    item = unalias(item)
    if typing.get_origin(item) is Literal and len(item.__args__) == 1:
        item = item.__args__[0]
    if item is Any or item is int:
        return UNKNOWN
    if isinstance(item, _Computed):
        return item.dim
    if isinstance(item, TypeVar | NewType):
        return dims.variable(symbol_for(item))
    if isinstance(item, int) and not isinstance(item, bool) and 0 <= item <= dims.MAX_SIZE:
        return int(item)
    raise TypeError(spelling.not_a_dimension(item.__name__ if isinstance(item, type) else repr(item)))


def unpacked(item: Any) -> Any:
    """What `*item` or `Unpack[item]` unpacks, or None."""
    if isinstance(item, GenericAlias) and item.__unpacked__:
        return GenericAlias(tuple, item.__args__)
    return item.__args__[0] if getattr(typing.get_origin(item), "_name", None) == "Unpack" else None


def _axes(item: Any) -> Iterator[Dim | Rest]:
    if item is ...:
        yield Rest()
    elif (inner := unpacked(item)) is not None:
        yield from _shape(inner)
    else:
        yield _dimension(item)


def _shape(shape: Any) -> Pattern:
    shape = unalias(shape)
    if shape is Any or shape is ...:
        return dims.ANY_SHAPE
    if isinstance(shape, TypeVarTuple) or (isinstance(shape, TypeVar) and shape.__bound__ is not int):
        return (Rest(symbol_for(shape)),)
    if typing.get_origin(shape) is tuple:
        shape = typing.get_args(shape)
        if shape[-1:] == (...,):
            return dims.ANY_SHAPE
    if isinstance(shape, int | TypeVar | NewType | _Computed):
        raise TypeError(spelling.missing_comma(getattr(shape, "__name__", shape)))
    if not isinstance(shape, tuple):
        raise TypeError(spelling.not_a_shape(repr(shape)))
    pattern = tuple(axis for item in shape for axis in _axes(item))
    if sum(isinstance(axis, Rest) for axis in pattern) > 1:
        raise TypeError(spelling.TWO_RESTS)
    rules.within_rank("Tensor", (UNKNOWN,) * len(pattern))
    return pattern


def _dtypes(dtype: Any) -> tuple[Kind, frozenset[str]]:
    """What to match, and the names that it may take."""
    dtype = unalias(dtype)
    if dtype is Any:
        return None, frozenset(BY_NAME)
    if isinstance(dtype, TypeVar):
        choices = dtype.__constraints__ or (dtype.__bound__ or DType,)
        return symbol_for(dtype), frozenset().union(*(_dtypes(choice)[1] for choice in choices))
    if typing.get_origin(dtype) in (Union, UnionType):
        return None, frozenset().union(*(_dtypes(choice)[1] for choice in dtype.__args__))
    if not isinstance(dtype, type) or not issubclass(dtype, DType):
        raise TypeError(spelling.not_a_dtype(getattr(dtype, "__name__", repr(dtype))))
    names = frozenset(name for name, known in BY_NAME.items() if issubclass(known, dtype))
    return dtype.__name__ if dtype.__name__ in names else None, names


def form_of(tensor: Storage) -> Form:
    return Form(from_numpy(tensor._array.dtype).__name__, tensor._array.shape)


@final
class TensorType:
    """`Tensor[dtype, shape]`, in either spelling."""

    def __init__(self, arguments: object) -> None:
        given = arguments if isinstance(arguments, tuple) else (arguments,)
        if len(given) not in (1, 2):
            raise TypeError(spelling.ARGUMENTS)
        dtype, shape = (*given, Any)[:2]
        kind, self.allowed = _dtypes(dtype)
        self.form = Form(kind, _shape(shape))
        self._dtype = unalias(dtype)
        self._arguments = (dtype, shape)
        self.__parameters__ = _parameters(given)

    def check(self, value: object, /) -> Any:
        tensor = value if isinstance(value, Storage) else wrap(to_array(value, "check()"))
        if guards.on:
            self.bind(Bindings("check()"), Source("the tensor", "the tensor"), tensor)
        return tensor

    def matches(self, value: object, /) -> bool:
        if not isinstance(value, Storage):
            return False
        try:
            self.bind(Bindings(""), Source("", ""), value)
        except (ShapeError, DTypeError):
            return False
        return True

    def bind(self, bindings: Bindings, source: Source, value: object) -> None:
        """Match `value`, adding what it says about the symbols to `bindings`."""
        if not isinstance(value, Storage):
            remedy = "; wrap it with tt.asarray()" * hasattr(value, "__dlpack__")
            kind = f"{type(value).__module__}.{type(value).__name__}".removeprefix("builtins.")
            raise TypeError(f"{bindings.caller}: {source.subject} is {kind}, expected {self}{remedy}")
        actual = form_of(value)
        if actual.dtype not in self.allowed and not isinstance(self.form.dtype, str):
            choices = " or ".join(name for name in BY_NAME if name in self.allowed)
            raise DTypeError(f"{bindings.caller}: {source.subject} is {actual}, expected {choices}")
        bindings.match(source, self.form, actual)

    def __getitem__(self, arguments: object) -> Self:
        given = arguments if isinstance(arguments, tuple) else (arguments,)
        assigned = assign_parameters(self.__parameters__, given)
        dtype, shape = self._arguments
        if isinstance(shape, tuple):
            spread = (
                assigned[unpacked(item)] if unpacked(item) in assigned else (substitute(item, assigned),)
                for item in shape
            )
            shape = tuple(item for items in spread for item in items)
        else:
            shape = substitute(shape, assigned)
        return type(self)((substitute(dtype, assigned), shape))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorType) and (self._dtype, self.form) == (other._dtype, other.form)

    def __hash__(self) -> int:
        return hash(self.form)

    def __or__(self, other: Any) -> Any:
        return Union[self, other]  # noqa: UP007

    def __ror__(self, other: Any) -> Any:
        return Union[other, self]  # noqa: UP007

    def __instancecheck__(self, value: object) -> bool:
        raise TypeError(f"isinstance() cannot check {self}; use its .matches()")

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorType, (self._arguments,)

    def __repr__(self) -> str:
        dtype = getattr(self._dtype, "__name__", None) or " | ".join(sorted(self.allowed))
        return f"Tensor[{dtype}, {dims.show(self.form.shape)}]"
