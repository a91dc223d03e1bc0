"""Folders of pictures: one folder for each class, perhaps under one folder for each split."""

import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from typedtensor.core.errors import DataError
from typedtensor.data.storage_files import LOCK_NAME
from typedtensor.formats import splits
from typedtensor.formats.picture_sets import read_pictures
from typedtensor.formats.pictures import Picture
from typedtensor.formats.samples import Options, Samples

# HEIC needs a plugin for Pillow. It is listed so that such photos are reported instead of passed over.
_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".jp2", ".avif", ".heic", ".heif"),
)
_CLUTTER = {"__MACOSX", "__pycache__", "@eaDir", "lost+found", "Thumbs.db", "desktop.ini"}


def is_picture(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES)


def listing(folder: Path) -> tuple[list[str], list[str]]:
    """The sorted names of the files and of the folders in `folder`, without hidden entries."""
    with os.scandir(folder) as entries:
        kinds = {e.name: e.is_dir() for e in entries if not e.name.startswith(".") and e.name not in _CLUTTER}
    names = sorted(kinds)
    return [name for name in names if not kinds[name]], [name for name in names if kinds[name]]


def pictures_under(folder: Path) -> Iterator[str]:
    """Paths at any depth. Links are followed, but no folder is visited twice."""
    pending, seen = [folder], set()
    while pending:
        current = pending.pop()
        status = current.stat()
        if (status.st_dev, status.st_ino) not in seen:
            seen.add((status.st_dev, status.st_ino))
            files, folders = listing(current)
            yield from (os.path.join(current, name) for name in files if is_picture(name))
            pending.extend(current / name for name in reversed(folders))


def has_pictures(folder: Path) -> bool:
    return any(pictures_under(folder))


def _class_folders(folder: Path) -> list[str]:
    return [name for name in listing(folder)[1] if _is_class(folder / name)]


def _is_class(folder: Path) -> bool:
    """An empty folder keeps its class's number. One of other things, such as a cache, is no class."""
    return has_pictures(folder) or not (any(listing(folder)) or (folder / LOCK_NAME).exists())


def _split_folders(folder: Path) -> dict[str, Path]:
    """Empty if `folder` is not divided into splits: "train" may also be a class, beside "bus"."""
    names = listing(folder)[1]
    found = {
        name: folder / name for name in names if splits.split_named(name) and has_pictures(folder / name)
    }
    if len(found) == 1 and not any(_class_folders(path) for path in found.values()):
        return found if _class_folders(folder) == list(found) else {}
    return found


def _splits_beside(folder: Path) -> list[Path]:
    """Opening `data/val` directly must number the classes as `data/train` does."""
    folder = Path(os.path.abspath(folder))
    if not splits.split_named(folder.name) or not os.access(folder.parent, os.R_OK):
        return [folder]
    return list(_split_folders(folder.parent).values()) or [folder]


def read_folder(folder: Path, options: Options) -> Samples:
    available = _split_folders(folder)
    every_split = list(available.values()) or _splits_beside(folder)
    chosen = splits.choose(available or {splits.split_named(folder.name): folder}, options.split, folder)
    present = _class_folders(chosen)
    loose = [os.path.join(chosen, name) for name in listing(chosen)[0] if is_picture(name)]
    found = sorted({name for split in every_split for name in _class_folders(split)})
    classes = _choose_classes(folder, found, options.classes)

    by_class = [list(pictures_under(chosen / name)) if name in present else [] for name in classes]
    paths = [path for members in by_class for path in members]
    if paths and loose:
        warnings.warn(
            f"{len(loose)} pictures in no class folder are left out, such as {loose[0]}", stacklevel=2
        )
    if not paths and not loose:
        raise DataError(f"{chosen} holds no pictures of the classes {list(classes)}")
    targets = np.repeat(np.arange(len(classes)), [len(members) for members in by_class]) if paths else None

    fetch = _Files(paths or loose)
    everything = (Picture(path, path) for split in every_split for path in _dataset_pictures(split, classes))
    samples = read_pictures(len(paths or loose), fetch, everything, options)
    return samples._replace(targets=targets, classes=classes or None)


def _dataset_pictures(split: Path, classes: Sequence[str]) -> Iterator[str]:
    """The pictures that reading `split` would use."""
    folders = [split / name for name in listing(split)[1] if name in classes]
    if not any(map(has_pictures, folders)):
        yield from (os.path.join(split, name) for name in listing(split)[0] if is_picture(name))
    for folder in folders:
        yield from pictures_under(folder)


def read_file(path: Path, options: Options) -> Samples:
    """A set of one picture."""
    splits.choose({splits.UNNAMED: path}, options.split, path)
    return read_pictures(1, _Files([str(path)]), [Picture(path, str(path))], options)


def _choose_classes(folder: Path, found: list[str], given: tuple[str, ...] | None) -> tuple[str, ...]:
    if given is None:
        return tuple(found)
    unlisted, absent = sorted(set(found) - set(given)), sorted(set(given) - set(found))
    if unlisted and absent:
        raise DataError(f"classes= lists {absent}, which {folder} lacks, and omits its folders {unlisted}")
    if unlisted:
        warnings.warn(
            f"the folders {unlisted} of {folder} are not in classes= and are left out", stacklevel=2
        )
    return given


class _Files:
    """Picklable, and unaffected by a later change of the working directory."""

    def __init__(self, paths: list[str]) -> None:
        self._base, self._paths = os.getcwd(), paths

    def __call__(self, index: int) -> Picture:
        return Picture(self._paths[index], os.path.join(self._base, self._paths[index]))
