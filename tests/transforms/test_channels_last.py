"""Bytes that are only moved skip the floats, and must end up where the planar result has them."""

import numpy as np
import pytest

import typedtensor as tt
from tests.image.reference import PADDINGS, white_noise
from tests.image.targets import assert_same_bytes_everywhere


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("channels", [2, 3, 4])
@pytest.mark.parametrize("size", [(6, 5), (9, 16), (7, 37), (90, 301)])
def test_moved_pixels_equal_the_planar_result(size, channels, padding):
    stored = white_noise((8, *size, 4))
    fill = (9, 80, 200, 255)[:channels]
    for images in stored[..., :channels].copy(), stored[:, ::-1, :, :channels]:
        data = tt.Dataset.from_images(images, layout="NHWC").random_crop(size, 3, padding, fill)
        data = data.augment(tt.RandomFlip(), tt.RandomFlip("vertical"), tt.Cutout(3, fill=fill[::-1]))

        def moved(threads, data=data):
            return [data.channels_last().batches(8, seed=1, threads=threads)[0].inputs]

        planar = data.to(tt.Float).batches(8, seed=1)[0].inputs.numpy()
        assert np.array_equal(moved(1)[0], planar.transpose(0, 2, 3, 1))
        assert_same_bytes_everywhere(moved)
