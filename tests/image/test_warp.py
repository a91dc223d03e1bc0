import itertools

import numpy as np
import pytest
from scipy import ndimage

import typedtensor as tt
from tests.image import reference
from tests.image.reference import (
    FLOAT_TOLERANCE,
    PADDINGS,
    assert_within,
    interleaved,
    random_matrices,
    white_noise,
)

SIZES = [(1, 1), (1, 9), (7, 1), (2, 2), (3, 5), (28, 28), (17, 33), (65, 31), (5, 300)]
SCIPY_MODES = {"constant": "grid-constant", "edge": "nearest", "reflect": "mirror"}
IDENTITY = np.eye(2, 3)
# Integer results are the float result, rounded.
TOLERANCES = {np.uint8: 0.5 + FLOAT_TOLERANCE, np.uint16: 257 * FLOAT_TOLERANCE, np.float32: FLOAT_TOLERANCE}


def scipy_warp(image, matrix, padding, fill, order=1):
    swap = [1, 0, 2]
    inverse = np.linalg.inv(reference.square(matrix))[swap][:, swap]
    settings = {"order": order, "mode": SCIPY_MODES[padding], "cval": fill}
    return np.array([ndimage.affine_transform(plane.astype(float), inverse, **settings) for plane in image])


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("size", SIZES)
def test_bilinear_matches_scipy(size, padding, dtype):
    images, matrices = white_noise((6, 2, *size), dtype), random_matrices(6, size)
    result = tt.warp_affine(images, matrices, padding=padding, fill=77).numpy()
    assert result.dtype == dtype
    expected = [scipy_warp(*pair, padding, 77) for pair in zip(images, matrices, strict=True)]
    assert_within(result, expected, TOLERANCES[dtype])


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("size", SIZES)
def test_the_reference_is_scipys(size, padding):
    image = white_noise((2, *size))
    for matrix in random_matrices(3, size):
        for order, interpolation in enumerate(["nearest", "bilinear"]):
            ours = reference.warp(image, matrix, interpolation=interpolation, padding=padding, fill=9)
            assert_within(ours, scipy_warp(image, matrix, padding, 9, order), 1e-9)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("size", [(512, 512), (509, 40), (40, 511)])
def test_accuracy_holds_on_large_black_and_white_noise(size, padding, dtype):
    images = (white_noise((3, 1, *size)) // 128 * 255).astype(dtype)
    matrices = random_matrices(3, size, seed=1)
    expected = [scipy_warp(*pair, padding, 0) for pair in zip(images, matrices, strict=True)]
    assert_within(tt.warp_affine(images, matrices, padding=padding), expected, TOLERANCES[dtype])


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
@pytest.mark.parametrize("interpolation", ["bilinear", "nearest"])
def test_sources_larger_than_the_caches(interpolation, dtype):
    images = white_noise((1, 5, 800, 1000), dtype)
    # float32 holds these places exactly, and none is halfway between two pixels.
    matrix = np.linalg.inv([[0.75, -0.5, 300.125], [0.5, 0.75, -170.375], [0, 0, 1]])[:2]
    expected = scipy_warp(images[0], matrix, "constant", 0, order=int(interpolation == "bilinear"))
    for view in images, interleaved(images[:, :4]):
        result = tt.warp_affine(view, matrix, None, interpolation).numpy()[0]
        assert_within(result, expected[: len(result)], 0.501 if dtype == np.uint16 else 1e-4)


@pytest.mark.parametrize("interpolation", ["bilinear", "nearest"])
@pytest.mark.parametrize(("dtype", "side"), [(np.float32, 912), (np.uint16, 1200)])
def test_huge_planes_get_their_own_fill_and_scaling_as_packed_pixels_do(dtype, side, interpolation):
    images, fill = white_noise((1, 4, side, side), dtype), (1, 2, 3, 4)
    turn = tt.RandomAffine((30, 30), fill=fill, interpolation=interpolation)
    results = []
    for view, threads in (images, 1), (images, 3), (interleaved(images), 1):
        data = (
            tt.Dataset.from_images(view, layout="NCHW")
            .augment(turn)
            .to(tt.Float)
            .standardize((4, 3, 2, 1), 2)
        )
        loaded = data.batches(1, seed=0, threads=threads)[0].inputs
        matrix = tt.Affine.rotation(30)
        results.append(
            [loaded, tt.warp_affine(view, matrix, None, interpolation, fill=fill, threads=threads)]
        )
    assert results[0][0].numpy()[0, :, 0, 0].tolist() == [-1.5, -0.5, 0.5, 1.5]
    assert results[0][1].numpy()[0, :, -1, -1].tolist() == list(fill)
    assert all(np.array_equal(result, results[0]) for result in results[1:])


@pytest.mark.parametrize("zoom", [0.3, 0.1, 0.02])
def test_accuracy_holds_when_reflection_tiles_a_shrunken_image(zoom):
    images = (white_noise((1, 1, 512, 512)) // 128 * 255).astype(np.float32)
    matrix = tt.Affine.rotation(31).then(tt.Affine.scale(zoom)).matrix(512)
    expected = [scipy_warp(images[0], matrix, "reflect", 0)]
    assert_within(tt.warp_affine(images, matrix, padding="reflect"), expected, 0.05)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("size", SIZES)
def test_nearest_takes_the_closest_pixel(size, padding, dtype):
    images, matrices = white_noise((4, 3, *size), dtype), random_matrices(4, size)
    settings = {"interpolation": "nearest", "padding": padding, "fill": 5}
    result = tt.warp_affine(images, matrices, **settings).numpy()
    for image, matrix, actual in zip(images, matrices, result, strict=True):
        x, y = reference.source_coordinates(np.linalg.inv(reference.square(matrix)), size)
        is_clear = (np.abs(x % 1 - 0.5) > 1e-3) & (np.abs(y % 1 - 0.5) > 1e-3)
        assert is_clear.mean() > 0.9
        assert_within(actual[:, is_clear], reference.sample(image, x, y, **settings)[:, is_clear], 0)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5, 9])
