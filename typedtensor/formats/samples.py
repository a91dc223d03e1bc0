"""What every reader is given, and what it gives back."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from typedtensor.core.errors import DataError
from typedtensor.data.dataset import Layout
from typedtensor.data.layouts import plausible_layouts

NO_LABEL = -1


class Options(NamedTuple):
    """The keywords of `load`."""

    split: str | None = None
    size: tuple[int, int] | None = None
    classes: tuple[str, ...] | None = None
    labels: Path | None = None
    label_column: str | int | None = None
    header: bool | None = None
    encoding: str | None = None
    shape: tuple[int, ...] | None = None
    layout: Layout | None = None
    channels: int | None = None
    lazy: bool | None = None


class LazyImages(Protocol):
    """Images that are decoded when they are asked for, as (C, H, W)."""

    gains_from_threads: bool

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> NDArray[np.uint8]: ...


class Samples(NamedTuple):
    """Plain arrays, ready to become a `Dataset`. Without a `layout`, the inputs are not images."""

    inputs: NDArray[Any] | LazyImages
    targets: NDArray[Any] | None = None
    classes: tuple[str, ...] | None = None
    layout: Layout | None = "NCHW"


def as_samples(inputs: NDArray[Any], name: object, options: Options) -> Samples:
    """Unlabelled samples from an array that does not say how it is laid out."""
    if inputs.dtype.kind in "SU" or not inputs.ndim or 0 in inputs.shape[1:]:
        raise DataError(f"{name} holds {inputs.dtype} {inputs.shape}, not an array of samples")
    if options.shape is not None:
        if math.prod(options.shape) != math.prod(inputs.shape[1:]):
            raise DataError(
                f"{name} has samples of shape {inputs.shape[1:]}, which shape={options.shape} does not fit"
            )
        inputs = inputs.reshape(len(inputs), *options.shape)
    return Samples(inputs, layout=options.layout or _infer_layout(inputs.shape, name))


def _infer_layout(shape: tuple[int, ...], name: object) -> Layout | None:
    layouts = plausible_layouts(shape)
    if len(layouts) > 1:
        raise DataError(f"{name} has the shape {shape}, which reads both ways; pass layout='NHWC' or 'NCHW'")
    return cast(Layout, layouts[0]) if layouts else None


def as_targets(labels: NDArray[Any], count: int, labels_name: object, images_name: object) -> NDArray[Any]:
    """Labels for `count` images: a single column becomes a vector, and integers become int64."""
    found = len(labels) if labels.ndim else 0
    if found != count or not labels.ndim:
        raise DataError(
            f"{images_name} has {count} images, but {labels_name} has {found} labels; "
            "they are not from the same set, or one is incomplete"
        )
    if labels.shape[1:] == (1,):
        labels = labels[:, 0]
    if labels.dtype.kind not in "iu" or labels.ndim > 2:
        return labels
    if labels.dtype == np.uint64 and labels.max(initial=0) >= 1 << 63:
        raise DataError(f"{labels_name} has the label {labels.max()}, which does not fit Int64")
    return labels.astype(np.int64, copy=False)


def check_labels(labels: NDArray[Any], first: int, last: int, name: object) -> None:
    """Refuse labels outside `first..last`."""
    if labels.ndim != 1 or labels.dtype.kind not in "iu":
        raise DataError(
            f"{name}: expected one whole number for each image, got {labels.dtype} {labels.shape}"
        )
    if len(wrong := np.flatnonzero((labels < first) | (labels > last))):
        raise DataError(
            f"{name}: sample {wrong[0]} has the label {labels[wrong[0]]}, outside {first}..{last}"
        )


def number_names(names: Sequence[str], classes: Sequence[str], source: object) -> NDArray[np.int64]:
    """Labels given as text become positions in `classes`."""
    positions = {name: position for position, name in enumerate(classes)}
    try:
        return np.array([positions[name] for name in names], np.int64)
    except KeyError as error:
        raise DataError(f"{source} has the label {error.args[0]!r}, which is not in classes=") from None


def swap_sides(images: NDArray[Any]) -> NDArray[Any]:
    """Transpose each image: in place if they are ours to write, since batches read rows fastest."""
    if not images.flags.writeable or images.shape[-1] != images.shape[-2]:
        return images.swapaxes(-1, -2)
    for start in range(0, len(images), 256):
        part = images[start : start + 256]
        part[...] = part.swapaxes(-1, -2).copy()
    return images
