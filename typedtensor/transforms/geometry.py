"""Flips, and the warps that are not affine."""

from dataclasses import field
from typing import Literal

from typedtensor.image.arguments import choice, numbers
from typedtensor.image.operations import Operation
from typedtensor.transforms.affine import Warp
from typedtensor.transforms.base import GeometricTransform, frozen
from typedtensor.transforms.ranges import Range, integers, number
from typedtensor.transforms.spec import Spec


@frozen
class RandomFlip(GeometricTransform):
    """Mirrors left and right, or with `axis="vertical"` top and bottom."""

    axis: Literal["horizontal", "vertical"] = "horizontal"
    p: float = field(default=0.5, kw_only=True)

    def check_settings(self) -> int:
        return choice(self.name, "axis", self.axis, ("horizontal", "vertical"))

    def operation(self, spec: Spec) -> Operation:
        return Operation("flip", (self.check_settings(),))


@frozen
class RandomPerspective(Warp):
    """Moves each corner inwards by up to `distortion_scale` of half the side."""

    distortion_scale: float = 0.5
    p: float = field(default=0.5, kw_only=True)

    def check_settings(self) -> float:
        return number(self.name, "distortion_scale", self.distortion_scale, 0, 1)

    def operation(self, spec: Spec) -> Operation:
        reach_x, reach_y = (int(self.check_settings() * (side // 2)) for side in (spec.width, spec.height))
        left, right = integers(0, reach_x), integers(spec.width - 1 - reach_x, spec.width - 1)
        top, bottom = integers(0, reach_y), integers(spec.height - 1 - reach_y, spec.height - 1)
        corners = left + top + right + top + right + bottom + left + bottom
        return Operation("perspective", self.sampling(spec) + corners)


@frozen
class Elastic(Warp):
    """Displaces pixels by uniform noise of reach `alpha` / 2 pixels, smoothed by a Gaussian of `sigma`.

    Each is a number, or one for x and one for y.
    """

    alpha: Range = 50.0
    sigma: Range = 5.0

    def check_settings(self) -> tuple[list[float], list[float]]:
        return self._per_axis("alpha", self.alpha, 1e6), self._per_axis("sigma", self.sigma, 500)

    def _per_axis(self, name: str, value: Range, high: float) -> list[float]:
        values = numbers(self.name, name, value)
        if len(values) > 2:
            raise ValueError(f"{self.name}: {name} is {value!r}, expected a number, or one for x and y")
        return [number(self.name, name, values[axis], 0, high) for axis in (0, -1)]

    def operation(self, spec: Spec) -> Operation:
        alphas, sigmas = self.check_settings()
        blurs = [value for sigma in sigmas for value in (int(8 * sigma + 1) // 2, sigma)]
        return Operation("elastic", (*self.sampling(spec), alphas[0] / 2, alphas[1] / 2, 0, 0, *blurs))
