"""The types of tensor methods, operators and functions."""

from collections.abc import Sequence
from functools import partial

from mypy.nodes import EllipsisExpr, ListExpr, SliceExpr, StarExpr, TupleExpr
from mypy.plugin import AttributeContext
from mypy.types import Instance, TupleType, Type

from typedtensor.mypy import forms
from typedtensor.mypy.call import Call, Rule
from typedtensor.mypy.forms import Writer, is_a
from typedtensor.mypy.names import TENSOR
from typedtensor.mypy.values import Value
from typedtensor.shapes import dims, dtypes, indexing, rules
from typedtensor.shapes.dims import ANY_SHAPE, UNKNOWN, Pattern, Rest, Shape, Unknown
from typedtensor.shapes.dtypes import Kind
from typedtensor.shapes.matching import Bindings, Form, Source
from typedtensor.shapes.variadic import apply

_OPERATORS = {
    "add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**",
    "and": "&", "or": "|", "xor": "^", "matmul": "matmul",
}  # fmt: skip
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_REDUCTIONS = ("sum", "mean", "std", "var", "max", "min", "argmax", "argmin", "any", "all")


def common_dtype(operation: str, operands: Sequence[Value]) -> Kind:
    numbers = [(kind, value) for value in operands if (kind := value.number())]
    if len(numbers) == len(operands):
        return dtypes.of_scalars(kind for kind, _ in numbers)
    dtype = dtypes.shared(operation, (value.form().dtype for value in operands))
    for kind, value in numbers:
        dtypes.adapt(operation, dtype, kind, value.size())
    return dtype


def _elementwise(operation: str, *operands: Value) -> Form:
    dtype = dtypes.result(operation, common_dtype(operation, operands))
    rule = rules.matmul if operation == "matmul" else partial(rules.elementwise, operation)
    return Form(dtype, apply(rule, *(operand.form().shape for operand in operands)))


def _operator(symbol: str, call: Call) -> Form | Type:
    if symbol in ("==", "!=") and call[0].is_unknown:
        return call.default
    return _elementwise(symbol, call.receiver, call[0])


def _array_operator(symbol: str, call: Call) -> Form | Type:
    """NumPy's stubs claim `array + tensor`, which at run time NumPy leaves to the tensor."""
    return (
        _elementwise(symbol, call.receiver, call[0])
        if forms.read_form(call[0].type)
        else call.ctx.default_return_type
    )


def _in_place(symbol: str, call: Call) -> Type:
    dtypes.in_place(symbol, call.receiver.form().dtype)
    apply(partial(rules.assign, f"{symbol}="), call.receiver.form().shape, call[0].form().shape)
    dtypes.result(symbol, common_dtype(symbol, [call.receiver, call[0]]))
    return call.receiver.type


def _where(call: Call) -> Form:
    dtypes.require("where", "the condition", call[0].form().dtype, ["Bool"])
    dtype = common_dtype("where", [call[1], call[2]])
    return Form(dtype, apply(partial(rules.elementwise, "where"), *(call[i].form().shape for i in range(3))))


def _clip(call: Call) -> Form:
    return Form(common_dtype("clip", [call[0], call[1], call[2]]), call[0].form().shape)


def _one_hot(call: Call) -> Form:
    dtype, shape = call[0].form()
    dtypes.require("one_hot", "labels", dtype, dtypes.INTEGERS)
    return Form(call.dtype("Float"), apply(lambda shape: rules.one_hot(shape, call[1].size()), shape))


def _reduction(call: Call) -> Form:
    dtype, shape = call.receiver.form()
    axis, keep = call.get("axis"), call.get("keepdims")
    keepdims = keep.flag() if keep else False
    given = dims.fixed(axis.sizes()) if axis else ()
    if keepdims is None or given is None:
        return Form(dtypes.result(call.name, dtype), ANY_SHAPE)
    axes = _axes(given) if axis else None
    reduced = apply(lambda shape: rules.reduction(call.name, shape, axes, keepdims), shape)
    return Form(dtypes.result(call.name, dtype), reduced)


def _axes(sizes: Shape) -> list[rules.Axis]:
    return [size if isinstance(size, int) else UNKNOWN for size in sizes]


def _reshape(call: Call) -> Form:
    dtype, shape = call.receiver.form()
    return Form(dtype, apply(rules.reshape, shape, call.spread()))


