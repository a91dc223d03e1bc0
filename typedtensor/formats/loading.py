"""`load`: from a path to a `Dataset`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from typedtensor.core.errors import DataError, DTypeError, ShapeError
from typedtensor.core.tensor import Tensor
from typedtensor.data import storage
from typedtensor.data.dataset import Dataset, Layout
from typedtensor.data.storage_manifest import is_saved
from typedtensor.formats import splits
from typedtensor.formats.lazy import lazy_dataset
from typedtensor.formats.samples import NO_LABEL, Options, Samples, check_labels
from typedtensor.image.arguments import Size, size_pair, whole

_FOR_EVERY_FORMAT = ("split", "size", "classes")


def load(
    path: str | os.PathLike[str],
    split: str | None = None,
    *,
    size: Size | None = None,
    classes: Sequence[str] | None = None,
    labels: str | os.PathLike[str] | None = None,
    label_column: str | int | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    shape: Sequence[int] | None = None,
    layout: Layout | None = None,
    channels: Literal[1, 3] | None = None,
    lazy: bool | None = None,
) -> Dataset[Tensor[Any, Any], Any]:
    """Open a file or a folder as a dataset. Images come as (C, H, W), and class numbers as `Int64`.

    It reads IDX, CIFAR, STL-10, SVHN, npy, npz, CSV, Parquet, folders of pictures, and what
    `Dataset.save` wrote. Uncompressed arrays are mapped, and nothing is written.

    Args:
        path: A file, or a folder that holds a dataset.
        split: Which split, where there are several. The default is "train", or the only one.
        size: Scale each image to cover this size, then crop its centre.
        classes: Class names in label order. For folders and text labels, this sets the numbering.
        labels: For IDX and NumPy files, the file of labels, if its name does not match the images'.
        label_column: The name or position of a table's labels; "coarse" for CIFAR-100's 20 classes.
        header: Whether a CSV file starts with column names, in the rare file where that is unclear.
        encoding: Of a CSV file that is not UTF-8.
        shape: Of one image, where rows are flat and not square grey images.
        layout: The order of an array's axes, where it could be read both ways.
        channels: 1 or 3 for pictures. The default is 1 if all are grey.
        lazy: Decode pictures for each batch, not once. The default is lazy above 512 MiB of pixels.

    Raises:
        DataError: A file is damaged, ambiguous or not a dataset. The message says which, and the remedy.
        FileNotFoundError: `path` does not exist.
    """
    options = checked_options(
        split, size, classes, labels, label_column, header, encoding, shape, layout, channels, lazy
    )
    return open_dataset(Path(path).expanduser(), options)


def checked_options(
    split: str | None = None,
    size: Size | None = None,
    classes: Sequence[str] | None = None,
    labels: str | os.PathLike[str] | None = None,
    label_column: str | int | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    shape: Sequence[int] | None = None,
    layout: Layout | None = None,
    channels: int | None = None,
    lazy: bool | None = None,
) -> Options:
    if isinstance(classes, str) or (classes is not None and len(set(classes)) < len(classes)):
        raise ValueError(f"classes takes a list of different names, not {classes!r}")
    if channels not in (None, 1, 3):
        raise ValueError(f"channels is 1 or 3, not {channels!r}")
    is_position = label_column is not None and not isinstance(label_column, str)
    return Options(
        split,
        None if size is None else size_pair("load", size),
        None if classes is None else tuple(map(str, classes)),
        None if labels is None else Path(labels).expanduser(),
        whole(label_column, "label_column", low=-(2**63)) if is_position else label_column,
        header,
        encoding,
        None if shape is None else tuple(whole(side, "each side of shape", low=1) for side in shape),
        layout,
        channels,
        lazy,
    )


def open_dataset(
    path: Path, options: Options, *, for_one_pass: bool = False
) -> Dataset[Tensor[Any, Any], Any]:
    """`for_one_pass` says that the samples will be read once, so pictures need not be kept."""
    # Checked first, so that opening a saved dataset does not wait for the readers to be imported.
    if is_saved(path):
        _refuse_unused(options, (), path, "a saved dataset")
    else:
        from typedtensor.formats import detection

        found = detection.find(path, options.split)
        _refuse_unused(options, found.options, found.path, found.format_name)
        if found.read is not None:
            samples = found.read(options._replace(lazy=True) if for_one_pass else options)
            if options.classes is not None:
                samples = samples._replace(classes=options.classes)
            return _resized(as_dataset(samples, found.path), options.size)
        path = found.path
    splits.choose({splits.split_named(path.name): path}, options.split, path)
    return _resized(storage.open_saved(path, options.classes), options.size)


def as_dataset(
    samples: Samples, source: object, mean: Sequence[float] | None = None, std: Sequence[float] | None = None
) -> Dataset[Tensor[Any, Any], Any]:
    inputs, targets, classes, layout = samples
    if classes is not None and targets is not None and targets.ndim == 1 and targets.dtype.kind == "i":
        check_labels(targets, NO_LABEL, len(classes) - 1, f"{source} names {len(classes)} classes")
    if not isinstance(inputs, np.ndarray):
        return lazy_dataset(inputs, targets, classes)
    described: dict[str, Any] = {"classes": classes, "mean": mean, "std": std}
    try:
        if layout is None:
            return Dataset(inputs, targets, **described)
        return Dataset.from_images(inputs, targets, layout=layout, **described)
    except (DTypeError, ShapeError) as error:
        raise DataError(f"{source}: {error}") from error


def _refuse_unused(options: Options, used: Sequence[str], path: Path, format_name: str) -> None:
    for name, value in options._asdict().items():
        if value is not None and name not in (*_FOR_EVERY_FORMAT, *used):
            raise DataError(f"{path} is {format_name}, to which {name}= does not apply")


def _resized(dataset: Dataset[Any, Any], size: tuple[int, int] | None) -> Dataset[Any, Any]:
    """Pictures are resized as they are decoded. Arrays get the same as steps."""
    spec = dataset.feed.steps.inputs
    if size is None or spec.shape[1:] == size:
        return dataset
    from typedtensor.formats.pictures import covering_size

    spec.require_image("size=")
    return dataset.resize(covering_size((spec.height, spec.width), size)).center_crop(size)