def test_any_channels_layout_and_output_size(channels, dtype):
    images, (matrix,) = white_noise((3, channels, 19, 23), dtype), random_matrices(1, (19, 23))
    fill = np.arange(channels) * 20 + 3
    result = tt.warp_affine(images, matrix, (13, 37), fill=fill).numpy()
    assert_within(result, reference.warp(images, matrix, (13, 37), fill=fill), TOLERANCES[dtype])
    views = [
        interleaved(images),
        np.asfortranarray(images),
        images[::-1, ::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1, ::-1],
        np.repeat(images, 2, axis=3)[..., ::2],
        interleaved(np.concatenate([images, images[:, :1]], axis=1))[:, :-1],
        interleaved(images[:, ::-1])[:, ::-1],
    ]
    for view in views:
        assert_within(tt.warp_affine(view, matrix, (13, 37), fill=fill), result, 0, view.strides)


@pytest.mark.parametrize("interpolation", ["bilinear", "nearest"])
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("size", [(1, 1), (1, 6), (7, 7), (8, 13), (300, 511)])
def test_whole_pixel_moves_are_exact(size, dtype, padding, interpolation):
    images = white_noise((1, 2, *size), dtype)

    def moved(affine, output=size):
        return tt.warp_affine(images, affine, output, interpolation, padding).numpy()

    assert np.array_equal(moved(IDENTITY), images)
    assert np.array_equal(moved(tt.Affine()), images)
    assert np.array_equal(moved(tt.Affine.scale(-1, 1)), images[..., ::-1])
    assert np.array_equal(moved(tt.Affine.scale(1, -1)), images[..., ::-1, :])
    for turns in (1, 2, 3, -1, 4):
        expected = np.rot90(images, turns, axes=(2, 3))
        assert np.array_equal(moved(tt.Affine.rotation(90 * turns), expected.shape[2:]), expected)
    padded = np.pad(images, [(0, 0), (0, 0), (20, 20), (20, 20)], padding)
    for x, y in [(3, -2), (-20, 0), (1, 17)]:
        expected = padded[..., 20 - y : 20 - y + size[0], 20 - x : 20 - x + size[1]]
        assert np.array_equal(moved(tt.Affine.translation(x, y)), expected)


