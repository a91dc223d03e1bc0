import pickle

import numpy as np
import pytest

import typedtensor as tt
from tests.image.reference import assert_within, square, white_noise

SIZE = (21, 41)
CENTRE = np.array([20, 10])


def moves(affine, offset):
    """Where the point at (x, y) from the centre goes, again from the centre."""
    return affine.matrix(SIZE) @ [*(CENTRE + offset), 1] - CENTRE


@pytest.mark.parametrize(
    ("affine", "start", "end"),
    [
        (tt.Affine.translation(3, -2), (1, 1), (4, -1)),
        (tt.Affine.scale(2), (3, 1), (6, 2)),
        (tt.Affine.scale(2, 0.5), (3, 4), (6, 2)),
        (tt.Affine.rotation(90), (5, 0), (0, -5)),
        (tt.Affine.rotation(30), (2, 0), (3**0.5, -1)),
        (tt.Affine.shear(45), (0, -3), (3, -3)),
        (tt.Affine.shear(y=45), (3, 0), (3, -3)),
        (tt.Affine.translation(5).then(tt.Affine.rotation(90)), (0, 0), (0, -5)),
        (tt.Affine.rotation(90).then(tt.Affine.translation(5)), (0, 0), (5, 0)),
    ],
)
def test_directions(affine, start, end):
    assert moves(affine, start) == pytest.approx(end)
    assert moves(pickle.loads(pickle.dumps(affine)), start) == pytest.approx(end)


def test_rotation_keeps_circles_round_on_a_wide_image():
    rows, columns = np.indices((41, 101))
    blob = 255 * np.exp(-((rows - 20) ** 2 + (columns - 50) ** 2) / 72, dtype=np.float32)[None, None]
    assert_within(tt.warp_affine(blob, tt.Affine.rotation(57)), blob, 2)


def test_then_is_the_matrix_product():
    first, second = tt.Affine.shear(10, -20), tt.Affine.rotation(33).then(tt.Affine.translation(1, 2))
    product = square(second.matrix(SIZE)) @ square(first.matrix(SIZE))
    assert_within(first.then(second).matrix(SIZE), product[:2], 1e-12)


def test_one_value_for_each_image():
    images, angles = white_noise((3, 1, *SIZE)), [10, -50, 90]
    together = tt.warp_affine(images, tt.Affine.rotation(angles).then(tt.Affine.scale(1.2))).numpy()
    for image, angle, actual in zip(images, angles, together, strict=True):
        alone = tt.warp_affine(image[None], tt.Affine.rotation(angle).then(tt.Affine.scale(1.2)))
        assert np.array_equal(alone.numpy()[0], actual)


def test_another_output_size_keeps_the_centre():
    images = white_noise((1, 1, 9, 12))
    assert np.array_equal(tt.warp_affine(images, tt.Affine(), (5, 6)), images[..., 2:7, 3:9])


@pytest.mark.parametrize(
    ("theta", "expected"),
    [
        ([[1, 0, 1], [0, 1, 1]], [2.5, 3, 3.5, 4]),
        ([[0.5, 0, 0], [0, 0.5, 0]], [1.75, 2.25, 2.75, 3.25]),
        ([[1, 0, 0], [0, 1, 0]], [1, 2, 3, 4]),
    ],
)
def test_burns_published_values(theta, expected):
    image = np.array([[[[1, 2], [3, 4]]]], np.float32)
    result = tt.warp_affine(image, tt.Affine.from_normalized(theta, align_corners=True), padding="edge")
    assert result.numpy().ravel().tolist() == expected


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: tt.Affine.rotation(np.nan), ValueError, "finite"),
        (lambda: tt.Affine.rotation("left"), TypeError, "Affine.rotation.*numbers"),
        (lambda: tt.Affine.translation(None), TypeError, "Affine.translation.*numbers"),
        (lambda: tt.Affine.shear(90), ValueError, "flatten"),
        (lambda: tt.Affine.scale(np.ones((2, 2))), tt.ShapeError, "one for each image"),
        (lambda: tt.Affine.translation([1, 2], [1, 2, 3]), tt.ShapeError, "one for each image"),
        (lambda: tt.Affine.shear([1, 2], [1, 2, 3]), tt.ShapeError, "one for each image"),
        (lambda: tt.Affine().then(np.eye(2, 3)), TypeError, "expected an Affine"),
        (lambda: tt.Affine.scale([1, 2]).then(tt.Affine.scale([1, 2, 3])), tt.ShapeError, "different sizes"),
        (lambda: tt.Affine.from_normalized(np.eye(3), align_corners=True), tt.ShapeError, r"\(2, 3\)"),
        (lambda: tt.Affine.from_normalized(np.zeros((2, 3)), align_corners=True), ValueError, "singular"),
    ],
)
def test_bad_arguments_are_named(make, error, message):
    with pytest.raises(error, match=message):
        make()
