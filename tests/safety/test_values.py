"""NaN, infinite and huge numbers give the right result or a clear error."""

import numpy as np
import pytest

import typedtensor as tt
from tests.safety.arrays import EXTREMES, assert_same, random_values
from tests.safety.programs import pick, wild_matrices

pytestmark = pytest.mark.usefixtures("target")

IDENTITY = np.eye(2, 3)
NOT_FINITE = [np.nan, np.inf, -np.inf]


def picture(dtype="float32"):
    return np.arange(50, 50 + 2 * 7 * 9, dtype=dtype).reshape(1, 2, 7, 9)


@pytest.mark.parametrize("value", NOT_FINITE)
@pytest.mark.parametrize("entry", range(6))
def test_a_matrix_that_is_not_finite_is_named(value, entry):
    matrices = np.stack([IDENTITY] * 3)
    matrices[2].flat[entry] = value
    with pytest.raises(ValueError, match="matrix 2 is not finite"):
        tt.warp_affine(np.zeros((3, 1, 4, 4), np.uint8), matrices)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("shift", [1e5, 2.0**31, 2.0**32, 1e19, 1e39, 1e308])
def test_far_shifts_give_the_padding(dtype, shift):
    images = picture(dtype)
    for sign, column in (1, 0), (-1, -1):
        matrix = [[1, 0, sign * shift], [0, 1, 0]]
        assert (tt.warp_affine(images, matrix, fill=3).numpy() == 3).all()
        assert (tt.warp_affine(images, matrix, padding="edge").numpy() == images[..., [column]]).all()
        # Reflection repeats every 16 columns.
        columns = [(x - sign * int(shift)) % 16 for x in range(9)]
        expected = np.pad(images, [(0, 0)] * 3 + [(0, 7)], "reflect")[..., columns]
        assert_same(tt.warp_affine(images, matrix, padding="reflect"), expected)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("zoom", [1e6, 1e20, 1e39, 1e150])
def test_a_huge_zoom_shows_one_pixel(dtype, zoom):
    images = picture(dtype)
    result = tt.warp_affine(images, [[zoom, 0, -2 * zoom], [0, zoom, -3 * zoom]]).numpy()
    np.testing.assert_allclose(result, np.broadcast_to(images[..., 3:4, 2:3], images.shape), atol=0.05)


def test_any_matrix_is_refused_or_gives_values_of_the_image():
    outcomes = set()
    for seed in range(400):
        rng = np.random.default_rng(seed)
        images, padding = picture(pick(rng, "uint8", "float32")), pick(rng, "constant", "edge", "reflect")
        try:
            result = tt.warp_affine(images, wild_matrices(rng, 1), padding=padding, fill=100).numpy()
        except ValueError as error:
            outcomes.add(str(error).split(": ")[1])
        else:
            outcomes.add("warped")
            assert images.min() - 0.05 <= result.min() <= result.max() <= images.max() + 0.05, seed
    assert {"warped", "the matrix is not finite"} < outcomes
    assert all(outcome.startswith("the matrix ") for outcome in outcomes - {"warped"})


@pytest.mark.parametrize("value", [*NOT_FINITE, 1e39, pytest.param(10**400, id="10**400")])
@pytest.mark.parametrize(
    ("name", "attempt"),
    [
        ("fill", lambda value: tt.warp_affine(picture(), IDENTITY, fill=value)),
        ("fill", lambda value: tt.Dataset(picture()).augment(tt.Cutout(2, value))),
        ("fill", lambda value: tt.Dataset(picture()).random_crop(4, 1, "constant", value)),
        ("mean", lambda value: tt.standardize(picture(), value)),
        ("std", lambda value: tt.normalize(picture("uint8"), 0, value)),
        ("degrees", lambda value: tt.RandomAffine(value)),
        ("brightness", lambda value: tt.ColorJitter(value)),
        ("sigma", lambda value: tt.GaussianBlur(3, value)),
        ("alpha", lambda value: tt.Elastic(value)),
        ("p", lambda value: tt.RandomFlip(p=value)),
        ("max_value", lambda value: tt.Dataset(picture(), max_value=value)),
        ("mixup", lambda value: tt.Dataset(picture(), [0]).mix(2, mixup=value)),
    ],
)
def test_settings_that_no_float_holds_are_named(name, attempt, value):
    with pytest.raises(ValueError, match=f"{name} is "):
        attempt(value)


@pytest.mark.parametrize("fill", [-1, 256, 3e38])
def test_a_fill_must_fit_the_pixels(fill):
    with pytest.raises(ValueError, match="cannot hold"):
        tt.warp_affine(picture("uint8"), IDENTITY, fill=fill)


@pytest.mark.parametrize("fill", [3.4e38, -3.4e38])
def test_the_largest_fill_blends_without_overflow(fill):
    images = np.full((1, 1, 3, 20), -fill, np.float32)
    result = tt.warp_affine(images, [[1, 0, 1.25], [0, 1, 0]], fill=fill).numpy()
    np.testing.assert_allclose(result[0, 0, 1, :3], [fill, -fill / 2, -fill], rtol=1e-6)


