"""Writing files so that a crash, a full disk or a second writer never leaves a part of one."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

LOCK_NAME = ".typedtensor-lock"

_held: set[tuple[int, int, str]] = set()  # process, thread and folder


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create `folder` and keep other writers out of it. The system frees the lock of a killed process."""
    holder = os.getpid(), threading.get_ident(), os.path.realpath(folder)
    if holder in _held:  # a cache's build may itself write there, and must not wait for its caller
        yield
        return
    path = folder / LOCK_NAME
    while True:
        with _open_in_folder(path) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            # The holder before us removes the file as it leaves, and a removed file locks nobody out.
            if not _is_at(file, path):
                continue
            try:
                _held.add(holder)
                yield
            finally:
                _held.discard(holder)
                path.unlink(missing_ok=True)
                fcntl.flock(file, fcntl.LOCK_UN)  # closing would not free it while a forked child lives
            return


def _open_in_folder(path: Path) -> BinaryIO:
    """Makes the folder, and once more if it is lost meanwhile: a failed save removes the one that it made."""
    with suppress(FileExistsError, FileNotFoundError):
        path.parent.mkdir(parents=True, exist_ok=True)
        return open(path, "ab")
    path.parent.mkdir(parents=True, exist_ok=True)
    return open(path, "ab")


def _is_at(file: BinaryIO, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except FileNotFoundError:
        return False


@contextmanager
def replacing(path: Path, draft: Path | None = None) -> Iterator[BinaryIO]:
    """Write to a draft that takes the place of `path` once it is whole and on disk.

    A writer that holds the folder's lock names a fixed `draft`, so that killed attempts do not pile up.
    """
    draft = draft or path.with_name(f".typedtensor-{os.urandom(8).hex()}")
    try:
        with open(draft, "wb") as file:
            yield file
            flush(file)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    flush_folder(path.parent)


def flush(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def flush_folder(folder: Path) -> None:
    """Make the names in `folder` survive a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
