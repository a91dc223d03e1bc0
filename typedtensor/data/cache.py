"""A saved dataset that rebuilds itself when what it was built from changes."""

from __future__ import annotations

import os
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

from typedtensor.core.errors import DataError
from typedtensor.data.dataset import Dataset

X = TypeVar("X")
Y = TypeVar("Y")
_PathLike = str | os.PathLike[str]

_CLOCK_TICK_NS = 20_000_000  # file times come from a clock that moves in steps of a few milliseconds


def cached(
    path: _PathLike,
    build: Callable[[], Dataset[X, Y]],
    depends_on: _PathLike | Iterable[_PathLike] = (),
    key: object = None,
) -> Dataset[X, Y]:
    """Open the dataset saved at `path`, first building and saving it if it is missing, damaged or stale.

    The reason for a build goes to the logger "typedtensor", which by default prints it. If the cache
    cannot be written, the built dataset is returned as it is. Of several processes, only one builds.

    Args:
        path: The cache's folder.
        build: Makes the dataset, which must have no random steps.
        depends_on: Files and folders. Any change to the paths, sizes or times under them is a rebuild.
        key: The build's settings, as plain data, paths or dataclasses. Any change to them is a rebuild too.

    Raises:
        FileExistsError: `path` holds something other than a saved dataset.
    """
    import logging

    from typedtensor.data import storage, storage_files, storage_manifest

    folder, say = Path(path).expanduser(), logging.getLogger("typedtensor").warning
    paths = [depends_on] if isinstance(depends_on, str | os.PathLike) else list(depends_on)
    sources = sorted(os.path.abspath(os.path.expanduser(source)) for source in paths)
    for source in sources:
        if not os.path.exists(source):
            warnings.warn(f"cached(): depends_on lists {source}, which does not exist", stacklevel=2)
    storage_manifest.check_replaceable(folder)

    if not isinstance(found := _open_if_fresh(folder, _origin(key, sources, folder)), str):
        return found
    with ExitStack() as stack:
        try:
            stack.enter_context(storage_files.locked(folder))
        except OSError as error:
            say("building %s, since %s; it cannot be cached (%s)", folder, found, error)
            return build()
        # Looked at again, since another process may have built it while we waited. And looked at
        # before building, so that a change during the build counts as a change.
        origin = _origin(key, sources, folder, settle=True)
        if not isinstance(found := _open_if_fresh(folder, origin), str):
            return found
        say("building %s, since %s", folder, found)
        dataset = build()
        if not isinstance(dataset, Dataset):
            raise TypeError(f"cached(): build() returned {type(dataset).__name__}, expected a Dataset")
        try:
            storage.write(dataset, folder, origin)
        except OSError as error:
            say("%s cannot be cached (%s)", folder, error)
            return dataset
        return storage.open_saved(folder)


def _open_if_fresh(folder: Path, origin: dict[str, str]) -> Dataset[Any, Any] | str:
    """The dataset, or why it will not do."""
    from typedtensor.data import storage, storage_manifest

    if not (folder / storage_manifest.NAME).exists():
        return "it is missing"
    try:
        manifest, dataset = storage.open_with_manifest(folder)
    except DataError as error:
        return f"it cannot be read ({error})"
    if manifest.cache is None:
        return "it has no record of what it was built from"
    if manifest.cache.get("key") != origin["key"]:
        return "its key has changed"
    return (
        dataset
        if manifest.cache.get("sources") == origin["sources"]
        else "files under depends_on have changed"
    )


def _origin(key: object, sources: list[str], cache: Path, *, settle: bool = False) -> dict[str, str]:
    """Digests of the key and of the sources. To `settle` is to wait until a further change would show."""
    import hashlib
    import json

    digest, newest = hashlib.sha256(), 0
    for name, status in _walk(sources, cache):
        # The status time also moves when a tool restores the modification time, as `cp -p` and `rsync` do.
        facts = None if status is None else (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        digest.update(ascii((name, facts)).encode())
        newest = max(newest, status.st_ctime_ns if status else 0)
    if settle and 0 < (wait := newest + _CLOCK_TICK_NS - time.time_ns()) <= _CLOCK_TICK_NS:
        time.sleep(wait / 1e9)
    spelled = json.dumps(key, sort_keys=True, default=_as_plain_data)
    return {"key": hashlib.sha256(spelled.encode()).hexdigest(), "sources": digest.hexdigest()}


def _walk(sources: list[str], cache: Path) -> Iterator[tuple[str, os.stat_result | None]]:
    """Every path under `sources`, with its status if it is a file. The cache itself may lie among them."""
    own = os.path.realpath(cache)
    pending, seen = sources[::-1], set()
    while pending:
        name = pending.pop()
        if not os.path.isdir(name):
            yield name, os.stat(name) if os.path.exists(name) else None
        elif (real := os.path.realpath(name)) != own:
            yield os.path.join(name, ""), None
            if real not in seen:
                seen.add(real)
                pending += [os.path.join(name, entry) for entry in sorted(os.listdir(name), reverse=True)]


def _as_plain_data(value: Any) -> object:
    """`repr` will not do: it shortens large arrays, and holds addresses that differ from run to run."""
    import dataclasses

    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    if isinstance(value, type):
        return f"{value.__module__}.{value.__qualname__}"
    if dataclasses.is_dataclass(value):
        return [type(value), {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}]
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(
        f"cached(): key holds a {type(value).__name__}, which cannot be compared between runs; "
        "use numbers, text, paths, lists, dicts or dataclasses"
    )
