from functools import partial

import numpy as np
import pytest
from PIL import Image

import typedtensor as tt
from tests.image import reference
from tests.image.reference import FLOAT_TOLERANCE, assert_within, interleaved, white_noise
from tests.image.targets import assert_same_bytes_everywhere

CHANGES = [
    ((1, 1), (5, 3)),
    ((9, 14), (1, 1)),
    ((1, 40), (3, 7)),
    ((28, 28), (32, 32)),
    ((32, 32), (16, 16)),
    ((33, 17), (33, 50)),
    ((37, 53), (80, 11)),
    ((256, 256), (224, 224)),
    ((512, 511), (509, 512)),
    ((512, 300), (7, 19)),
    ((3, 2), (512, 511)),
]


def resized(images, size, threads):
    return [tt.resize(images, size, threads=threads)]


def pillow_resize(plane, size):
    return np.asarray(Image.fromarray(plane).resize(size[::-1], Image.Resampling.BILINEAR))


@pytest.mark.parametrize(("source", "size"), CHANGES)
def test_matches_pillow(source, size):
    plane = white_noise(source)
    assert_within(tt.resize(plane[None, None], size).numpy()[0, 0], pillow_resize(plane, size), 1)
    plane = plane.astype(np.float32)
    assert_within(
        tt.resize(plane[None, None], size).numpy()[0, 0], pillow_resize(plane, size), FLOAT_TOLERANCE
    )


