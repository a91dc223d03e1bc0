"""Lists and dicts of tensors whose shapes differ, which mypy would take for ones of `object`."""

from collections.abc import Sequence

from mypy.join import join_type_list
from mypy.nodes import DictExpr
from mypy.plugin import FunctionContext
from mypy.types import Instance, TupleType, Type, get_proper_type, get_proper_types

from typedtensor.mypy import forms
from typedtensor.mypy.forms import Writer, unknown
from typedtensor.mypy.signatures import member_types
from typedtensor.shapes.dims import UNKNOWN


def _merge(writer: Writer, types: Sequence[Type]) -> Type | None:
    """One type for them all, if they differ only in their tensors and sizes."""
    first, *others = proper = get_proper_types(list(types))
    if all(other == first for other in others):
        return first
    tensors = [form for typ in proper if (form := forms.read_form(typ))]
    if len(tensors) == len(proper):
        return writer.tensor(forms.merge(tensors))
    tuples = [typ for typ in proper if isinstance(typ, TupleType)]
    if (
        len(tuples) == len(proper)
        and len({(len(typ.items), typ.partial_fallback.type) for typ in tuples}) == 1
    ):
        items = [_merge(writer, column) for column in zip(*(typ.items for typ in tuples), strict=True)]
        fallback = _merge(writer, [typ.partial_fallback for typ in tuples]) or tuples[0].partial_fallback
        assert isinstance(fallback, Instance)
        return (
            TupleType(
                [item or join_type_list([typ.items[i] for typ in tuples]) for i, item in enumerate(items)],
                fallback,
            )
            if any(map(forms.mentions_tensor, items))
            else None
        )
    instances = [typ for typ in proper if isinstance(typ, Instance) and typ.args]
    if len(instances) == len(proper) and len({(typ.type, len(typ.args)) for typ in instances}) == 1:
        holds_tensors = any(
            map(forms.mentions_tensor, [*instances[0].args, *member_types(instances[0].type)])
        )
        args = [
            unknown()
            if all(forms.read_dim(typ) is not UNKNOWN for typ in column) and len(set(column)) > 1
            else _merge(writer, column)
            for column in zip(*(typ.args for typ in instances), strict=True)
        ]
        if holds_tensors and all(args):
            return instances[0].copy_modified(args=[arg for arg in args if arg])
    return None


def _has_object(typ: Type | None) -> bool:
    parts = forms.walk(typ) if typ else ()
    return any(isinstance(part, Instance) and part.type.fullname == "builtins.object" for part in parts)


def display(writer: Writer, ctx: FunctionContext) -> Type:
    """The type of `[...]` or `{...}`."""
    default = get_proper_type(ctx.default_return_type)
    expected = ctx.api.type_context[-1] if ctx.api.type_context else None
    if not isinstance(default, Instance) or not _has_object(default) or _has_object(expected):
        return ctx.default_return_type
    items = get_proper_types([typ for group in ctx.arg_types for typ in group])
    if not items or any(kind.is_star() for group in ctx.arg_kinds for kind in group):
        return ctx.default_return_type
    if default.type.fullname == "builtins.dict":
        # Entries come as (key, value), then any mappings that `**` unpacks.
        given = [
            node
            for group in ctx.args
            for node in group
            if not (isinstance(node, DictExpr) and not node.items)
        ]
        entries = [item.items[1] for item in items if isinstance(item, TupleType)]
        items = get_proper_types(entries) if len(entries) == len(given) else []
    merged = _merge(writer, items) if items else None
    return default.copy_modified(args=[*default.args[:-1], merged]) if merged else ctx.default_return_type
