"""Reading bytes and arrays from a file that may be compressed, damaged, or not data at all."""

import errno
import io
import math
import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from typedtensor.core.errors import DataError
from typedtensor.formats import limits

CHUNK = 1 << 20  # pieces that stay in the cache inflate faster than one large read
HEAD = 512
_GZIP = b"\x1f\x8b\x08"
_XZ = b"\xfd7zXZ\x00"
_BZIP2 = re.compile(rb"BZh[1-9]1AY&SY")
_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype|!--|html|head|body|\?xml)", re.IGNORECASE)
_SERVER_REPLY = re.compile(
    rb"\s*((http\S* |error:? )?[45]\d\d[: -]+[a-z]|(entry )?not found|forbidden|access ?denied|\{\s*\"error)",
    re.IGNORECASE,
)


class Member(NamedTuple):
    """A file from inside an archive, held in memory. Like a `Path`, it has a `name`."""

    archive: Path
    name: str
    content: bytes

    def __str__(self) -> str:
        return f"{self.archive} ({self.name})"


File = Path | Member


def plain_name(name: str) -> str:
    """A file's name in lower case, without the suffix of its compression."""
    return re.sub(r"\.(gz|xz|bz2)$", "", name.lower())


def refuse_failed_download(name: object, head: bytes) -> None:
    """Name what failed downloads leave behind in place of the data."""
    if not head:
        raise DataError(f"{name} is empty; download or copy it again")
    if head.startswith(b"version https://git-lfs"):
        raise DataError(f"{name} is a Git LFS pointer, not the data; run `git lfs pull`")
    if _WEB_PAGE.match(head):
        raise DataError(f"{name} is an HTML or XML page from a server, not the data; download it again")
    if len(head) < HEAD and _SERVER_REPLY.match(head):
        reply = head.strip().splitlines()[0][:80].decode("ascii", "replace")
        raise DataError(f"{name} holds a server's error reply ({reply!r}), not the data; download it again")


def cut_short(name: object, detail: str) -> DataError:
    return DataError(f"{name} is cut short (truncated): {detail}; download or copy it again")


def too_large(name: object, limit: int) -> DataError:
    return DataError(f"{name} unpacks to over {limit:,} bytes, the limit for such a file")


class Reader:
    """A stream of unpacked bytes, whose memory follows what the file holds and not what it claims."""

    def __init__(self, name: object, source: NDArray[np.uint8] | IO[bytes], stored: int = 0) -> None:
        """`source` is the mapped bytes, or a stream that unpacks them from `stored` bytes on disk."""
        self.name = name
        self._source = source
        self._stored = stored
        self.position = 0

    def read(self, count: int) -> bytes:
        """Up to `count` bytes; fewer only at the end."""
        if isinstance(self._source, np.ndarray):
            content = self._source[self.position : self.position + count].tobytes()
        else:
            whole = io.BytesIO()
            with naming_damage(self.name):
                while whole.tell() < count and (piece := self._source.read(min(count - whole.tell(), CHUNK))):
                    whole.write(piece)
            content = whole.getvalue()
            if self.position + len(content) > limits.MAX_UNPACKED_BYTES:
                raise too_large(self.name, limits.MAX_UNPACKED_BYTES)
        self.position += len(content)
        return content

    def exactly(self, count: int, what: str) -> bytes:
        content = self.read(count)
        if len(content) < count:
            raise cut_short(self.name, f"it ends inside {what}")
        return content

    def rest(self, limit: int = limits.MAX_UNPACKED_BYTES) -> bytes:
        content = self.read(limit + 1)
        if len(content) > limit:
            raise too_large(self.name, limit)
        return content

    def rest_as_array(self) -> NDArray[np.uint8]:
        """All remaining bytes, mapped if the file is not compressed."""
        if not isinstance(self._source, np.ndarray):
            return np.frombuffer(self.rest(), np.uint8)
        return self.array(np.dtype(np.uint8), (len(self._source) - self.position,))

    def array(self, dtype: np.dtype[Any], shape: tuple[int, ...]) -> NDArray[Any]:
        """The next array in C order and native byte order, mapped if the file allows it."""
        if len(shape) > limits.MAX_RANK:
            raise DataError(f"{self.name} has {len(shape)} axes, over the limit of {limits.MAX_RANK}")
        if min(shape, default=0) < 0 or math.prod(filter(None, shape)) * dtype.itemsize >= 1 << 63:
            raise DataError(f"{self.name} is damaged: its header claims the impossible shape {shape}")
        size = math.prod(shape) * dtype.itemsize
        if isinstance(self._source, np.ndarray):
            content = self._view(self._source, size)
        else:
            with naming_damage(self.name):
                content = self._unpack(cast(io.BufferedIOBase, self._source), size)
        self.position += size
        array = content.view(dtype).reshape(shape)
        if not dtype.isnative:
            return array.byteswap(inplace=array.flags.writeable).view(dtype.newbyteorder())
        return array

    def finish(self) -> None:
        """Check that nothing follows. Reaching the end also checks a compressed file's checksum."""
        if self.read(1):
            raise DataError(f"{self.name} is damaged: it holds more data than its header says")

    def _view(self, mapped: NDArray[np.uint8], size: int) -> NDArray[np.uint8]:
        if size > len(mapped) - self.position:
            raise self._holds_less(size, len(mapped) - self.position)
        return mapped[self.position : self.position + size]

    def _unpack(self, stream: io.BufferedIOBase, size: int) -> NDArray[np.uint8]:
        if size > limits.MAX_UNPACKED_BYTES:
            raise DataError(
                f"{self.name} is damaged or too large: its header claims {size:,} bytes, over the limit "
                f"of {limits.MAX_UNPACKED_BYTES:,} for a compressed file; unpack it, and it is mapped"
            )
        # Images seldom shrink eightfold, so this is usually the only allocation.
        content = np.empty(min(size, 8 * self._stored + CHUNK), np.uint8)
        filled = 0
        while filled < size:
            if filled == len(content):
                content.resize(min(size, 2 * filled), refcheck=False)
            count = stream.readinto(content[filled : filled + CHUNK].data)
            if not count:
                raise self._holds_less(size, filled)
            filled += count
        return content

    def _holds_less(self, claimed: int, held: int) -> DataError:
        return cut_short(self.name, f"its header claims {claimed:,} bytes of data, and it holds {held:,}")


