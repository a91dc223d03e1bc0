"""Bytes that are only moved skip the floats, and must end up where a result of floats has them."""

import numpy as np
import pytest

import typedtensor as tt
from tests.image.reference import PADDINGS, interleaved, white_noise
from tests.image.targets import assert_same_bytes_everywhere


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("size", [(6, 5), (9, 16), (7, 37), (90, 301)])
def test_moved_pixels_equal_those_made_as_floats(size, channels, padding):
    stored = white_noise((8, *size, max(channels, 4)))
    packed = stored[..., :channels].copy()
    planar = packed.transpose(0, 3, 1, 2).copy().transpose(0, 2, 3, 1)
    fill = (9, 80, 200, 255, 1)[:channels]
    for images in packed, planar, stored[:, ::-1, :, :channels], packed[..., ::-1]:
        data = tt.Dataset.from_images(images, layout="NHWC").random_crop(size, 3, padding, fill)
        data = data.augment(tt.RandomFlip(), tt.RandomFlip("vertical"), tt.Cutout(3, fill=fill[::-1]))

        def moved(threads, data=data):
            return [x.batches(8, seed=1, threads=threads)[0].inputs for x in (data, data.channels_last())]

        floats = data.to(tt.Float).batches(8, seed=1)[0].inputs.numpy()
        first, last = moved(1)
        assert np.array_equal(first, floats)
        assert np.array_equal(last, floats.transpose(0, 2, 3, 1))
        assert_same_bytes_everywhere(moved)


@pytest.mark.parametrize("layout", [np.asarray, interleaved])
def test_threads_that_share_an_image_keep_to_their_rows(layout):
    images = white_noise((1, 3, 403, 397))
    data = tt.Dataset.from_images(layout(images), layout="NCHW").augment(tt.RandomFlip(p=1))
    for threads in 2, 3, 7:
        assert np.array_equal(data.batches(1, threads=threads)[0].inputs, images[..., ::-1])
