"""What is known about a sample between two steps."""

import math
from typing import Any, NamedTuple

import numpy as np

from typedtensor.core import dtypes
from typedtensor.core.errors import DTypeError, ShapeError
from typedtensor.image.arguments import PerChannel, check_sides
from typedtensor.image.operations import check_pixel_dtype, fill_values, sampling, white_level


class Spec(NamedTuple):
    """A sample's dtype and shape, and what steps need to know beyond them."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    # The value of white, while the data is in pixel units.
    max_value: float | None = None
    # The (C, H, W) that native steps see, whatever `shape` has become.
    size: tuple[int, int, int] = (1, 1, 1)
    # Whether the user said that the axes are (C, H, W).
    is_image: bool = False
    is_channels_last: bool = False
    is_flattened: bool = False
    is_scaled: bool = False
    # Set on a segmentation mask, which takes the geometric steps alone.
    mask_fill: int | None = None

    @classmethod
    def of(
        cls,
        dtype: np.dtype[Any],
        shape: tuple[int, ...],
        max_value: float | None = None,
        is_image: bool = False,
    ) -> "Spec":
        """Describes a source's samples."""
        size = (shape[0], shape[1], shape[2]) if len(shape) == 3 else (1, 1, math.prod(shape))
        if max_value is not None and not 0 < max_value < 1e30:
            raise ValueError(f"max_value is {max_value!r}, expected the value of white, above 0")
        return cls(dtype, tuple(shape), max_value or white_level(dtype), size, is_image)

    def __str__(self) -> str:
        return f"{dtypes.from_numpy(self.dtype)} {self.shape}"

    @property
    def channels(self) -> int:
        return self.size[0]

    @property
    def height(self) -> int:
        return self.size[1]

    @property
    def width(self) -> int:
        return self.size[2]

    @property
    def is_mask(self) -> bool:
        return self.mask_fill is not None

    @property
    def looks_channels_last(self) -> bool:
        return not self.is_image and len(self.shape) == 3 and self.channels > 4 >= self.width > 0

    def resized(self, height: int, width: int) -> "Spec":
        shape = (*self.shape[:-2], height, width)
        return self._replace(shape=shape, size=(self.channels, height, width), is_image=True)

    def require_image(self, owner: str) -> None:
        if self.is_channels_last or self.is_flattened:
            last = "flatten" if self.is_flattened else "channels_last"
            raise ShapeError(
                f"{owner}: samples are {self}, expected (C, H, W); put this step before .{last}()"
            )
        if len(self.shape) != 3 or self.looks_channels_last:
            found = "which looks channels-last" if self.looks_channels_last else "not images"
            raise ShapeError(
                f"{owner}: samples are {self}, {found}; expected (C, H, W), which Dataset.from_images gives"
            )
        check_sides(owner, *self.size)

    def require_pixels(self, owner: str) -> None:
        self.require_image(owner)
        check_pixel_dtype(owner, self.dtype)

    def require_colour(self, owner: str) -> None:
        if self.channels != 3:
            raise ShapeError(f"{owner}: samples are {self}, expected 3 channels (RGB)")

    def white(self, owner: str) -> float:
        """The value of white, for a step that cannot do without it."""
        if self.max_value is not None:
            return self.max_value
        if self.is_scaled:
            raise DTypeError(f"{owner} needs pixel units; put it before .normalize() or .standardize()")
        raise DTypeError(
            f"{owner} needs pixel units, but the range of these {dtypes.from_numpy(self.dtype)} images is "
            "unknown; declare it on the source, such as from_images(..., max_value=1.0)"
        )

    def fill(self, owner: str, fill: PerChannel) -> tuple[float, ...]:
        if self.mask_fill is not None:
            return (self.mask_fill,)
        return fill_values(owner, fill, self.dtype, self.channels)

    def sampling(self, owner: str, interpolation: str, padding: str, fill: PerChannel) -> tuple[float, ...]:
        """The arguments that every warp starts with."""
        return sampling(owner, "nearest" if self.is_mask else interpolation, padding, self.fill(owner, fill))
