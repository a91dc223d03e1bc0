"""Random parameters, recovered from the results: even over their whole range, and independent."""

import itertools

import numpy as np
import pytest
from scipy import stats

import typedtensor as tt
from tests.transforms.samples import coordinates, copies, whole_epoch

COUNT = 4000
# The seeds are fixed, so this is the chance that a right stream would have failed, not that a run does.
SIGNIFICANCE = 1e-3


def assert_uniform(values, low, high):
    margin = (high - low) / 200
    assert low - margin / 10 <= values.min() < low + margin
    assert high - margin < values.max() <= high + margin / 10
    assert stats.kstest(values, "uniform", (low, high - low)).pvalue > SIGNIFICANCE


def assert_even(values, options):
    found, counts = np.unique(values, return_counts=True)
    assert found.tolist() == list(options)
    assert stats.chisquare(counts).pvalue > SIGNIFICANCE


def assert_independent(*series):
    pairs = list(itertools.combinations(series, 2))
    for first, second in pairs:
        table = np.histogram2d(first, second, 4)[0]
        table = table[table.any(axis=1)][:, table.any(axis=0)]
        assert stats.chi2_contingency(table).pvalue > SIGNIFICANCE / len(pairs)


def warps(*transforms, count=COUNT, **settings):
    """The source-to-output matrices (N, 2, 2) and shifts (N, 2), on images of 31 x 41."""
    ds = copies(coordinates(31, 41), count).augment(*transforms).center_crop(3)
    result = whole_epoch(ds, **settings)[0].astype(float)
    inverse = np.stack([result[..., 1, 2] - result[..., 1, 0], result[..., 2, 1] - result[..., 0, 1]], -1) / 2
    matrices = np.linalg.inv(inverse)
    return matrices, np.einsum("nij,nj->ni", matrices, [20, 15] - result[..., 1, 1])


def angles(**settings):
    matrices = warps(tt.RandomRotation(40), **settings)[0]
    return np.degrees(np.arctan2(matrices[:, 0, 1], matrices[:, 0, 0]))


def test_affine_parameters():
    matrices, shifts = warps(tt.RandomAffine(degrees=(-10, 50), translate=(0.1, 0.2), scale=(0.8, 1.3)))
    degrees, scales = (
        np.degrees(np.arctan2(matrices[:, 0, 1], matrices[:, 0, 0])),
        np.linalg.det(matrices) ** 0.5,
    )
    assert_uniform(degrees, -10, 50)
    assert_uniform(scales, 0.8, 1.3)
    assert_uniform(shifts[:, 0], -4.1, 4.1)
    assert_uniform(shifts[:, 1], -6.2, 6.2)
    assert_independent(degrees, scales, *shifts.T)


def test_a_single_number_is_a_symmetric_range_on_both_axes():
    assert_uniform(angles(), -40, 40)
    assert_uniform(warps(tt.RandomScale(0.2))[0][:, 0, 0], 0.8, 1.2)
    for translate in 0.1, (-0.1, 0.1), np.float32(0.1), np.array(0.1):
        assert_uniform((warps(tt.RandomTranslate(translate))[1] / [41, 31]).ravel(), -0.1, 0.1)
    matrices = warps(tt.RandomShear(25))[0]
    leans = np.degrees(np.arctan([matrices[:, 0, 1], matrices[:, 1, 0]]))
    for values in leans:
        assert_uniform(values, -25, 25)
    assert_independent(*leans)


def test_samples_epochs_and_seeds_are_independent():
    first = angles(count=COUNT + 16)
    others = [angles(epoch=1), angles(epoch=2), angles(seed=1), angles(seed=1, epoch=1), angles(seed=2**32)]
    assert_independent(*(first[lag : lag + COUNT] for lag in (0, 1, 2, 16)), *others)


def test_steps_are_independent():
    ds = copies(coordinates(5, 5), COUNT).random_crop(5, 1)
    result = whole_epoch(ds.augment(tt.RandomFlip("vertical"), tt.RandomFlip(), tt.RandomFlip()))[0]
    flips = result[:, 0, 2, 1] > result[:, 0, 2, 3], result[:, 1, 1, 2] > result[:, 1, 3, 2]
    assert_even(flips[0], [False, True])
    assert_independent(*np.array(flips, int), *result[:, :, 2, 2].T)
    # The sum of two uniform shifts is triangular only if they are independent.
    shifts = warps(tt.RandomTranslate(0.1), tt.RandomTranslate(0.1))[1]
    assert stats.kstest(shifts[:, 0], "triang", (0.5, -8.2, 16.4)).pvalue > SIGNIFICANCE


