"""Between mypy's types and the dimensions, shapes and dtypes of the rules."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeGuard

from mypy.nodes import SymbolTableNode, TypeAlias, TypeInfo
from mypy.type_visitor import TypeTranslator
from mypy.types import (
    AnyType,
    CallableType,
    Instance,
    LiteralType,
    Overloaded,
    TupleType,
    Type,
    TypeAliasType,
    TypeOfAny,
    TypeVarTupleType,
    TypeVarType,
    UnionType,
    UnpackType,
    flatten_nested_unions,
    get_proper_type,
)

from typedtensor.mypy.names import ADD, DTYPES, MUL, TENSOR
from typedtensor.shapes import dims, dtypes
from typedtensor.shapes.dims import ANY_SHAPE, UNKNOWN, Dim, Pattern, Polynomial, Rest, Symbol
from typedtensor.shapes.dtypes import Kind
from typedtensor.shapes.matching import Form

UNKNOWN_FORM = Form(None, ANY_SHAPE)


def unknown() -> AnyType:
    # This kind of Any is not counted by the disallow_any options.
    return AnyType(TypeOfAny.special_form)


def is_a(typ: Type | None, fullname: str) -> TypeGuard[Instance]:
    """Whether a proper type is an instance of the class, or of a subclass."""
    proper = get_proper_type(typ)
    return isinstance(proper, Instance) and proper.type.has_base(fullname)


def members(typ: Type) -> list[Type]:
    """The members of a union, or else the type alone, with aliases expanded."""
    proper = get_proper_type(typ)
    return (
        [*map(get_proper_type, flatten_nested_unions(proper.items))]
        if isinstance(proper, UnionType)
        else [proper]
    )


def symbol_for(variable: TypeVarType | TypeVarTupleType) -> Symbol:
    return Symbol(variable.name.rpartition(".")[2], variable)


def read_dim(typ: Type) -> Dim:
    proper = get_proper_type(typ)
    if isinstance(proper, Instance) and proper.last_known_value:
        proper = proper.last_known_value
    if isinstance(proper, LiteralType):
        return proper.value if type(proper.value) is int else UNKNOWN
    if isinstance(proper, TypeVarType):
        return dims.variable(symbol_for(proper))
    if isinstance(proper, Instance):
        if proper.type.fullname in (ADD, MUL) and len(proper.args) == 2:
            return (dims.add if proper.type.fullname == ADD else dims.multiply)(*map(read_dim, proper.args))
        if proper.type.is_newtype:
            return dims.variable(Symbol(proper.type.name, Instance(proper.type, [])))
    return UNKNOWN


def read_shape(typ: Type) -> Pattern:
    proper = get_proper_type(typ)
    if isinstance(proper, TypeVarType | TypeVarTupleType):
        return (Rest(symbol_for(proper)),)
    if not isinstance(proper, TupleType):
        return ANY_SHAPE
    parts = (
        read_shape(item.type) if isinstance(item, UnpackType) else (read_dim(item),) for item in proper.items
    )
    return tuple(dim for part in parts for dim in part)


def read_dtype(typ: Type) -> Kind:
    proper = get_proper_type(typ)
    if isinstance(proper, TypeVarType):
        return symbol_for(proper)
    if (
        isinstance(proper, Instance)
        and proper.type.module_name == DTYPES
        and proper.type.name in dtypes.NAMES
    ):
        return proper.type.name
    return None


def merge(forms: Sequence[Form]) -> Form:
    """What is known of a tensor that may be any one of these."""
    dtype, shape = forms[0]
    for form in forms[1:]:
        dtype, shape = dtype if dtype == form.dtype else None, dims.common(shape, form.shape)
    return Form(dtype, shape)


def read_form(typ: Type) -> Form | None:
    """None unless the type is a tensor, or a union of tensors."""
    forms = []
    for member in members(typ):
        if isinstance(member, TypeVarType):
            member = get_proper_type(member.upper_bound)
        if not is_a(member, TENSOR) or len(member.args) != 2:
            return None
        forms.append(Form(read_dtype(member.args[0]), read_shape(member.args[1])))
    return merge(forms) if forms else None


def walk(typ: Type, into_callables: bool = True, seen: set[TypeAlias | None] | None = None) -> Iterator[Type]:
    """The type and those inside it."""
    seen = set() if seen is None else seen
    inner: Sequence[Type] = ()
    if isinstance(typ, TypeAliasType):
        if not typ.is_recursive or typ.alias not in seen:
            seen.add(typ.alias)
            yield from walk(get_proper_type(typ), into_callables, seen)
        return
    proper = get_proper_type(typ)
    yield proper
    if isinstance(proper, Instance):
        inner = proper.args
    elif isinstance(proper, TupleType | UnionType):
        inner = proper.items
    elif isinstance(proper, UnpackType):
        inner = [proper.type]
    elif isinstance(proper, CallableType) and into_callables:
        inner = [*proper.arg_types, proper.ret_type]
    elif isinstance(proper, Overloaded) and into_callables:
        inner = proper.items
    for item in inner:
        yield from walk(item, into_callables, seen)


def mentions_tensor(typ: Type | None) -> bool:
    return typ is not None and any(is_a(part, TENSOR) for part in walk(typ))


class Writer:
    """Builds types. Equal polynomials give equal types, which is all that mypy can compare."""

    def __init__(self, lookup: Callable[[str], SymbolTableNode | None]) -> None:
        self.lookup = lookup

    def instance(self, fullname: str, *args: Type) -> Instance:
        symbol = self.lookup(fullname)
        assert symbol is not None, fullname
        assert isinstance(symbol.node, TypeInfo), fullname
        return Instance(symbol.node, args)

    def _symbol(self, symbol: Symbol) -> Type:
        assert isinstance(symbol.key, Type)
        return symbol.key

    def dim(self, dim: Dim) -> Type:
        if isinstance(dim, Polynomial):
            plus, times = partial(self.instance, ADD), partial(self.instance, MUL)
            folded: Type = dim.fold(self.dim, self._symbol, plus, times)
            return folded
        if isinstance(dim, int) and 0 <= dim <= dims.MAX_SIZE:
            return LiteralType(dim, self.instance("builtins.int"))
        return unknown()

    def run(self, shape: Pattern) -> Type:
        """A shape as a tuple type, even if nothing is known of it."""
        any_tuple = self.instance("builtins.tuple", unknown())
        # A whole-shape variable cannot be unpacked beside other axes.
        items = [
            self.dim(dim)
            if not isinstance(dim, Rest)
            else UnpackType(
                dim.symbol.key if dim.symbol and isinstance(dim.symbol.key, TypeVarTupleType) else any_tuple
            )
            for dim in shape
        ]
        unpacked = [item for item in items if isinstance(item, UnpackType)]
        if len(unpacked) > 1 or items == [UnpackType(any_tuple)]:
            return any_tuple
        return TupleType(items, any_tuple)

    def shape(self, shape: Pattern) -> Type:
        if len(shape) == 1 and isinstance(shape[0], Rest):
            if shape[0].symbol is None:
                return unknown()
            if isinstance(shape[0].symbol.key, TypeVarType):
                return self._symbol(shape[0].symbol)
        return self.run(shape)

    def dtype(self, dtype: Kind) -> Type:
        if isinstance(dtype, Symbol):
            return self._symbol(dtype)
        return self.instance(f"{DTYPES}.{dtype}") if dtype else unknown()

    def tensor(self, form: Form) -> Instance:
        return self.instance(TENSOR, self.dtype(form.dtype), self.shape(form.shape))


class Replacer(TypeTranslator):
    """Rebuilds a type, with each part for which `replace` gives a type replaced by it."""

    def __init__(self, replace: Callable[[Type], Type | None], into_callables: bool = True) -> None:
        super().__init__()
        self.replace = replace
        self.into_callables = into_callables

    def visit_instance(self, t: Instance, /) -> Type:
        return self.replace(t) or super().visit_instance(t)

    def visit_type_var(self, t: TypeVarType, /) -> Type:
        return self.replace(t) or t

    def visit_callable_type(self, t: CallableType, /) -> Type:
        return super().visit_callable_type(t) if self.into_callables else t

    def visit_type_alias_type(self, t: TypeAliasType, /) -> Type:
        return t if t.is_recursive or not mentions_tensor(t) else get_proper_type(t).accept(self)
