"""Segmentation masks: their shape, and the value that fills what geometry uncovers."""

from collections.abc import Iterable

import numpy as np

from typedtensor.core import DTypeError, ShapeError
from typedtensor.data.arguments import Array

_IGNORED = 255


def as_masks(masks: Array, images: tuple[int, ...]) -> Array:
    """A view of `masks` as integers (N, H, W), for images of shape `images`."""
    if masks.dtype.kind not in "biu":
        raise DTypeError(f"masks must hold class numbers, not {masks.dtype}; convert them to integers")
    if len(images) != 4:
        raise ShapeError(f"masks need (C, H, W) images, not {images[1:]}; use Dataset.from_images")
    count, _, height, width = images
    if masks.shape == (count, height, width, 1):
        masks = masks[..., 0]
    elif masks.shape == (count, 1, height, width):
        masks = masks[:, 0]
    if len(masks) != count:
        raise ShapeError(f"there are {count} images but {len(masks)} masks")
    if masks.shape[1:] != (height, width):
        raise ShapeError(
            f"masks of shape {masks.shape[1:]} do not fit images of shape {images[1:]}; "
            f"expected one class number a pixel, {(height, width)}"
        )
    return masks


def choose_fill(mask_fill: int | None, masks: Iterable[Array]) -> int:
    """The given fill, or 255 unless that may be a class. Reads only as far as the first other class."""
    if mask_fill is not None:
        return mask_fill
    may_be_a_class = False
    for mask in masks:
        marked = np.count_nonzero(mask)
        if marked != np.count_nonzero(mask == _IGNORED):
            return _IGNORED
        may_be_a_class |= bool(marked)
    if may_be_a_class:
        raise ValueError(
            "the masks hold only 0 and 255, so 255 may be a class and cannot be the default fill; "
            "pass mask_fill=0 to fill with background, or the value that your loss ignores"
        )
    return _IGNORED