@pytest.mark.parametrize("antialias", [True, False])
@pytest.mark.parametrize(("source", "size"), CHANGES)
def test_matches_float64(source, size, antialias):
    images = white_noise((1, 3, *source))
    expected = reference.resize(images, size, antialias)
    assert_within(tt.resize(images, size, antialias), expected, 1)
    assert_within(tt.resize(images.astype(np.float32), size, antialias), expected, FLOAT_TOLERANCE)


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(np.uint8, 1), (np.uint16, 1), (np.float32, FLOAT_TOLERANCE)]
)
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5, 9])
def test_any_channels_and_layout(channels, dtype, tolerance):
    images = white_noise((2, channels, 23, 45), dtype)
    result = tt.resize(images, (31, 18)).numpy()
    assert result.dtype == dtype
    assert_within(result, reference.resize(images, (31, 18)), tolerance)
    for view in interleaved(images), np.asfortranarray(images), images[..., ::-1, :].copy()[..., ::-1, :]:
        assert_within(tt.resize(view, (31, 18)), result, 0, view.strides)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_scales_on_either_side_of_where_taps_share_a_load(channels, dtype):
    images = white_noise((3, channels, 45, 150), dtype)
    for width in range(40, 330, 13):
        size = (width // 3, width)
        result = tt.resize(images, size).numpy()
        tolerance = FLOAT_TOLERANCE if dtype == np.float32 else 1
        assert_within(result, reference.resize(images, size), tolerance, size)
        assert_within(tt.resize(interleaved(images), size), result, 0, size)
        assert_same_bytes_everywhere(partial(resized, interleaved(images), size), size)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_shrinking_without_antialiasing_at_each_width_of_window(channels, dtype):
    images = white_noise((2, channels, 40, 300), dtype)
    packed = interleaved(images)
    # float32 places a tap near 300 to within 2**-16 of a pixel, which is a whole level of 16 bits.
    tolerance = {np.uint8: 1, np.uint16: 2, np.float32: FLOAT_TOLERANCE}[dtype]
    for width in range(60, 300, 11):
        result = tt.resize(images, (19, width), False).numpy()
        assert_within(result, reference.resize(images, (19, width), False), tolerance, width)
        assert_same_bytes_everywhere(
            lambda threads, width=width: [
                tt.resize(x, (19, width), False, threads=threads) for x in (images, packed)
            ]
        )
        assert_within(tt.resize(packed, (19, width), False), result, 0, width)
        assert_within(tt.resize(packed[:, ::-1], (19, width), False), result[:, ::-1], 0, width)


@pytest.mark.parametrize("is_flipped", [False, True])
@pytest.mark.parametrize("width", [3, 100, 611, 900, 1250, 2000])
def test_wide_images_have_no_seams(width, is_flipped):
    images = white_noise((2, 3, 90, 2500), np.float32)
    data = tt.Dataset.from_images(interleaved(images), layout="NCHW").resize((21, width))
    loader = data.augment(tt.RandomFlip(p=float(is_flipped))).batches(2)
    expected = reference.resize(images, (21, width))
    assert_within(loader[0].inputs, expected[..., ::-1] if is_flipped else expected, FLOAT_TOLERANCE)


@pytest.mark.parametrize("size", [(30, 50), (45, 80), (70, 130)])
@pytest.mark.parametrize("layout", [np.asarray, interleaved])
def test_shrinking_with_a_crop_and_both_flips(layout, size):
    images = white_noise((2, 3, 90, 160), np.float32)
    data = (
        tt.Dataset.from_images(layout(images), layout="NCHW")
        .resize(size)
        .center_crop((size[0] - 6, size[1] - 14))
    )
    loader = data.augment(tt.RandomFlip(p=1), tt.RandomFlip("vertical", p=1)).batches(2)
    expected = reference.resize(images, size)[..., 3:-3, 7:-7]
    assert_within(loader[0].inputs, expected[..., ::-1, ::-1], FLOAT_TOLERANCE)


def stored_ways(images):
    spare = np.concatenate([images, images[:, :1]], axis=1)
    return [
        images,
        interleaved(images),
        np.pad(images, [(0, 0), (0, 0), (0, 0), (1, 1)], constant_values=255)[..., 1:-1],
        images[..., ::-1, :].copy()[..., ::-1, :],
        interleaved(spare)[:, :-1],
        interleaved(images[:, ::-1, ::-1])[:, ::-1, ::-1],
        np.repeat(images, 2, axis=3)[..., ::2],
    ]


@pytest.mark.parametrize("antialias", [True, False])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("size", [(1, 32), (2, 33), (3, 63), (37, 64), (70, 97), (9, 1300)])
def test_halving_bytes_in_any_layout(size, channels, antialias):
    images = white_noise((2, channels, 2 * size[0], 2 * size[1]))
    first, *others = (tt.resize(view, size, antialias).numpy() for view in stored_ways(images))
    exact = reference.resize(images, size, antialias)
    assert_within(first, exact, 0.5001)
    assert np.array_equal(first[..., 1:-1, 1:-1], np.rint(exact[..., 1:-1, 1:-1]))
    assert all(np.array_equal(other, first) for other in others)
    assert_same_bytes_everywhere(
        lambda threads: [
            tt.resize(view[:1], size, antialias, threads=threads) for view in stored_ways(images)
        ]
    )


@pytest.mark.parametrize("antialias", [True, False])
@pytest.mark.parametrize("flips", [(1, 1), (1, -1), (-1, 1), (-1, -1)])
@pytest.mark.parametrize("crop", [(1, 1), (40, 66), (39, 65), (38, 64), (39, 64), (7, 32)])
def test_halving_bytes_with_crops_flips_and_scaling(crop, flips, antialias):
    images = white_noise((1, 3, 80, 132)).repeat(24, axis=0)
    whole = (reference.resize(images[0], (40, 66), antialias) - [[[1]], [[2]], [[3]]]) / 4
    windows = np.lib.stride_tricks.sliding_window_view(whole, crop, (1, 2))[..., :: flips[0], :: flips[1]]
    for view in images, interleaved(images):
        data = (
            tt.Dataset.from_images(view, layout="NCHW")
            .to(tt.Float)
            .resize((40, 66), antialias=antialias)
            .random_crop(crop)
        )
        data = data.augment(
            tt.RandomFlip("vertical", p=float(flips[0] < 0)), tt.RandomFlip(p=float(flips[1] < 0))
        )
        for result in data.standardize((1, 2, 3), 4).batches(24, seed=0)[0].inputs.numpy():
            assert np.abs(windows - result[:, None, None]).max(axis=(0, 3, 4)).min() < 1e-4


def test_the_same_size_is_a_copy():
    images = white_noise((2, 3, 7, 7), np.float32)
    result = tt.resize(images, 7).numpy()
    assert np.array_equal(result, images)
    assert not np.shares_memory(result, images)


@pytest.mark.parametrize("size", [(5, 9), (100, 77)])
def test_white_stays_white(size):
    assert (tt.resize(np.full((1, 3, 41, 37), 255, np.uint8), size).numpy() == 255).all()


def test_bad_arguments_are_named():
    images = np.zeros((1, 1, 4, 4), np.uint8)
    with pytest.raises(tt.ShapeError, match="height, width"):
        tt.resize(images, (1, 2, 3))
    with pytest.raises(ValueError, match="size is -1"):
        tt.resize(images, -1)
    with pytest.raises(tt.ShapeError, match=r"\(N, C, H, W\)"):
        tt.resize(images[0], 2)
    with pytest.raises(tt.DTypeError, match="Bool"):
        tt.resize(images > 0, 2)
