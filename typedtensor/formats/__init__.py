"""One reader for each file format. Readers give plain arrays, and `load` makes a `Dataset` of them."""

from typedtensor.data.cache import cached
from typedtensor.formats.idx import read_idx, write_idx
from typedtensor.formats.loading import load

__all__ = ["cached", "load", "read_idx", "write_idx"]
