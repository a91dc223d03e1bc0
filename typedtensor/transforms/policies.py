"""Transforms that choose among others."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from typedtensor.image.arguments import numbers, whole_number
from typedtensor.image.operations import NOTHING, Operation
from typedtensor.transforms.affine import Warp
from typedtensor.transforms.base import Transform, frozen
from typedtensor.transforms.colour import adjustment, posterizing, solarizing
from typedtensor.transforms.ranges import Distribution, among, fixed
from typedtensor.transforms.spec import Spec

MAX_NESTING = 32
MAX_CHOICES = 1000


def _one_of(options: Sequence[Operation], weights: Sequence[float] | None = None) -> Operation:
    totals = list(accumulate(weights or [1.0] * len(options)))
    return Operation("one_of", tuple(total / totals[-1] for total in totals), tuple(options))


@dataclass(frozen=True, init=False, eq=False, repr=False)
class OneOf(Transform):
    """Applies one of the transforms, chosen evenly or by `weights`. The chosen one keeps its own `p`."""

    transforms: tuple[Transform, ...]
    weights: tuple[float, ...] | None

    def __init__(
        self,
        *transforms: Transform | Sequence[Transform],
        weights: Sequence[float] | None = None,
        p: float = 1.0,
    ) -> None:
        listed = [each for item in transforms for each in (item if isinstance(item, Sequence) else [item])]
        vars(self).update(transforms=tuple(listed), p=p)
        vars(self).update(weights=None if weights is None else numbers(self.name, "weights", weights))
        self.__post_init__()

    def check_settings(self) -> None:
        if not self.transforms or not all(isinstance(each, Transform) for each in self.transforms):
            raise TypeError(f"{self.name}: got {self.transforms!r}, expected one or more transforms")
        if self._depth > MAX_NESTING or self._choices > MAX_CHOICES:
            raise ValueError(
                f"{self.name}: takes at most {MAX_CHOICES} choices, nested at most {MAX_NESTING} deep"
            )
        weights = self.weights
        if weights and (len(weights) != len(self.transforms) or min(weights) < 0 or max(weights) == 0):
            raise ValueError(
                f"{self.name}: weights are {weights}, expected {len(self.transforms)}, "
                "none negative and not all zero"
            )

    @property
    def _depth(self) -> int:
        return 1 + max((each._depth for each in self.transforms if isinstance(each, OneOf)), default=0)

    @property
    def _choices(self) -> int:
        return sum(each._choices if isinstance(each, OneOf) else 1 for each in self.transforms)

    @property
    def is_geometric(self) -> bool:
        return any(each.is_geometric for each in self.transforms)

    def operation(self, spec: Spec) -> Operation:
        return _one_of([each.lower(spec) for each in self.transforms], self.weights)


class _Strengths(NamedTuple):
    """What each kind of change comes to at the highest magnitude."""

    slope: float
    shift_x: float
    shift_y: float
    degrees: float
    factor: float
    bits_lost: int


class _Policy(Warp):
    """Chooses among torchvision's fourteen changes, at a magnitude among `levels` from 0 to 1."""

    @abstractmethod
    def check_settings(self) -> list[float]:
        """The levels."""

    def choose(self, spec: Spec, strengths: _Strengths) -> Operation:
        levels = self.check_settings()
        signed = [sign * level for level in levels for sign in (1, -1)]
        moves = self._moves(spec, strengths, signed)
        tones = [NOTHING] * 8 if spec.is_mask else self._tones(spec, strengths, levels, signed)
        return _one_of([NOTHING, *moves, *tones])

    def _moves(self, spec: Spec, strengths: _Strengths, signed: list[float]) -> list[Operation]:
        sampling = self.sampling(spec)
        zero, one = fixed(0), fixed(1)
        slopes = among(level * strengths.slope for level in signed)
        angles = among(level * strengths.degrees for level in signed)

        def shifts(reach: float) -> Distribution:
            return among(int(level * reach) for level in signed)

        # Shears act about the top left corner, and shifts are whole pixels, which a crop does.
        corner = (*sampling, 0, -0.5, -0.5)
        frame = (spec.height, spec.width, *sampling[1:])
        return [
            Operation("entries", corner + one + slopes + zero + zero + one + zero),
            Operation("entries", corner + one + zero + zero + slopes + one + zero),
            Operation("random_crop", zero + shifts(strengths.shift_x) + frame),
            Operation("random_crop", shifts(strengths.shift_y) + zero + frame),
            Operation("affine", (*sampling, 0, *angles, *zero, *zero, *one, *zero, *zero)),
        ]

    def _tones(
        self, spec: Spec, strengths: _Strengths, levels: list[float], signed: list[float]
    ) -> list[Operation]:
        white = spec.white(self.name)
        if spec.channels != 1:
            spec.require_colour(self.name)
        factors = among(1 + level * strengths.factor for level in signed)
        return [
            adjustment(self.name, "brightness", factors, spec),
            adjustment(self.name, "saturation", factors, spec) if spec.channels == 3 else NOTHING,
            adjustment(self.name, "contrast", factors, spec),
            adjustment(self.name, "sharpness", factors, spec),
            posterizing(self.name, [round(8 - level * strengths.bits_lost) for level in levels], spec),
            solarizing(self.name, [(1 - level) * white for level in levels], spec),
            Operation("autocontrast", (white,)),
            Operation("equalize", (white,)),
        ]


@frozen
class RandAugment(_Policy):
    """Applies `num_ops` random changes at one `magnitude` (Cubuk and others, 2020), as torchvision does."""

    num_ops: int = 2
    magnitude: int = 9
    num_magnitude_bins: int = 31

    def check_settings(self) -> list[float]:
        whole_number(self.name, "num_ops", self.num_ops, 0, 100)
        highest = whole_number(self.name, "num_magnitude_bins", self.num_magnitude_bins, 2, 1000) - 1
        return [whole_number(self.name, "magnitude", self.magnitude, 0, highest) / highest]

    def operation(self, spec: Spec) -> Operation:
        strengths = _Strengths(0.3, spec.width * 150 / 331, spec.height * 150 / 331, 30, 0.9, 4)
        return Operation("all", children=(self.choose(spec, strengths),) * self.num_ops)


@frozen
class TrivialAugmentWide(_Policy):
    """Applies one random change at a random magnitude (Müller and Hutter, 2021), as torchvision does."""

    num_magnitude_bins: int = 31

    def check_settings(self) -> list[float]:
        bins = whole_number(self.name, "num_magnitude_bins", self.num_magnitude_bins, 2, 1000)
        return [level / (bins - 1) for level in range(bins)]

    def operation(self, spec: Spec) -> Operation:
        return self.choose(spec, _Strengths(0.99, 32, 32, 135, 0.99, 6))
