"""Random affine warps. Neighbours that sample alike merge into one matrix and one resampling."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any, TypeAlias

from typedtensor.image.arguments import Interpolation, Padding, PerChannel, numbers
from typedtensor.image.operations import Operation, sampling
from typedtensor.transforms.base import GeometricTransform, frozen
from typedtensor.transforms.ranges import Distribution, Interval, Range, interval, uniform
from typedtensor.transforms.spec import Spec

AxisRanges: TypeAlias = float | Sequence[Range]

_STILL = (0.0, 0.0)
# Nearer to a right angle, a shear leaves nothing of the picture.
_STEEPEST = 89.9


@frozen
class Warp(GeometricTransform):
    """A transform that resamples. `padding` says what lies outside the image, as in `numpy.pad`."""

    _: KW_ONLY
    interpolation: Interpolation = "bilinear"
    padding: Padding = "constant"
    fill: PerChannel = 0

    def __post_init__(self) -> None:
        sampling(self.name, self.interpolation, self.padding, numbers(self.name, "fill", self.fill))
        super().__post_init__()

    def sampling(self, spec: Spec) -> tuple[float, ...]:
        return spec.sampling(self.name, self.interpolation, self.padding, self.fill)


class AffineWarp(Warp):
    """A warp that can merge with its neighbours."""

    @abstractmethod
    def grouped(self, spec: Spec, group: int) -> Operation:
        """The native form. Warps with the same group, other than 0, merge."""

    def operation(self, spec: Spec) -> Operation:
        return self.grouped(spec, 0)


class _Parametric(AffineWarp):
    """Takes whichever of `degrees`, `translate`, `scale` and `shear` a subclass has."""

    def check_settings(self) -> tuple[Interval, ...]:
        """The ranges of the angle, the x and y shifts, the zoom, and the x and y shears."""
        settings = {"degrees": 0, "translate": 0, "scale": 0, "shear": 0}
        settings |= {name: value for name, value in vars(self).items() if value is not None}
        return (
            interval(self.name, "degrees", settings["degrees"], -1e6, 1e6, centre=0),
            *self._shifts(settings["translate"]),
            interval(self.name, "scale", settings["scale"], 1e-4, 1e4, centre=1),
            *self._shears(settings["shear"]),
        )

    def _shifts(self, translate: AxisRanges) -> list[Interval]:
        axes: list[Any] = list(translate) if isinstance(translate, tuple) else [translate, translate]
        if len(axes) != 2:
            raise ValueError(
                f"{self.name}: translate is {translate!r}, expected a number, or one for x and y"
            )
        # A reach is never negative, so this pair can only be a range.
        if isinstance(axes[0], int | float) and axes[0] < 0:
            axes = [translate, translate]
        return [
            interval(self.name, "translate (a share of the side)", axis, -1, 1, centre=0) for axis in axes
        ]

    def _shears(self, shear: AxisRanges) -> list[Interval]:
        axes: Sequence[Any]
        if isinstance(shear, tuple) and any(isinstance(axis, tuple) for axis in shear):
            axes = shear
        else:
            values = numbers(self.name, "shear", shear)
            axes = {1: [values, values], 2: [values, _STILL], 4: [values[:2], values[2:]]}.get(
                len(values), []
            )
        if len(axes) != 2:
            raise ValueError(
                f"{self.name}: shear is {shear!r}, expected 1, 2 or 4 numbers, or a range for x and one for y"
            )
        return [interval(self.name, "shear", axis, -_STEEPEST, _STEEPEST, centre=0) for axis in axes]

    def grouped(self, spec: Spec, group: int) -> Operation:
        units = (1, spec.width, spec.height, 1, 1, 1)
        draws: Distribution = ()
        for (low, high), unit in zip(self.check_settings(), units, strict=True):
            draws += uniform(low * unit, high * unit)
        return Operation("affine", (*self.sampling(spec), group, *draws))


@frozen
class RandomAffine(_Parametric):
    """Shears, zooms and turns the picture about its centre, then shifts it, in one resampling.

    A single number is a symmetric range, on both axes. `degrees` (anticlockwise) and `scale` also take
    (low, high). `translate`, in shares of the side, takes (x reach, y reach) or a (low, high) for each
    axis. `shear`, in degrees, takes (low, high) along x, or (x low, x high, y low, y high).
    """

    degrees: Range = 0.0
    translate: AxisRanges | None = None
    scale: Range | None = None
    shear: AxisRanges | None = None


@frozen
class RandomRotation(_Parametric):
    """`RandomAffine` with `degrees` alone."""

    degrees: Range


@frozen
class RandomTranslate(_Parametric):
    """`RandomAffine` with `translate` alone."""

    translate: AxisRanges


@frozen
class RandomScale(_Parametric):
    """`RandomAffine` with `scale` alone."""

    scale: Range


@frozen
class RandomShear(_Parametric):
    """`RandomAffine` with `shear` alone."""

    shear: AxisRanges


@frozen
class RandomMatrix(AffineWarp):
    """Draws entries of the output-to-source matrix, about the centre, for recipes given in those terms."""

    xx: Interval = (1, 1)
    xy: Interval = _STILL
    x: Interval = _STILL
    yx: Interval = _STILL
    yy: Interval = (1, 1)
    y: Interval = _STILL

    def grouped(self, spec: Spec, group: int) -> Operation:
        entries = (self.xx, self.xy, self.x, self.yx, self.yy, self.y)
        centre = (spec.width - 1) / 2, (spec.height - 1) / 2
        draws = [value for entry in entries for value in uniform(*entry)]
        return Operation("entries", (*self.sampling(spec), group, *centre, *draws))
