"""Calls to users' own functions: each dimension is bound at first sight, as `@checked` does it."""

from collections.abc import Iterator
from typing import cast

from mypy import nodes
from mypy.checker import TypeChecker
from mypy.expandtype import expand_type
from mypy.maptype import map_instance_to_supertype
from mypy.plugin import FunctionSigContext, MethodSigContext
from mypy.subtypes import is_subtype
from mypy.types import (
    AnyType,
    CallableType,
    Instance,
    Overloaded,
    TupleType,
    Type,
    TypeVarId,
    TypeVarTupleType,
    TypeVarType,
    UnionType,
    UnpackType,
    get_proper_type,
)

from typedtensor.mypy import forms
from typedtensor.mypy.forms import UNKNOWN_FORM, Replacer, Writer, is_a, symbol_for, unknown
from typedtensor.mypy.names import SHAPE, TENSOR
from typedtensor.mypy.values import Value
from typedtensor.shapes import dims, dtypes
from typedtensor.shapes.dims import ANY_SHAPE, UNKNOWN, Rest, Symbol, Unknown
from typedtensor.shapes.errors import DTypeError, ShapeError
from typedtensor.shapes.matching import Bindings, Form, Source

Context = FunctionSigContext | MethodSigContext


def _tensor_forms(types: list[Type]) -> Iterator[Form]:
    for typ in types:
        for part in forms.walk(typ):
            if is_a(part, TENSOR) and (form := forms.read_form(part)):
                yield form


def member_types(info: nodes.TypeInfo) -> list[Type]:
    return [symbol.type for symbol in info.names.values() if symbol.type]


