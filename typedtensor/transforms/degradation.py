"""Blur and noise."""

from typedtensor.image.arguments import Size, size_pair
from typedtensor.image.operations import Operation
from typedtensor.transforms.base import Transform, frozen
from typedtensor.transforms.ranges import Range, interval, number, uniform
from typedtensor.transforms.spec import Spec


@frozen
class GaussianBlur(Transform):
    """Blurs with a `sigma` that is fixed or drawn from (low, high), reflecting at the borders.

    `kernel_size` is odd: a side, or (x, y) as in torchvision.
    """

    kernel_size: Size
    sigma: Range = (0.1, 2.0)

    def check_settings(self) -> tuple[float, ...]:
        along_x, along_y = size_pair(self.name, self.kernel_size, "kernel_size")
        if along_x % 2 == 0 or along_y % 2 == 0:
            raise ValueError(f"{self.name}: kernel_size is {self.kernel_size!r}, expected odd sides")
        return *uniform(*interval(self.name, "sigma", self.sigma, 1e-6)), along_x // 2, along_y // 2

    def operation(self, spec: Spec) -> Operation:
        return Operation("blur", self.check_settings())


@frozen
class GaussianNoise(Transform):
    """Adds normal noise, with `mean` and `sigma` as shares of white, and clips to black and white.

    With `clip=False` it also takes data with no range, such as normalised images, in that data's units.
    """

    mean: float = 0.0
    sigma: float = 0.1
    clip: bool = True

    def check_settings(self) -> tuple[float, float]:
        return number(self.name, "sigma", self.sigma, 0), number(self.name, "mean", self.mean)

    def operation(self, spec: Spec) -> Operation:
        sigma, mean = self.check_settings()
        unit = spec.white(f"{self.name}(clip=True)") if self.clip else spec.max_value or 1
        return Operation("noise", (sigma * unit, mean * unit, unit if self.clip else 0))
