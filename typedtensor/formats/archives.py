"""Reading the members of tar and zip archives. A member's path is never used as a place to write."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Self, cast

from typedtensor.core.errors import DataError
from typedtensor.formats import limits
from typedtensor.formats.files import (
    CHUNK,
    HEAD,
    Reader,
    cut_short,
    map_whole,
    naming_damage,
    open_regular,
    read_head,
    reading,
    refuse_failed_download,
    too_large,
)

_LOCAL_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the name and of the extra field


def is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def is_zip(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def members(path: Path) -> Iterator[tuple[str, Reader]]:
    """The base name and content of each regular, visible file, in the archive's order."""
    for name, reader in _zip_members(path) if is_zip(read_head(path)) else _tar_members(path):
        if (base := PurePosixPath(name).name) and not base.startswith("."):
            yield base, reader


def _zip_members(path: Path) -> Iterator[tuple[str, Reader]]:
    with Zip(path) as archive:
        if len(archive.names) > limits.MAX_ARCHIVE_MEMBERS:
            raise _too_many_members(path)
        for name in archive.names:
            with archive.reading(name) as reader:
                yield name, reader


def _tar_members(path: Path) -> Iterator[tuple[str, Reader]]:
    import tarfile

    with (
        reading(path) as outer,
        naming_damage(path),
        tarfile.open(fileobj=cast(IO[bytes], outer), mode="r|", bufsize=CHUNK // 16) as archive,
    ):
        for count, info in enumerate(archive):
            if count == limits.MAX_ARCHIVE_MEMBERS:
                raise _too_many_members(path)
            if not 0 <= info.size <= limits.MAX_UNPACKED_BYTES:
                raise too_large(path, limits.MAX_UNPACKED_BYTES)
            if info.isreg() and not info.issparse() and (stream := archive.extractfile(info)):
                yield info.name, Reader(f"{path} ({info.name})", stream)
        # tarfile takes a missing or broken header for the end, where there should be only zeros.
        # Reading on also reaches the compressor's checksum.
        rest = cast(IO[bytes], archive.fileobj)
        if rest.tell() < archive.offset + tarfile.BLOCKSIZE:
            raise cut_short(path, "the archive has no end")
        while piece := rest.read(CHUNK):
            if piece.strip(b"\0"):
                raise DataError(f"{path} is damaged: a member's header is unreadable; download it again")


def _too_many_members(path: Path) -> DataError:
    return DataError(f"{path} has over {limits.MAX_ARCHIVE_MEMBERS:,} members, the limit; unpack it first")


class Zip:
    """A zip archive. Members stored without compression are mapped."""

    def __init__(self, path: Path) -> None:
        import zipfile

        self._path = path
        with open_regular(path) as file:
            refuse_failed_download(path, file.read(HEAD))
            self._mapped = map_whole(file)
        with naming_damage(path):
            if not zipfile.is_zipfile(path):
                raise cut_short(path, "the index at the end of a zip archive is missing")
            self._archive = zipfile.ZipFile(path)
        self.names = [name for name in self._archive.namelist() if not name.endswith("/")]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._archive.close()

    @contextmanager
    def reading(self, member: str) -> Iterator[Reader]:
        name, info = f"{self._path} ({member})", self._archive.getinfo(member)
        with naming_damage(name):
            stream = self._archive.open(info)  # this checks the local header
        with stream:
            if info.compress_type:
                yield Reader(name, stream, min(info.compress_size, len(self._mapped)))
            else:
                lengths = _LOCAL_HEADER.unpack_from(self._mapped.data, info.header_offset)
                start = info.header_offset + _LOCAL_HEADER.size + sum(lengths)
                yield Reader(name, self._mapped[start : start + info.file_size])