class _Binder:
    def __init__(self, writer: Writer, ctx: Context) -> None:
        self.writer = writer
        self.ctx = ctx
        self.signature = signature = ctx.default_signature
        self.checker = cast(TypeChecker, ctx.api)
        self.variables = {
            symbol_for(v) for v in signature.variables if isinstance(v, TypeVarType | TypeVarTupleType)
        }
        method, _, owner = (signature.name or "call").partition(" of ")
        self.bindings = Bindings(f"{owner}.{method}()".lstrip("."), free=self.variables.__contains__)
        self.saw_unknown = False

        # `Linear(784, 10)` gives the sizes of the tensors that its class declares.
        declared = member_types(signature.type_object()) if signature.is_type_obj() else []
        self.sizes: set[Symbol] = set()
        self.runs: set[Symbol] = set()
        self.dtypes: set[Symbol] = set()
        for form in _tensor_forms([signature, *declared]):
            self.dtypes |= self.variables & {form.dtype}
            for dim in form.shape:
                (self.runs if isinstance(dim, Rest) else self.sizes).update(
                    self.variables.intersection(dims.symbols_of(dim))
                )

    def concerns(self, formal: Type, into_callables: bool = False) -> bool:
        return any(
            is_a(part, TENSOR)
            or (isinstance(part, TypeVarType) and symbol_for(part) in self.sizes | self.runs)
            for part in forms.walk(formal, into_callables)
        )

    def arguments(self) -> Iterator[tuple[int, Source, Value | None]]:
        """Each argument that may hold a tensor or a size, with its parameter. None if it cannot be told."""
        call = self.ctx.context
        kinds = dict(zip(call.args, call.arg_kinds, strict=True)) if isinstance(call, nodes.CallExpr) else {}
        unpacked: dict[nodes.Expression, int] = {}
        for place, expressions in enumerate(self.ctx.args):
            name = self.signature.arg_names[place]
            source = Source.named("argument", name) if name else Source(*[f"argument {place + 1}"] * 2)
            for number, expression in enumerate(expressions):
                kind = kinds.get(expression, nodes.ARG_POS)
                unpacked[expression] = at = unpacked.get(expression, -1) + 1
                if not self.concerns(self.signature.arg_types[place]):
                    continue
                value: Value | None = Value.inferred(self.checker, expression)
                if value is not None and kind.is_star():
                    items = (
                        value.items()
                        if kind == nodes.ARG_STAR and isinstance(value.type, TupleType)
                        else None
                    )
                    value = items[at] if items and at < len(items) else None
                yield place, source.part(f"[{number}]") if len(expressions) > 1 else source, value

    def match(self, formal: Type, value: Value, source: Source) -> bool:
        """Match the tensors and sizes in an argument. False if some of that is left to mypy."""
        formal = get_proper_type(formal)
        if not self.concerns(formal) or isinstance(value.type, AnyType):
            self.saw_unknown |= value.is_unknown
            return True
        if isinstance(formal, UnionType):
            return self._match_union(formal, value, source)
        if isinstance(formal, TypeVarType):
            return self._match_variable(symbol_for(formal), value, source)
        if is_a(formal, TENSOR):
            return self._match_tensor(formal, value, source)
        if isinstance(formal, TupleType):
            items = value.items()
            if (
                items is None
                or len(items) != len(formal.items)
                or any(isinstance(item, UnpackType) for item in formal.items)
            ):
                return False
            parts = [
                (item, given, f"[{i}]")
                for i, (item, given) in enumerate(zip(formal.items, items, strict=True))
            ]
        elif not isinstance(formal, Instance):
            return False
        elif len(formal.args) == 1 and (items := value.items()) is not None:
            parts = [(formal.args[0], given, f"[{i}]") for i, given in enumerate(items)]
        elif isinstance(value.expression, nodes.DictExpr) and len(formal.args) == 2:
            entries = value.expression.items
            if not all(key for key, _ in entries):
                return False
            parts = [(formal.args[1], value.part(item), "[...]") for _, item in entries]
        elif is_a(value.type, formal.type.fullname) and not formal.type.has_type_var_tuple_type:
            actuals = map_instance_to_supertype(value.type, formal.type).args
            parts = [
                (item, value.typed(given), "[...]") for item, given in zip(formal.args, actuals, strict=False)
            ]
        else:
            return False
        return all([self.match(item, given, source.part(suffix)) for item, given, suffix in parts])  # noqa: C419

    def _match_tensor(self, formal: Instance, value: Value, source: Source) -> bool:
        expected, actual = forms.read_form(formal), forms.read_form(value.type)
        if expected is None or actual is None:
            return False
        self.saw_unknown |= actual.dtype is None or any(dim in (UNKNOWN, Rest()) for dim in actual.shape)
        self.bindings.match(source, expected, actual)
        variable = (
            expected.dtype.key
            if isinstance(expected.dtype, Symbol) and expected.dtype in self.variables
            else None
        )
        if isinstance(variable, TypeVarType) and isinstance(actual.dtype, str):
            choices = variable.values or [variable.upper_bound]
            allowed = [
                name
                for name in dtypes.NAMES
                if any(is_subtype(self.writer.dtype(name), to) for to in choices)
            ]
            if actual.dtype not in allowed:
                raise DTypeError(
                    f"{self.bindings.caller}: {source.subject} is {actual}, expected {' or '.join(allowed)}"
                )
        return True

    def _match_variable(self, symbol: Symbol, value: Value, source: Source) -> bool:
        if symbol in self.runs:
            self.bindings.match(source, Form(None, (Rest(symbol),)), Form(None, value.sizes()))
        elif value.number() is int:
            self.bindings.match_size(source, symbol, value.size())
        return symbol in self.runs or value.number() is int

    def _match_union(self, formal: UnionType, value: Value, source: Source) -> bool:
        options = [member for member in forms.members(formal) if self.concerns(member)]
        others = UnionType.make_union([member for member in forms.members(formal) if member not in options])
        members = forms.members(value.type)
        given = [member for member in members if not is_subtype(member, others)]
        if not given:
            return True
        if len(given) < len(members):
            value = value.typed(UnionType.make_union(given))
        before, errors = self.bindings.copy(), []
        for option in options:
            try:
                if self.match(option, value, source):
                    return True
            except (ShapeError, DTypeError) as error:
                errors.append(error)
            self.bindings.adopt(before)
        if errors and (len(given) == 1 or len(options) == 1):
            raise errors[0]
        return False

    def solved(self, left_to_mypy: list[Type]) -> dict[TypeVarId, Type]:
        """A type for each variable, except unbound ones that mypy may still learn from other arguments."""
        open_to = {part for typ in left_to_mypy for part in forms.walk(typ)}
        found = {}
        for symbol in self.sizes | self.runs | self.dtypes:
            variable = symbol.key
            assert isinstance(variable, TypeVarType | TypeVarTupleType)
            if symbol in self.dtypes:
                if dtype := self.bindings.dtypes.get(symbol):
                    found[variable.id] = self.writer.dtype(dtype)
                elif symbol in self.bindings.dtypes:
                    found[variable.id] = unknown()
            elif symbol in self.runs:
                if symbol in self.bindings.runs or variable not in open_to:
                    write = self.writer.run if isinstance(variable, TypeVarTupleType) else self.writer.shape
                    found[variable.id] = write(self.bindings.runs.get(symbol, ANY_SHAPE))
            elif symbol in self.bindings.sizes or variable not in open_to:
                found[variable.id] = self.writer.dim(self.bindings.size(symbol))
        return found

    def opened(self, formal: Type) -> Type:
        """A parameter whose tensors and sizes have been checked here, so that mypy accepts any."""
        if isinstance(proper := get_proper_type(formal), TypeVarType):
            return proper.upper_bound

        def replace(part: Type) -> Type | None:
            if is_a(part, TENSOR):
                return self.writer.tensor(UNKNOWN_FORM)
            return unknown() if isinstance(part, TypeVarType) and self.concerns(part) else None

        return formal.accept(Replacer(replace, into_callables=False))

    def normal(self, part: Type) -> Type | None:
        form = forms.read_form(part) if is_a(part, TENSOR) else None
        return form and self.writer.tensor(form)


