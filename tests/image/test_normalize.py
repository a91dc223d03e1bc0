import numpy as np
import pytest

import typedtensor as tt
from tests.image.reference import assert_within, interleaved, white_noise

MEAN, STD = np.array([0.49, 0.1, 1.0, 0.0, 0.3]), np.array([0.25, 0.31, 1.0, 2.0, 0.05])
# A few float32 roundings of values up to 20.
TOLERANCE = 4e-6


@pytest.mark.parametrize(("dtype", "white"), [(np.uint8, 255), (np.uint16, 65535)])
@pytest.mark.parametrize(
    "shape",
    [(), (0,), (1,), (7, 3), (2, 1, 28, 28), (3, 70_001), (70_001,), (1, 1, 239, 241), (2, 3, 1, 5, 2)],
)
def test_one_mean_and_std(shape, dtype, white):
    x = white_noise(shape, dtype)
    result = tt.normalize(x, 0.1307, 0.3081)
    assert (result.dtype, result.shape) == (tt.Float, shape)
    np.testing.assert_allclose(result, (x / white - 0.1307) / 0.3081, rtol=0, atol=TOLERANCE)


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("rest", [(), (11,), (1, 1), (9, 35), (2, 3, 4)])
def test_one_for_each_channel(rest, channels):
    x = white_noise((4, channels, *rest))
    mean, std = (values[:channels].reshape(-1, *[1] * len(rest)) for values in (MEAN, STD))
    views = [x, np.asfortranarray(x), *([interleaved(x)] if x.ndim == 4 else [])]
    for view in views:
        assert_within(tt.normalize(view, MEAN[:channels], STD[:channels]), (x / 255 - mean) / std, TOLERANCE)


def test_every_tail_length():
    for length in range(1, 131):
        x = white_noise((1, length), seed=length)
        assert_within(tt.normalize(x), x / 255, 1.2e-7, length)


def test_black_and_white_become_0_and_1():
    assert tt.normalize(np.array([0, 255], np.uint8)).tolist() == [0, 1]
    assert tt.normalize(np.array([0, 65535], np.uint16)).tolist() == [0, 1]


@pytest.mark.parametrize("dtype", [tt.Half, tt.BFloat16])
def test_narrow_floats_are_the_float_result_rounded(dtype):
    narrow = np.float16 if dtype is tt.Half else pytest.importorskip("ml_dtypes").bfloat16
    levels = np.arange(65536, dtype=np.uint16)
    expected = tt.normalize(levels, 0.45, 0.22).numpy().astype(narrow)
    assert tt.normalize(levels, 0.45, 0.22, dtype).numpy().tobytes() == expected.tobytes()
    # Ties, subnormals and overflow.
    floats = (np.arange(1, 0x7F800, dtype=np.uint32) << 12).view(np.float32)
    with np.errstate(over="ignore"):
        assert tt.standardize(floats, dtype=dtype).numpy().tobytes() == floats.astype(narrow).tobytes()


@pytest.mark.parametrize("dtype", ["u1", "u2", "i1", "i2", "i4", "i8", "f2", "f4", "f8"])
def test_standardize_does_not_divide_by_255(dtype):
    x = (white_noise((5, 2, 9)) // 2).astype(dtype)
    expected = (x.astype(float) - [[60], [-3]]) / [[30], [7]]
    assert_within(tt.standardize(x, (60, -3), (30, 7)), expected, TOLERANCE)


@pytest.mark.parametrize("dtype", [np.int64, np.float64])
def test_standardize_keeps_small_differences_of_large_values(dtype):
    x = (1_700_000_000 + np.arange(10)).astype(dtype)
    assert_within(tt.standardize(x, 1_700_000_004, 2), (np.arange(10) - 4) / 2, TOLERANCE)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"mean": 127.5}, ValueError, "pixel units"),
        ({"mean": -0.1}, ValueError, "0 to 1"),
        ({"std": 0}, ValueError, "above 0"),
        ({"std": (1, -1, 1)}, ValueError, "above 0"),
        ({"std": np.nan}, ValueError, "finite"),
        ({"mean": (0.1, 0.2)}, tt.ShapeError, "3 channels"),
        ({"dtype": tt.UInt8}, tt.DTypeError, "Float, Half or BFloat16"),
        ({"x": np.zeros((2, 3), np.float32)}, tt.DTypeError, "standardize"),
        ({"x": np.zeros(3, np.uint8), "mean": (0, 0, 0)}, tt.ShapeError, r"\(N, C"),
    ],
)
def test_bad_arguments_are_named(change, error, message):
    with pytest.raises(error, match=message):
        tt.normalize(**{"x": np.zeros((2, 3, 4, 4), np.uint8)} | change)


@pytest.mark.parametrize("kind", [list, np.array])
def test_a_setting_that_is_changed_in_place_is_read_again(kind):
    x, mean = np.full((1, 2, 3), 10, np.uint8), kind([1.0, 2.0])
    assert tt.standardize(x, mean).numpy()[0, :, 0].tolist() == [9, 8]
    mean[1] = 5.0
    assert tt.standardize(x, mean).numpy()[0, :, 0].tolist() == [9, 5]


def test_the_same_settings_serve_arrays_that_differ():
    x = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    for array in x, x[:, ::-1], x.reshape(4, 3, 2), x.astype(np.uint16), x:
        assert np.array_equal(tt.standardize(array, 1.0, 2.0), (array - 1.0) / 2)
