"""Reads what a user hands to `ds.steps` as a batch of the dataset's samples."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from typedtensor.core import dtypes
from typedtensor.core.errors import DTypeError, ShapeError
from typedtensor.core.tensor import asarray
from typedtensor.image.pillow import in_mode, orientation_of, upright
from typedtensor.transforms.spec import Spec

if TYPE_CHECKING:
    from PIL import Image

_PILLOW_MODES = {1: "L", 3: "RGB", 4: "RGBA"}


def as_batch(x: Any, source: Spec) -> tuple[NDArray[Any], bool]:
    """A view of `x` as (N, ...), and whether it was a single sample."""
    is_picture = hasattr(x, "getbands")
    array = asarray(_pixels(x, source) if is_picture else x).numpy()
    if array.dtype != source.dtype:
        raise DTypeError(f"steps: got {dtypes.from_numpy(array.dtype)} data, expected samples of {source}")
    readings = list(_readings(array, source))
    exact = [reading for reading in readings if reading[0].shape[1:] == source.shape]
    if exact:
        return exact[0]
    resized = [each for each in readings if each[0].ndim == 4 and each[0].shape[1] == source.channels]
    # With one channel, a last axis of 3 or 4 is a colour picture, not a batch of slivers.
    resized = [each for each in resized if not (array.ndim == 3 and not each[1] and array.shape[2] in (3, 4))]
    if resized and len(source.shape) == 3 and not source.looks_channels_last:
        return resized[0]
    raise ShapeError(f"steps: got {array.shape}, expected one sample like {source} or a batch of them")


def _pixels(picture: "Image.Image", source: Spec) -> NDArray[Any]:
    """(C, H, W), upright and in the source's colours, as a folder of pictures would give it."""
    orientation = orientation_of(picture)
    mode = _PILLOW_MODES.get(source.channels)
    # Palettes, alpha and CMYK would otherwise pass for the dataset's own channels.
    if mode and source.dtype == np.uint8 and picture.mode[0] not in "IF":
        picture = in_mode(picture, mode)
    return upright(picture, orientation)


def _readings(array: NDArray[Any], source: Spec) -> Iterator[tuple[NDArray[Any], bool]]:
    """Most likely first."""
    yield array[None], True
    if array.ndim:
        yield array, False
    if len(source.shape) != 3:
        return
    if array.ndim == 2:
        yield array[None, None], True
    elif array.ndim == 3:
        yield array.transpose(2, 0, 1)[None], True
        yield array[:, None], False
    elif array.ndim == 4:
        yield array.transpose(0, 3, 1, 2), False