def bind_call(writer: Writer, is_overloaded: bool, ctx: Context) -> CallableType:
    signature = ctx.default_signature
    if not signature.is_type_obj() and not forms.mentions_tensor(signature):
        return signature
    binder = _Binder(writer, ctx)
    callee = ctx.context.callee if isinstance(ctx.context, nodes.CallExpr) else None
    if callee is not None and binder.checker.has_type(callee):
        is_overloaded |= isinstance(get_proper_type(binder.checker.lookup_type(callee)), Overloaded)

    matched: dict[int, bool] = {}
    failed = False
    for place, source, value in binder.arguments():
        try:
            is_whole = value is not None and binder.match(signature.arg_types[place], value, source)
        except (ShapeError, DTypeError) as error:
            if is_overloaded:
                return signature
            if not failed:
                ctx.api.fail(str(error), ctx.context, code=SHAPE)
            failed = is_whole = True
        matched[place] = matched.get(place, True) and is_whole
    # Among overloads, mypy must see for itself that an unknown argument fits several.
    if is_overloaded and binder.saw_unknown:
        return signature
    if failed:
        binder.bindings = Bindings("", free=binder.variables.__contains__)

    formals = [
        binder.opened(typ) if matched.get(place) else typ for place, typ in enumerate(signature.arg_types)
    ]
    solved = binder.solved([typ for typ, given in zip(formals, ctx.args, strict=True) if given])
    expected = get_proper_type(binder.checker.type_context[-1]) if binder.checker.type_context else None
    if signature.is_type_obj() and is_a(expected, signature.type_object().fullname):
        solved = _keep_declared_ints(signature, expected, solved)
    remaining = [variable for variable in signature.variables if variable.id not in solved]
    result = expand_type(signature.copy_modified(arg_types=formals), solved)
    normal = Replacer(binder.normal)
    return result.copy_modified(
        arg_types=[typ.accept(normal) for typ in result.arg_types],
        ret_type=result.ret_type.accept(normal),
        variables=remaining,
    )


def _keep_declared_ints(
    signature: CallableType, expected: Instance, solved: dict[TypeVarId, Type]
) -> dict[TypeVarId, Type]:
    """`layer: Linear[int, int] = Linear(784, 10)` asks not to know the sizes."""
    kept = dict(solved)
    for variable, declared in zip(signature.type_object().defn.type_vars, expected.args, strict=False):
        if (
            variable.id in kept
            and is_a(declared, "builtins.int")
            and isinstance(forms.read_dim(declared), Unknown)
        ):
            kept[variable.id] = declared
    return kept
