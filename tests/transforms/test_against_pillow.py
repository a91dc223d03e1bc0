"""Each transform with fixed parameters, against Pillow, SciPy, NumPy or the standard library."""

import colorsys

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps
from scipy import ndimage

import typedtensor as tt
from tests.image.reference import FLOAT_TOLERANCE, PADDINGS, assert_within, white_noise
from tests.transforms.samples import augmented, copies, images, whole_epoch

ENHANCERS = {
    "brightness": ImageEnhance.Brightness,
    "contrast": ImageEnhance.Contrast,
    "saturation": ImageEnhance.Color,
}


def changes(channels):
    """(ours, Pillow's, the tolerance). Pillow rounds the grey or the smoothing, and truncates the blend."""
    for factor in 0, 0.4, 1.7:
        for name, enhancer in list(ENHANCERS.items())[: 3 if channels == 3 else 2]:
            yield tt.ColorJitter(**{name: (factor,) * 2}), lambda x, e=enhancer, f=factor: e(x).enhance(f), 1
        yield (
            tt.RandomAdjustSharpness(factor, p=1),
            lambda x, f=factor: ImageEnhance.Sharpness(x).enhance(f),
            1,
        )
    for bits in range(1, 9):
        yield tt.RandomPosterize(bits, p=1), lambda x, bits=bits: ImageOps.posterize(x, bits), 0
    for level in 0, 1, 128, 255, 256:
        yield tt.RandomSolarize(level, p=1), lambda x, level=level: ImageOps.solarize(x, level), 0
    yield tt.RandomInvert(1), ImageOps.invert, 0
    yield tt.RandomAutocontrast(1), ImageOps.autocontrast, 1
    yield tt.RandomEqualize(1), ImageOps.equalize, 0
    yield tt.RandomFlip(p=1), ImageOps.mirror, 0
    yield tt.RandomFlip("vertical", p=1), ImageOps.flip, 0
    if channels == 3:
        yield tt.RandomGrayscale(1), lambda x: x.convert("L").convert("RGB"), 1


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("size", [(1, 1), (2, 9), (28, 28), (33, 70), (224, 224)])
def test_colours_match_pillow(size, channels):
    noise = white_noise((channels, *size))
    x = np.array([noise, noise // 5 + 40, noise * 0 + 77, noise // 128 * 255, (noise > 230) * noise])
    pictures = [Image.fromarray(image[0] if channels == 1 else image.transpose(1, 2, 0)) for image in x]
    for ours, theirs, tolerance in changes(channels):
        expected = [np.atleast_3d(theirs(picture)).transpose(2, 0, 1) for picture in pictures]
        assert_within(augmented(x, ours), expected, tolerance, ours)


@pytest.mark.parametrize("turn", [-0.5, -0.2, 0.01, 1 / 3])
def test_hue_matches_colorsys(turn):
    x = white_noise((1, 3, 1, 400)) / np.float32(255)
    x[..., :100] = np.rint(x[..., :100] * 2) / 2
    hsv = [colorsys.rgb_to_hsv(*pixel) for pixel in x[0, :, 0].T.tolist()]
    expected = np.transpose([colorsys.hsv_to_rgb((h + turn) % 1, s, v) for h, s, v in hsv])
    assert_within(augmented(x, tt.ColorJitter(hue=(turn, turn)), max_value=1)[0, :, 0], expected, 1e-5)


@pytest.mark.parametrize("size", [(1, 1), (2, 40), (5, 3), (47, 33), (224, 224)])
@pytest.mark.parametrize(("side", "sigma"), [(1, 1), (3, 0.1), (7, 1.2), (23, 0.54), (23, 1.45), (23, 4)])
def test_blur_matches_scipy(size, side, sigma):
    x = white_noise((1, 2, *size), np.float32)
    expected = ndimage.gaussian_filter(x.astype(float), sigma, mode="mirror", radius=side // 2, axes=(2, 3))
    assert_within(augmented(x, tt.GaussianBlur(side, sigma)), expected, 1e-3)


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize(("size", "pad"), [((1, 1), 2), ((3, 4), 9), ((20, 35), 4)])
def test_padding_is_numpys(size, pad, padding):
    x = white_noise((1, 3, *size))
    expected = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)], padding)
    assert_within(whole_epoch(images(x).random_crop(expected.shape[2:], pad, padding))[0], expected, 0)


@pytest.mark.parametrize(
    ("transform", "affine"),
    [
        (tt.RandomRotation((25, 25)), tt.Affine.rotation(25)),
        (tt.RandomScale((1.5, 1.5)), tt.Affine.scale(1.5)),
        (tt.RandomShear((10, 10, -20, -20)), tt.Affine.shear(10, -20)),
        (tt.RandomShear([0, (15, 15)]), tt.Affine.shear(y=15)),
        (tt.RandomShear((10, 10)), tt.Affine.shear(10)),
        (tt.RandomTranslate([(0.1, 0.1), (-0.33, -0.33)]), tt.Affine.translation(3, -6.6)),
    ],
)
def test_single_forms_mean_what_affine_does(transform, affine):
    x = white_noise((1, 2, 20, 30), np.float32)
    assert_within(augmented(x, transform), tt.warp_affine(x, affine), FLOAT_TOLERANCE)


def test_neighbouring_warps_are_one_resampling():
    x = white_noise((1, 1, 20, 30))
    there, back = tt.RandomRotation((30, 30)), tt.RandomRotation((-30, -30))
    assert np.array_equal(augmented(x, there, back), x)
    assert np.array_equal(whole_epoch(images(x).augment(there).augment(back))[0], x)
    twice = tt.warp_affine(
        tt.warp_affine(x.astype("f4"), tt.Affine.rotation(30)), tt.Affine.rotation(-30), padding="edge"
    )
    assert_within(augmented(x, there, tt.RandomRotation((-30, -30), padding="edge")), twice, 0.6)


def test_fill_is_in_the_units_at_its_step():
    ds, cutout = copies(np.full((1, 4, 4), 200, np.uint8), 1), tt.Cutout(4)
    assert whole_epoch(ds.augment(cutout).normalize(0.5, 0.25))[0].ravel().tolist() == [-2] * 16
    assert whole_epoch(ds.normalize(0.5, 0.25).augment(cutout))[0].ravel().tolist() == [0] * 16


def test_sixteen_bits_keep_their_range():
    x = white_noise((1, 1, 9, 9), np.uint16)
    assert np.array_equal(augmented(x, tt.RandomInvert(1)), 65535 - x)
    assert np.array_equal(augmented(x, tt.RandomPosterize(11, p=1)), x & 0xFFE0)
    assert np.array_equal(augmented(x >> 4, tt.RandomInvert(1), max_value=4095), 4095 - (x >> 4))


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.float16, np.float64])
def test_other_sources_are_computed_as_floats(dtype):
    x = (white_noise((3, 2, 9, 14)) // 2 - 60.0).astype(dtype)
    transforms = tt.RandomAffine(30, fill=-5), tt.GaussianBlur(3), tt.Cutout(2)
    floats = augmented(x.astype(np.float32), *transforms)
    result = augmented(x, *transforms)
    assert result.dtype == dtype
    assert np.array_equal(result, (floats if x.dtype.kind == "f" else np.rint(floats)).astype(dtype))
