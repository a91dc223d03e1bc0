"""Runs one computation on every instruction set and several numbers of threads."""

import numpy as np

from typedtensor._native import engine


def assert_same_bytes_everywhere(compute, context=""):
    """`compute(threads)` gives a list of arrays."""
    original = engine.current_target()
    try:
        engine.select_target("scalar")
        expected = [np.asarray(array).tobytes() for array in compute(1)]
        for target in engine.supported_targets():
            engine.select_target(target)
            for threads in (1, 2, 5) if target == original else (3,):
                actual = [np.asarray(array).tobytes() for array in compute(threads)]
                is_same = actual == expected
                assert is_same, f"{target} on {threads} threads differs from scalar: {context}"
    finally:
        engine.select_target(original)
