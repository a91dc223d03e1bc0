"""What every step and every transform has."""

from abc import ABC, abstractmethod
from collections.abc import MutableSequence
from dataclasses import dataclass, field, fields
from functools import lru_cache
from typing import Any, TypeVar, dataclass_transform

from typedtensor.image.operations import NOTHING, Operation
from typedtensor.transforms.ranges import number
from typedtensor.transforms.spec import Spec

_S = TypeVar("_S", bound="Step")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(step: type[_S]) -> type[_S]:
    """A frozen dataclass that compares and prints as any `Step` does, which is quicker to import."""
    return dataclass(frozen=True, eq=False, repr=False)(step)


def _immutable(setting: Any) -> Any:
    plain = setting.tolist() if hasattr(setting, "tolist") else setting
    return tuple(map(_immutable, plain)) if isinstance(plain, MutableSequence | tuple) else plain


class Step(ABC):
    """A frozen description of one thing that happens to every sample."""

    def __post_init__(self) -> None:
        # Steps are compiled later, by when the caller may have changed a list or an array.
        vars(self).update({name: _immutable(value) for name, value in vars(self).items()})

    def __eq__(self, other: object) -> bool:
        return vars(self) == vars(other) if type(other) is type(self) else NotImplemented

    def __hash__(self) -> int:
        return hash(frozenset(vars(self).items()))

    def __repr__(self) -> str:
        settings = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self))  # type: ignore[arg-type]
        return f"{type(self).__qualname__}({', '.join(settings)})"

    @property
    def name(self) -> str:
        """What errors call it."""
        return type(self).__name__

    @property
    def is_random(self) -> bool:
        return False

    @property
    def is_geometric(self) -> bool:
        """Whether it moves pixels, so that a mask must follow."""
        return False

    @abstractmethod
    def describe(self, spec: Spec) -> Spec:
        """The inputs after this step. Refuses inputs that it cannot take."""

    def describe_targets(self, targets: Spec | None) -> Spec | None:
        """The same for targets other than masks."""
        return targets

    def lower(self, spec: Spec) -> Operation:
        """The native form, for inputs that `describe` has accepted, or for their masks."""
        return NOTHING

    def lower_targets(self, targets: Spec, inputs: Spec) -> tuple[Operation, ...]:
        return ()


@frozen
class Transform(Step):
    """A step that keeps a sample's type, and is applied to each with probability `p`."""

    p: float = field(default=1.0, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        number(self.name, "p", self.p, 0, 1)
        self.check_settings()

    @property
    def is_random(self) -> bool:
        return True

    def check_settings(self) -> object:
        """Refuses settings that suit no image, by working out what they mean."""
        return None

    @abstractmethod
    def operation(self, spec: Spec) -> Operation:
        """The native form when it is applied. Refuses images that the settings do not suit."""

    def describe(self, spec: Spec) -> Spec:
        spec.require_pixels(self.name)
        _operation(self, spec)
        return spec

    def lower(self, spec: Spec) -> Operation:
        if spec.is_mask and not self.is_geometric:
            return NOTHING
        return _operation(self, spec)._replace(probability=self.p)


# Items of differing sizes each get their own program, but after a resize its steps are the same.
@lru_cache(maxsize=256)
def _operation(transform: Transform, spec: Spec) -> Operation:
    return transform.operation(spec)


class GeometricTransform(Transform):
    """A transform that masks follow."""

    @property
    def is_geometric(self) -> bool:
        return True
