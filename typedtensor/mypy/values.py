"""What mypy can tell about the value of an expression: a size, a shape, a dtype or an operand."""

from typing import NamedTuple, TypeAlias

from mypy import nodes
from mypy.checker import TypeChecker
from mypy.nodes import Expression, ListExpr, StarExpr, TupleExpr
from mypy.types import (
    AnyType,
    FunctionLike,
    Instance,
    LiteralType,
    NoneType,
    ProperType,
    TupleType,
    Type,
    TypeType,
    TypeVarType,
    UnpackType,
    get_proper_type,
)

from typedtensor.mypy import forms
from typedtensor.mypy.forms import UNKNOWN_FORM, is_a, unknown
from typedtensor.shapes import dims
from typedtensor.shapes.dims import ANY_SHAPE, UNKNOWN, Dim, Pattern
from typedtensor.shapes.dtypes import Kind
from typedtensor.shapes.matching import Form

Number: TypeAlias = type[bool | int | float]

_NUMBERS: dict[str, Number] = {
    "builtins.bool": bool,
    "numpy.bool": bool,
    "builtins.int": int,
    "numpy.integer": int,
    "builtins.float": float,
    "numpy.floating": float,
}
_NUMPY_MAKERS = ("zeros", "ones", "empty", "eye", "astype", "rand", "randn", "normal", "uniform")
_NUMPY_DTYPES = {
    "bool": "Bool",
    "unsignedinteger[_8Bit]": "UInt8",
    "unsignedinteger[_16Bit]": "UInt16",
    "signedinteger[_8Bit]": "Int8",
    "signedinteger[_16Bit]": "Int16",
    "signedinteger[_32Bit]": "Int32",
    "signedinteger[_64Bit]": "Int64",
    "floating[_16Bit]": "Half",
    "floating[_32Bit]": "Float",
    "float64": "Double",
}