def _flatten(call: Call) -> Form:
    dtype, shape = call.receiver.form()
    start = call["start"].axis() if call.get("start") else 0
    end = call["end"].axis() if call.get("end") else -1
    if isinstance(start, Unknown) or isinstance(end, Unknown):
        return Form(dtype, ANY_SHAPE)
    return Form(dtype, apply(lambda shape: rules.flatten(shape, start, end), shape))


def _permute(call: Call) -> Form:
    dtype, shape = call.receiver.form()
    axes = dims.fixed(call.spread())
    return Form(
        dtype, ANY_SHAPE if axes is None else apply(lambda shape: rules.permute(shape, _axes(axes)), shape)
    )


def _by_axes(call: Call) -> Form:
    dtype, shape = call.receiver.form()
    axes = [call[place].axis() for place in range(len(call.ctx.args))]
    return Form(dtype, apply(lambda shape: getattr(rules, call.name)(shape, *axes), shape))


def _join(call: Call) -> Form:
    axis = call["axis"].axis() if call.get("axis") else 0
    items = call[0].items()
    parts = [item.form() for item in ([call[0].element()] if items is None else items)]
    dtype = dtypes.shared(call.name, (part.dtype for part in parts))

    def rule(*shapes: Shape) -> Shape:
        if call.name == "stack":
            return rules.stack(shapes, axis, UNKNOWN if items is None else len(items))
        if items is None:
            return rules.concat([*shapes, (UNKNOWN,) * len(shapes[0])], axis)
        return rules.concat(shapes, axis)

    return Form(dtype, apply(rule, *(part.shape for part in parts)))


def _index_item(value: Value) -> indexing.Item | Form:
    """An array is left as a form, since its rank may be unknown."""
    node = value.expression
    if isinstance(node, EllipsisExpr) or is_a(value.type, "types.EllipsisType"):
        return ...
    if value.is_none:
        return None
    if isinstance(node, SliceExpr):
        bounds = (part and value.part(part) for part in (node.begin_index, node.end_index, node.stride))
        return indexing.Slice(*(bound.size() if bound and not bound.is_none else None for bound in bounds))
    if is_a(value.type, "builtins.slice"):
        return indexing.Slice(UNKNOWN, UNKNOWN, UNKNOWN)
    kind = value.number()
    if kind is float:
        dtypes.require("index", "positions", "Float", dtypes.WHOLE)
    if kind is int:
        return value.axis()
    items = value.items() if isinstance(node, ListExpr) else None
    if items is not None and all(item.number() is int for item in items):
        return indexing.Take((len(items),), tuple(at for item in items if isinstance(at := item.axis(), int)))
    if is_a(value.type, "builtins.list") and value.element().number() is int:
        return indexing.Take((UNKNOWN,))
    form = value.form()
    dtypes.require("index", "positions", form.dtype, dtypes.WHOLE)
    return form


def _indexed(call: Call, assigned: Pattern | None = None) -> Pattern:
    index = call.get(0)
    node = index.expression if index else None
    if index is None:
        items: list[indexing.Item | Form] = [None]
    elif isinstance(node, TupleExpr) and not any(isinstance(item, StarExpr) for item in node.items):
        items = [_index_item(index.part(item)) for item in node.items]
    else:
        items = [_index_item(index)]
    arrays = [item for item in items if isinstance(item, Form)]
    if any(not isinstance(array.dtype, str) for array in arrays):
        return ANY_SHAPE

    def rule(shape: Shape, value: Shape, *shapes: Shape) -> Shape:
        given = iter(shapes)
        fixed = [
            (indexing.Mask if item.dtype == "Bool" else indexing.Take)(next(given))
            if isinstance(item, Form)
            else item
            for item in items
        ]
        return indexing.index(shape, fixed) if assigned is None else indexing.assign(shape, fixed, value)

    return apply(rule, call.receiver.form().shape, assigned or (), *(array.shape for array in arrays))


def _set_item(call: Call) -> Type:
    common_dtype("assignment", [call.receiver, call[1]])
    _indexed(call, call[1].form().shape)
    return call.default


def _iterate(call: Call) -> Type:
    dtype, shape = call.receiver.form()
    row = Form(dtype, apply(partial(rules.rows, "iteration over"), shape))
    return call.writer.instance("typing.Iterator", call.writer.tensor(row))


