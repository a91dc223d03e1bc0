"""Transforms that hide part of the picture. Masks stay as they are."""

from typing import Literal

from typedtensor.core.errors import ShapeError
from typedtensor.image.arguments import PerChannel, Size, choice, size_pair
from typedtensor.image.operations import Operation
from typedtensor.transforms.base import Transform, frozen
from typedtensor.transforms.ranges import Distribution, Range, box, integers
from typedtensor.transforms.spec import Spec


@frozen
class Cutout(Transform):
    """Sets a box of `size`, wholly inside the image, to `fill`."""

    size: Size
    fill: PerChannel = 0

    def check_settings(self) -> tuple[int, int]:
        return size_pair(self.name, self.size)

    def operation(self, spec: Spec) -> Operation:
        height, width = self.check_settings()
        if height > spec.height or width > spec.width:
            raise ShapeError(f"{self.name}: size {(height, width)} is larger than the images, {spec}")
        place = integers(0, spec.height - height) + integers(0, spec.width - width)
        return Operation("cutout", (*place, height, width, *spec.fill(self.name, self.fill)))


@frozen
class RandomErasing(Transform):
    """Sets a box of `scale` of the area, and of `ratio` height to width, to `value`.

    "random" is noise: uniform from black to white in pixel units, and standard normal otherwise.
    """

    p: float = 0.5
    scale: Range = (0.02, 0.33)
    ratio: Range = (0.3, 3.3)
    value: PerChannel | Literal["random"] = 0

    def check_settings(self) -> Distribution:
        if isinstance(self.value, str):
            choice(self.name, "value", self.value, ("random",))
        return box(self.name, self.scale, self.ratio, is_upright=True)

    def operation(self, spec: Spec) -> Operation:
        if isinstance(self.value, str):
            return Operation("erase_with_noise", (*self.check_settings(), spec.max_value or 0))
        return Operation("erase", (*self.check_settings(), *spec.fill(self.name, self.value)))
