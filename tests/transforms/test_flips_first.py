"""A filter or a warp takes over a flip that comes before it, and must give what flipped pixels would."""

import pytest

import typedtensor as tt
from tests.image.reference import assert_within, interleaved, white_noise
from tests.image.targets import assert_same_bytes_everywhere

STEPS = {
    "enlarge": lambda data: data.resize((50, 131)),
    "shrink": lambda data: data.resize((9, 21)),
    "halve": lambda data: data.resize((20, 35)),
    "box": lambda data: data.random_resized_crop(17),
    "blur": lambda data: data.augment(tt.GaussianBlur(5)),
    "affine": lambda data: data.augment(tt.RandomAffine(40, translate=0.2, fill=9)),
    "two turns": lambda data: data.augment(tt.RandomRotation(40), tt.RandomRotation(20)),
    "nearest": lambda data: data.augment(tt.RandomAffine(0, scale=(2, 2), interpolation="nearest")),
    "perspective": lambda data: data.augment(tt.RandomPerspective(p=1)),
    "elastic": lambda data: data.augment(tt.Elastic()),
}


@pytest.mark.parametrize("name", STEPS)
def test_a_flip_first_equals_flipped_pixels(name):
    def made(images, p, threads=1):
        data = tt.Dataset.from_images(images, layout="NCHW").center_crop((40, 70)).augment(tt.RandomFlip(p=p))
        return STEPS[name](data).to(tt.Float).batches(6, seed=2, threads=threads)[0].inputs

    images = white_noise((6, 3, 44, 76))
    assert_within(made(images, 1), made(images[..., ::-1].copy(), 0), 0.05)
    assert made(images, 1).numpy().tobytes() == made(interleaved(images), 1).numpy().tobytes()
    assert_same_bytes_everywhere(lambda threads: [made(images, 1, threads)])
