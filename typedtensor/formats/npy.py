"""NumPy's `.npy` and `.npz` files, named as Keras and MedMNIST name their arrays. Nothing is unpickled."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from typedtensor.core.errors import DataError
from typedtensor.formats import archives, splits
from typedtensor.formats.files import File, Reader, plain_name, reading
from typedtensor.formats.samples import Options, Samples, as_samples, as_targets, number_names

MAGIC = b"\x93NUMPY"
_MAX_HEADER = 10_000  # NumPy's own limit
_ROLES = {
    **dict.fromkeys(["x", "images", "image", "imgs", "img", "inputs", "data", "features"], "inputs"),
    **dict.fromkeys(["y", "labels", "label", "targets", "target"], "targets"),
}
_Groups = dict[str, dict[str, str]]
_Read = Callable[[str], NDArray[Any]]


def claims(name: str) -> bool:
    return plain_name(name).endswith(".npy")


def read_array(reader: Reader) -> NDArray[Any]:
    """One array in the `.npy` format."""
    if reader.exactly(len(MAGIC), "its header") != MAGIC:
        raise DataError(f"{reader.name} is not a .npy file")
    shape, fortran_order, dtype = _read_header(reader)
    if dtype.hasobject:
        raise DataError(
            f"{reader.name} holds pickled Python objects, which could run code and are never loaded; "
            "save plain arrays of one shape instead"
        )
    if dtype.kind not in "biufSU" or not dtype.itemsize:
        raise DataError(f"{reader.name} holds {dtype} values, which are neither real numbers nor text")
    array = reader.array(dtype, shape[::-1]).T if fortran_order else reader.array(dtype, shape)
    reader.finish()
    return array


def _read_header(reader: Reader) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    major, _ = reader.exactly(2, "its header")
    length = int.from_bytes(reader.exactly(2 if major == 1 else 4, "its header"), "little")
    if major not in (1, 2, 3) or length > _MAX_HEADER:
        raise DataError(f"{reader.name} is damaged: it has version {major} and a header of {length:,} bytes")
    header = io.BytesIO(length.to_bytes(4, "little") + reader.exactly(length, "its header"))
    try:
        with warnings.catch_warnings(action="ignore"):
            shape, fortran_order, dtype = np.lib.format.read_array_header_2_0(header)
    except Exception as error:  # NumPy hands the text to Python's parser, and lets its errors through
        raise DataError(f"{reader.name} is damaged: its header cannot be read") from error
    return tuple(map(int, shape)), fortran_order, dtype


def _read_file(file: File) -> NDArray[Any]:
    with reading(file) as reader:
        return read_array(reader)


def _group(names: Sequence[str]) -> _Groups:
    """Array names by the words that they share, then by role: {"train": {"inputs": "x_train", ...}}."""
    groups: _Groups = {}
    for name in names:
        words = splits.words(plain_name(name).removesuffix(".npy"))
        # In "image_labels" and "data_y", the word for labels decides.
        if role := max((_ROLES[word] for word in words if word in _ROLES), default=None):
            rest = "-".join(word for word in words if word not in _ROLES)
            groups.setdefault(rest, {}).setdefault(role, name)
    groups = {rest: group for rest, group in groups.items() if "inputs" in group}
    if not groups and len(names) == 1:
        return {splits.split_within(names[0]): {"inputs": names[0]}}
    if not groups and sorted(names) == ["arr_0.npy", "arr_1.npy"]:  # np.savez(path, images, labels)
        return {splits.UNNAMED: {"inputs": "arr_0.npy", "targets": "arr_1.npy"}}
    return groups


def read_set(source: object, files: Sequence[File], options: Options) -> Samples:
    """One split of a folder of `.npy` files."""
    by_name = {file.name: file for file in files if claims(file.name)}
    return _read_split(
        source, _group(list(by_name)), by_name, lambda name: _read_file(by_name[name]), options
    )


def read_file(file: File, neighbours: Sequence[File], options: Options) -> Samples:
    """One `.npy` file, with the labels beside it if their name matches."""
    by_name = {file.name: file} | {other.name: other for other in neighbours if claims(other.name)}
    groups = _group(list(by_name))
    if not any(group["inputs"] == file.name for group in groups.values()):
        groups, by_name = {splits.split_within(file.name): {"inputs": file.name}}, {file.name: file}
    (split,) = (rest for rest, group in groups.items() if group["inputs"] == file.name)
    splits.choose({split: file}, options.split, file)
    return _read_group(groups[split], groups, by_name, lambda name: _read_file(by_name[name]), options)


def claims_npz(name: str) -> bool:
    return name.lower().endswith(".npz")


def is_npz(path: Path) -> bool:
    with archives.Zip(path) as archive:
        return claims_npz(path.name) or any(map(claims, archive.names))


def read_npz_set(source: object, files: Sequence[File], options: Options) -> Samples:
    """A folder with one `.npz` file, or one for each split."""
    found = [file for file in files if claims_npz(file.name)]
    by_split = {splits.split_within(file.name): file for file in found}
    if len(by_split) < len(found):
        raise DataError(f"{source} holds {', '.join(file.name for file in found[:10])}; give the path of one")
    return read_npz(
        found[0] if len(found) == 1 else splits.choose(by_split, options.split, source), files, options
    )


def read_npz(path: File, neighbours: Sequence[File], options: Options) -> Samples:
    assert isinstance(path, Path)
    with archives.Zip(path) as archive:
        shown = {name: f"{path} ({name})" for name in archive.names if claims(name)}
        groups = {
            rest or splits.split_within(path.name): group for rest, group in _group(list(shown)).items()
        }
        return _read_split(path, groups, shown, partial(_read_member, archive), options)


def _read_member(archive: archives.Zip, name: str) -> NDArray[Any]:
    with archive.reading(name) as reader:
        return read_array(reader)


def _read_split(
    source: object, groups: _Groups, shown: Mapping[str, object], read: _Read, options: Options
) -> Samples:
    if not groups:
        raise DataError(
            f"{source} holds the arrays {sorted(shown)[:20]}, and none is named as images are: "
            "use x and y, or images and labels, with a split if you like (x_train, test_labels)"
        )
    return _read_group(splits.choose(groups, options.split, source), groups, shown, read, options)


def _read_group(
    group: Mapping[str, str], groups: _Groups, shown: Mapping[str, object], read: _Read, options: Options
) -> Samples:
    """`shown` gives each array's name as errors show it."""
    inputs = read(group["inputs"])
    samples = as_samples(inputs, shown[group["inputs"]], options)
    if options.labels is None and "targets" not in group:
        if unread := sorted(set(shown) - {name for other in groups.values() for name in other.values()}):
            message = (
                f"{shown[group['inputs']]} has no labels, since none of {unread[:10]} is named as they are"
            )
            warnings.warn(f"{message} (y, labels or targets, with the same split)", stacklevel=2)
        return samples
    labels_name = options.labels or shown[group["targets"]]
    labels = read(group["targets"]) if options.labels is None else _read_labels_file(options.labels)
    targets = as_targets(labels, len(inputs), labels_name, shown[group["inputs"]])
    if targets.dtype.kind not in "SU":
        return samples._replace(targets=targets)
    if targets.ndim != 1:
        raise DataError(
            f"{labels_name} holds text of shape {targets.shape}; expected one name for each image"
        )
    names = _as_text(targets)
    of_all_splits = (
        name for other in groups.values() if "targets" in other for name in _as_text(read(other["targets"]))
    )
    classes = options.classes or tuple(sorted({*names, *of_all_splits}))
    return samples._replace(targets=number_names(names, classes, labels_name), classes=classes)


def _as_text(labels: NDArray[Any]) -> list[str]:
    if labels.dtype.kind not in "SU":
        return []
    # Decoded here, since NumPy makes strings of code points that do not exist.
    encoding, size = "utf-32" if labels.dtype.kind == "U" else "utf-8", labels.itemsize
    content = labels.tobytes()
    return [
        content[at : at + size].decode(encoding, "replace").rstrip("\0")
        for at in range(0, len(content), size)
    ]


def _read_labels_file(path: Path) -> NDArray[Any]:
    if path.suffix.lower() != ".npz":
        return _read_file(path)
    with archives.Zip(path) as archive:
        if len(archive.names) != 1:
            raise DataError(f"{path} holds {len(archive.names)} arrays; labels= takes a file of one")
        return _read_member(archive, archive.names[0])