def test_a_flat_image_stays_flat():
    images = np.full((8, 1, 30, 41), 255, np.uint8)
    assert (tt.warp_affine(images, random_matrices(8, (30, 41)), fill=255).numpy() == 255).all()


def test_taps_outside_blend_in_as_the_fill():
    image = np.full((1, 1, 1, 3), 100, np.float32)
    assert tt.warp_affine(image, tt.Affine.translation(0.25), fill=20).tolist() == [[[[80, 100, 100]]]]


@pytest.mark.parametrize("padding", PADDINGS)
def test_far_shifts_and_extreme_zooms(padding):
    images = white_noise((1, 1, 9, 12), np.float32)
    for matrix in (
        [[1, 0, 1e7 + 0.25], [0, 1, -3e6]],
        [[1e4, 0, 0], [0, 1e4, 0]],
        [[0.02, 0, 3], [0, 0.03, 3]],
    ):
        expected = reference.warp(images, matrix, padding=padding)
        assert_within(tt.warp_affine(images, matrix, padding=padding), expected, FLOAT_TOLERANCE, matrix)


def test_nan_pixels_do_not_spread_under_exact_moves():
    images = white_noise((1, 1, 5, 6), np.float32)
    images[0, 0, 2, 3], images[0, 0, 0, 0] = np.nan, np.inf
    np.testing.assert_array_equal(tt.warp_affine(images, tt.Affine.scale(-1, 1)), images[..., ::-1])


@pytest.mark.parametrize("channels", [2, 3, 4])
@pytest.mark.parametrize("padding", PADDINGS)
def test_nan_does_not_spread_among_packed_pixels_far_from_the_border(padding, channels):
    images = white_noise((1, channels, 40, 100), np.float32)
    images[0, 0, 20, 50], images[0, -1, 9, 33] = np.nan, np.inf
    flipped = tt.warp_affine(interleaved(images), tt.Affine.scale(-1, 1), padding=padding)
    np.testing.assert_array_equal(flipped, images[..., ::-1])


def test_an_empty_batch():
    assert tt.warp_affine(np.zeros((0, 3, 4, 5), np.uint8), IDENTITY, (2, 7)).shape == (0, 3, 2, 7)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"matrix": [[1, 2, 0], [2, 4, 0]]}, ValueError, "singular"),
        ({"matrix": np.zeros((2, 3))}, ValueError, "singular"),
        ({"matrix": tt.Affine.scale(0)}, ValueError, "singular"),
        ({"matrix": [IDENTITY, np.zeros((2, 3))]}, ValueError, "matrix 1 is singular"),
        ({"matrix": [[1, 0, np.nan], [0, 1, 0]]}, ValueError, "not finite"),
        ({"matrix": [[np.inf, 0, 0], [0, 1, 0]]}, ValueError, "not finite"),
        ({"matrix": np.eye(3)}, tt.ShapeError, r"expected \(2, 3\)"),
        ({"matrix": [IDENTITY] * 3}, tt.ShapeError, r"\(2, 2, 3\)"),
        ({"matrix": IDENTITY * 1j}, tt.DTypeError, "real numbers"),
        ({"x": np.zeros((4, 4), np.uint8)}, tt.ShapeError, r"\(N, C, H, W\)"),
        ({"x": np.zeros((2, 1, 0, 4), np.uint8)}, tt.ShapeError, "sides from 1"),
        ({"x": np.zeros((2, 1, 4, 4), np.int64)}, tt.DTypeError, "Int64"),
        ({"size": (0, 4)}, ValueError, "size is 0"),
        ({"size": (2.5, 4)}, TypeError, "whole number"),
        ({"padding": "wrap"}, ValueError, "'constant' or 'edge' or 'reflect'"),
        ({"interpolation": "bicubic"}, ValueError, "'bilinear' or 'nearest'"),
        ({"fill": 256}, ValueError, "UInt8 pixels cannot hold"),
        ({"fill": (1, 2)}, tt.ShapeError, "2 values"),
        ({"threads": 0}, ValueError, "threads"),
    ],
)
def test_bad_arguments_are_named(change, error, message):
    with pytest.raises(error, match=message):
        tt.warp_affine(**{"x": np.zeros((2, 1, 4, 4), np.uint8), "matrix": IDENTITY} | change)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("output", [(211, 197), (90, 160), (40, 33), (9, 700)])
