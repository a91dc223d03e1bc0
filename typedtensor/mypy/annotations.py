"""Turning `Tensor[Float, (N, 784)]` into `Tensor[Float, tuple[N, Literal[784]]]`."""

from typing import Any, cast

from mypy.nodes import TypeVarLikeExpr, Var
from mypy.plugin import AnalyzeTypeContext
from mypy.semanal_shared import has_placeholder
from mypy.server.trigger import make_trigger
from mypy.typeanal import TypeAnalyser
from mypy.types import (
    AnyType,
    EllipsisType,
    Instance,
    LiteralType,
    NoneType,
    RawExpressionType,
    TupleType,
    Type,
    TypeList,
    TypeVarType,
    UnboundType,
    UnpackType,
    get_proper_type,
)

from typedtensor.mypy import forms
from typedtensor.mypy.forms import Writer, is_a, unknown
from typedtensor.mypy.names import ADD, DTYPES, MARKER, MUL, SHAPE, TENSOR
from typedtensor.shapes import spelling
from typedtensor.shapes.dims import MAX_RANK, MAX_SIZE


class Annotation:
    """One `Tensor[...]`, shape or `Add[...]` under analysis."""

    def __init__(self, writer: Writer, ctx: AnalyzeTypeContext) -> None:
        self.writer = writer
        self.written = ctx.type
        self.api = cast(TypeAnalyser, ctx.api)
        self.forgets_unbound = False

    def fail(self, message: str) -> Type:
        self.api.fail(message, self.written, code=SHAPE)
        return unknown()

    def placed(self, typ: Type) -> Type:
        typ.line, typ.column = self.written.line, self.written.column
        return typ

    def tensor(self) -> Type:
        arguments = self.written.args
        if len(arguments) > 2 or (arguments and isinstance(arguments[0], TupleType | RawExpressionType)):
            self.fail(spelling.ARGUMENTS)
            arguments = ()
        dtype = self._dtype(arguments[0]) if arguments else unknown()
        shape = self._shape(arguments[1]) if len(arguments) == 2 else unknown()
        if not arguments:
            # Analysed by mypy, which then sees that `T = Tensor` is another name for the class.
            bare = self.writer.instance(TENSOR).type
            return self.api.analyze_type_with_type_info(bare, [], self.written, False)
        return self.placed(self.writer.instance(TENSOR, dtype, shape))

    def marker(self) -> Type:
        """The shape in an expression, such as `Tensor[Float, (N, 784)].check(x)`."""
        # Outside a function that binds it, N can only mean "any size".
        self.forgets_unbound = not self.api.allow_unbound_tvars
        return self._shape(self.written)

    def arithmetic(self, fullname: str) -> Type:
        if len(self.written.args) != 2:
            name = fullname.rpartition(".")[2]
            return self.fail(spelling.two_operands(name))
        return self.placed(self._normal(self.writer.instance(fullname, *map(self._dim, self.written.args))))

    def _dtype(self, written: Type) -> Type:
        dtype = self.api.anal_type(written)
        if _is_pending(dtype) or forms.read_dtype(dtype):
            return dtype
        for member in forms.members(dtype):
            if isinstance(member, Instance) and not member.type.has_base(f"{DTYPES}.DType"):
                return self.fail(spelling.not_a_dtype(member.type.name))
        # Dtypes are invariant, so `Floating` or a union would match nothing. The guards still check them.
        return unknown()

    def _shape(self, written: Any) -> Type:
        if _is_marked(written):
            items = written.args
            if len(items) == 1 and isinstance(items[0], TypeList) and len(items[0].items) == 1:
                return self._shape(items[0].items[0])
        elif isinstance(written, TupleType):
            items = written.items
        elif isinstance(written, EllipsisType):
            return unknown()
        elif isinstance(written, TypeList):
            return self.fail(spelling.not_a_shape("a list"))
        else:
            return self._named_shape(written)
        if len(items) > MAX_RANK:
            return self.fail(f"Tensor: {len(items)} axes are more than the limit of {MAX_RANK}")
        if sum(isinstance(item, EllipsisType | UnpackType) for item in items) > 1:
            return self.fail(spelling.TWO_RESTS)
        any_tuple = self.writer.instance("builtins.tuple", unknown())
        axes = [
            UnpackType(any_tuple) if isinstance(item, EllipsisType) else self._constant(item)
            for item in items
        ]
        return self._checked_shape(
            self.api.anal_type(TupleType(axes, any_tuple, self.written.line, self.written.column))
        )

    def _named_shape(self, written: Type) -> Type:
        shape = get_proper_type(self.api.anal_type(self._constant(written)))
        bound = shape.upper_bound if isinstance(shape, TypeVarType) else shape
        if isinstance(shape, LiteralType) or is_a(bound, "builtins.int"):
            return self.fail(spelling.missing_comma(getattr(written, "name", None) or forms.read_dim(shape)))
        if isinstance(shape, Instance):
            return (
                unknown()
                if is_a(shape, "builtins.tuple")
                else self.fail(spelling.not_a_shape(shape.type.name))
            )
        return self._checked_shape(shape)

    def _checked_shape(self, analyzed: Type) -> Type:
        shape = get_proper_type(analyzed)
        if not isinstance(shape, TupleType) or _is_pending(shape):
            return shape
        items = [item if isinstance(item, UnpackType) else self._checked_dim(item) for item in shape.items]
        return self._normal_shape(shape.copy_modified(items=items))

    def _dim(self, written: Type) -> Type:
        dim = self.api.anal_type(self._constant(written))
        return dim if _is_pending(dim) else self._checked_dim(dim)

    def _constant(self, written: Any) -> Type:
        """Numbers and Final ints as literal types, which mypy can analyse. Other types stay as they are."""
        if isinstance(written, RawExpressionType):
            if type(written.literal_value) is int:
                return LiteralType(written.literal_value, self.writer.instance("builtins.int"))
            if written.literal_value is None:
                return self.fail(spelling.NOT_CONSTANT)
            return self.fail(spelling.not_a_dimension(repr(written.literal_value)))
        if isinstance(written, TypeList) and len(written.items) == 3:
            name, *operands = written.items
            if isinstance(name, UnboundType):
                return name.copy_modified(args=[*map(self._constant, operands)])
        if isinstance(written, TupleType | TypeList | EllipsisType):
            return self.fail(spelling.not_a_dimension("a nested shape"))
        if isinstance(written, UnpackType) and isinstance(self._constant(written.type), AnyType):
            return UnpackType(self.writer.instance("builtins.tuple", unknown()))
        if not isinstance(written, UnboundType):
            return cast(Type, written)
        if written.original_str_expr and written.original_str_expr.isidentifier():
            return self.fail(spelling.not_a_dimension(repr(written.name)))
        symbol = self.api.lookup_qualified(written.name, written, suppress_errors=True)
        if symbol is None:
            return written
        if isinstance(symbol.node, TypeVarLikeExpr) and self.forgets_unbound:
            return written if self.api.tvar_scope.get_binding(symbol) else unknown()
        # Literal, Unpack and their kin are variables too, but take arguments.
        is_variable = isinstance(symbol.node, Var) and not written.args and not written.empty_tuple_index
        return self._variable(written, cast(Var, symbol.node)) if is_variable else written

    def _variable(self, written: UnboundType, variable: Var) -> Type:
        declared = get_proper_type(variable.type)
        if isinstance(declared, AnyType):
            return unknown()
        semantic_analyzer: Any = self.api.api
        semantic_analyzer.add_plugin_dependency(make_trigger(variable.fullname))
        if type(variable.final_value) is int:
            return LiteralType(variable.final_value, self.writer.instance("builtins.int"))
        if isinstance(declared, LiteralType):
            return declared
        return unknown() if variable.is_final else self.fail(spelling.not_final(written.name))

    def _checked_dim(self, dim: Type) -> Type:
        proper = get_proper_type(dim)
        if isinstance(proper, LiteralType):
            if type(proper.value) is not int or not 0 <= proper.value <= MAX_SIZE:
                return self.fail(spelling.not_a_dimension(repr(proper.value)))
        elif isinstance(proper, Instance):
            if proper.type.fullname not in ("builtins.int", ADD, MUL) and not (
                proper.type.is_newtype and proper.type.has_base("builtins.int")
            ):
                return self.fail(spelling.not_a_dimension(proper.type.name))
        elif not isinstance(proper, TypeVarType | AnyType):
            return self.fail(
                spelling.not_a_dimension("None" if isinstance(proper, NoneType) else "this type")
            )
        return dim

    def _normal(self, dim: Type) -> Type:
        return dim if _is_pending(dim) else self.writer.dim(forms.read_dim(dim))

    def _normal_shape(self, shape: TupleType) -> Type:
        return self.writer.shape(forms.read_shape(shape))


def _is_marked(written: Type) -> bool:
    return isinstance(written, UnboundType) and written.name.endswith(f".{MARKER}")


def _is_pending(typ: Type) -> bool:
    """Whether mypy will analyse this again, once it knows more of the names in it."""
    return has_placeholder(typ) or any(isinstance(part, UnboundType) for part in forms.walk(typ))
