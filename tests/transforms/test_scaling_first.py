"""A filter takes over scaling that comes before it, where that loses nothing."""

import numpy as np
import pytest

import typedtensor as tt
from tests.image.reference import assert_within, interleaved, white_noise

MEANS, DEVIATIONS = np.array([100, 120, 140]), np.array([0.5, 1, 2])
STEPS = {
    "enlarge": lambda data: data.resize((50, 131)),
    "halve": lambda data: data.augment(tt.RandomFlip()).resize((20, 35)),
    "box": lambda data: data.random_resized_crop(17),
    "padded": lambda data: data.random_crop((40, 70), 4, "constant", 7).resize((9, 21)),
    "blur": lambda data: data.augment(tt.GaussianBlur(5)).standardize(3, 2),
}


@pytest.mark.parametrize("name", STEPS)
@pytest.mark.parametrize(("dtype", "offset"), [(np.uint8, 0), (np.uint16, 65_000), (np.float32, 16e6)])
def test_scaling_first_equals_scaled_pixels(name, dtype, offset):
    def made(data):
        return STEPS[name](data).batches(6, seed=2)[0].inputs

    levels = white_noise((6, 3, 40, 70))
    stored = tt.Dataset.from_images(interleaved(levels.astype(dtype) + offset), layout="NCHW")
    scaled = ((levels - MEANS[:, None, None]) / DEVIATIONS[:, None, None]).astype(np.float32)
    expected = made(tt.Dataset.from_images(scaled, layout="NCHW"))
    assert_within(made(stored.standardize(MEANS + offset, DEVIATIONS)), expected, 0.05)
