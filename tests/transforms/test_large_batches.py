"""Batches too large for the caches are written past them, which must change no byte."""

import numpy as np
import pytest

import typedtensor as tt
from tests.image.reference import white_noise
from tests.image.targets import assert_same_bytes_everywhere

STREAMED_BYTES = 16 << 20
STEPS = {
    "copy": lambda data: data.center_crop((200, 208)),
    "flip": lambda data: data.random_crop((200, 208), 9).augment(tt.RandomFlip()),
    "warp": lambda data: data.augment(tt.RandomRotation(30, fill=7)).center_crop((200, 208)),
    "enlarge": lambda data: data.resize((200, 304)),
    "shrink": lambda data: data.resize((700, 64)),
    "channels last": lambda data: data.center_crop((200, 208)).augment(tt.Cutout(9)).channels_last(),
    "with an effect": lambda data: data.center_crop((200, 208)).augment(tt.Cutout(9)),
    "unaligned": lambda data: data.center_crop((200, 207)),
    "unaligned shrink": lambda data: data.resize((701, 63)),
}


def assert_whole_equals_parts(data):
    expected = np.concatenate([batch.inputs for batch in data.batches(len(data) // 4, seed=3)])
    assert STREAMED_BYTES < expected.nbytes < 4 * STREAMED_BYTES

    def whole(threads):
        return [next(iter(data.batches(len(data), seed=3, threads=threads))).inputs]

    assert whole(2)[0].numpy().tobytes() == expected.tobytes()
    assert_same_bytes_everywhere(whole)


@pytest.mark.parametrize("name", STEPS)
def test_a_large_batch_equals_the_same_samples_in_small_ones(name):
    data = tt.Dataset.from_images(white_noise((36, 210, 220, 3)))
    assert_whole_equals_parts(STEPS[name](data).normalize(0.4, 0.3))


@pytest.mark.parametrize(("dtype", "size"), [(tt.UInt8, 1), (tt.Half, 2), (tt.Float, 4)])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_pixels_of_any_size_carry_over_between_bands(channels, dtype, size):
    count = STREAMED_BYTES // (101 * 67 * channels * size) + 1
    data = tt.Dataset.from_images(white_noise((count, channels, 101, 67)), layout="NCHW")
    assert_whole_equals_parts(data.augment(tt.RandomFlip()).to(dtype).channels_last())
    assert_whole_equals_parts(data.augment(tt.RandomFlip(), tt.RandomInvert()).to(dtype).channels_last())


@pytest.mark.parametrize("dtype", [tt.Half, tt.BFloat16])
def test_channels_keep_their_turns_wherever_a_line_starts(dtype):
    data = tt.Dataset.from_images(white_noise((420, 101, 67, 3))).normalize([0.1, 0.5, 0.3], 0.3, dtype)
    assert_whole_equals_parts(data.channels_last())


def test_bands_shorter_than_a_line_carry_over_too():
    data = tt.Dataset.from_images(white_noise((24, 700, 341, 3)), layout="NCHW")
    assert_whole_equals_parts(data.augment(tt.RandomFlip()))


@pytest.mark.parametrize("size", [1023, 1024, 1025, 1100, 5001, 3_000_001])
def test_large_gathers_join_rows_of_any_length(size):
    rows = white_noise((9, size))
    indices = np.random.default_rng(size).integers(9, size=STREAMED_BYTES // size + 9)
    assert np.array_equal(tt.gather(rows, indices), rows[indices])
    assert_same_bytes_everywhere(lambda threads: [tt.gather(rows, indices, threads=threads)])


@pytest.mark.parametrize("offset", [0, 1, 4, 15])
@pytest.mark.parametrize("shape", [(9, 1024, 1024), (1, 3, 1801, 1703)])
def test_a_large_out_may_have_any_alignment(shape, offset):
    x = white_noise(shape)
    memory = np.full(x.size + 32, -1, np.float32)
    out = memory[offset : offset + x.size].reshape(shape)
    assert np.array_equal(tt.standardize(x, [0] * shape[1], out=out, threads=3), x)
    assert np.count_nonzero(memory == -1) == 32
