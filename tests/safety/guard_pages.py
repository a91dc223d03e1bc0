"""Runs cases through the compiled module, on arrays that touch a page which cannot be read or written."""

import ctypes
import math
import mmap
from functools import partial

import numpy as np

from tests.safety.arrays import assert_same, memory_of
from typedtensor._native import engine

mprotect = ctypes.CDLL(None).mprotect
mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]


def guarded_empty(shape, dtype, is_at_end):
    size = math.prod(shape) * np.dtype(dtype).itemsize
    inside = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, inside + 2 * mmap.PAGESIZE, mmap.MAP_PRIVATE), np.uint8)
    memory[:] = 0xA5
    for start in (0, mmap.PAGESIZE + inside):
        assert mprotect(memory.ctypes.data + start, mmap.PAGESIZE, 0) == 0
    return np.ndarray(shape, dtype, memory, mmap.PAGESIZE + (inside - size) * is_at_end)


def guarded_copy(array, is_at_end):
    """With the same strides."""
    memory, offset = memory_of(array)
    copy = guarded_empty(memory.shape, np.uint8, is_at_end)
    copy[:] = memory
    return np.ndarray(array.shape, array.dtype, copy, offset, array.strides) if array.size else array


def check(cases):
    """Prints each run's name before it starts, since an overrun ends the process."""
    for case in cases:
        expected = case.expected()
        for is_at_end in (False, True):
            arrays = [guarded_copy(array, is_at_end) for array in case.arrays]
            for target in engine.supported_targets():
                print(f"{target}: {case.name}", flush=True)
                engine.select_target(target)
                results = case.run(arrays, partial(guarded_empty, is_at_end=is_at_end))
                for result, wanted in zip(results, expected, strict=True):
                    assert_same(result, wanted, case.name)
