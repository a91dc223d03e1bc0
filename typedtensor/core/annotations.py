"""What `Tensor[dtype, shape]` is at run time."""

import os
import typing
from collections.abc import Callable, Iterator, Mapping
from types import GenericAlias, UnionType
from typing import TYPE_CHECKING, Any, Generic, Literal, NewType, Self, TypeVar, TypeVarTuple, Union, final

from typedtensor._native.tensor import Storage
from typedtensor.core.dtypes import BY_NAME, DType, from_numpy
from typedtensor.core.errors import DTypeError, ShapeError
from typedtensor.core.operands import to_array
from typedtensor.shapes import dims, rules, spelling
from typedtensor.shapes.dims import UNKNOWN, Dim, Pattern, Polynomial, Rest, Symbol, Unknown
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


def _arithmetic(name: str, combine: Callable[[Dim, Dim], Dim], operands: object) -> Any:
    if not isinstance(operands, tuple) or len(operands) != 2:
        raise TypeError(spelling.two_operands(name))
    result = combine(*map(_dimension, operands))
    return Any if result is UNKNOWN else result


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
    if isinstance(item, Polynomial | Unknown):
        return item
    if isinstance(item, TypeVar | NewType):
        return dims.variable(symbol_for(item))
    if isinstance(item, int) and not isinstance(item, bool) and 0 <= item <= dims.MAX_SIZE:
        return int(item)
    raise TypeError(spelling.not_a_dimension(item.__name__ if isinstance(item, type) else repr(item)))


def _axes(item: Any) -> Iterator[Dim | Rest]:
    if item is ... or isinstance(item, Rest):
        yield item if isinstance(item, Rest) else Rest()
    elif getattr(item, "__unpacked__", False):
        yield from _shape(GenericAlias(tuple, item.__args__))
    elif typing.get_origin(item) is not None and getattr(item.__origin__, "_name", None) == "Unpack":
        yield from _shape(item.__args__[0])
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
    if isinstance(shape, int | TypeVar | NewType | Polynomial):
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

    def __init__(self, origin: type[Storage], arguments: object) -> None:
        given = arguments if isinstance(arguments, tuple) else (arguments,)
        if len(given) not in (1, 2):
            raise TypeError(spelling.ARGUMENTS)
        dtype, shape = (*given, Any)[:2]
        kind, self.allowed = _dtypes(dtype)
        self.form = Form(kind, _shape(shape))
        self.__origin__ = origin
        self._dtype = unalias(dtype)
        symbols = [kind, *(symbol for dim in self.form.shape for symbol in dims.symbols_of(dim))]
        keys = (symbol.key for symbol in symbols if isinstance(symbol, Symbol))
        self.__parameters__ = tuple(dict.fromkeys(key for key in keys if not isinstance(key, NewType)))

    def check(self, value: object, /) -> Any:
        tensor = value if isinstance(value, Storage) else self.__origin__._wrap(to_array(value, "check()"))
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

        def size(symbol: Symbol) -> Dim:
            return _dimension(assigned[symbol.key][0]) if symbol.key in assigned else dims.variable(symbol)

        shape: list[Dim | Rest] = []
        for dim in self.form.shape:
            if not isinstance(dim, Rest):
                shape.append(dims.substitute(dim, size))
            elif dim.symbol is None:
                shape.append(dim)
            else:
                items = assigned[dim.symbol.key]
                shape += _shape(items if isinstance(dim.symbol.key, TypeVarTuple) else items[0])
        return type(self)(self.__origin__, (substitute(self._dtype, assigned), tuple(shape)))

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
        shape = tuple(Any if dim is UNKNOWN else dim for dim in self.form.shape)
        return TensorType, (self.__origin__, (self._dtype, shape))

    def __repr__(self) -> str:
        dtype = getattr(self._dtype, "__name__", None) or " | ".join(sorted(self.allowed))
        return f"Tensor[{dtype}, {dims.show(self.form.shape)}]"
