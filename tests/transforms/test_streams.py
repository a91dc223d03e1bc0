"""The random streams. Saved loader states depend on them, so the golden values here never change."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

import typedtensor as tt
from tests.image.targets import assert_same_bytes_everywhere
from tests.transforms.philox import Draws, philox
from tests.transforms.samples import coordinates, copies, whole_epoch
from typedtensor._native.engine import Order, uniform

SIGNIFICANCE = 1e-3


def shuffled(length, seed=0, epoch=0, count=None):
    count = count or length
    return Order(length, seed, epoch, shuffle=True).take((0, 1, count, count))


def test_the_python_philox_gives_the_published_answers():
    # The known-answer vectors of Random123, the authors' library.
    assert philox([0] * 4, [0] * 2) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    assert philox([0xFFFFFFFF] * 4, [0xFFFFFFFF] * 2) == [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]
    pi = [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344, 0xA4093822, 0x299F31D0]
    assert philox(pi[:4], pi[4:]) == [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]


@pytest.mark.parametrize(("seed", "epoch"), [(0, 0), (1, 7), (2**64 - 1, 2**32 - 1), (0x123456789ABCDEF, 3)])
def test_uniform_is_philox(seed, epoch):
    streams = [Draws(seed, epoch, position, 1) for position in range(20)]
    expected = [((draws.bits() << 32 | draws.bits()) >> 11) / 2**53 for draws in streams]
    assert uniform(20, seed, epoch).tolist() == expected


def test_positions_beyond_32_bits_have_their_own_draws():
    ds, position = copies(coordinates(1, 1000), 1).random_crop(1), 2**40 + 5
    pipeline = ds.steps.bind(np.broadcast_to(coordinates(1, 1000), (2**41, 2, 1, 1000)), None)
    draws = Draws(0, 0, position, 2)
    expected = draws.integer(0, 0), draws.integer(0, 999)
    assert pipeline.batch(Order(2**41), (position, 1, 1, 1), 1)[0].ravel().tolist() == list(expected[::-1])


def test_golden_orders():
    assert shuffled(10).tolist() == [2, 4, 8, 9, 6, 0, 5, 1, 3, 7]
    assert shuffled(60_000, seed=42, epoch=3, count=6).tolist() == [35049, 33733, 9918, 8926, 55827, 17030]
    assert shuffled(10**12, seed=2**64 - 1, count=3).tolist() == [329885629441, 871876679581, 364156929152]
    assert uniform(2, seed=42, epoch=3).tolist() == [0.5640531421820594, 0.47436865612123336]


def test_golden_augmentations():
    def first_pixels(ds):
        return whole_epoch(ds, seed=42, epoch=3)[0][:, 0, 0, 0].tolist()

    ds = copies(coordinates(50, 50), 6, max_value=100)
    assert first_pixels(ds.random_crop(10)) == [36, 21, 40, 16, 33, 24]
    assert first_pixels(ds.random_crop(10).augment(tt.RandomFlip())) == [45, 21, 49, 25, 42, 33]
    assert first_pixels(ds.random_resized_crop(50)) == [0, 8, 11, 5, 6, 0]
    warp = tt.RandomAffine(30, 0.1, 0.2, 10)
    assert first_pixels(ds.augment(warp).center_crop(10)) == pytest.approx(
        [18.98, 20.17, 13.57, 21.4, 17.13, 21.66], abs=0.01
    )
    grey = ds.center_crop(10)
    assert first_pixels(grey.augment(tt.ColorJitter(0.5, 0.5))) == pytest.approx(
        [11.75, 10.59, 12.56, 25.63, 21.37, 14.77], abs=0.01
    )
    assert first_pixels(grey.augment(tt.GaussianNoise())) == pytest.approx(
        [8.71, 22.03, 20.49, 16.0, 8.32, 18.46], abs=0.01
    )


@pytest.mark.parametrize("length", [1, 2, 3, 16, 255, 256, 257, 1000, 65_537])
def test_a_shuffle_is_a_permutation_on_every_target(length):
    assert np.array_equal(np.sort(shuffled(length, seed=length)), np.arange(length))
    assert_same_bytes_everywhere(lambda threads: [shuffled(length, seed=length)])


@pytest.mark.parametrize("length", [2, 3, 5])
def test_every_order_of_a_short_epoch_is_as_likely(length):
    orders = [shuffled(length, epoch=epoch) for epoch in range(6000)]
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == math.factorial(length)
    assert stats.chisquare(counts).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("length", [256, 300, 60_000])
def test_neighbours_land_anywhere(length):
    """Over seeds, for positions that share one digit of the Feistel network."""
    apart = math.ceil(length**0.5)
    orders = np.array([shuffled(length, seed, count=apart + 1)[[0, 1, apart]] for seed in range(10_000)])
    assert stats.chisquare(np.bincount(orders[:, 0] * 4 // length)).pvalue > SIGNIFICANCE
    for other in 1, 2:
        gaps = (orders[:, other] - orders[:, 0]) % length
        for cells in (lambda gap: gap * 16 // length), (lambda gap: gap % apart):
            expected = np.bincount(cells(np.arange(1, length))) * len(gaps) / (length - 1)
            assert stats.chisquare(np.bincount(cells(gaps)), expected).pvalue > SIGNIFICANCE


def test_a_sorted_set_gives_well_mixed_batches():
    length, size = 60_000, 100
    orders = [shuffled(length, seed, epoch) for seed, epoch in [(0, 0), (0, 1), (1, 0)]]
    for order in orders:
        # Classes in blocks, and classes in turn.
        for labels in order * 10 // length, order % 10:
            table = [np.bincount(batch, minlength=10) for batch in labels.reshape(-1, size)]
            assert SIGNIFICANCE < stats.chi2_contingency(table).pvalue < 1 - SIGNIFICANCE
    for first, second in itertools.combinations([np.arange(length), *orders], 2):
        assert stats.pearsonr(first, second).pvalue > SIGNIFICANCE
        # Of the pairs that shared a batch, as many do so again as chance gives.
        meetings = np.unique(
            np.argsort(first) // size * length + np.argsort(second) // size, return_counts=True
        )[1]
        expected = length * (size - 1) / 2 * (size - 1) / (length - 1)
        assert (meetings * (meetings - 1) / 2).sum() == pytest.approx(expected, abs=4 * expected**0.5)
