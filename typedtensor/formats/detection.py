"""Telling which format a path holds: a file by its content, a folder by the names in it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from typedtensor.core.errors import DataError
from typedtensor.data.storage_manifest import is_saved
from typedtensor.formats import (
    archives,
    cifar,
    csv,
    folders,
    idx,
    matlab,
    mnist,
    npy,
    parquet,
    pickles,
    splits,
    stl10,
    svhn,
)
from typedtensor.formats.files import File, Member, plain_name, read_head
from typedtensor.formats.samples import Options, Samples

_SEARCH_DEPTH = 2  # torchvision's MNIST/raw, Keras's extracted CIFAR and Hugging Face's default/train


class Format(NamedTuple):
    name: str
    options: tuple[str, ...]  # beyond split, size and classes, which every format takes
    claims: Callable[[str], bool]  # whether a folder with a file of this name holds the format
    read_set: Callable[[object, Sequence[File], Options], Samples]
    read_file: Callable[[File, Sequence[File], Options], Samples]


class Found(NamedTuple):
    """A dataset on disk, not yet read. `read` is None for our own saved format."""

    path: Path
    format_name: str
    options: tuple[str, ...]
    read: Callable[[Options], Samples] | None


_ARRAYS = ("labels", "shape", "layout")
_TABLES = ("label_column", "shape", "layout")
_PICTURES = ("channels", "lazy")
IDX = Format("IDX", _ARRAYS, mnist.claims, mnist.read_set, mnist.read_file)
CIFAR = Format("CIFAR", ("label_column",), cifar.claims, cifar.read_set, cifar.read_file)
STL10 = Format("STL-10", (), stl10.claims, stl10.read_set, stl10.read_file)
SVHN = Format("SVHN", (), svhn.claims, svhn.read_set, svhn.read_file)
PARQUET = Format("Parquet", (*_TABLES, *_PICTURES), parquet.claims, parquet.read_set, parquet.read_file)
NPZ = Format("npz", _ARRAYS, npy.claims_npz, npy.read_npz_set, npy.read_npz)
NPY = Format("npy", _ARRAYS, npy.claims, npy.read_set, npy.read_file)
CSV = Format("CSV", (*_TABLES, "header", "encoding"), csv.claims, csv.read_set, csv.read_file)

_PUBLISHED = (IDX, CIFAR, STL10, SVHN)  # their file names mean nothing else
_GENERAL = (PARQUET, NPZ, NPY, CSV)  # such files also lie beside pictures, as notes about them
_WHOLE_SETS = (".tar", ".tgz", ".zip", ".bin", ".mat")  # a folder with one such file stands for it
_IN_ARCHIVES = {IDX: mnist.is_companion, CIFAR: cifar.is_companion, STL10: stl10.is_companion}


def files_in(folder: Path) -> list[Path]:
    return [folder / name for name in folders.listing(folder)[0]]


def find(path: Path, split: str | None) -> Found:
    if path.is_dir():
        return _find_in_folder(path, split)
    if path.name == "manifest.json" and is_saved(path.parent):
        return _saved(path.parent)
    head = read_head(path)
    if archives.is_tar(head) or (archives.is_zip(head) and not npy.is_npz(path)):
        return Found(
            path, "an archive", (*_ARRAYS, "label_column"), lambda options: read_archive(path, options)
        )
    if folders.is_picture(path.name):
        return Found(path, "a picture", _PICTURES, lambda options: folders.read_file(path, options))
    form = _format_of_file(path, head)
    return Found(
        path, form.name, form.options, lambda options: form.read_file(path, files_in(path.parent), options)
    )


def _format_of_file(path: Path, head: bytes) -> Format:
    name = plain_name(path.name)
    for magic, form in ((npy.MAGIC, NPY), (parquet.MAGIC, PARQUET), (matlab.MAGIC, SVHN)):
        if head.startswith(magic):
            return form
    # These two have no header, and their pixels could pass for anything.
    if stl10.claims(name):
        return STL10
    if (name.endswith(".bin") and "idx" not in name) or pickles.is_pickle(head):
        return CIFAR
    if archives.is_zip(head):
        return NPZ
    if idx.is_idx(head):
        return IDX
    if claimant := next((form for form in (*_PUBLISHED, *_GENERAL) if form.claims(name)), None):
        return claimant  # its reader says best what is wrong
    if name.endswith((".txt", ".data", ".dat")) or ("." not in name and b"\0" not in head):
        return CSV
    raise DataError(
        f"{path} is in no format that typedtensor reads: IDX, CIFAR, STL-10, SVHN, npy, npz, CSV, Parquet, "
        "a folder of pictures or a saved dataset"
    )


def is_part_of_a_set(name: str) -> bool:
    return any(is_companion(name) for is_companion in _IN_ARCHIVES.values())


def read_archive(path: Path, options: Options) -> Samples:
    """A published set inside its tar or zip file. Only the wanted split is kept in memory."""
    wanted = splits.split_within(options.split or "train")
    members, passed_over = [], set()
    for name, reader in archives.members(path):
        if is_part_of_a_set(name):
            if cifar.split_of(name) in (wanted, splits.UNNAMED) or not wanted:
                members.append(Member(path, name, reader.rest()))
            else:
                passed_over.add(cifar.split_of(name))
    for form in _IN_ARCHIVES:
        if any(form.claims(member.name) for member in members):
            return form.read_set(path, members, options)
    if passed_over - {wanted}:
        split = splits.choose({split: split for split in passed_over}, options.split, path)
        return read_archive(path, options._replace(split=split))
    raise DataError(
        f"{path} is an archive without CIFAR, STL-10 or IDX files; unpack it and open what it holds"
    )


def _saved(folder: Path) -> Found:
    return Found(folder, "a saved dataset", (), None)


def _claimed(folder: Path, files: Sequence[Path], formats: Sequence[Format]) -> Found | None:
    for form in formats:
        if any(form.claims(file.name) for file in files):
            return Found(folder, form.name, form.options, partial(form.read_set, folder, files))
    return None


def _find_in_folder(folder: Path, split: str | None) -> Found:
    if is_saved(folder):
        return _saved(folder)
    files, subfolders = files_in(folder), [folder / name for name in folders.listing(folder)[1]]
    if found := _claimed(folder, files, _PUBLISHED):
        return found
    pictures = Found(folder, "a folder of pictures", _PICTURES, partial(folders.read_folder, folder))
    below = [found for subfolder in subfolders for found in _datasets_under(subfolder, _SEARCH_DEPTH)]
    if any(map(folders.has_pictures, subfolders)):
        if rivals := [found.path for found in below if found.read is not None]:
            raise DataError(f"{folder} holds both pictures and the dataset {rivals[0]}; give the path of one")
        return pictures

    general = _claimed(folder, files, _GENERAL)
    loose = any(folders.is_picture(file.name) for file in files)
    if loose and not any(found.read for found in below):
        divided = any(splits.split_within(file.name) for file in files if not folders.is_picture(file.name))
        return general if general and divided else pictures
    if general and not any(found.read for found in below):
        return general
    if below:
        return _choose_below(folder, [*below, *filter(None, [general])], split)
    if len(whole_sets := [file for file in files if plain_name(file.name).endswith(_WHOLE_SETS)]) == 1:
        return find(whole_sets[0], split)
    seen = (
        f"; it has {', '.join(file.name for file in (files + subfolders)[:5])}" if files or subfolders else ""
    )
    raise DataError(f"{folder} holds no pictures and no dataset that typedtensor reads{seen}")


def _datasets_under(folder: Path, depth: int) -> Iterator[Found]:
    files = files_in(folder)
    if is_saved(folder):
        yield _saved(folder)
    elif any(folders.is_picture(file.name) for file in files):
        return
    elif found := _claimed(folder, files, (*_PUBLISHED, PARQUET)):
        yield found
    elif depth > 1:
        for name in folders.listing(folder)[1]:
            yield from _datasets_under(folder / name, depth - 1)


def _choose_below(folder: Path, below: Sequence[Found], split: str | None) -> Found:
    by_split = {found.path.name: found for found in below if splits.split_named(found.path.name)}
    if len(by_split) == len(below):
        return splits.choose(by_split, split, folder)
    if len(below) > 1:
        paths = ", ".join(str(found.path) for found in below[:10])
        raise DataError(f"{folder} holds several datasets; give the path of one: {paths}")
    return below[0]