def test_steps_that_draw_nothing_change_no_draws():
    ds = copies(coordinates(9, 9), 50)
    plain = whole_epoch(ds.random_crop(5).augment(tt.RandomFlip()))[0]
    longer = ds.center_crop(9).random_crop(5).standardize(0, 1).augment(tt.RandomFlip())
    assert np.array_equal(whole_epoch(longer)[0], plain)


def test_a_crop_reaches_both_ends_of_its_padding():
    result = whole_epoch(copies(coordinates(12, 12), COUNT).random_crop(12, pad=4))[0]
    x, y = result[:, :, 6, 6].T - 6
    assert_even(x, range(-4, 5))
    assert_even(9 * (y + 4) + x + 4, range(81))


def test_a_cutout_lies_anywhere_inside():
    holes = whole_epoch(copies(np.ones((1, 7, 9), np.uint8), COUNT).augment(tt.Cutout((3, 4))))[0] == 0
    assert (holes.sum(axis=(1, 2, 3)) == 12).all()
    assert_even(holes.reshape(COUNT, -1).argmax(axis=1), [9 * y + x for y in range(5) for x in range(6)])


def test_resized_crops_and_erased_boxes():
    ds = copies(coordinates(100, 100), 1500)
    settings = {"scale": (0.1, 0.4), "ratio": (0.5, 1.0)}
    crops = whole_epoch(ds.random_resized_crop(100, **settings))[0]
    crop_sides = (crops[:, :, -1, -1] - crops[:, :, 0, 0] + 1).T
    holes = whole_epoch(ds.augment(tt.RandomErasing(1, value=-1, **settings)))[0][:, 0] < 0
    hole_sides = [holes.any(axis).sum(axis=1) for axis in (2, 1)]
    # A crop's ratio is width over height, and an erased box's is height over width.
    for first, second in crop_sides, hole_sides:
        assert stats.kstest(first * second, "uniform", (1000, 3000)).pvalue > SIGNIFICANCE
        assert stats.kstest(np.log2(first / second), "uniform", (-1, 1)).pvalue > SIGNIFICANCE


def test_colour_factors():
    def jittered(pixels, **settings):
        image = np.array(pixels, np.float32).T[:, None]
        return whole_epoch(copies(image, COUNT, max_value=1).augment(tt.ColorJitter(**settings)))[0][:, :, 0]

    assert_uniform(jittered([[0.25]], brightness=0.4).ravel() * 4, 0.6, 1.4)
    assert_uniform(jittered([[0.25]], brightness=1.5).ravel() * 4, 0, 2.5)
    assert_uniform(np.diff(jittered([[0.4], [0.5]], contrast=(0.5, 3))).ravel() * 10, 0.5, 3)
    assert_uniform(np.ptp(jittered([[0.5, 0.4, 0.4]], saturation=0.3), axis=1).ravel() * 10, 0.7, 1.3)
    red, green, blue = jittered([[1, 0, 0]], hue=0.1)[..., 0].T
    assert (red == 1).all()
    assert_uniform((green - blue) / 6, -0.1, 0.1)


def test_colour_changes_come_in_either_order():
    # Brightness first clips both pixels to white; contrast first makes them 0.5, and then 0.75.
    ds = copies(np.array([[[0, 1]]], np.float32), COUNT, max_value=1)
    result = whole_epoch(ds.augment(tt.ColorJitter((1.5, 1.5), (0, 0))))[0]
    assert_even(result[:, 0, 0, 0], [0.5, 0.75])


def test_blur_sigma():
    spike = np.pad(np.ones((1, 1, 1), np.float32), [(0, 0), (0, 0), (3, 3)])
    result = whole_epoch(copies(spike, COUNT).augment(tt.GaussianBlur(3, (0.5, 2))))[0][:, 0, 0]
    assert_uniform((2 * np.log(result[:, 3] / result[:, 2])) ** -0.5, 0.5, 2)


