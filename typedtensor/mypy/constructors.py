"""The types of new tensors."""

from functools import partial

from typedtensor.mypy import forms
from typedtensor.mypy.call import Call, Rule
from typedtensor.mypy.forms import is_a
from typedtensor.mypy.names import TENSOR_MODULE
from typedtensor.mypy.values import Value
from typedtensor.shapes import dtypes, rules
from typedtensor.shapes.dims import ANY_SHAPE, MAX_RANK, UNKNOWN, Pattern
from typedtensor.shapes.dtypes import Kind
from typedtensor.shapes.matching import Form
from typedtensor.shapes.variadic import apply


def _shape(call: Call) -> Pattern:
    return apply(partial(rules.create, call.name), call["shape"].sizes())


def _filled(call: Call) -> Form:
    return Form(call.dtype("Float"), _shape(call))


def _random(call: Call) -> Form:
    is_whole = call.name == "randint"
    dtype = call.dtype("Int64" if is_whole else "Float")
    dtypes.require(call.name, "dtype", dtype, dtypes.INTEGERS if is_whole else dtypes.FLOATS)
    return Form(dtype, _shape(call))


def _implied(values: list[Value]) -> Kind:
    kinds = [kind for value in values if (kind := value.number())]
    return dtypes.of_scalars(kinds) if len(kinds) == len(values) else None


def _dtype_for(call: Call, values: list[Value]) -> Kind:
    dtype = call.dtype(_implied(values))
    for value in values:
        if (kind := value.number()) and not (call.name == "tensor" and dtype == "Bool"):
            dtypes.adapt(call.name, dtype, kind, value.size())
    return dtype


def _arange(call: Call) -> Form:
    start, stop, step = (call.get(name) for name in ("start", "stop", "step"))
    first, last = (call["start"].size(), stop.size()) if stop else (0, call["start"].size())
    dtype = call.dtype(_implied([value for value in (start, stop, step) if value]))
    return Form(dtype, rules.arange(first, last, step.size() if step else 1))


def _nested(value: Value, leaves: list[Value], depth: int = 0) -> Pattern:
    """The shape of nested lists. Their numbers and tensors are added to `leaves`."""
    if depth <= MAX_RANK:
        if (items := value.items()) is not None:
            return apply(
                lambda *rows: rules.nest(rows), *(_nested(item, leaves, depth + 1) for item in items)
            )
        if is_a(value.type, "builtins.list") or is_a(value.type, "builtins.tuple"):
            inner = _nested(value.element(), leaves, depth + 1)
            return ANY_SHAPE if inner == ANY_SHAPE else (UNKNOWN, *inner)
    leaves.append(value)
    return value.form().shape


def _tensor(call: Call) -> Form:
    leaves: list[Value] = []
    shape = _nested(call["data"], leaves)
    if call.get("dtype") or all(_is_python_number(leaf) for leaf in leaves):
        return Form(_dtype_for(call, leaves), shape)
    return Form(forms.merge([leaf.form() for leaf in leaves]).dtype, shape)


def _is_python_number(value: Value) -> bool:
    return value.number() is not None and not any(
        is_a(part, "numpy.generic") for part in forms.members(value.type)
    )


_CREATION: dict[str, Rule] = {
    "zeros": _filled,
    "ones": _filled,
    "full": lambda call: Form(_dtype_for(call, [call["value"]]), _shape(call)),
    "eye": lambda call: Form(call.dtype("Float"), rules.create("eye", (call["size"].size(),) * 2)),
    "arange": _arange,
    "tensor": _tensor,
}
RULES: dict[str, Rule] = {
    **{f"typedtensor.core.creation.{name}": rule for name, rule in _CREATION.items()},
    **{f"typedtensor.core.distributions.{name}": _random for name in ("rand", "uniform", "randn", "randint")},
    f"{TENSOR_MODULE}.asarray": lambda call: call[0].array_form(),
}
