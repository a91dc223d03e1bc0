"""Saved positions replay these draws, so they must equal their plain definitions index for index."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import typedtensor as tt
from typedtensor._native.engine import uniform
from typedtensor.data.samplers import _earliest

rng = np.random.default_rng(0)
WEIGHTS = {
    "one": np.ones(1),
    "a power of two, all equal": np.ones(1024),
    "random": rng.random(70_001),
    "mostly zero": rng.random(5000) * (rng.random(5000) < 0.02),
    "zero at both ends": np.pad(rng.random(30), 500),
    "skewed": 10.0 ** rng.uniform(-320, 0, 3000),
}


@pytest.mark.parametrize("count", [1, 63, 1000, 100_003])
@pytest.mark.parametrize("name", WEIGHTS)
def test_draws_with_replacement_invert_the_running_sum(name, count):
    bounds = np.cumsum(WEIGHTS[name] / WEIGHTS[name].max())
    expected = (bounds / bounds[-1]).searchsorted(uniform(count, 7, 3), side="right")
    assert_array_equal(tt.WeightedSampler(WEIGHTS[name], count).draw(7, 3), expected, strict=True)


@pytest.mark.parametrize("share", [0, 0.4, 1])
@pytest.mark.parametrize("name", WEIGHTS)
def test_draws_without_replacement_are_a_race_of_clocks(name, share):
    weights = WEIGHTS[name] / WEIGHTS[name].max()
    count = max(1, int(share * np.count_nonzero(weights)))
    with np.errstate(divide="ignore", over="ignore"):
        times = -np.log1p(-uniform(len(weights), 7, 3)) / weights
    drawn = tt.WeightedSampler(weights, count, replacement=False).draw(7, 3)
    assert_array_equal(drawn, np.argsort(times, kind="stable")[:count], strict=True)


@pytest.mark.parametrize("count", [1, 100, 999, 1000])
def test_times_that_differ_in_their_last_bits_or_not_at_all(count):
    times = 1 + rng.integers(3000, size=1000) * 2.0**-52
    assert_array_equal(_earliest(times, count), np.argsort(times, kind="stable")[:count])


@pytest.mark.parametrize("replacement", [False, True])
def test_a_weight_of_minus_zero_is_never_drawn(replacement):
    sampler = tt.WeightedSampler([-0.0, 1, -0.0, 2], 2, replacement=replacement)
    assert {index for epoch in range(20) for index in sampler.draw(0, epoch)} == {1, 3}