EVERY_TRANSFORM = [
    lambda p: tt.RandomAffine((20, 30), p=p),
    lambda p: tt.RandomRotation((20, 30), p=p),
    lambda p: tt.RandomScale((2, 3), p=p),
    lambda p: tt.RandomShear((20, 30), p=p),
    lambda p: tt.RandomTranslate([(0.2, 0.3), 0], p=p),
    lambda p: tt.RandomFlip(p=p),
    lambda p: tt.RandomPerspective(p=p),
    lambda p: tt.Elastic(p=p),
    lambda p: tt.Cutout(2, p=p),
    lambda p: tt.RandomErasing(p=p),
    lambda p: tt.ColorJitter((0.2, 0.3), p=p),
    lambda p: tt.RandomGrayscale(p=p),
    lambda p: tt.RandomInvert(p=p),
    lambda p: tt.RandomPosterize(2, p=p),
    lambda p: tt.RandomSolarize(100, p=p),
    lambda p: tt.RandomAutocontrast(p=p),
    lambda p: tt.RandomEqualize(p=p),
    lambda p: tt.RandomAdjustSharpness(0, p=p),
    lambda p: tt.GaussianBlur(3, 1, p=p),
    lambda p: tt.GaussianNoise(p=p),
    lambda p: tt.RandAugment(4, p=p),
    lambda p: tt.OneOf(tt.RandomInvert(1), tt.Cutout(2), p=p),
]


@pytest.mark.parametrize("make", EVERY_TRANSFORM, ids=lambda make: make(1).name)
def test_p_is_the_share_of_samples_changed(make):
    image = np.random.default_rng(0).integers(50, 150, (3, 20, 20), np.uint8)
    for p in 0, 0.3, 1:
        changed = (whole_epoch(copies(image, 1000).augment(make(p)))[0] != image).any(axis=(1, 2, 3))
        assert changed.mean() == pytest.approx(p, abs=0.05 if p == 0.3 else 0.002)


def test_one_of_follows_its_weights_and_each_keeps_its_p():
    options = [tt.Cutout(1, 1), tt.Cutout(1, 2), tt.Cutout(1, 3, p=0.5)]
    ds = copies(np.zeros((1, 1, 1), np.uint8), COUNT)
    counts = np.bincount(whole_epoch(ds.augment(tt.OneOf(options, weights=(1, 0, 3))))[0].ravel())
    assert counts[2] == 0
    assert stats.chisquare(counts[[0, 1, 3]], np.array([3, 2, 3]) * COUNT / 8).pvalue > SIGNIFICANCE
    assert_even(whole_epoch(ds.augment(tt.OneOf(*options[:2])))[0], [1, 2])


def test_noise_is_normal_and_white():
    ds = copies(np.zeros((3, 64, 64), np.float32), 64).augment(tt.GaussianNoise(0.5, 2, clip=False))
    noise, later = ((whole_epoch(ds, epoch=epoch)[0].astype(float) - 0.5) / 2 for epoch in (0, 1))
    assert stats.kstest(noise.ravel(), "norm").pvalue > SIGNIFICANCE
    assert (
        stats.binomtest(int((abs(noise) > 3.5).sum()), noise.size, 2 * stats.norm.sf(3.5)).pvalue
        > SIGNIFICANCE
    )
    # Every lag along samples, channels, rows and columns at once, for values and for their sizes.
    for values in noise, (noise**2 - 1) / 2**0.5:
        correlations = np.fft.ifftn(abs(np.fft.fftn(values)) ** 2).real.ravel()[1:] / noise.size**0.5
        assert abs(correlations).max() < 7
    assert abs((noise * later).sum()) / noise.size**0.5 < 4


def test_noise_on_bytes_is_in_shares_of_white_and_clipped():
    image = np.array([0, 128, 255], np.uint8).reshape(3, 1, 1) + np.zeros((50, 50), np.uint8)
    black, grey, white = whole_epoch(copies(image, 20).augment(tt.GaussianNoise()))[0].swapaxes(0, 1)
    assert (grey.mean(), grey.std()) == pytest.approx((128, 25.5), abs=0.4)
    assert black.max() < 128 < white.min()


def test_random_erasing_noise():
    ds, erase = (
        copies(np.full((2, 30, 30), 9, np.float32), 200, max_value=4),
        tt.RandomErasing(1, value="random"),
    )
    pixels, scaled = whole_epoch(ds.augment(erase))[0], whole_epoch(ds.standardize(0, 1).augment(erase))[0]
    assert_uniform(pixels[pixels != 9], 0, 4)
    assert stats.kstest(scaled[scaled != 9], "norm").pvalue > SIGNIFICANCE
