"""The real numeric arrays of a MATLAB level 5 file, which is all that SVHN uses.

`scipy.io.loadmat` crashes the interpreter on a damaged type code, so it cannot be given users' files.
"""

import io
import math
import struct
from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray

from typedtensor.core.errors import DataError
from typedtensor.formats import limits
from typedtensor.formats.files import CHUNK, File, Reader, cut_short, reading

MAGIC = b"MATLAB"
_MATRIX, _COMPRESSED = 14, 15
_NUMBER_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_NUMERIC_CLASSES = range(6, 16)
_COMPLEX = 0x800
_MAX_FIELD = 4096  # of flags, sizes and names


class _Inflated(io.RawIOBase):
    """A zlib stream, inflated piece by piece."""

    def __init__(self, packed: NDArray[np.uint8]) -> None:
        from isal import isal_zlib

        self._packed = packed
        self._inflater = isal_zlib.decompressobj()

    def readinto(self, buffer: Any) -> int:
        while not self._inflater.eof:
            if not (packed := self._inflater.unconsumed_tail):
                packed, self._packed = self._packed[: CHUNK // 4].tobytes(), self._packed[CHUNK // 4 :]
            if piece := self._inflater.decompress(packed, len(buffer)):
                buffer[: len(piece)] = piece
                return len(piece)
            if not packed and not self._inflater.eof:
                raise EOFError
        return 0


def read_arrays(file: File, names: set[str]) -> dict[str, NDArray[Any]]:
    """Those of the named arrays that the file has, in the type that each is stored in."""
    with reading(file) as reader:
        header = reader.exactly(128, "its header")
        content = reader.rest_as_array()
    if header[124:] not in (b"\x00\x01IM", b"\x01\x00MI"):
        raise DataError(f"{file} is not a MATLAB level 5 file; in MATLAB, save it again with -v7")
    order = "<" if header.endswith(b"IM") else ">"
    arrays: dict[str, NDArray[Any]] = {}
    while len(content) and arrays.keys() != names:
        kind, size = struct.unpack_from(f"{order}II", content.data) if len(content) >= 8 else (0, 0)
        if 8 + size > len(content):
            raise cut_short(file, "it ends inside an array")
        if kind == _COMPRESSED:
            element = Reader(file, cast(IO[bytes], _Inflated(content[8 : 8 + size])), size)
        else:
            element = Reader(file, content[: 8 + size])
        arrays.update(_read_matrix(element, order, names - arrays.keys()))
        content = content[8 + size :]
    return arrays


def _read_matrix(reader: Reader, order: str, names: set[str]) -> dict[str, NDArray[Any]]:
    if _read_tag(reader, order)[0] != _MATRIX:
        raise _damaged(reader)
    flags, sizes, name = (_read_field(reader, order) for _ in range(3))
    if (text := name.decode("latin-1")) not in names:
        return {}
    if len(flags) != 8 or len(sizes) % 4 or len(sizes) > 4 * limits.MAX_RANK:
        raise _damaged(reader)
    (bits,) = struct.unpack_from(f"{order}I", flags)
    if bits & 0xFF not in _NUMERIC_CLASSES or bits & _COMPLEX:
        raise DataError(f"{reader.name}: {text} is not an array of real numbers")
    shape = struct.unpack(f"{order}{len(sizes) // 4}i", sizes)
    kind, size = _read_tag(reader, order)
    if kind not in _NUMBER_TYPES or size != math.prod(shape) * np.dtype(_NUMBER_TYPES[kind]).itemsize:
        raise _damaged(reader)
    array = reader.array(np.dtype(order + _NUMBER_TYPES[kind]), shape[::-1]).T
    reader.read(-reader.position % 8)
    reader.finish()
    return {text: array}


def _read_tag(reader: Reader, order: str) -> tuple[int, int]:
    """The type and the size of the next element. Small elements pack both into one word."""
    (word,) = struct.unpack(f"{order}I", reader.exactly(4, "an array"))
    if word >> 16:
        return word & 0xFFFF, word >> 16
    return word, struct.unpack(f"{order}I", reader.exactly(4, "an array"))[0]


def _read_field(reader: Reader, order: str) -> bytes:
    _, size = _read_tag(reader, order)
    if size > _MAX_FIELD:
        raise _damaged(reader)
    content = reader.exactly(size, "an array")
    reader.read(-reader.position % 8)
    return content


def _damaged(reader: Reader) -> DataError:
    return DataError(f"{reader.name} is damaged: an array's header makes no sense; download or copy it again")
