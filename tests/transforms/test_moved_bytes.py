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


SCALED_STEPS = {
    "as stored": lambda data: data,
    "some rows": lambda data: data.center_crop((3, data[0][0].shape[2])),
    "moved": lambda data: data.random_crop(data[0][0].shape[1:], 3, fill=7).augment(tt.RandomFlip()),
}


@pytest.mark.parametrize("dtype", [tt.Float, tt.Half, tt.BFloat16])
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("size", [(3, 1), (6, 5), (8, 8), (7, 37), (90, 301)])
@pytest.mark.parametrize("name", SCALED_STEPS)
def test_scaled_pixels_are_rounded_once_in_either_layout(name, size, channels, dtype):
    stored = white_noise((5, channels, *size))
    mean, std = [0.1, 0.5, 0.3, 0.9][:channels], [0.2, 0.7, 0.4, 1.3][:channels]
    for images in stored, interleaved(stored):
        data = SCALED_STEPS[name](tt.Dataset.from_images(images, layout="NCHW"))
        levels, floats = (x.batches(5, seed=1)[0].inputs.numpy() for x in (data, data.normalize(mean, std)))
        exact = (levels.transpose(0, 2, 3, 1) / 255 - mean) / std
        assert np.allclose(floats.transpose(0, 2, 3, 1), exact, rtol=0, atol=2e-6)

        data = data.normalize(mean, std, dtype)

        def scaled(threads, data=data):
            return [x.batches(5, seed=1, threads=threads)[0].inputs for x in (data, data.channels_last())]

        first, last = (x.numpy() for x in scaled(1))
        assert first.tobytes() == floats.astype(first.dtype).tobytes()
        assert last.tobytes() == first.transpose(0, 2, 3, 1).tobytes()
        assert_same_bytes_everywhere(scaled)


@pytest.mark.parametrize(("fill", "is_after"), [(8, False), (8, True), (0.5, True)])
def test_a_fill_is_scaled_only_if_it_comes_first(fill, is_after):
    data = tt.Dataset.from_images(np.full((2, 9, 9, 3), 4, np.uint8))
    cutout = tt.Cutout(3, fill=fill)
    data = data.standardize(0, 2).augment(cutout) if is_after else data.augment(cutout).standardize(0, 2)
    assert set(data.channels_last().batches(2)[0].inputs.numpy().flat) == {2, fill if is_after else fill / 2}


@pytest.mark.parametrize("layout", [np.asarray, interleaved])
def test_threads_that_share_an_image_keep_to_their_rows(layout):
    images = white_noise((1, 3, 403, 397))
    data = tt.Dataset.from_images(layout(images), layout="NCHW").augment(tt.RandomFlip(p=1))
    for threads in 2, 3, 7:
        assert np.array_equal(data.batches(1, threads=threads)[0].inputs, images[..., ::-1])
        scaled = data.to(tt.Half).channels_last().batches(1, threads=threads)[0].inputs
        assert np.array_equal(scaled, images[..., ::-1].transpose(0, 2, 3, 1))


def test_rows_wider_than_floats_can_count():
    width = 2**24 + 99
    stored = white_noise((2, width + 1))
    for view in stored[None, None, :, :width], stored.reshape(1, 1, -1, 2).transpose(0, 3, 1, 2):
        assert np.array_equal(tt.Dataset(view).batches(1)[0].inputs, view)
