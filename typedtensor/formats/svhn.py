"""SVHN's cropped digits: a MATLAB file with images `X` of (32, 32, 3, N) and labels `y`."""

from collections.abc import Sequence

import numpy as np

from typedtensor.core.errors import DataError
from typedtensor.formats import matlab, splits
from typedtensor.formats.files import File
from typedtensor.formats.samples import Options, Samples, as_targets, check_labels, swap_sides


def claims(name: str) -> bool:
    return name.lower().endswith("_32x32.mat")


def read_set(source: object, files: Sequence[File], options: Options) -> Samples:
    """One split of a folder."""
    available = {splits.split_within(file.name): file for file in files if claims(file.name)}
    return read_file(splits.choose(available, options.split, source), files, options)


def read_file(file: File, neighbours: Sequence[File], options: Options) -> Samples:
    splits.choose({splits.split_within(file.name): file}, options.split, file)
    arrays = matlab.read_arrays(file, {"X", "y"})
    if len(arrays) < 2:
        raise DataError(f"{file} lacks the arrays X and y of SVHN's cropped digits, or is cut short")
    images, labels = arrays["X"], arrays["y"]
    if images.ndim == 3:  # MATLAB drops a last axis of one
        images = images[..., np.newaxis]
    if images.dtype != np.uint8 or images.ndim != 4 or images.shape[2] != 3:
        raise DataError(f"{file}: X is {images.dtype} {images.shape}; SVHN has uint8 (32, 32, 3, N)")
    if labels.dtype.kind == "f" and np.isin(labels, range(11)).all():
        labels = labels.astype(np.int64)
    targets = as_targets(labels.reshape(-1), images.shape[3], f"{file} (y)", f"{file} (X)")
    check_labels(targets, 0, 10, file)
    # The digit 0 is stored as 10.
    return Samples(swap_sides(images.T), targets % 10, tuple("0123456789"))
