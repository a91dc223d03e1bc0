"""Finding a named dataset under a root, and holding it to what the catalog promises."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from typedtensor.core.errors import DataError
from typedtensor.data.dataset import Dataset
from typedtensor.data.storage_files import locked
from typedtensor.datasets.catalog import CATALOG, Entry, Part
from typedtensor.formats import cifar, detection, mnist, splits
from typedtensor.formats.loading import as_dataset
from typedtensor.formats.samples import Options, Samples, check_labels


def open_named(
    name: str, root: str | os.PathLike[str] | None, split: str, download: bool
) -> Dataset[Any, Any]:
    family, _, variant = name.partition("/")
    if name not in CATALOG:
        variants = [key.partition("/")[2] for key in CATALOG if key.startswith(f"{family}/")]
        raise ValueError(f"{family}(): variant is one of {variants}, not {variant!r}")
    entry = CATALOG[name]
    if split not in entry.parts:
        raise ValueError(f"{family}(): split is one of {list(entry.parts)}, not {split!r}")
    folder = _default_root() if root is None else Path(root).expanduser()
    samples = _find_or_download(entry, split, folder) if download else _find(entry, split, folder)
    if stranger := _stranger(entry, samples):
        warnings.warn(f"{family}(): the files under {folder} have the labels of {stranger}", stacklevel=4)
    return as_dataset(samples, folder, entry.mean, entry.std)


def _default_root() -> Path:
    import pooch  # type: ignore[import-untyped]

    return Path(pooch.os_cache("typedtensor"))


def _find(entry: Entry, split: str, root: Path) -> Samples:
    """The first whole copy. Failing that, the error is about the first damaged one."""
    failure: Exception | None = None
    for place in _places(entry, root):
        try:
            if place.is_file() and (read := detection.find(place, None).read):
                return _promised(entry, split, read(_options(entry, split)), place)
            if place.is_dir() and (files := _files_of(entry, entry.parts[split], place)):
                return _read_files(entry, split, place, files)
        except DataError as error:
            failure = failure or error
    raise failure or FileNotFoundError(
        f"the {split!r} split of {entry.title} is not under {root}; "
        f"pass download=True, or put {' and '.join(entry.parts[split].downloads)} in {root / entry.home}"
    )


def _find_or_download(entry: Entry, split: str, root: Path) -> Samples:
    if samples := _usable_copy(entry, split, root):
        return samples
    from typedtensor.datasets.downloads import fetch

    # Of several ranks that start at once, one downloads, and the others then find its files.
    with locked(root / entry.home):
        if samples := _usable_copy(entry, split, root):
            return samples
        files = fetch(entry, entry.parts[split], root / entry.home)
    return _read_files(entry, split, root, files)


def _usable_copy(entry: Entry, split: str, root: Path) -> Samples | None:
    try:
        samples = _find(entry, split, root)
    except (FileNotFoundError, DataError):  # a damaged copy is most often an earlier download, cut short
        return None
    return None if _stranger(entry, samples) else samples


def _places(entry: Entry, root: Path) -> list[Path]:
    """The set's own folders come first, then the root itself, then archives, which are slow to open."""
    bases = [root, root / "datasets"]  # the second is for ~/.keras
    own = [base / name for base in bases for name in (entry.home, *entry.folders) if name]
    # Where the set has a folder of its own, files with the same names in the root are another set's.
    foreign = _has_mnists_names(entry) and (_belongs_to_another(entry, root) or any(map(_holds_idx, own)))
    bare = [] if foreign else [root, root / "raw"]
    return [*own, *bare, *(place / name for place in [*bases, *own] for name in entry.packed)]


def _holds_idx(folder: Path) -> bool:
    return folder.is_dir() and bool(mnist.pairs(detection.files_in(folder)))


def _belongs_to_another(entry: Entry, root: Path) -> bool:
    """MNIST, Fashion-MNIST and KMNIST share their file names, so only a folder's name tells them apart."""
    folder = Path(os.path.abspath(root))
    name = (folder.parent if folder.name == "raw" else folder).name.lower()
    owners = {other.title for other in CATALOG.values() if name in map(str.lower, other.folders)}
    return bool(owners) and entry.title not in owners


def _has_mnists_names(entry: Entry) -> bool:
    return "train-images-idx3-ubyte.gz" in entry.parts["train"].downloads


def _files_of(entry: Entry, part: Part, folder: Path) -> list[Path]:
    """The folder's files, if they include this split's images."""
    files = detection.files_in(folder)
    if entry.format is detection.IDX:
        return files if part.key in mnist.pairs(files) else []
    names = [file.name for file in files if entry.format.claims(file.name)]
    if entry.format is detection.CIFAR:  # only CIFAR-10 calls its files batches
        names = [name for name in names if ("_batch" in name) == (entry.label_column is None)]
        files = [file for file in files if file.name in names or not cifar.claims(file.name)]
    return files if part.key in map(cifar.split_of, names) else []


def _options(entry: Entry, split: str) -> Options:
    return Options(split=entry.parts[split].key, label_column=entry.label_column)


def _read_files(entry: Entry, split: str, source: Path, files: list[Path]) -> Samples:
    if entry.format is detection.CIFAR and (missing := cifar.missing_batches(cifar.batches(files)[split])):
        raise DataError(f"{source} lacks {', '.join(missing)} of {entry.title}; pass download=True")
    return _promised(entry, split, entry.format.read_set(source, files, _options(entry, split)), source)


def _promised(entry: Entry, split: str, samples: Samples, source: Path) -> Samples:
    """The samples, if they are what the static type says."""
    images, targets, classes, layout = samples
    assert isinstance(images, np.ndarray)
    shape = (1, *images.shape[1:]) if layout == "NHW" else images.shape[1:]
    if images.dtype != np.uint8 or shape != entry.shape or not len(images):
        raise DataError(
            f"{source} is not {entry.title}: it holds {len(images)} images of {images.dtype} {shape}, "
            f"expected uint8 {entry.shape}; tt.load opens any set"
        )
    rows = entry.parts[split].rows
    if splits.split_named(split) == "unlabeled":
        return samples
    if targets is None:
        raise DataError(f"{source} is not {entry.title}: it has no labels")
    check_labels(targets, 0, len(entry.classes) - 1, f"{source} is not {entry.title}")
    named = classes if classes is not None and len(classes) == len(entry.classes) else entry.classes
    return Samples(images[rows], targets[rows], named, layout)


def _stranger(entry: Entry, samples: Samples) -> str | None:
    """The other set that these samples begin as, if any."""
    if samples.targets is None or not _has_mnists_names(entry):
        return None
    start = tuple(samples.targets[:10].tolist())
    return next(
        (
            other.title
            for other in CATALOG.values()
            if start in other.first_labels and other.title != entry.title
        ),
        None,
    )
