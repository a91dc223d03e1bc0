"""STL-10: headerless 96 x 96 colour images, stored column by column, with labels from 1."""

import re
from collections.abc import Sequence

from typedtensor.core.errors import DataError
from typedtensor.formats import splits
from typedtensor.formats.files import File, cut_short, read_lines, reading
from typedtensor.formats.samples import Options, Samples, as_targets, check_labels

_SHAPE = (3, 96, 96)
_BYTES = 3 * 96 * 96
_NAME = re.compile(r"(?P<split>train|test|unlabeled)_(?P<role>[xy])\.bin", re.IGNORECASE)
_NAMES_FILE = "class_names.txt"


def claims(name: str) -> bool:
    match = _NAME.fullmatch(name)
    return match is not None and match["role"] in "xX"


def is_companion(name: str) -> bool:
    return _NAME.fullmatch(name) is not None or name == _NAMES_FILE


def read_set(source: object, files: Sequence[File], options: Options) -> Samples:
    """One split of a folder or an archive."""
    available = {splits.split_within(file.name): file for file in files if claims(file.name)}
    return read_file(splits.choose(available, options.split, source), files, options)


def read_file(file: File, neighbours: Sequence[File], options: Options) -> Samples:
    """One file of images, with the labels beside it."""
    split = splits.split_within(file.name)
    with reading(splits.choose({split: file}, options.split, file)) as reader:
        content = reader.rest_as_array()
    if len(content) % _BYTES:
        raise cut_short(file, f"its {len(content):,} bytes are not whole STL-10 images of {_BYTES:,}")
    images = content.reshape(-1, *_SHAPE).swapaxes(2, 3)
    if split == "unlabeled":
        return Samples(images)

    by_name = {other.name.lower(): other for other in neighbours}
    if not (labels_file := by_name.get(f"{split}_y.bin")):
        raise DataError(f"{file} has no {split}_y.bin beside it")
    with reading(labels_file) as reader:
        labels = as_targets(reader.rest_as_array(), len(images), labels_file, file)
    check_labels(labels, 1, 10, labels_file)
    return Samples(
        images, labels - 1, tuple(read_lines(by_name[_NAMES_FILE])) if _NAMES_FILE in by_name else None
    )
