"""Pickles a view of a mapped file as the file's path."""

import mmap
import os
import zlib
from typing import Any, NamedTuple

import numpy as np

from typedtensor.core import DataError
from typedtensor.data.arguments import Array

_PROBES = 64
_PROBE_BYTES = 256


class MappedView(NamedTuple):
    """Where an array lies in a file."""

    path: str
    start: int
    size: int
    checksum: int
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]

    def open(self) -> Array:
        try:
            region = np.memmap(self.path, np.uint8, "r", self.start, (self.size,))
        except (OSError, ValueError) as error:
            raise DataError(f"cannot map {self.path}, where the pickled dataset lies: {error}") from error
        if _checksum(region) != self.checksum:
            raise DataError(f"{self.path} has changed since the dataset was pickled; open it again")
        return np.ndarray(self.shape, self.dtype, region, self.offset, self.strides)


def pack(array: Array | None) -> Array | MappedView | None:
    """The array's place in a file, if the file still holds it; otherwise the array."""
    root: Any = array
    while isinstance(root, np.ndarray) and not isinstance(root.base, mmap.mmap):
        root = root.base
    # A copy-on-write mapping may hold changes that the file does not.
    if array is None or not isinstance(root, np.memmap) or root.filename is None or root.mode == "c":
        return array
    region = np.asarray(root).ravel(order="K").view(np.uint8)
    offset = array.ctypes.data - region.ctypes.data
    view = MappedView(
        os.fspath(root.filename), root.offset, region.size, _checksum(region),
        offset, array.shape, array.strides, array.dtype,
    )  # fmt: skip
    try:
        view.open()
    except DataError:
        return array
    return view


def unpack(packed: Array | MappedView | None) -> Array | None:
    return packed.open() if isinstance(packed, MappedView) else packed


def _checksum(region: Array) -> int:
    """Tells one file from another by pieces spread over it, at a cost that does not grow with it."""
    step = max(_PROBE_BYTES, region.size // _PROBES)
    starts = [*range(0, region.size, step), max(0, region.size - _PROBE_BYTES)]
    return zlib.crc32(b"".join(region[start : start + _PROBE_BYTES].tobytes() for start in starts))
