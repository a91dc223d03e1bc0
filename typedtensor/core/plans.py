"""An annotation as a plan: where tensors lie in a value, and what each must be."""

import dataclasses
import typing
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from types import NoneType, UnionType
from typing import Any, NamedTuple, NewType, TypeAlias, TypeVar

from typedtensor._native import guard
from typedtensor._native.tensor import Storage
from typedtensor.core.annotations import (
    TensorType,
    assign_parameters,
    substitute,
    symbol_for,
    unalias,
    unpacked,
)
from typedtensor.core.dtypes import BY_NAME, named
from typedtensor.core.tensor import Tensor
from typedtensor.shapes import dims
from typedtensor.shapes.dims import Rest, Symbol, Unknown
from typedtensor.shapes.matching import Bindings, Source, rest_at


class Size(NamedTuple):
    """An int that is annotated with a dimension."""

    symbol: Symbol


class Each(NamedTuple):
    """The items of a collection, or the values of a mapping."""

    container: type
    item: "Plan"


class Positions(NamedTuple):
    """A tuple. The plan at `spread`, as in `tuple[A, *tuple[B, ...]]`, is for any number of items."""

    items: tuple["Plan | None", ...]
    spread: int | None


class Fields(NamedTuple):
    container: type
    plans: dict[str, "Plan"]


class Either(NamedTuple):
    """A union. `others` are the classes of its members without tensors."""

    plans: tuple["Plan", ...]
    others: tuple[type, ...]


Plan: TypeAlias = TensorType | Size | Each | Positions | Fields | Either


def plan_for(annotation: Any, within: frozenset[Any] = frozenset()) -> Plan | None:
    """None if there is nothing to check. `within` holds the recursive types that are being planned."""
    if (origin := typing.get_origin(annotation) or annotation) in [*within]:
        return None
    if (target := unalias(annotation)) is not annotation:
        return plan_for(target, within | {origin})
    arguments = typing.get_args(annotation)
    if isinstance(annotation, TensorType) or annotation is Tensor:
        return TensorType(Any) if annotation is Tensor else annotation
    if isinstance(annotation, TypeVar | NewType):
        base = annotation.__bound__ if isinstance(annotation, TypeVar) else annotation.__supertype__
        return Size(symbol_for(annotation)) if base is int else plan_for(base, within)
    if origin in (typing.Annotated, typing.Final, typing.Required, typing.NotRequired):
        return plan_for(arguments[0], within) if arguments else None
    if origin in (typing.Union, UnionType):
        return _plan_union(arguments, within)
    if not isinstance(origin, type):
        return None
    if origin is tuple and arguments[-1:] != (...,):
        items = tuple(plan_for(unpacked(argument) or argument, within) for argument in arguments)
        spread = next((place for place, argument in enumerate(arguments) if unpacked(argument)), None)
        return Positions(items, spread) if any(items) else None
    if origin.__module__ in ("builtins", "collections", "collections.abc"):
        if not arguments or not issubclass(origin, Iterable):
            return None
        item = plan_for(arguments[-1] if issubclass(origin, Mapping) else arguments[0], within)
        # Ints in a collection may differ, so they bind nothing.
        return Each(origin, item) if item and not isinstance(item, Size) else None
    return _plan_record(origin, arguments, within | {origin})


def _plan_union(members: Sequence[Any], within: frozenset[Any]) -> Plan | None:
    plans = [plan_for(member, within) for member in members]
    classes = (
        typing.get_origin(member) or member for member, plan in zip(members, plans, strict=True) if not plan
    )
    others = tuple(_checkable(other) for other in classes)
    return Either(tuple(filter(None, plans)), others) if any(plans) else None


def _checkable(member: Any) -> type:
    """A class whose instances include all values of a union's member."""
    if member is float or member is complex:
        return typing.cast(type, int | float | complex)
    try:
        isinstance(None, member)
    except TypeError:
        return object
    return typing.cast(type, member)


def _plan_record(origin: type, arguments: tuple[Any, ...], within: frozenset[Any]) -> Plan | None:
    """Named tuples and other tuple classes, and generic dataclasses, whose arguments reach their fields."""
    if not issubclass(origin, tuple) and not (arguments and dataclasses.is_dataclass(origin)):
        return None
    parameters = getattr(origin, "__parameters__", ())
    assigned = assign_parameters(parameters, arguments or (Any,) * len(parameters))
    for base in getattr(origin, "__orig_bases__", ()):
        if typing.get_origin(base) is tuple:
            return plan_for(substitute(base, assigned), within)
    hints = typing.get_type_hints(origin)
    plans = {name: plan_for(substitute(hints.get(name), assigned), within) for name in field_names(origin)}
    return (
        Fields(origin, {name: plan for name, plan in plans.items() if plan}) if any(plans.values()) else None
    )


