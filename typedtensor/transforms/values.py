"""Steps that change the units, the dtype or the layout of a sample."""

import math
from typing import Any

import numpy as np

from typedtensor.core import dtypes
from typedtensor.core.errors import DTypeError, ShapeError
from typedtensor.image.arguments import PerChannel
from typedtensor.image.operations import FLOAT, NOTHING, Operation, Scaling, is_integer, white_level
from typedtensor.transforms.base import Step, frozen
from typedtensor.transforms.spec import Spec


@frozen
class Standardize(Step):
    """(x - mean) / std, with one mean and std or one for each channel, which is a sample's first axis."""

    mean: PerChannel = 0.0
    std: PerChannel = 1.0
    dtype: np.dtype[Any] = FLOAT

    name = "standardize"

    def scaling(self, spec: Spec) -> Scaling:
        return Scaling.standardizing(self.name, self.mean, self.std, self.dtype)

    def describe(self, spec: Spec) -> Spec:
        if not self.scaling(spec).is_uniform and spec.looks_channels_last and not spec.is_channels_last:
            spec.require_image(self.name)
        self.lower(spec)
        return spec._replace(dtype=self.dtype, max_value=None, is_scaled=True)

    def lower(self, spec: Spec, is_wide: bool = False) -> Operation:
        # An image keeps its channels when flattened. Other samples are seen as one row of equal parts.
        is_row = len(spec.shape) != 3 and spec.size[:2] == (1, 1) and spec.shape != ()
        parts = spec.shape[0] if is_row else spec.channels
        return self.scaling(spec).operation(self.name, spec.size, parts, is_wide)


class Normalize(Standardize):
    """The same for pixels, with mean and std as shares of white."""

    name = "normalize"

    def scaling(self, spec: Spec) -> Scaling:
        if spec.is_scaled:
            raise DTypeError(f"normalize: the samples, {spec}, are already normalised")
        return super().scaling(spec).normalizing(self.name, spec.dtype)


@frozen
class Convert(Step):
    """To another dtype, unscaled. Integers are rounded to nearest, and saturate."""

    dtype: np.dtype[Any]

    name = "to"

    def describe(self, spec: Spec) -> Spec:
        dtypes.from_numpy(self.dtype)
        white = white_level(self.dtype)
        if white is None:
            return spec._replace(dtype=self.dtype)
        return spec._replace(dtype=self.dtype, max_value=min(spec.max_value or white, white), is_scaled=False)

    def lower(self, spec: Spec) -> Operation:
        if self.dtype.kind == "b":
            raise DTypeError("to(Bool) must be the last step that changes values")
        if not is_integer(self.dtype):
            return NOTHING
        return Operation("round", (np.iinfo(self.dtype).min, np.iinfo(self.dtype).max))


@frozen
class Flatten(Step):
    name = "flatten"

    def describe(self, spec: Spec) -> Spec:
        return spec._replace(shape=(math.prod(spec.size),), is_flattened=True)


@frozen
class ChannelsLast(Step):
    """From (C, H, W) to (H, W, C)."""

    name = "channels_last"

    def describe(self, spec: Spec) -> Spec:
        if spec.is_channels_last:
            raise ShapeError(f"channels_last: the samples, {spec}, are channels-last already")
        spec.require_image(self.name)
        return spec._replace(shape=(spec.height, spec.width, spec.channels), is_channels_last=True)
