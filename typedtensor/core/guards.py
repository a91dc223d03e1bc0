"""`@checked`: run-time guards from annotations."""

import contextlib
import functools
import inspect
import sys
import typing
from collections.abc import Callable, Generator
from types import FrameType, SimpleNamespace
from typing import Any, TypeVar

from typedtensor._native import guard
from typedtensor.core import plans
from typedtensor.core.annotations import TensorType, guards
from typedtensor.core.plans import Each, Plan, Size
from typedtensor.shapes.dims import Symbol, symbols_of
from typedtensor.shapes.matching import Bindings, Source

F = TypeVar("F", bound=Callable[..., Any])
_Arguments = tuple[Any, ...]
_Keywords = dict[str, Any]
_RESULT = Source("the result", "the result")
_YIELDED = Source("the yielded value", "the yielded value")


def checked(target: F, /) -> F:
    """Guard a function, method, dataclass or named tuple by its `Tensor` annotations.

    A dimension takes its size where it first appears, and must keep it in later arguments and the result.
    """
    frames = _defining_frames(sys._getframe(1), getattr(target, "__qualname__", ""))
    return typing.cast(F, _guard(target, frames))


def _guard(target: Any, frames: list[FrameType]) -> Any:
    if isinstance(target, classmethod | staticmethod):
        return type(target)(_guard(target.__func__, frames))
    if isinstance(target, type):
        return _guard_record(target, frames)
    if not inspect.isroutine(inspect.unwrap(target)):
        raise TypeError(f"@checked cannot guard a {type(target).__name__}; put it next to the def")
    return functools.wraps(target)(_wrapper(_Function(target, frames)))


def _defining_frames(frame: FrameType | None, qualname: str) -> list[FrameType]:
    """The scopes around a definition, outermost first. Postponed annotations may name their locals."""
    frames: list[FrameType] = []
    while frame is not None and frame.f_code.co_name != "<module>":
        if qualname.startswith(f"{frame.f_code.co_qualname}.") and frame.f_code not in [
            f.f_code for f in frames
        ]:
            frames.append(frame)
        frame = frame.f_back
    return frames[::-1]


class _Guard:
    """The plans for one definition. Those that name something defined later are made at first use."""

    def __init__(self, target: Any, frames: list[FrameType]) -> None:
        self.target = target
        self.caller = f"{target.__qualname__.rpartition('<locals>.')[2]}()"
        self._frames = frames
        self._plans: dict[str, Plan] | None = None
        with contextlib.suppress(NameError):
            self.plans()

    def plans(self) -> dict[str, Plan]:
        frames = self._frames
        if self._plans is None:
            try:
                found = {name: plans.plan_for(hint) for name, hint in self._hints(frames).items()}
            except (NameError, AttributeError) as error:
                raise NameError(
                    f"{self.caller}: @checked cannot resolve an annotation: {error}; "
                    "it must exist at run time, not only under TYPE_CHECKING",
                    name=error.name,
                ) from None
            self._plans = _with_tensors({name: plan for name, plan in found.items() if plan})
            self._frames = []
        return self._plans

    def _hints(self, frames: list[FrameType]) -> dict[str, Any]:
        names: dict[str, Any] = {}
        for scope in [
            *(frame.f_locals for frame in frames),
            {"__type_params__": getattr(self.target, "__type_params__", ())},
        ]:
            names.update({parameter.__name__: parameter for parameter in scope.get("__type_params__", ())})
            # A method called `list` does not hide the type from its class's annotations.
            names.update({name: value for name, value in scope.items() if not _is_method(value)})
        if isinstance(self.target, type):
            # A field called `date` does not hide the type either.
            own = {
                name: value
                for name, value in vars(self.target).items()
                if name not in plans.field_names(self.target) and not _is_method(value)
            }
            return typing.get_type_hints(
                self.target, localns=names | own | {self.target.__name__: self.target}
            )
        function = inspect.unwrap(self.target)
        # A stand-in, since a decorator beneath us has the annotations but not their globals.
        holder: Any = SimpleNamespace(__annotations__=self.target.__annotations__)
        return typing.get_type_hints(holder, function.__globals__, names)


def _has_default(parameter: inspect.Parameter) -> bool:
    return parameter.default is not None and parameter.default is not parameter.empty


def _is_method(value: object) -> bool:
    return inspect.isfunction(value) or isinstance(value, classmethod | staticmethod | property)


def _with_tensors(found: dict[str, Plan]) -> dict[str, Plan]:
    """Drop the ints whose type variable is no tensor's dimension."""
    tensors = [part for plan in found.values() for part in plans.parts(plan) if isinstance(part, TensorType)]
    symbols = {symbol for tensor in tensors for dim in tensor.form.shape for symbol in symbols_of(dim)}
    return {
        name: plan
        for name, plan in found.items()
        if any(
            isinstance(part, TensorType) or (isinstance(part, Size) and part.symbol in symbols)
            for part in plans.parts(plan)
        )
    }


