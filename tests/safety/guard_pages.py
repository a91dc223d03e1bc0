"""Runs cases through the compiled module, on arrays that touch a page which cannot be read or written."""

import ctypes
import itertools
import math
import mmap
from functools import partial

import numpy as np

from tests.safety.arrays import assert_same, memory_of
from typedtensor._native import engine

MOST_ITEMS = 8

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
        if case.matrices is None and len(case.arrays[0]) <= MOST_ITEMS:
            print(f"{target}: as items, {case.name}", flush=True)
            items = [[guarded_copy(x[i, ...], i % 2) for i in range(len(x))] for x in case.arrays]
            for result, wanted in zip(case.run(items), expected, strict=True):
                assert_same(result, wanted, case.name)


def check_moments():
    """Sums read their source where it lies."""
    rng = np.random.default_rng(0)
    for dtype, channels, length in itertools.product(["u1", "f4"], [1, 3, 70], [1, 5, 191, 192, 257, 1000]):
        values = rng.integers(256, size=(rng.integers(1, 200), channels, length)).astype(dtype)
        for target, is_at_end in itertools.product(engine.supported_targets(), [False, True]):
            print(f"{target}: {dtype} {values.shape}", flush=True)
            engine.select_target(target)
            means, _ = engine.moments(guarded_copy(values, is_at_end), 2)
            np.testing.assert_allclose(means, values.mean((0, 2), "f8"), rtol=1e-12)