def _item(call: Call) -> Type:
    dtype, shape = call.receiver.form()
    apply(partial(rules.single, "item"), shape)
    if not isinstance(dtype, str):
        return call.default
    return call.writer.instance(
        f"builtins.{'bool' if dtype == 'Bool' else 'float' if dtype in dtypes.FLOATS else 'int'}"
    )


def _builtin(call: Call) -> Type:
    """`len`, `float`, `int` and `bool`, when they are given a tensor."""
    if form := forms.read_form(call[0].type):
        rule = (
            partial(rules.rows, "len")
            if call.name == "len"
            else partial(rules.single, "truth value of" if call.name == "bool" else "item")
        )
        apply(rule, form.shape)
    return call.ctx.default_return_type


def _check(call: Call) -> Type:
    """A guard exists to settle what mypy cannot, so only differing numbers and dtypes are mistakes."""

    def definite(form: Form) -> Form:
        shape = tuple(
            dim if isinstance(dim, int) else Rest() if isinstance(dim, Rest) else UNKNOWN
            for dim in form.shape
        )
        return Form(form.dtype if isinstance(form.dtype, str) else None, shape)

    expected, actual = forms.read_form(call.default), forms.read_form(call[0].type)
    if expected and actual:
        Bindings("check()").match(Source("the tensor", "the tensor"), definite(expected), definite(actual))
    return call.default


def transposed(writer: Writer, ctx: AttributeContext) -> Type:
    form = forms.read_form(ctx.type)
    return (
        writer.tensor(Form(form.dtype, apply(lambda shape: shape[::-1], form.shape)))
        if form
        else ctx.default_attr_type
    )


def shape_attribute(writer: Writer, ctx: AttributeContext) -> Type:
    """`x.shape`, with `int` where the type has Any."""
    form = forms.read_form(ctx.type)
    if form is None:
        return ctx.default_attr_type
    integer = writer.instance("builtins.int")
    integers = writer.instance("builtins.tuple", integer)
    shape = writer.shape(form.shape)
    # mypy would refuse `x.shape[1]` on `(N, ...)`.
    if Rest() in form.shape or isinstance(shape, Instance):
        return integers
    if not isinstance(shape, TupleType):
        return shape
    items = [
        integer if isinstance(dim, Unknown) else item
        for dim, item in zip(form.shape, shape.items, strict=True)
    ]
    return TupleType(items, integers)


_METHODS: dict[str, Rule] = {
    **{f"__{name}__": partial(_operator, symbol) for name, symbol in (_OPERATORS | _COMPARISONS).items()},
    **{f"__i{name}__": partial(_in_place, symbol) for name, symbol in _OPERATORS.items()},
    **{
        f"__r{name}__": partial(lambda symbol, call: _elementwise(symbol, call[0], call.receiver), symbol)
        for name, symbol in _OPERATORS.items()
    },
    "__neg__": lambda call: _elementwise("-", call.receiver),
    "__invert__": lambda call: _elementwise("~", call.receiver),
    **dict.fromkeys(_REDUCTIONS, _reduction),
    **dict.fromkeys(("squeeze", "unsqueeze", "transpose"), _by_axes),
    "reshape": _reshape,
    "flatten": _flatten,
    "permute": _permute,
    "to": lambda call: Form(call.dtype(None), call.receiver.form().shape),
    "item": _item,
    "check": _check,
    "__getitem__": lambda call: Form(call.receiver.form().dtype, _indexed(call)),
    "__setitem__": _set_item,
    "__iter__": _iterate,
}
_FUNCTIONS: dict[str, Rule] = {
    **dict.fromkeys(("exp", "log", "sqrt", "tanh"), lambda call: _elementwise(call.name, call[0])),
    **dict.fromkeys(("maximum", "minimum"), lambda call: _elementwise(call.name, call[0], call[1])),
    **dict.fromkeys(("concat", "stack"), _join),
    "clip": _clip,
    "where": _where,
    "one_hot": _one_hot,
}
RULES = {
    **{f"{TENSOR}.{name}": rule for name, rule in _METHODS.items()},
    **{f"typedtensor.core.functions.{name}": rule for name, rule in _FUNCTIONS.items()},
}
FOREIGN: dict[str, Rule] = {
    **{f"builtins.{name}": _builtin for name in ("len", "float", "int", "bool")},
    **{f"numpy.ndarray.__{name}__": partial(_array_operator, symbol) for name, symbol in _OPERATORS.items()},
}