def test_exact_moves_keep_any_pixel():
    images = random_values(np.random.default_rng(0), (4, 3, 21, 21), "float32", is_wild=True)
    assert_same(tt.warp_affine(images, IDENTITY), images)
    assert_same(tt.warp_affine(images, tt.Affine.rotation(90)), np.rot90(images, axes=(2, 3)))
    assert_same(tt.resize(images, 21), images)
    steps = tt.Dataset(images).augment(tt.RandomFlip(p=1)).center_crop(19).channels_last()
    assert_same(steps.sample(0, 4).inputs, images[..., 1:-1, -2:0:-1].transpose(0, 2, 3, 1))


@pytest.mark.parametrize("value", NOT_FINITE)
@pytest.mark.parametrize(
    "function",
    [
        lambda x: tt.warp_affine(x, tt.Affine.rotation(30)),
        lambda x: tt.resize(x, 27),
        lambda x: tt.resize(x, 60),
        lambda x: tt.Dataset(x).augment(tt.GaussianBlur(3, 1)).sample(0, len(x)).inputs,
    ],
)
def test_a_pixel_that_is_not_finite_spoils_its_neighbours_alone(function, value):
    clean = random_values(np.random.default_rng(0), (3, 2, 41, 41), "float32")
    spoilt = clean.copy()
    spoilt[1, 0, 20, 20] = value
    result, expected = function(spoilt).numpy(), function(clean).numpy()
    changed = np.argwhere(result != expected)
    assert not np.isfinite(result[result != expected]).any()
    assert len(changed)
    assert (changed[:, :2] == (1, 0)).all()
    assert np.abs(changed[:, 2:] - (result.shape[2] - 1) / 2).max() <= 2


@pytest.mark.parametrize("source", ["float16", "float32", "float64"])
@pytest.mark.parametrize("dtype", [tt.UInt8, tt.UInt16, tt.Int8, tt.Int16, tt.Int32, tt.Int64])
def test_conversion_to_integers_saturates_and_zeroes_nan(source, dtype):
    with np.errstate(over="ignore"):
        values = np.array(EXTREMES * 3).astype(source)
    result = tt.Dataset(values[None]).to(dtype)[0][0].numpy()
    low, high = np.iinfo(result.dtype).min, np.iinfo(result.dtype).max
    assert result.tolist() == [0 if x != x else round(min(max(x, low), high)) for x in values.tolist()]


@pytest.mark.parametrize("place", [0, 7, 16, 47, 50])
@pytest.mark.parametrize("large", [2**31 - 128, 2**31, -(2**31), -(2**31) - 256, 2**32, -(2**32), 2**62])
def test_one_large_value_among_small_ones_passes_between_float_and_int64(large, place):
    floats = np.arange(-25, 26, dtype=np.float32) / 2
    floats[place] = large
    wholes = np.rint(floats).astype(np.int64)
    assert tt.Dataset(floats[None]).to(tt.Int64)[0][0].tolist() == wholes.tolist()
    assert tt.Dataset(wholes[None]).to(tt.Float)[0][0].tolist() == wholes.tolist()


@pytest.mark.parametrize("dtype", [tt.Int8, tt.Int32])
def test_nan_becomes_zero_before_another_step_too(dtype):
    images = np.full((1, 1, 2, 20), np.nan, np.float32)
    assert not tt.Dataset(images).to(dtype).standardize()[0][0].numpy().any()


def test_standardize_passes_nan_and_infinity_on():
    values = np.array([*NOT_FINITE, 3e38, 1] * 7, np.float32)
    assert_same(tt.standardize(values, 0, 0.5), np.array([*NOT_FINITE, np.inf, 2] * 7, np.float32))


@pytest.mark.parametrize("kind", ["mixup", "cutmix"])
@pytest.mark.parametrize("alpha", [5e-324, 1e-30, 1e6])
def test_mixed_targets_sum_to_one_for_any_alpha(kind, alpha):
    dataset = tt.Dataset(np.zeros((64, 1, 8, 8), np.uint8), np.arange(64)).mix(64, **{kind: alpha})
    np.testing.assert_allclose(dataset.sample(0, 64).targets.numpy().sum(1), 1, rtol=1e-6)


@pytest.mark.parametrize("label", [-1, 10, 2**24 + 1, 2**32, 2**63 - 1, -(2**63)])
def test_a_label_out_of_range_names_its_sample(label):
    with pytest.raises(tt.DataError, match="sample 1 has the label"):
        tt.Dataset(np.zeros(2), np.array([0, label])).one_hot(10).sample(0, 2)


@pytest.mark.parametrize("index", [3, -4, 2**32, 2**63 - 1, -(2**63), 2**64 - 1])
def test_an_index_out_of_range_is_named(index):
    with pytest.raises(IndexError, match=f"index {index} is out of range for 3 rows"):
        tt.gather(np.zeros((3, 2)), [index])
