"""Our own format: a folder of `.npy` files, and a manifest that names them.

Arrays get fresh names and the manifest is replaced last. So at every moment the folder holds the old
dataset or the new one, and a reader that has mapped the old arrays keeps them.
"""

from __future__ import annotations

import math
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from typedtensor.core import dtypes
from typedtensor.core.errors import DataError
from typedtensor.data import storage_manifest
from typedtensor.data.dataset import Dataset
from typedtensor.data.progress import progress
from typedtensor.data.storage_files import flush, flush_folder, locked, replacing
from typedtensor.data.storage_manifest import Manifest, StoredArray

_BATCH_BYTES = 4 << 20
_MOST_PER_BATCH = 256  # sources of items hold a batch's originals, which may be far larger than its results

_Arrays = tuple[NDArray[Any], ...]


def save(dataset: Dataset[Any, Any], path: str | os.PathLike[str]) -> None:
    folder = Path(path).expanduser()
    _refuse_random(dataset)
    storage_manifest.check_replaceable(folder)
    is_new = not folder.exists()
    try:
        with locked(folder):
            write(dataset, folder)
    except BaseException:
        if is_new:
            with suppress(OSError):
                folder.rmdir()
        raise


def _refuse_random(dataset: Dataset[Any, Any]) -> None:
    if dataset.feed.chain.is_random:
        raise ValueError(
            "saving a dataset with random steps would freeze one draw of them; "
            "save it before the random steps, and add those after loading"
        )


def write(dataset: Dataset[Any, Any], folder: Path, cache: dict[str, str] | None = None) -> None:
    """Replace the dataset in `folder`, whose lock the caller holds."""
    _refuse_random(dataset)
    _remove_unlisted(folder)  # what killed attempts left would take the room that this one needs
    token = os.urandom(8).hex()
    paths = [folder / f"{role}-{token}.npy" for role in ("inputs", "targets")]
    try:
        manifest = _describe(dataset, _write_arrays(dataset, paths), cache)
        flush_folder(folder)
        with replacing(folder / storage_manifest.NAME, folder / storage_manifest.DRAFT_NAME) as file:
            file.write(manifest.encode())
    except BaseException:
        # An interrupt may come just after the swap, when the new arrays are the dataset.
        for path in paths:
            if path.name not in (_listed(folder) or ()):
                path.unlink(missing_ok=True)
        raise
    _remove_unlisted(folder)


def _listed(folder: Path) -> set[str] | None:
    """The arrays in use, or None where the manifest does not say."""
    try:
        return storage_manifest.read(folder).files()
    except DataError:
        return None if (folder / storage_manifest.NAME).exists() else set()


def _remove_unlisted(folder: Path) -> None:
    if (listed := _listed(folder)) is not None:
        for name in set(filter(storage_manifest.ARRAY_NAME.fullmatch, os.listdir(folder))) - listed:
            (folder / name).unlink()


