"""Fetching a named dataset's files. A file gets its name only once it is whole and its checksum is right."""

import os
import shutil
from pathlib import Path

import pooch  # type: ignore[import-untyped]
import requests

from typedtensor.core.errors import DataError
from typedtensor.data.progress import progress
from typedtensor.data.storage_files import flush, flush_folder, replacing
from typedtensor.datasets.catalog import Entry, Part
from typedtensor.formats import archives, detection
from typedtensor.formats.files import CHUNK, HEAD, refuse_failed_download

TIMEOUT_SECONDS = 30.0  # to connect, and between two pieces of data
_DRAFT = ".typedtensor-download"
_UNPACKING = ".typedtensor-unpacking"


def fetch(entry: Entry, part: Part, home: Path) -> list[Path]:
    """The files of one split. The caller holds the lock on `home`."""
    for name, md5 in part.downloads.items():
        if not (home / name).is_file() or pooch.file_hash(str(home / name), "md5") != md5:
            _download(entry.mirrors, home / name, md5)
    if entry.unpack_to is None:
        return [home / name for name in part.downloads]
    (archive,) = part.downloads
    return _unpack(home / archive, home / entry.unpack_to)


def _download(mirrors: tuple[str, ...], target: Path, md5: str) -> None:
    failures = []
    for url in (mirror + target.name for mirror in mirrors):
        try:
            return _download_from(url, target, md5)
        except (requests.RequestException, DataError) as error:
            failures.append(f"{url} ({error})")
    raise DataError(
        f"could not download {target.name}; fetch it into {target.parent} yourself. "
        f"Tried {', '.join(failures)}"
    )


def _download_from(url: str, target: Path, md5: str) -> None:
    draft = target.with_name(_DRAFT)
    # pooch tests the bar's truth, which for tqdm needs a total.
    with replacing(target, draft) as file, progress(1, target.name, "B") as bar:
        pooch.HTTPDownloader(progressbar=bar, chunk_size=CHUNK // 16, timeout=TIMEOUT_SECONDS)(
            url, file, None
        )
        file.flush()
        if (found := pooch.file_hash(str(draft), "md5")) != md5:
            with open(draft, "rb") as received:
                refuse_failed_download("the reply", received.read(HEAD))
            raise DataError(f"its MD5 checksum is {found}, expected {md5}")


def _unpack(archive: Path, target: Path) -> list[Path]:
    """Unpack the files that we read, by base name, into a folder that appears whole."""
    staging = target.with_name(_UNPACKING)
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()
    try:
        with progress(None, f"unpacking {archive.name}", "B") as bar:
            for name, reader in archives.members(archive):
                if detection.is_part_of_a_set(name):
                    with open(staging / name, "wb") as file:
                        while piece := reader.read(CHUNK):
                            bar.update(file.write(piece))
                        flush(file)
        names = sorted(os.listdir(staging))
        if target.exists():  # an incomplete copy, perhaps with the user's own files in it
            for name in names:
                os.replace(staging / name, target / name)
        else:
            staging.rename(target)
        flush_folder(target)
        flush_folder(target.parent)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return [target / name for name in names]
