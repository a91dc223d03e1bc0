"""Transforms of colour and tone, with torchvision's parameters."""

import math
from dataclasses import field

from typedtensor.image.arguments import numbers, whole_number
from typedtensor.image.operations import Operation, is_integer
from typedtensor.transforms.base import Transform, frozen
from typedtensor.transforms.ranges import (
    Distribution,
    Interval,
    Range,
    among,
    fixed,
    interval,
    number,
    uniform,
)
from typedtensor.transforms.spec import Spec


def adjustment(owner: str, kind: str, factors: Distribution, spec: Spec) -> Operation:
    """Changes the brightness, contrast, saturation or sharpness by a drawn factor."""
    return Operation(kind, (*factors, *([0] if kind == "saturation" else []), spec.white(owner)))


def posterizing(owner: str, bits: list[int], spec: Spec) -> Operation:
    span = spec.white(owner) + is_integer(spec.dtype)
    return _on_whole_levels(Operation("posterize", (*among(2**count for count in bits), span)), spec)


def solarizing(owner: str, thresholds: list[float], spec: Spec) -> Operation:
    return _on_whole_levels(Operation("solarize", (*among(thresholds), spec.white(owner))), spec)


def _on_whole_levels(operation: Operation, spec: Spec) -> Operation:
    if not is_integer(spec.dtype):
        return operation
    return Operation("all", children=(Operation("round", (0, spec.white(operation.name))), operation))


@frozen
class ColorJitter(Transform):
    """Changes brightness, contrast, saturation and hue, in a random order.

    The first three are factors: (low, high), or a reach either side of 1 that stops at 0. `hue` is a share
    of a turn, within 0.5 either way.
    """

    brightness: Range | None = None
    contrast: Range | None = None
    saturation: Range | None = None
    hue: Range | None = None

    def check_settings(self) -> dict[str, Interval]:
        """The ranges that change anything."""
        ranges = {}
        for kind in ("brightness", "contrast", "saturation"):
            if (value := getattr(self, kind)) is not None:
                is_reach = len(numbers(self.name, kind, value)) == 1
                low, high = interval(self.name, kind, value, -math.inf if is_reach else 0, centre=1)
                if not low == high == 1:
                    ranges[kind] = max(low, 0), high
        if self.hue is not None and any(turn := interval(self.name, "hue", self.hue, -0.5, 0.5, centre=0)):
            ranges["hue"] = turn
        return ranges

    def operation(self, spec: Spec) -> Operation:
        spec.white(self.name)
        changes = []
        for kind, (low, high) in self.check_settings().items():
            if kind in ("saturation", "hue"):
                spec.require_colour(f"{self.name}({kind}=...)")
            draw = uniform(low, high)
            changes.append(
                Operation(kind, draw) if kind == "hue" else adjustment(self.name, kind, draw, spec)
            )
        return Operation("shuffled", children=tuple(changes))


@frozen
class RandomGrayscale(Transform):
    """Sets all three channels to the pixel's grey."""

    p: float = 0.1

    def operation(self, spec: Spec) -> Operation:
        spec.require_colour(self.name)
        if spec.is_scaled:
            spec.white(self.name)
        return Operation("saturation", (*fixed(0), -math.inf, math.inf))


@frozen
class RandomInvert(Transform):
    """Makes the negative."""

    p: float = 0.5

    def operation(self, spec: Spec) -> Operation:
        return Operation("invert", (spec.white(self.name),))


@frozen
class RandomPosterize(Transform):
    """Keeps the highest `bits` of each value."""

    bits: int
    p: float = field(default=0.5, kw_only=True)

    def check_settings(self) -> int:
        return whole_number(self.name, "bits", self.bits, 0, 16)

    def operation(self, spec: Spec) -> Operation:
        return posterizing(
            self.name, [whole_number(self.name, "bits", self.bits, 0, 8 * spec.dtype.itemsize)], spec
        )


@frozen
class RandomSolarize(Transform):
    """Inverts the values from `threshold` up, in the image's own units."""

    threshold: float
    p: float = field(default=0.5, kw_only=True)

    def check_settings(self) -> float:
        return number(self.name, "threshold", self.threshold, 0)

    def operation(self, spec: Spec) -> Operation:
        highest = spec.white(self.name) + is_integer(spec.dtype)
        return solarizing(self.name, [number(self.name, "threshold", self.threshold, 0, highest)], spec)


@frozen
class RandomAutocontrast(Transform):
    """Stretches each channel from black to white."""

    p: float = 0.5

    def operation(self, spec: Spec) -> Operation:
        return Operation("autocontrast", (spec.white(self.name),))


@frozen
class RandomEqualize(Transform):
    """Evens out each channel's histogram, over 256 levels."""

    p: float = 0.5

    def operation(self, spec: Spec) -> Operation:
        return Operation("equalize", (spec.white(self.name),))


@frozen
class RandomAdjustSharpness(Transform):
    """Smooths with a factor of 0, changes nothing with 1, and sharpens above that."""

    sharpness_factor: float
    p: float = field(default=0.5, kw_only=True)

    def check_settings(self) -> float:
        return number(self.name, "sharpness_factor", self.sharpness_factor, 0)

    def operation(self, spec: Spec) -> Operation:
        return adjustment(self.name, "sharpness", fixed(self.check_settings()), spec)