class _Function(_Guard):
    def __init__(self, target: Any, frames: list[FrameType]) -> None:
        super().__init__(target, frames)
        self.signature = inspect.signature(target)
        self.call: Callable[[_Arguments, _Keywords], Any] = self._first_call

    def _first_call(self, args: _Arguments, kwargs: _Keywords) -> Any:
        self.call = self._compile() or self._careful_call
        return self.call(args, kwargs)

    def _compile(self) -> Callable[[_Arguments, _Keywords], Any] | None:
        slots: dict[Symbol, int] = {}
        patterns = {
            name: plans.quick_pattern(plan, lambda symbol: slots.setdefault(symbol, len(slots)))
            for name, plan in self.plans().items()
        }
        parameters = []
        for position, (name, parameter) in enumerate(self.signature.parameters.items()):
            if name in patterns:
                pattern = patterns[name]
                if pattern is None or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                    return None
                place = -1 if parameter.kind is parameter.KEYWORD_ONLY else position
                keyword = None if parameter.kind is parameter.POSITIONAL_ONLY else name
                parameters.append(guard.Parameter(place, keyword, parameter.default, pattern))
        result = patterns.get("return", guard.Pattern())
        if result is None:
            return None
        return guard.QuickCall(self.target, parameters, result, self._careful_call, self._recheck).call

    def _careful_call(self, args: _Arguments, kwargs: _Keywords) -> Any:
        bindings = self.bind(args, kwargs)
        return self.check_result(bindings, self.target(*args, **kwargs))

    def _recheck(self, args: _Arguments, kwargs: _Keywords, result: object) -> None:
        self.check_result(self.bind(args, kwargs), result)

    def bind(self, args: _Arguments, kwargs: _Keywords) -> Bindings:
        found = self.plans()
        try:
            given = self.signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise TypeError(f"{self.caller}: {error}") from None
        bindings = Bindings(self.caller)
        for name, parameter in self.signature.parameters.items():
            if name not in found or (name not in given and not _has_default(parameter)):
                continue
            plan, value = found[name], given.get(name, parameter.default)
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                plan = Each(type(value), plan)
            plans.run(plan, bindings, Source.named("argument", name), value)
        return bindings

    def check_result(self, bindings: Bindings, result: Any) -> Any:
        if (plan := self.plans().get("return")) and result is not NotImplemented:
            plans.run(plan, bindings, _RESULT, result)
        return result

    def check_yield(self, bindings: Bindings, value: object) -> None:
        # Each value starts from the arguments' bindings, so that a last batch may be shorter than the rest.
        if isinstance(plan := self.plans().get("return"), Each):
            plans.run(plan.item, bindings.copy(), _YIELDED, value)


def _wrapper(function: _Function) -> Callable[..., Any]:
    target = function.target

    def guarded(*args: Any, **kwargs: Any) -> Any:
        return function.call(args, kwargs) if guards.on else target(*args, **kwargs)

    async def guarded_coroutine(*args: Any, **kwargs: Any) -> Any:
        if not guards.on:
            return await target(*args, **kwargs)
        bindings = function.bind(args, kwargs)
        return function.check_result(bindings, await target(*args, **kwargs))

    def guarded_generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        if not guards.on:
            return (yield from target(*args, **kwargs))
        check = functools.partial(function.check_yield, function.bind(args, kwargs))
        return (yield from _Watched(target(*args, **kwargs), check))

    if inspect.iscoroutinefunction(target):
        return guarded_coroutine
    return guarded_generator if inspect.isgeneratorfunction(target) else guarded


class _Watched(Generator[Any, Any, Any]):
    """A generator whose values pass through `check`."""

    def __init__(self, generator: Generator[Any, Any, Any], check: Callable[[object], None]) -> None:
        self._generator = generator
        self._check = check

    def send(self, value: Any) -> Any:
        self._check(result := self._generator.send(value))
        return result

    def throw(self, *error: Any) -> Any:
        self._check(result := self._generator.throw(*error))
        return result


def _guard_record(record: Any, frames: list[FrameType]) -> Any:
    is_tuple = issubclass(record, tuple) and hasattr(record, "_fields")
    if not is_tuple and "__dataclass_fields__" not in vars(record):
        raise TypeError(
            f"@checked: {record.__name__} is not a dataclass or a named tuple; "
            "put @checked above @dataclass, or on the methods"
        )
    fields = _Guard(record, frames)
    names = plans.field_names(record)
    construct = record.__new__ if is_tuple else record.__init__

    @functools.wraps(construct)
    def guarded(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        made = construct(self, *args, **kwargs)
        if guards.on:
            instance, bindings = made if is_tuple else self, Bindings(fields.caller)
            for name, plan in fields.plans().items():
                if name in names and hasattr(instance, name):
                    plans.run(plan, bindings, Source.named("field", name), getattr(instance, name))
        return made

    setattr(record, "__new__" if is_tuple else "__init__", staticmethod(guarded) if is_tuple else guarded)
    return record
