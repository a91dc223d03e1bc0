"""A call to the library, as a rule sees it."""

from collections.abc import Callable
from typing import TypeAlias, cast

from mypy.checker import TypeChecker
from mypy.expandtype import expand_type
from mypy.nodes import ARG_STAR, Expression
from mypy.plugin import FunctionContext, FunctionSigContext, MethodContext, MethodSigContext
from mypy.subtypes import is_equivalent
from mypy.types import (
    CallableType,
    FunctionLike,
    Instance,
    Type,
    TypeType,
    TypeVarLikeType,
    TypeVarTupleType,
    get_proper_type,
)

from typedtensor.mypy import forms
from typedtensor.mypy.forms import UNKNOWN_FORM, Replacer, Writer, is_a, unknown
from typedtensor.mypy.names import SHAPE, TENSOR
from typedtensor.mypy.values import Value
from typedtensor.shapes.dims import ANY_SHAPE, Pattern
from typedtensor.shapes.dtypes import Kind
from typedtensor.shapes.errors import DTypeError, ShapeError
from typedtensor.shapes.matching import Bindings, Form, Source

_CLASS_METHODS = ("check", "from_images")


class Call:
    def __init__(self, name: str, writer: Writer, ctx: FunctionContext | MethodContext) -> None:
        self.name = name
        self.writer = writer
        self.ctx = ctx
        self.checker = cast(TypeChecker, ctx.api)
        self.receiver = Value(self.checker, ctx.type if isinstance(ctx, MethodContext) else unknown())
        self.default = get_proper_type(ctx.default_return_type)

    def _place(self, parameter: str | int) -> int | None:
        names = self.ctx.callee_arg_names
        if isinstance(parameter, int):
            return parameter if parameter < len(names) else None
        return names.index(parameter) if parameter in names else None

    def get(self, parameter: str | int) -> Value | None:
        """The argument, or None if it was left out or is None."""
        place = self._place(parameter)
        if place is None or not self.ctx.args[place]:
            return None
        if self.ctx.arg_kinds[place][0].is_star():
            return Value(self.checker, unknown())
        value = Value(self.checker, get_proper_type(self.ctx.arg_types[place][0]), self.ctx.args[place][0])
        return None if value.is_none else value

    def __getitem__(self, parameter: str | int) -> Value:
        return self.get(parameter) or Value(self.checker, unknown())

    def dtype(self, default: Kind) -> Kind:
        given = self.get("dtype")
        return given.dtype() if given else default

    def spread(self) -> Pattern:
        """The ints of a `*dims` parameter, given one by one or as one sequence."""
        sizes: Pattern = ()
        given = zip(self.ctx.arg_types[0], self.ctx.args[0], self.ctx.arg_kinds[0], strict=True)
        for typ, expression, kind in given:
            value = Value(self.checker, get_proper_type(typ), expression)
            if kind.is_star() and kind != ARG_STAR:
                return ANY_SHAPE
            sizes += value.sizes() if kind == ARG_STAR or len(self.ctx.args[0]) == 1 else (value.size(),)
        return sizes


Rule: TypeAlias = Callable[[Call], Form | Type]


def _is_on_class(ctx: object) -> bool:
    """mypy gives `Tensor | None` and `Tensor.sum(x)` the names of a tensor's own methods."""
    return isinstance(ctx, MethodContext | MethodSigContext) and isinstance(ctx.type, FunctionLike | TypeType)


def infer(name: str, rule: Rule, writer: Writer, ctx: FunctionContext | MethodContext) -> Type:
    """The type of a call. After an error it is unknown, so that one mistake is reported once."""
    if name not in _CLASS_METHODS and _is_on_class(ctx):
        return ctx.default_return_type
    call = Call(name, writer, ctx)
    try:
        result = rule(call)
    except (ShapeError, DTypeError) as error:
        ctx.api.fail(str(error), ctx.context, code=SHAPE)
        return opened(writer, ctx.default_return_type)
    return _as_expected(call, result) if isinstance(result, Form) else result


def _as_expected(call: Call, result: Form) -> Type:
    """The result's type, or else the context's, if that is another spelling of it which mypy would refuse."""
    context = get_proper_type(call.checker.type_context[-1]) if call.checker.type_context else None
    expected = forms.read_form(context) if is_a(context, TENSOR) else None
    if (
        context is None
        or expected is None
        or (is_equivalent(call.writer.tensor(expected), context) and not _has_int(context))
    ):
        return call.writer.tensor(result)
    try:
        Bindings("", free=lambda _: False).match(Source("", ""), expected, result)
    except (ShapeError, DTypeError):
        return call.writer.tensor(result)
    return context


def _has_int(typ: Type) -> bool:
    return any(
        isinstance(part, Instance) and part.type.fullname == "builtins.int" for part in forms.walk(typ)
    )


def opened(writer: Writer, typ: Type) -> Type:
    """The type with nothing known of its tensors."""
    return typ.accept(Replacer(lambda part: writer.tensor(UNKNOWN_FORM) if is_a(part, TENSOR) else None))


def open_signature(writer: Writer, ctx: FunctionSigContext | MethodSigContext) -> CallableType:
    """Accept any tensors, so that the rule and not mypy's solver reports a mismatch."""
    signature = ctx.default_signature
    if _is_on_class(ctx):
        return signature
    bounds = {variable.id: variable.upper_bound for variable in signature.variables}
    unknowns = {variable.id: _anything(variable) for variable in signature.variables}
    checker = cast(TypeChecker, ctx.api)

    def parameter(typ: Type, arguments: list[Expression]) -> Type:
        # mypy does not know that the sizes in `(N, *Ts)` are ints.
        if any(is_a(part, "typing.SupportsIndex") for part in forms.walk(typ)):
            given = (
                part for argument in arguments for part in forms.walk(Value.inferred(checker, argument).type)
            )
            if any(isinstance(part, TypeVarTupleType) for part in given):
                return unknown()
        return opened(writer, expand_type(typ, bounds))

    return signature.copy_modified(
        arg_types=[*map(parameter, signature.arg_types, ctx.args)],
        ret_type=expand_type(signature.ret_type, unknowns),
        variables=[],
    )


def _anything(variable: TypeVarLikeType) -> Type:
    return (
        variable.tuple_fallback.copy_modified(args=[unknown()])
        if isinstance(variable, TypeVarTupleType)
        else unknown()
    )
