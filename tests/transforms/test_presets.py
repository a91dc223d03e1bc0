"""The presets against their descriptions, with the engine's draws replayed."""

import numpy as np
import pytest

import typedtensor as tt
from tests.image import reference
from tests.image.reference import FLOAT_TOLERANCE, assert_within, white_noise
from tests.transforms.philox import Draws
from tests.transforms.replay import about_centre, shear, shift, turn, zoom
from tests.transforms.samples import images, whole_epoch

CIFAR_MEAN, CIFAR_STD = np.reshape([[0.4914, 0.4822, 0.4465], [0.2470, 0.2435, 0.2616]], (2, 3, 1, 1))


def streams(position, count):
    return [Draws(5, 1, position, 2 + step) for step in range(count)]


@pytest.mark.parametrize("size", [(28, 28), (20, 33)])
def test_mnist_is_four_warps_in_one_resampling_with_edge_padding(size):
    x = white_noise((30, 1, *size))
    result = whole_epoch(tt.presets.mnist(images(x), train=True), seed=5, epoch=1)[0]
    for position, (image, actual) in enumerate(zip(x, result, strict=True)):
        # A step draws all six entries of its output-to-source matrix, row by row.
        shifts, shears, zooms, (angle, *_) = (
            np.array([draws.uniform(-1, 1) for _ in range(6)]) for draws in streams(position, 4)
        )
        inverse = (
            shift(*shifts[[2, 5]] * 0.1 * (np.array(size[::-1]) - 1))
            @ shear(*shears[[1, 3]] * 0.6)
            @ zoom(*1.05 + 0.45 * zooms[[0, 4]])
            @ turn(-45 * angle)
        )
        warped = reference.sample(
            image, *reference.source_coordinates(about_centre(inverse, size), size), padding="edge"
        )
        assert_within(actual, (warped / 255 - 0.1307) / 0.3081, FLOAT_TOLERANCE / 255 / 0.3081, position)


def test_cifar_is_a_reflected_crop_a_flip_and_a_black_cutout():
    x = white_noise((60, 3, 32, 32))
    result = whole_epoch(tt.presets.cifar(images(x), train=True), seed=5, epoch=1)[0]
    for position, (image, actual) in enumerate(zip(x, result, strict=True)):
        crop, flip, cutout = streams(position, 3)
        top, left = crop.integer(0, 8), crop.integer(0, 8)
        expected = np.pad(image, [(0, 0), (4, 4), (4, 4)], "reflect")[:, top : top + 32, left : left + 32]
        expected = expected[..., ::-1] if flip.happens(0.5) else expected
        top, left = cutout.integer(0, 24), cutout.integer(0, 24)
        expected[:, top : top + 8, left : left + 8] = 0
        assert_within(actual, (expected / 255 - CIFAR_MEAN) / CIFAR_STD, 1e-6, position)


def test_without_training_they_only_normalise():
    x = white_noise((4, 3, 32, 32))
    assert_within(
        whole_epoch(tt.presets.cifar(images(x), train=False))[0], (x / 255 - CIFAR_MEAN) / CIFAR_STD, 1e-6
    )
    assert_within(whole_epoch(tt.presets.mnist(images(x), train=False))[0], (x / 255 - 0.1307) / 0.3081, 1e-6)
    with pytest.raises(TypeError, match="train"):
        tt.presets.mnist(images(x))
