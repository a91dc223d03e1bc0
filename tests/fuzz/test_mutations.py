"""A quick, seeded pass over the fuzzer's targets, which needs no fuzzer."""

import random

import pytest

from tests.fuzz.targets import TARGETS, check, prepare


@pytest.mark.parametrize("target", TARGETS)
def test_seeds_open_and_damaged_seeds_open_or_are_refused(tmp_path, target):
    pytest.importorskip("pyarrow")
    pytest.importorskip("scipy")
    path, rng, refused = prepare(target, tmp_path), random.Random(0), 0
    for seed in TARGETS[target][1]():
        assert check(path, seed)
        for _ in range(60):
            content = bytearray(seed)
            for _ in range(rng.randint(1, 3)):
                # Headers are at the start of most formats, and at the end of zip and Parquet.
                content[rng.randrange(-min(len(seed), 100), min(len(seed), 200))] = rng.randrange(256)
            refused += not check(path, content)
    assert refused