def test_wide_images_whose_padding_or_unused_source_is_skipped(output, channels, dtype):
    images, matrices = white_noise((5, channels, 211, 197), dtype), random_matrices(5, (211, 197), seed=2)
    matrices[0], matrices[1] = [[0, 1, -30], [-1, 0, 150]], [[0.2, 0.01, 3], [0, 0.3, 2]]
    fill = np.arange(channels) * 20 + 3
    for padding in PADDINGS:
        expected = [
            reference.warp(image, matrix, output, padding=padding, fill=fill)
            for image, matrix in zip(images, matrices, strict=True)
        ]
        results = [
            tt.warp_affine(view, matrices, output, padding=padding, fill=fill, threads=threads).numpy()
            for view, threads in [
                (images, 1),
                (interleaved(images), 2),
                (interleaved(images[:, ::-1, ::-1])[:, ::-1, ::-1], 16),
                (np.asfortranarray(images), 3),
            ]
        ]
        assert_within(results[0], expected, TOLERANCES[dtype], padding)
        assert all(np.array_equal(result, results[0]) for result in results[1:])


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("padding", PADDINGS)
def test_small_parts_of_a_large_image(padding, dtype):
    images = white_noise((3, 3, 700, 650), dtype)
    matrices = np.array([[[0.8, 0.6, -at], [-0.6, 0.8, -at / 7]] for at in (-30, 400, 850)])
    expected = [
        reference.warp(*pair, (40, 170), padding=padding) for pair in zip(images, matrices, strict=True)
    ]
    for view in images, interleaved(images):
        assert_within(tt.warp_affine(view, matrices, (40, 170), padding=padding), expected, TOLERANCES[dtype])


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("padding", PADDINGS)
def test_nearest_on_wide_images_in_any_layout(padding, dtype):
    images = white_noise((1, 3, 150, 171), dtype)
    padded = np.pad(images, [(0, 0), (0, 0), (0, 60), (70, 0)], padding)
    # A quarter of a pixel off, and as far as the last pixel in memory.
    expected = padded[..., 60:, :171]
    for view in images, interleaved(images), interleaved(images[:, ::-1, ::-1])[:, ::-1, ::-1]:
        assert np.array_equal(
            tt.warp_affine(view, [[1, 0, 70.25], [0, 1, -60.25]], None, "nearest", padding), expected
        )
        assert np.array_equal(tt.warp_affine(view, IDENTITY, None, "nearest", padding), images)


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_nearest_pixels_from_far_beyond_the_border(channels, padding):
    images, size = white_noise((1, channels, 9, 12)), (40, 70)
    settings = {"interpolation": "nearest", "padding": padding, "fill": np.arange(channels) + 7}
    shifts = [[[1, 0, x], [0, 1, -x]] for x in (24_000, -24_000, 32_760, -32_760, 65_536, -65_536, 1e9)]
    zooms = [np.diag(zoom) @ IDENTITY for zoom in ([2**-10, 1], [1, 2**-10], [2**-8, -(2**-8)])]
    for matrix in shifts + zooms:
        expected = reference.warp(images, matrix, size, **settings)
        assert_within(tt.warp_affine(images, matrix, size, **settings), expected, 0, matrix)


@pytest.mark.parametrize("padding", PADDINGS)
def test_of_two_nearest_pixels_the_later_is_taken_whatever_the_matrix_rounds_to(padding):
    images, noise = white_noise((1, 1, 20, 20)), 1e-16
    expected = np.pad(images, [(0, 0), (0, 0), (0, 1), (0, 1)], padding)[..., 1:, 1:]
    result = tt.warp_affine(images, [[1, noise, -0.5], [noise, 1, -0.5]], None, "nearest", padding)
    assert_within(result, expected, 0)


@pytest.mark.parametrize("stride", [32_767, 32_768, 65_535, 65_536, 100_000])
@pytest.mark.parametrize("direction", [1, -1])
def test_nearest_pixels_of_rows_that_lie_far_apart(stride, direction):
    images, (matrix,) = white_noise((1, 1, 21, stride))[..., ::direction, :30], random_matrices(1, (21, 30))
    expected = tt.warp_affine(images.copy(), matrix, None, "nearest", "edge")
    assert_within(tt.warp_affine(images, matrix, None, "nearest", "edge"), expected, 0)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("channels", [2, 3, 4])