def _batches(dataset: Dataset[Any, Any]) -> Iterator[_Arrays]:
    """Inputs, and targets if there are any. Even an empty dataset gives one batch, for its types."""
    steps = dataset.feed.last_steps()
    specs = [spec for spec in (steps.inputs, steps.targets) if spec is not None]
    if not len(dataset):
        yield tuple(np.empty((0, *spec.shape), spec.dtype) for spec in specs)
    sample_bytes = sum(spec.dtype.itemsize * math.prod(spec.shape) for spec in specs)
    for inputs, targets, *_ in dataset.feed.in_order(
        min(_BATCH_BYTES // (sample_bytes + 1) + 2, _MOST_PER_BATCH)
    ):
        yield (inputs,) if targets is None else (inputs, targets)


def _write_arrays(dataset: Dataset[Any, Any], paths: Sequence[Path]) -> list[StoredArray]:
    """Written, not mapped: a full disk is then an error, where a mapped write would be a crash."""
    batches = _batches(dataset)
    first = next(batches)
    stored = [
        StoredArray(path.name, array.dtype.name, [len(dataset), *array.shape[1:]])
        for path, array in zip(paths, first, strict=False)
    ]
    with ExitStack() as stack:
        files = [stack.enter_context(open(path, "xb")) for path in paths[: len(first)]]
        bar = stack.enter_context(progress(len(dataset), "saving", "sample"))
        for file, array in zip(files, stored, strict=True):
            header = {
                "descr": np.dtype(_name_in_file(array.dtype)).str,
                "fortran_order": False,
                "shape": tuple(array.shape),
            }
            np.lib.format.write_array_header_1_0(file, header)
        for batch in chain([first], batches):
            if _kinds(batch) != _kinds(first):
                raise DataError(
                    f"save(): one batch has samples of {_kinds(batch)}, and the first {_kinds(first)}"
                )
            for file, rows in zip(files, batch, strict=True):
                file.write(np.ascontiguousarray(rows).reshape(-1).view(np.uint8).data)
            bar.update(len(batch[0]))
        for file in files:
            flush(file)
    return stored


def _kinds(batch: _Arrays) -> list[tuple[str, tuple[int, ...]]]:
    return [(rows.dtype.name, rows.shape[1:]) for rows in batch]


def _name_in_file(dtype: str) -> str:
    """`.npy` has no name for bfloat16, so its bits are stored as uint16."""
    return "uint16" if dtype == "bfloat16" else dtype


def _describe(
    dataset: Dataset[Any, Any], arrays: Sequence[StoredArray], cache: dict[str, str] | None
) -> Manifest:
    feed = dataset.feed
    steps = feed.last_steps()
    spec = steps.inputs
    is_planar = len(spec.shape) == 3 and not spec.is_channels_last
    has_masks = is_planar and steps.targets is not None and steps.targets.is_mask
    # Published figures describe the source's values, which steps change.
    figures = (None, None) if feed.steps.items or feed.chain.stages else (dataset.mean, dataset.std)
    mean, std = (None if figure is None else np.ravel(figure).astype(float).tolist() for figure in figures)
    return Manifest(
        inputs=arrays[0],
        targets=arrays[1] if len(arrays) > 1 else None,
        images=is_planar and spec.is_image,
        mask_fill=int(feed.source.mask_fill or 0) if has_masks else None,
        classes=None if dataset.classes is None else list(dataset.classes),
        max_value=None if spec.max_value is None else float(spec.max_value),
        mean=mean,
        std=std,
        cache=cache,
    )


def open_saved(folder: Path, classes: Sequence[str] | None = None) -> Dataset[Any, Any]:
    return open_with_manifest(folder, classes)[1]


def open_with_manifest(
    folder: Path, classes: Sequence[str] | None = None
) -> tuple[Manifest, Dataset[Any, Any]]:
    manifest = storage_manifest.read(folder)
    while True:
        try:
            return manifest, _as_dataset(folder, manifest, classes)
        except FileNotFoundError as error:
            # A writer may have replaced the dataset since we read its manifest.
            before, manifest = manifest, storage_manifest.read(folder)
            if manifest.files() == before.files():
                raise DataError(f"{error.filename} is missing; save or copy the dataset again") from error


def _as_dataset(folder: Path, manifest: Manifest, classes: Sequence[str] | None) -> Dataset[Any, Any]:
    inputs = _map(folder, manifest.inputs)
    targets = None if manifest.targets is None else _map(folder, manifest.targets)
    facts: dict[str, Any] = {
        "classes": manifest.classes if classes is None else classes,
        "max_value": manifest.max_value,
        "mean": None if manifest.mean is None else tuple(manifest.mean),
        "std": None if manifest.std is None else tuple(manifest.std),
    }
    if manifest.mask_fill is not None:
        facts |= {"masks": targets, "mask_fill": manifest.mask_fill}
        targets = None
    try:
        if manifest.images:
            return Dataset.from_images(inputs, targets, "NCHW", **facts)
        return Dataset(inputs, targets, **facts)
    except (ValueError, TypeError) as error:
        raise DataError(f"{folder} is damaged: {error}") from error


def _map(folder: Path, stored: StoredArray) -> NDArray[Any]:
    path = folder / stored.file
    # One look, as a writer may remove it between two. A missing file raises FileNotFoundError.
    if not stat.S_ISREG(path.stat().st_mode):
        raise DataError(f"{path} is not a regular file")
    try:
        with np.errstate(over="ignore"):
            array = np.lib.format.open_memmap(path, "r")
    except (OSError, MemoryError):
        raise
    except Exception as error:  # NumPy hands the header to Python's parser, and lets its errors through
        raise DataError(
            f"{path} is damaged or cut short ({error}); save or copy the dataset again"
        ) from error
    found = array.dtype.name, list(array.shape), array.offset + array.nbytes
    if found != (_name_in_file(stored.dtype), stored.shape, path.stat().st_size):
        raise DataError(
            f"{path} is damaged: it is not the {stored.dtype} {stored.shape} that the manifest lists"
        )
    return np.asarray(array).view(
        dtypes.to_numpy(dtypes.BFloat16) if stored.dtype == "bfloat16" else array.dtype
    )
