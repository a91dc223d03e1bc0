"""The IDX file format: `00 00 TYPE RANK`, big-endian 32-bit sizes, big-endian data in C order."""

import os
import struct
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray

from typedtensor.core.errors import DataError, DTypeError, ShapeError
from typedtensor.core.tensor import Tensor, wrap
from typedtensor.data.storage_files import replacing
from typedtensor.formats import limits
from typedtensor.formats.files import CHUNK, File, reading

_TYPES = {0x08: ">u1", 0x09: ">i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def is_idx(head: bytes) -> bool:
    return len(head) >= 4 and head[:2] == b"\0\0" and head[2] in _TYPES


def read_array(file: File) -> NDArray[Any]:
    with reading(file) as reader:
        magic = reader.exactly(4, "its header")
        if not is_idx(magic):
            raise DataError(f"{file} is not an IDX file: it starts with the bytes {magic.hex(' ')}")
        shape = struct.unpack(f">{magic[3]}I", reader.exactly(4 * magic[3], "its header"))
        array = reader.array(np.dtype(_TYPES[magic[2]]), shape)
        reader.finish()
    return array


def read_idx(path: str | os.PathLike[str]) -> Tensor[Any, Any]:
    """Read an IDX file of any type and rank, plain or compressed with gzip, xz or bzip2.

    A plain file of bytes is mapped, and its tensor is read-only.
    """
    return wrap(read_array(Path(path).expanduser()))


def write_idx(path: str | os.PathLike[str], x: Tensor[Any, Any] | NDArray[Any]) -> None:
    """Write `x` as an IDX file, compressed if `path` ends in `.gz`, `.xz` or `.bz2`.

    IDX has no 64-bit integers, so `Int64` values are stored as `Int32` if they all fit.
    An existing file is replaced only once the new one is whole.
    """
    array, target = np.asarray(x), Path(path).expanduser()
    code = _type_code(array)
    if array.ndim > limits.MAX_RANK or max(array.shape, default=0) >= 1 << 32:
        raise ShapeError(
            f"write_idx(): got {array.shape}; IDX takes {limits.MAX_RANK} axes, each under 2**32"
        )
    pieces = np.nditer(
        array,
        ["external_loop", "buffered", "zerosize_ok"],
        op_dtypes=[_TYPES[code]],
        order="C",
        casting="same_kind",
        buffersize=CHUNK,
    )
    with replacing(target) as file, _compressing(file, target.suffix.lower()) as stream:
        stream.write(struct.pack(f">2xBB{array.ndim}I", code, array.ndim, *array.shape))
        for piece in pieces:
            stream.write(cast(NDArray[Any], piece).tobytes())


def _type_code(array: NDArray[Any]) -> int:
    stored = array.dtype.newbyteorder(">")
    if stored == ">i8" and array.min(initial=0) >= -(1 << 31) and array.max(initial=0) < 1 << 31:
        stored = np.dtype(">i4")
    for code, dtype in _TYPES.items():
        if stored == dtype:
            return code
    raise DTypeError(
        f"write_idx(): IDX cannot hold these {array.dtype.name} values; "
        "it takes UInt8, Int8, Int16, Int32, Float and Double"
    )


def _compressing(file: IO[bytes], suffix: str) -> Any:
    import bz2
    import gzip
    import lzma

    if suffix == ".gz":  # no name and no time, so that equal data gives equal files
        return gzip.GzipFile("", "wb", 6, file, mtime=0)
    if suffix == ".xz":
        return lzma.open(file, "wb")
    return bz2.open(file, "wb") if suffix == ".bz2" else nullcontext(file)