def field_names(record: Any) -> Sequence[str]:
    if dataclasses.is_dataclass(record):
        return [field.name for field in dataclasses.fields(record)]
    return getattr(record, "_fields", ())


def run(plan: Plan, bindings: Bindings, source: Source, value: Any) -> None:
    """Match every tensor in `value`, or raise."""

    def expect(container: type) -> None:
        if not isinstance(value, container):
            got = type(value).__name__
            raise TypeError(f"{bindings.caller}: {source.subject} is {got}, expected {container.__name__}")

    if isinstance(plan, TensorType):
        plan.bind(bindings, source, value)
    elif isinstance(plan, Size):
        if isinstance(value, int):
            bindings.match_size(source, plan.symbol, value)
    elif isinstance(plan, Each):
        expect(plan.container)
        # Looking into an iterator would use it up.
        if isinstance(value, Collection):
            for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
                run(plan.item, bindings, source.part(f"[{key!r}]".replace("'", '"')), item)
    elif isinstance(plan, Positions):
        expect(tuple)
        if plan.spread is not None and (end := len(value) - len(plan.items) + plan.spread + 1) >= plan.spread:
            value = (*value[: plan.spread], value[plan.spread : end], *value[end:])
        if len(value) != len(plan.items):
            raise TypeError(
                f"{bindings.caller}: {source.subject} has {len(value)} items, expected {len(plan.items)}"
            )
        for place, part in enumerate(plan.items):
            if part:
                run(part, bindings, source.part(f"[{place}]"), value[place])
    elif isinstance(plan, Fields):
        expect(plan.container)
        for name, field in plan.plans.items():
            run(field, bindings, source.part(f".{name}"), getattr(value, name))
    else:
        _run_union(plan, bindings, source, value)


def _run_union(plan: Either, bindings: Bindings, source: Source, value: object) -> None:
    errors = []
    for member in plan.plans:
        trial = bindings.copy()
        try:
            run(member, trial, source, value)
        except (TypeError, ValueError) as error:
            errors.append(error)
        else:
            return bindings.adopt(trial)
    if isinstance(value, Storage) or not isinstance(value, plan.others):
        # A wrong shape or dtype says more than a wrong class.
        raise next((error for error in errors if type(error) is not TypeError), errors[0])


def parts(plan: Plan | None) -> Iterator[Plan]:
    """The plan and every plan inside it."""
    if plan is not None:
        yield plan
        if isinstance(plan, Each):
            yield from parts(plan.item)
        elif isinstance(plan, Positions | Either | Fields):
            inner = plan.plans.values() if isinstance(plan, Fields) else plan[0]
            for item in inner:
                yield from parts(item)


def quick_pattern(plan: Plan | None, slot: Callable[[Symbol], int]) -> guard.Pattern | None:
    """The compiled form of a plan, if it has one. `slot` numbers the symbols of the call."""
    if plan is None:
        return guard.Pattern()
    if isinstance(plan, Positions) and plan.spread is None:
        items = [quick_pattern(item, slot) for item in plan.items]
        return guard.TuplePattern(filter(None, items)) if all(items) else None
    if isinstance(plan, Either) and len(plan.plans) == 1 and plan.others == (NoneType,):
        item = quick_pattern(plan.plans[0], slot)
        return item and guard.OptionalPattern(item)
    return _quick_tensor(plan, slot) if isinstance(plan, TensorType) else None


def _quick_tensor(plan: TensorType, slot: Callable[[Symbol], int]) -> guard.Pattern | None:
    dtype, shape = plan.form
    if dtype == "BFloat16" or (not isinstance(dtype, str) and len(plan.allowed) < len(BY_NAME)):
        return None
    codes = [named(dtype).num if isinstance(dtype, str) else -1 if dtype is None else -2 - slot(dtype)]
    for dim in shape:
        if isinstance(dim, int | Unknown):
            codes.append(dim if isinstance(dim, int) else -1)
        elif not isinstance(dim, Rest) and (symbol := dims.as_symbol(dim)):
            codes.append(-2 - slot(symbol))
        elif dim != Rest():
            return None
    rest = rest_at(shape)
    fits = min(codes) > -2 - guard.MAX_SLOTS
    return guard.TensorPattern(codes[0], codes[1:], -1 if rest is None else rest) if fits else None
