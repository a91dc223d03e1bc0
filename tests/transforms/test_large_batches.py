"""Batches too large for the caches are written past them, which must change no byte."""

import numpy as np
import pytest

import typedtensor as tt
from tests.image.reference import white_noise
from tests.image.targets import assert_same_bytes_everywhere

STEPS = {
    "copy": lambda data: data.center_crop((200, 208)),
    "flip": lambda data: data.random_crop((200, 208), 9).augment(tt.RandomFlip()),
    "warp": lambda data: data.augment(tt.RandomRotation(30, fill=7)).center_crop((200, 208)),
    "enlarge": lambda data: data.resize((200, 304)),
    "shrink": lambda data: data.resize((700, 64)),
    "channels last": lambda data: data.center_crop((200, 208)).augment(tt.Cutout(9)).channels_last(),
    "with an effect": lambda data: data.center_crop((200, 208)).augment(tt.Cutout(9)),
    "unaligned": lambda data: data.center_crop((200, 207)),
}


@pytest.mark.parametrize("name", STEPS)
def test_a_large_batch_equals_the_same_samples_in_small_ones(name):
    data = STEPS[name](tt.Dataset.from_images(white_noise((36, 210, 220, 3)))).normalize(0.4, 0.3)
    expected = np.concatenate([batch.inputs for batch in data.batches(4, seed=3)])
    assert expected.nbytes > 16 << 20

    def whole(threads):
        return [next(iter(data.batches(36, seed=3, threads=threads))).inputs]

    assert np.array_equal(whole(2)[0], expected)
    assert_same_bytes_everywhere(whole)


@pytest.mark.parametrize("offset", range(0, 16, 4))
def test_a_large_out_may_have_any_alignment(offset):
    x = white_noise((9, 1024, 1024))
    out = np.empty(x.size + 16, np.float32)[offset : offset + x.size].reshape(x.shape)
    assert np.array_equal(tt.standardize(x, out=out), x)
