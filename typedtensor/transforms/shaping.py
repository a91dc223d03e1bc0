"""Steps that change the size of an image."""

from abc import abstractmethod

from typedtensor._native.engine import MAX_SIDE
from typedtensor.core.errors import ShapeError
from typedtensor.image.arguments import (
    Padding,
    PerChannel,
    Size,
    check_sides,
    choice,
    size_pair,
    whole_number,
)
from typedtensor.image.operations import ANTIALIASED, LINEAR, NEAREST, PADDINGS, Operation
from typedtensor.transforms.base import Step, frozen
from typedtensor.transforms.ranges import Range, box, integers, interval
from typedtensor.transforms.spec import Spec


class _Shaping(Step):
    @property
    def is_geometric(self) -> bool:
        return True

    @abstractmethod
    def sides(self, spec: Spec) -> tuple[int, int]:
        """The result's height and width."""

    def describe(self, spec: Spec) -> Spec:
        spec.require_pixels(self.name)
        sides = self.sides(spec)
        check_sides(self.name, spec.channels, *sides)
        self.lower(spec)
        return spec.resized(*sides)

    def check_fit(self, spec: Spec, sides: tuple[int, int], pad: int = 0) -> None:
        if sides[0] > spec.height + 2 * pad or sides[1] > spec.width + 2 * pad:
            padded = f" with {pad} pixels of padding" if pad else ""
            raise ShapeError(f"{self.name}: size {sides} is larger than the images, {spec}{padded}")


def _filter_kind(spec: Spec, antialias: bool) -> int:
    if spec.is_mask:
        return NEAREST
    return ANTIALIASED if antialias else LINEAR


@frozen
class Resize(_Shaping):
    """To `size`, or so that the shorter side is `shorter` and the proportions stay."""

    size: Size | None = None
    shorter: int | None = None
    antialias: bool = True

    name = "resize"

    def sides(self, spec: Spec) -> tuple[int, int]:
        if (self.size is None) == (self.shorter is None):
            raise TypeError("resize: give either size or shorter=")
        if self.size is not None:
            return size_pair(self.name, self.size)
        shorter = whole_number(self.name, "shorter", self.shorter, 1, MAX_SIDE)
        least = min(spec.height, spec.width)
        return spec.height * shorter // least, spec.width * shorter // least

    def lower(self, spec: Spec) -> Operation:
        return Operation("resize", (*self.sides(spec), _filter_kind(spec, self.antialias)))


@frozen
class CenterCrop(_Shaping):
    size: Size

    name = "center_crop"

    def sides(self, spec: Spec) -> tuple[int, int]:
        return size_pair(self.name, self.size)

    def lower(self, spec: Spec) -> Operation:
        height, width = self.sides(spec)
        self.check_fit(spec, (height, width))
        # An odd margin is split as torchvision splits it.
        top, left = round((spec.height - height) / 2), round((spec.width - width) / 2)
        return Operation("crop", (top, left, height, width, 0, *spec.fill(self.name, 0)))


@frozen
class RandomCrop(_Shaping):
    """From anywhere in the image with `pad` pixels added on each side."""

    size: Size
    pad: int = 0
    padding: Padding = "reflect"
    fill: PerChannel = 0

    name = "random_crop"
    is_random = True

    def sides(self, spec: Spec) -> tuple[int, int]:
        return size_pair(self.name, self.size)

    def lower(self, spec: Spec) -> Operation:
        height, width = self.sides(spec)
        pad = whole_number(self.name, "pad", self.pad, 0, MAX_SIDE)
        self.check_fit(spec, (height, width), pad)
        place = integers(-pad, spec.height + pad - height) + integers(-pad, spec.width + pad - width)
        padding = choice(self.name, "padding", self.padding, PADDINGS)
        return Operation("random_crop", (*place, height, width, padding, *spec.fill(self.name, self.fill)))


@frozen
class RandomResizedCrop(_Shaping):
    """A box of `scale` of the area and `ratio` width to height, resized to `size`."""

    size: Size
    scale: Range = (0.08, 1.0)
    ratio: Range = (3 / 4, 4 / 3)
    antialias: bool = True

    name = "random_resized_crop"
    is_random = True

    def sides(self, spec: Spec) -> tuple[int, int]:
        return size_pair(self.name, self.size)

    def lower(self, spec: Spec) -> Operation:
        draws = box(self.name, self.scale, self.ratio)
        # When no draw fits, the largest central box of an allowed ratio is taken.
        narrowest, widest = interval(self.name, "ratio", self.ratio)
        height = max(min(spec.height, round(spec.width / narrowest)), 1)
        width = max(min(spec.width, round(spec.height * widest)), 1)
        return Operation(
            "resized_crop", (*draws, height, width, *self.sides(spec), _filter_kind(spec, self.antialias))
        )