@contextmanager
def naming_damage(name: object) -> Iterator[None]:
    """Turn whatever a decoder raises into an error that names the file. Keep our own logic outside it."""
    try:
        yield
    except (DataError, MemoryError):
        raise
    except EOFError as error:
        raise cut_short(name, "the compressed data stops early") from error
    except Exception as error:  # each library has errors of its own, and leaks built-in ones on bad input
        if getattr(error, "errno", None) not in (None, errno.EINVAL):  # the system's fault, not the file's
            raise
        reason = " ".join(str(error).split())[:200]
        raise DataError(f"{name} is damaged or cut short ({reason}); download or copy it again") from error


def _decompressor(head: bytes) -> Callable[[IO[bytes]], Any] | None:
    """Chosen by content: browsers unpack files and keep the `.gz` name."""
    if head.startswith(_GZIP):
        from isal import igzip

        return igzip.open
    if head.startswith(_XZ):
        import lzma

        return lzma.open
    if _BZIP2.match(head):
        import bz2

        return bz2.open
    return None


def open_regular(path: Path | str) -> IO[bytes]:
    """Opening a pipe or a device could wait for ever."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise DataError(f"{path} is not a regular file")
    return open(path, "rb")


def map_whole(stream: IO[bytes]) -> NDArray[np.uint8]:
    """Through `np.memmap`, which remembers the path, so that a dataset pickles as a reference to its file."""
    return np.asarray(np.memmap(stream, np.uint8, "r"))


@contextmanager
def reading(file: File) -> Iterator[Reader]:
    """Open a file that is plain, or compressed with gzip, xz or bzip2."""
    with ExitStack() as stack:
        raw = (
            io.BytesIO(file.content) if isinstance(file, Member) else stack.enter_context(open_regular(file))
        )
        head = raw.read(HEAD)
        refuse_failed_download(file, head)
        stored = raw.seek(0, io.SEEK_END)
        raw.seek(0)
        if decompressor := _decompressor(head):
            stream = stack.enter_context(decompressor(raw))
            with naming_damage(file):
                refuse_failed_download(file, stream.read(HEAD))
                stream.seek(0)
            yield Reader(file, stream, stored)
        else:
            yield Reader(
                file, np.frombuffer(file.content, np.uint8) if isinstance(file, Member) else map_whole(raw)
            )


def read_head(file: File) -> bytes:
    with reading(file) as reader:
        return reader.read(HEAD)


def read_lines(file: File) -> list[str]:
    """The lines of a small text file, without blank ones."""
    with reading(file) as reader:
        text = reader.rest(limits.MAX_NAMES_BYTES).decode("utf-8-sig", "replace")
    return [line.strip() for line in text.splitlines() if line.strip()]