@pytest.mark.parametrize("width", [64, 79, 333])
def test_nearest_pixels_turned_far_from_the_border_and_across_it(width, channels, dtype):
    images, matrices = white_noise((4, channels, 301, 311), dtype), random_matrices(4, (301, 311), seed=5)
    for padding in "constant", "edge":
        planar, *packed = (
            tt.warp_affine(view, matrices, (290, width), "nearest", padding, 9).numpy()
            for view in (images, interleaved(images), interleaved(images[:, ::-1, ::-1])[:, ::-1, ::-1])
        )
        expected = [
            reference.warp(*pair, (290, width), interpolation="nearest", padding=padding, fill=9)
            for pair in zip(images, matrices, strict=True)
        ]
        # Floats may round a coordinate that is nearly half-way to the other side.
        assert np.mean(planar != expected) < 1e-3
        assert all(np.array_equal(result, planar) for result in packed)


@pytest.mark.parametrize("interpolation", ["bilinear", "nearest"])
@pytest.mark.parametrize(("fill", "level"), [(-5, 0), (2.5, 2), (3.5, 4), (70_000, 65_535)])
def test_a_fill_for_floats_saturates_on_the_way_back_to_uint16(fill, level, interpolation):
    data = tt.Dataset.from_images(np.full((2, 20, 40, 3), 1000, np.uint16)).to(tt.Float)
    data = data.augment(tt.RandomAffine((45, 45), fill=fill, interpolation=interpolation)).to(tt.UInt16)
    result = next(iter(data.batches(2))).inputs.numpy()
    assert (result[..., 0, 0] == level).all()
    assert (result.min(), result.max()) == (min(level, 1000), max(level, 1000))


@pytest.mark.parametrize("interpolation", ["bilinear", "nearest"])
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_steep_turns_do_not_depend_on_how_far_apart_rows_lie(channels, dtype, padding, interpolation):
    images = white_noise((4, channels, 150, 201), dtype)
    if dtype == np.float32:
        images[0] = np.nan  # It is left in scratch, where the others must not find it.
    turns = [
        tt.Affine.rotation(degrees).then(tt.Affine.scale(zoom))
        for degrees, zoom in [(90, 1), (84, 2.5), (-97, 1.3), (75, 0.8)]
    ]
    settings = [turn.matrix((150, 201)) for turn in turns], None, interpolation, padding, 9
    expected = tt.warp_affine(images, *settings)
    planes, pixels = np.zeros((4, channels, 150, 4096), dtype), np.zeros((4, 150, 1024, 4), dtype)
    pixels = pixels.transpose(0, 3, 1, 2)[:, :channels]
    for view in planes[..., -201:], planes[:, ::-1, ::-1, :201], pixels[..., -201:]:
        view[...] = images
        for threads in 1, 9:
            np.testing.assert_array_equal(tt.warp_affine(view, *settings, threads=threads), expected)


@pytest.mark.parametrize("interpolation", ["bilinear", "nearest"])
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("dtype", TOLERANCES)
def test_a_small_result_from_within_across_and_beyond_each_border(dtype, padding, interpolation):
    images, settings = white_noise((1, 3, 70, 90), dtype), {"padding": padding, "fill": 9}
    # float32 holds these places exactly, and none is halfway between two pixels.
    for x, y in itertools.product([-200, -9, -1, 2, 40, 75, 78, 88, 300], [-200, -6, 5, 30, 58, 62, 69, 300]):
        matrix = np.linalg.inv([[0.75, 0.5, x + 0.125], [-0.5, 0.75, y + 0.125], [0, 0, 1]])[:2]
        expected = reference.warp(images, matrix, (9, 11), interpolation=interpolation, **settings)
        for view in images, interleaved(images[..., ::-1, :])[..., ::-1, :]:
            result = tt.warp_affine(view, matrix, (9, 11), interpolation, **settings)
            assert_within(result, expected, TOLERANCES[dtype], (x, y))