class Value(NamedTuple):
    """An argument or a part of one. The expression, where there is one, may say more than the type."""

    checker: TypeChecker
    type: ProperType
    expression: Expression | None = None

    @classmethod
    def inferred(cls, checker: TypeChecker, expression: Expression) -> "Value":
        """For an expression that mypy has not checked yet, and will report on when it does."""
        with checker.msg.filter_errors():
            return cls(checker, get_proper_type(checker.get_expression_type(expression)), expression)

    def part(self, expression: Expression) -> "Value":
        known = self.checker.lookup_type(expression) if self.checker.has_type(expression) else unknown()
        return Value(self.checker, get_proper_type(known), expression)

    def typed(self, typ: Type) -> "Value":
        return Value(self.checker, get_proper_type(typ))

    @property
    def is_none(self) -> bool:
        return isinstance(self.type, NoneType)

    def literal(self) -> object:
        known = self.type.last_known_value if isinstance(self.type, Instance) else self.type
        return known.value if isinstance(known, LiteralType) else None

    def flag(self) -> bool | None:
        value = self.literal()
        return value if isinstance(value, bool) else None

    def number(self) -> Number | None:
        """bool, int or float, if this is such a scalar of Python's or NumPy's."""
        kinds = set()
        for member in forms.members(self.type):
            base = member.upper_bound if isinstance(member, TypeVarType) else member
            base = base.fallback if isinstance(base, LiteralType) else base
            kinds.add(next((kind for name, kind in _NUMBERS.items() if is_a(base, name)), None))
        return kinds.pop() if len(kinds) == 1 else None

    def items(self) -> list["Value"] | None:
        """The items of a literal list or a tuple, if their number is known."""
        if isinstance(self.expression, ListExpr | TupleExpr):
            found = []
            for item in self.expression.items:
                inner = self.part(item.expr).items() if isinstance(item, StarExpr) else [self.part(item)]
                if inner is None:
                    return None
                found += inner
            return found
        if isinstance(self.type, TupleType) and not any(
            isinstance(item, UnpackType) for item in self.type.items
        ):
            return [*map(self.typed, self.type.items)]
        return None

    def element(self) -> "Value":
        """Any one item of a collection whose length is unknown."""
        source = (
            self.expression.generator
            if isinstance(self.expression, nodes.ListComprehension)
            else self.expression
        )
        if isinstance(source, nodes.GeneratorExpr):
            return self.part(source.left_expr)
        for name in (
            "builtins.list",
            "builtins.tuple",
            "typing.Sequence",
            "typing.Iterable",
            "typing.Iterator",
        ):
            if isinstance(self.type, Instance) and self.type.type.fullname == name:
                return self.typed(self.type.args[0])
        return self.typed(unknown())

    def size(self) -> Dim:
        node = self.expression
        if isinstance(node, nodes.IntExpr):
            return node.value
        if (
            isinstance(node, nodes.RefExpr)
            and isinstance(node.node, nodes.Var)
            and type(node.node.final_value) is int
        ):
            return node.node.final_value
        if isinstance(node, nodes.UnaryExpr) and node.op == "-":
            return dims.subtract(0, self.part(node.expr).size())
        if isinstance(node, nodes.OpExpr) and self.number() is int:
            return _compute(node.op, self.part(node.left).size(), self.part(node.right).size())
        if (
            isinstance(node, nodes.IndexExpr)
            and isinstance(node.base, nodes.MemberExpr)
            and node.base.name == "shape"
        ):
            form, axis = forms.read_form(self.part(node.base.expr).type), self.part(node.index).axis()
            if form and isinstance(axis, int):
                return dims.at(form.shape, axis)
        if isinstance(node, nodes.MemberExpr) and node.name == "size":
            sizes = self.part(node.expr).fixed_shape()
            return UNKNOWN if sizes is None else dims.product(sizes)
        if (
            isinstance(node, nodes.CallExpr)
            and getattr(node.callee, "fullname", "") == "builtins.len"
            and node.args
        ):
            form = forms.read_form(self.part(node.args[0]).type)
            return dims.at(form.shape, 0) if form else UNKNOWN
        return forms.read_dim(self.type) if self.number() is int else UNKNOWN

    def fixed_shape(self) -> tuple[Dim, ...] | None:
        form = forms.read_form(self.type)
        return dims.fixed(form.shape) if form else None

    def axis(self) -> int | dims.Unknown:
        size = self.size()
        return size if isinstance(size, int) else UNKNOWN

    def sizes(self) -> Pattern:
        """An int or a sequence of ints, as a shape."""
        if self.number() is int:
            return (self.size(),)
        if isinstance(self.expression, ListExpr | TupleExpr):
            parts = (
                self.part(item.expr).sizes() if isinstance(item, StarExpr) else (self.part(item).size(),)
                for item in self.expression.items
            )
            return tuple(size for part in parts for size in part)
        return forms.read_shape(self.type)

    def dtype(self) -> Kind:
        """The dtype that a `dtype=` argument names."""
        if isinstance(self.type, FunctionLike) and self.type.is_type_obj():
            return forms.read_dtype(Instance(self.type.type_object(), []))
        return forms.read_dtype(self.type.item) if isinstance(self.type, TypeType) else None

    def form(self) -> Form:
        """A tensor's form, a NumPy array's dtype, or nothing known."""
        if form := forms.read_form(self.type):
            return form
        if is_a(self.type, "numpy.ndarray") and len(self.type.args) == 2:
            dtype = _numpy_dtype(self.type.args[1])
            # NumPy's stubs also give its default dtypes to results that have others, such as float32 / 255.
            maker = getattr(self.expression, "callee", None)
            is_made = isinstance(maker, nodes.MemberExpr) and maker.name in _NUMPY_MAKERS
            return Form(dtype if is_made or dtype not in ("Double", "Int64") else None, ANY_SHAPE)
        is_scalar = all(self.typed(member).number() for member in forms.members(self.type))
        return Form(None, ()) if is_scalar else UNKNOWN_FORM

    def array_form(self) -> Form:
        """Where an array is expected. NumPy's stubs take `np.uint8(values)` for a scalar."""
        return UNKNOWN_FORM if is_a(self.type, "numpy.generic") else self.form()

    @property
    def is_unknown(self) -> bool:
        return isinstance(self.type, AnyType)


def _compute(operator: str, left: Dim, right: Dim) -> Dim:
    if operator in ("+", "-", "*"):
        return {"+": dims.add, "-": dims.subtract, "*": dims.multiply}[operator](left, right)
    if not isinstance(left, int) or not isinstance(right, int):
        quotient = dims.divide(left, right) if operator == "//" else None
        return UNKNOWN if quotient is None else quotient
    if operator == "//" and right:
        return left // right
    return left**right if operator == "**" and 0 <= right < 64 and abs(left) <= dims.MAX_SIZE else UNKNOWN


def _numpy_dtype(dtype: Type) -> Kind:
    proper = get_proper_type(dtype)
    scalar = get_proper_type(proper.args[0]) if isinstance(proper, Instance) and proper.args else None
    if not isinstance(scalar, Instance):
        return None
    width = get_proper_type(scalar.args[0]) if scalar.args and scalar.type.name != "bool" else None
    return _NUMPY_DTYPES.get(
        f"{scalar.type.name}[{width.type.name}]" if isinstance(width, Instance) else scalar.type.name
    )
