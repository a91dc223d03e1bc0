"""CIFAR-10 and CIFAR-100: binary rows of labels and planar pixels, or Python pickles."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from typedtensor.core.errors import DataError
from typedtensor.formats import pickles, splits
from typedtensor.formats.files import File, cut_short, plain_name, read_head, read_lines, reading
from typedtensor.formats.samples import Options, Samples, as_targets, check_labels

_SHAPE = (3, 32, 32)
_PIXELS = 3 * 32 * 32
_CLASS_COUNTS = {"": 10, "fine_": 100, "coarse_": 20}  # by the prefix that CIFAR gives its labels
_BATCH = re.compile(r"(data_batch_(?P<number>\d{1,3})|test_batch|train|test)(\.bin)?")
_NAMES_FILES = {"batches.meta", "batches.meta.txt", "meta", "fine_label_names.txt", "coarse_label_names.txt"}
TRAINING_BATCHES = 5


def claims(name: str) -> bool:
    return _BATCH.fullmatch(plain_name(name)) is not None


def is_companion(name: str) -> bool:
    return claims(name) or name.lower() in _NAMES_FILES


def split_of(name: str) -> str:
    return "train" if name.lower().startswith("data_batch") else splits.split_within(name)


def batches(files: Sequence[File]) -> dict[str, dict[int, File]]:
    """The batch files by split and number, from 1. Binary files win over pickles, being faster."""
    found: dict[str, dict[int, File]] = {}
    for file in sorted(files, key=lambda file: ".bin" not in file.name):
        if match := _BATCH.fullmatch(plain_name(file.name)):
            found.setdefault(split_of(file.name), {}).setdefault(int(match["number"] or 1), file)
    return found


def missing_batches(numbered: dict[int, File]) -> list[str]:
    if not any(file.name.lower().startswith("data_batch") for file in numbered.values()):
        return []
    return [f"data_batch_{number}" for number in range(1, TRAINING_BATCHES + 1) if number not in numbered]


def read_set(source: object, files: Sequence[File], options: Options) -> Samples:
    """One split of a folder or an archive."""
    numbered = splits.choose(batches(files), options.split, source)
    if missing := missing_batches(numbered):
        warnings.warn(f"{source} lacks {', '.join(missing)}; reading the other batches", stacklevel=2)
    return _read([numbered[number] for number in sorted(numbered)], files, options)


def read_file(file: File, neighbours: Sequence[File], options: Options) -> Samples:
    """One batch."""
    return _read([splits.choose({split_of(file.name): file}, options.split, file)], neighbours, options)


def _read(files: Sequence[File], neighbours: Sequence[File], options: Options) -> Samples:
    parts, targets, prefix = [], [], ""
    for file in files:
        # A binary file starts with a label, and no label is 0x80.
        pixels, labels = _read_pickle(file) if read_head(file).startswith(b"\x80") else _read_binary(file)
        prefix = _choose_labels(labels, options.label_column, file)
        targets.append(as_targets(labels[prefix], len(pixels), file, file))
        check_labels(targets[-1], 0, _CLASS_COUNTS[prefix] - 1, file)
        parts.append(pixels)
    images = parts[0] if len(parts) == 1 else np.concatenate(parts)
    return Samples(images.reshape(-1, *_SHAPE), np.concatenate(targets), _read_names(neighbours, prefix))


def _choose_labels(labels: dict[str, NDArray[Any]], column: str | int | None, file: File) -> str:
    if column is None:
        return "fine_" if "fine_" in labels else next(iter(labels))
    prefix = f"{str(column).partition('_')[0]}_"
    if prefix not in labels:
        raise DataError(f"{file} has no labels {column!r}; only CIFAR-100 has 'fine' and 'coarse'")
    return prefix


def _read_binary(file: File) -> tuple[NDArray[np.uint8], dict[str, NDArray[Any]]]:
    with reading(file) as reader:
        content = reader.rest_as_array()
    name = plain_name(file.name)
    # A length that fits both row sizes is settled by the name, as is a file that was cut at a bad place.
    widths = (1,) if "_batch" in name else (2, 1) if name in ("train.bin", "test.bin") else (1, 2)
    for width in widths:
        if len(content) % (width + _PIXELS) == 0:
            rows = content.reshape(-1, width + _PIXELS)
            return rows[:, width:], {"": rows[:, 0]} if width == 1 else {
                "coarse_": rows[:, 0],
                "fine_": rows[:, 1],
            }
    raise cut_short(file, f"its {len(content):,} bytes are not whole CIFAR rows of {widths[0] + _PIXELS:,}")


def _read_pickle(file: File) -> tuple[NDArray[np.uint8], dict[str, NDArray[Any]]]:
    entries = pickles.read_dict(file)
    pixels = entries.get("data")
    labels = {prefix: entries[f"{prefix}labels"] for prefix in _CLASS_COUNTS if f"{prefix}labels" in entries}
    if not isinstance(pixels, np.ndarray) or not labels:
        raise DataError(f"{file} is a pickle without the 'data' array and the labels of a CIFAR batch")
    if pixels.dtype != np.uint8 or pixels.shape[1:] != (_PIXELS,):
        raise DataError(f"{file} holds {pixels.dtype} {pixels.shape}; CIFAR has uint8 rows of {_PIXELS}")
    return pixels, {prefix: _as_array(values, file) for prefix, values in labels.items()}


def _as_array(labels: object, file: File) -> NDArray[Any]:
    if isinstance(labels, np.ndarray):
        return labels
    if isinstance(labels, list) and all(type(label) is int and abs(label) < 1 << 63 for label in labels):
        return np.array(labels, np.int64)
    raise DataError(f"{file} has labels that are not a list of class numbers")


def _read_names(neighbours: Sequence[File], prefix: str) -> tuple[str, ...] | None:
    by_name = {file.name.lower(): file for file in neighbours}
    if text := by_name.get(f"{prefix}label_names.txt" if prefix else "batches.meta.txt"):
        return tuple(read_lines(text))
    if not (meta := by_name.get("meta" if prefix else "batches.meta")):
        return None
    names = pickles.read_dict(meta).get(f"{prefix}label_names")
    if (
        not isinstance(names, list)
        or len(names) > 100
        or not all(isinstance(name, str | bytes) for name in names)
    ):
        raise DataError(f"{meta} has no list of class names under '{prefix}label_names'")
    return tuple(name if isinstance(name, str) else name.decode("utf-8", "replace") for name in names)
