"""Pairs of IDX files, as MNIST, Fashion-MNIST, KMNIST, EMNIST and QMNIST are published."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from typedtensor.core.errors import DataError
from typedtensor.formats import idx, splits
from typedtensor.formats.files import File, plain_name, read_lines
from typedtensor.formats.samples import Options, Samples, as_samples, as_targets, check_labels, swap_sides

# Unpacking the official files gives a dot before "idx".
_NAME = re.compile(r"(?P<prefix>.*?)[-_.]?(?P<role>images|labels)([-_.]idx\d*([-_.][a-z]+\d*)?)")
_EMNIST = re.compile(r"emnist-(?P<variant>[a-z]+)-(train|test)")


class Pair(NamedTuple):
    prefix: str
    images: File
    labels: File | None


def claims(name: str) -> bool:
    match = _NAME.fullmatch(plain_name(name))
    return match is not None and match["role"] == "images"


def is_companion(name: str) -> bool:
    return _NAME.fullmatch(plain_name(name)) is not None or name.lower().endswith("-mapping.txt")


def pairs(files: Sequence[File]) -> dict[str, Pair]:
    """The pairs among `files`, by the part of the name that they share."""
    found: dict[tuple[str, str], File] = {}
    # torchvision keeps each file both packed and unpacked. The shorter name is the one we can map.
    for file in sorted(files, key=lambda file: len(file.name)):
        if match := _NAME.fullmatch(plain_name(file.name)):
            found.setdefault((match["prefix"], match["role"]), file)
    return {
        prefix: Pair(prefix, file, found.get((prefix, "labels")))
        for (prefix, role), file in found.items()
        if role == "images"
    }


def read_set(source: object, files: Sequence[File], options: Options) -> Samples:
    """One split of a folder or an archive."""
    pair = splits.choose(pairs(files), options.split, source)
    if pair.labels is None and options.labels is None:
        raise DataError(
            f"{pair.images} has no labels file beside it; add {pair.prefix}-labels-idx1-ubyte, "
            "or open the images file itself to go without labels"
        )
    return _read_pair(pair, files, options)


def read_file(file: File, neighbours: Sequence[File], options: Options) -> Samples:
    """One IDX file, with the labels beside it if there are any."""
    pair = Pair(splits.split_within(file.name), file, None)
    for prefix in pairs([file]):
        pair = pairs([file, *neighbours])[prefix]._replace(images=file)
    return _read_pair(splits.choose({pair.prefix: pair}, options.split, file), neighbours, options)


def _read_pair(pair: Pair, neighbours: Sequence[File], options: Options) -> Samples:
    images = idx.read_array(pair.images)
    emnist = _EMNIST.fullmatch(pair.prefix) if images.ndim == 3 else None
    if emnist:
        images = swap_sides(images)
    samples = as_samples(images, pair.images, options)
    labels_file = options.labels or pair.labels
    if labels_file is None:
        return samples
    labels = idx.read_array(labels_file)
    if labels.shape[1:] == (8,) and re.search("qmnist|xnist|idx2-int", labels_file.name.lower()):
        labels = labels[:, 0]  # QMNIST's other columns describe the writer
    targets = as_targets(labels, len(images), labels_file, pair.images)
    if not emnist:
        return samples._replace(targets=targets)
    if emnist["variant"] == "letters":
        check_labels(targets, 1, 26, labels_file)
        targets = targets - 1
    mapping = f"emnist-{emnist['variant']}-mapping.txt"
    classes = next((read_mapping(file) for file in neighbours if file.name.lower() == mapping), None)
    return samples._replace(targets=targets, classes=classes)


def read_mapping(file: File) -> tuple[str, ...]:
    """EMNIST's class names. A line holds a label and character codes; letters list upper case first."""
    try:
        characters = {int(label): chr(int(code)) for label, code, *_ in map(str.split, read_lines(file))}
    except (ValueError, OverflowError) as error:
        raise DataError(f"{file} is not an EMNIST mapping of labels to character codes ({error})") from error
    return tuple(characters[label] for label in sorted(characters))
