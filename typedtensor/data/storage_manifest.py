"""The manifest of a saved dataset. docs/saved-format.md describes it; every release reads every version."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from typedtensor.core.errors import DataError
from typedtensor.data.storage_files import LOCK_NAME

NAME = "manifest.json"
DRAFT_NAME = ".typedtensor-manifest"
FORMAT = "typedtensor.dataset"
VERSION = 1
MAX_BYTES = 64 << 20
ARRAY_NAME = re.compile(r"(inputs|targets)-[0-9a-f]{16}\.npy")


class StoredArray(NamedTuple):
    file: str
    dtype: str  # NumPy's name for it
    shape: list[int]


class Manifest(NamedTuple):
    inputs: StoredArray
    targets: StoredArray | None
    images: bool = False  # the inputs are known to be (N, C, H, W)
    mask_fill: int | None = None  # set if, and only if, the targets are masks
    classes: list[str] | None = None
    max_value: float | None = None
    mean: list[float] | None = None
    std: list[float] | None = None
    cache: dict[str, str] | None = None  # what `cached` built it from

    def files(self) -> set[str]:
        return {array.file for array in (self.inputs, self.targets) if array}

    def encode(self) -> bytes:
        fields = {
            name: value._asdict() if isinstance(value, StoredArray) else value
            for name, value in self._asdict().items()
        }
        return json.dumps({"format": FORMAT, "version": VERSION, **fields}, indent=2).encode() + b"\n"


def is_saved(folder: Path) -> bool:
    """Whether `folder` is one of our datasets, even a damaged or an unfinished one."""
    if not folder.is_dir():
        return False
    try:
        if _read_json(folder / NAME).get("format") == FORMAT:
            return True
    except (OSError, DataError):
        pass
    with os.scandir(folder) as entries:
        return any(ARRAY_NAME.fullmatch(entry.name) for entry in entries)


def check_replaceable(folder: Path) -> None:
    """Refuse a path that holds anything but one of our datasets."""
    # Listed first: another process may be writing its first array at this moment, or giving up and removing
    # the folder.
    with suppress(FileNotFoundError):
        if folder.is_dir() and set(os.listdir(folder)) <= {LOCK_NAME, DRAFT_NAME, ".DS_Store"}:
            return
    if not is_saved(folder) and os.path.lexists(folder):
        raise FileExistsError(
            f"{folder} exists and is not a saved dataset, so it is left alone; choose another path"
        )


def read(folder: Path) -> Manifest:
    path = folder / NAME
    try:
        fields = _read_json(path)
    except FileNotFoundError:
        raise DataError(f"{folder} has no {NAME}, so saving it never finished; save it again") from None
    version = fields.get("version")
    if fields.get("format") != FORMAT or type(version) is not int or version < 1:
        raise _damaged(path, "it names no format and version")
    if version > VERSION:
        raise DataError(f"{folder} has format version {version}, newer than {VERSION}; upgrade typedtensor")

    def field(name: str, kinds: tuple[type, ...], item_kinds: tuple[type, ...] = ()) -> Any:
        value = fields.get(name)
        if value is not None and (
            type(value) not in kinds or (item_kinds and any(type(item) not in item_kinds for item in value))
        ):
            raise _damaged(path, f"{name!r} has the wrong type")
        return value

    number = (int, float)
    return Manifest(
        inputs=_stored_array(fields.get("inputs"), path),
        targets=None if fields.get("targets") is None else _stored_array(fields["targets"], path),
        images=bool(field("images", (bool,))),
        mask_fill=field("mask_fill", (int,)),
        classes=field("classes", (list,), (str,)),
        max_value=field("max_value", number),
        mean=field("mean", (list,), number),
        std=field("std", (list,), number),
        cache=field("cache", (dict,)),
    )


def _stored_array(fields: object, path: Path) -> StoredArray:
    match fields:
        # The pattern for names also keeps a manifest from pointing outside its folder.
        case {"file": str(file), "dtype": str(dtype), "shape": [_, *_] as shape} if ARRAY_NAME.fullmatch(
            file
        ):
            if all(type(side) is int and side >= 0 for side in shape):
                return StoredArray(file, dtype, list(shape))
    raise _damaged(path, "an array is described wrongly")


def _read_json(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES or not path.is_file():
        raise _damaged(path, f"it is not a file of at most {MAX_BYTES:,} bytes")
    try:
        fields = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise _damaged(path, "it is not JSON") from error
    if not isinstance(fields, dict):
        raise _damaged(path, "it is not a JSON object")
    return fields


def _damaged(path: Path, reason: str) -> DataError:
    return DataError(f"{path} is damaged: {reason}; save the dataset again")
