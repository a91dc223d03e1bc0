"""Operations, which are what the native steps in csrc/steps run, and those that functions and steps share."""

from typing import Any, NamedTuple

import numpy as np

from typedtensor._native.engine import MAX_LANES
from typedtensor.core import dtypes
from typedtensor.core.errors import DTypeError
from typedtensor.image.arguments import PerChannel, choice, numbers, per_channel

FLOAT = np.dtype(np.float32)
# In the orders of tt_padding and tt_filter_kind.
PADDINGS = ("constant", "edge", "reflect")
NEAREST, LINEAR, ANTIALIASED = range(3)


class Operation(NamedTuple):
    """The name of a native step, its arguments in the order that it reads them, and the steps it may run."""

    name: str
    arguments: tuple[float, ...] = ()
    children: "tuple[Operation, ...]" = ()
    probability: float = 1.0


NOTHING = Operation("all")


def is_integer(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "iu"


def fits_float(dtype: np.dtype[Any]) -> bool:
    """Whether float32, in which steps compute, holds each of its values exactly."""
    return dtype.itemsize <= 2 or dtype == FLOAT


def white_level(dtype: np.dtype[Any]) -> float | None:
    """The value of white, for the dtypes that imply one."""
    return float(256**dtype.itemsize - 1) if dtype.kind == "u" else None


def check_pixel_dtype(owner: str, dtype: np.dtype[Any]) -> None:
    if dtype.kind == "b" or (is_integer(dtype) and not fits_float(dtype)):
        raise DTypeError(
            f"{owner}: images are {dtypes.from_numpy(dtype)}, expected UInt8, UInt16 or Float; "
            "convert them with .to(UInt8) or .to(Float)"
        )


def fill_values(owner: str, fill: PerChannel, dtype: np.dtype[Any], channels: int) -> tuple[float, ...]:
    values = per_channel(owner, "fill", numbers(owner, "fill", fill), channels)
    if is_integer(dtype) and not np.iinfo(dtype).min <= min(values) <= max(values) <= np.iinfo(dtype).max:
        raise ValueError(f"{owner}: fill is {fill!r}, which {dtypes.from_numpy(dtype)} pixels cannot hold")
    return values


def sampling(owner: str, interpolation: str, padding: str, fill: tuple[float, ...]) -> tuple[float, ...]:
    """The arguments that every warp starts with."""
    is_nearest = choice(owner, "interpolation", interpolation, ("bilinear", "nearest"))
    return is_nearest, choice(owner, "padding", padding, PADDINGS), *fill


class Scaling(NamedTuple):
    """(x / unit - mean) / std, with one mean and std or one for each channel."""

    mean: tuple[float, ...]
    std: tuple[float, ...]
    unit: float = 1.0

    @classmethod
    def standardizing(cls, owner: str, mean: PerChannel, std: PerChannel, result: np.dtype[Any]) -> "Scaling":
        if result.kind in "biu":
            raise DTypeError(
                f"{owner}: dtype is {dtypes.from_numpy(result)}, expected Float, Half or BFloat16"
            )
        scaling = cls(numbers(owner, "mean", mean), numbers(owner, "std", std))
        if min(scaling.std) < 1e-30:
            raise ValueError(f"{owner}: std is {std!r}, expected numbers above 0")
        return scaling

    def normalizing(self, owner: str, source: np.dtype[Any]) -> "Scaling":
        """The same for pixels, with mean and std as shares of white."""
        white = white_level(source)
        if white is None:
            raise DTypeError(
                f"{owner}: the data is {dtypes.from_numpy(source)}, expected UInt8 or UInt16 pixels; "
                "use standardize, which does not divide by 255"
            )
        if min(self.mean) < 0 or max(self.mean) > 1:
            raise ValueError(
                f"{owner}: mean is {', '.join(map(str, self.mean))}, expected 0 to 1; "
                f"if mean and std are in pixel units, divide them by {white:.0f}"
            )
        return self._replace(unit=white)

    @property
    def is_uniform(self) -> bool:
        return len(self.mean) == len(self.std) == 1

    def coefficients(self, owner: str, channels: int) -> tuple[list[float], list[float]]:
        """The gain and the bias of each channel."""
        means = per_channel(owner, "mean", self.mean, channels)
        deviations = per_channel(owner, "std", self.std, channels)
        gains = [1 / (self.unit * std) for std in deviations]
        return gains, [-mean / std for mean, std in zip(means, deviations, strict=True)]

    def operation(self, owner: str, size: tuple[int, int, int], parts: int, is_wide: bool) -> Operation:
        """For a sample seen as `size`, whose channels are its `parts` equal parts.

        `is_wide` says that this is the first step on a source that float32 does not hold.
        """
        parts = size[0] if self.is_uniform else parts
        gains, biases = self.coefficients(owner, parts)
        if is_wide:
            return Operation("scale_original", (parts, *gains, *biases))
        if parts == size[0]:
            return Operation("scale", (*gains, *biases))
        columns = (np.repeat(each, size[2] // max(parts, 1)) for each in (gains, biases))
        # The kernel runs on from one row into the next.
        wrapped = np.concatenate([np.resize(each, size[2] + MAX_LANES) for each in columns])
        return Operation("scale_columns", tuple(wrapped.tolist()))
