"""Sources whose dtype or strides the kernels do not read, and which are converted on the way."""

import ml_dtypes
import numpy as np
import pytest

import typedtensor as tt
from tests.image.reference import interleaved, white_noise
from tests.safety.programs import NUMPY_DTYPES
from typedtensor.core import dtypes

GEOMETRY = {
    "crop": lambda data: data.random_crop((20, 31)),
    "most of it": lambda data: data.random_crop((140, 150)),
    "padded crop": lambda data: data.random_crop(40, 60, "reflect"),
    "flips, then a crop": lambda data: data.augment(tt.RandomFlip(), tt.RandomFlip("vertical")).random_crop(
        9
    ),
    "resized crop": lambda data: data.augment(tt.RandomFlip("vertical")).random_resized_crop(24),
    "turn, then a crop": lambda data: data.augment(
        tt.RandomFlip("vertical"), tt.RandomRotation(40)
    ).random_crop(30),
    "crop, then elastic": lambda data: data.random_crop(33).augment(tt.Elastic()),
}


@pytest.mark.parametrize(
    "source", ["bool", "uint8", "int8", "uint16", "int16", "float16", ml_dtypes.bfloat16]
)
@pytest.mark.parametrize("result", NUMPY_DTYPES)
def test_every_short_value_converts_as_through_a_double(source, result):
    values = np.arange(1 << 16).astype(f"u{np.dtype(source).itemsize}")
    values = (
        np.resize(values % 2 if source == "bool" else values, (59, 1111)).astype(values.dtype).view(source)
    )
    with np.errstate(over="ignore", invalid="ignore"):
        expected = values.astype(np.float64)
        if result.kind in "iu":
            limits = np.iinfo(result)
            expected = np.array(
                [
                    0 if x != x else round(min(max(x, limits.min), limits.max))
                    for x in expected.ravel().tolist()
                ]
            ).reshape(values.shape)
        expected = expected.astype(result).astype(np.float64)
        actual = tt.Dataset(values).to(dtypes.from_numpy(result)).batches(59)[0].inputs.numpy()
        np.testing.assert_array_equal(actual.astype(np.float64), expected)


def test_int32_keeps_all_of_its_bits_as_int64_and_rounds_once_as_float():
    values = np.random.default_rng(0).integers(-(2**31), 2**31, (3, 99), np.int32)
    for dtype, expected in (tt.Int64, np.int64), (tt.Float, np.float32):
        assert np.array_equal(tt.Dataset(values).to(dtype).batches(3)[0].inputs, values.astype(expected))


@pytest.mark.parametrize("dtype", ["int32", "int64", "float64"])
@pytest.mark.parametrize("shape", [(3, 1, 1), (3, 7, 9), (4, 7, 9), (5, 7, 9)])
def test_wide_pixels_are_scaled_as_doubles_in_any_layout(shape, dtype):
    images, mean = (white_noise((4, *shape)) + np.int64(10**9)).astype(dtype), 1e9 + np.arange(shape[0])
    for view in images, interleaved(images), interleaved(images[..., ::-1, :])[..., ::-1, :]:
        assert np.array_equal(tt.standardize(view, mean, 2), (images - mean[:, None, None]) / 2)


@pytest.mark.parametrize("dtype", ["int16", "float16", "float64", "float32"])
@pytest.mark.parametrize("channels", [1, 3, 5])
@pytest.mark.parametrize("name", GEOMETRY)
def test_geometry_gives_what_it_does_from_planes_of_floats(name, channels, dtype):
    images = white_noise((6, channels, 150, 170)).astype(dtype)

    def made(source):
        data = tt.Dataset.from_images(source, layout="NCHW", max_value=255)
        return GEOMETRY[name](data).to(tt.Float).batches(6, seed=3)[0].inputs.numpy()

    expected = made(images.astype(np.float32))
    for view in images, interleaved(images), images[..., ::-1, ::-1].copy()[..., ::-1, ::-1]:
        assert np.array_equal(made(view), expected)


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
@pytest.mark.parametrize("name", GEOMETRY)
def test_masks_move_as_those_of_bytes_do(name, dtype):
    images, masks = white_noise((6, 1, 150, 170)), white_noise((6, 150, 170)) % 100

    def made(source):
        data = tt.Dataset.from_images(images, masks=source, layout="NCHW", mask_fill=101)
        return GEOMETRY[name](data).batches(6, seed=3)[0].targets.numpy()

    for view in masks.astype(dtype), np.asfortranarray(masks, dtype):
        assert np.array_equal(made(view), made(masks))


@pytest.mark.parametrize("value", [2**24 + 1, -(2**24) - 1, 2**40])
@pytest.mark.parametrize("name", GEOMETRY)
def test_no_rounded_class_number_reaches_a_result(name, value):
    data = tt.Dataset.from_images(white_noise((2, 1, 150, 170)), masks=np.full((2, 150, 170), value))
    with pytest.raises(ValueError, match="mask"):
        GEOMETRY[name](data).batches(2, seed=3)[0]
