import numpy as np
import pytest

import typedtensor as tt
from tests.image.reference import white_noise
from tests.transforms.samples import coordinates, images, whole_epoch

HEIGHT, WIDTH, COUNT = 24, 37, 40
EDGE = {"padding": "edge"}
MOVES = {
    "flips": lambda ds: ds.augment(tt.RandomFlip(), tt.RandomFlip("vertical")),
    "affine": lambda ds: ds.augment(tt.RandomAffine(40, 0.2, 0.3, 10, p=0.8, **EDGE)),
    "merged": lambda ds: ds.augment(tt.RandomRotation(40, p=0.5, **EDGE), tt.RandomScale(0.3, **EDGE)),
    "reflected": lambda ds: ds.augment(tt.RandomTranslate(0.5, padding="reflect")),
    "perspective": lambda ds: ds.augment(tt.RandomPerspective(**EDGE)),
    "elastic": lambda ds: ds.augment(tt.Elastic(30, 3, **EDGE)),
    "one_of": lambda ds: ds.augment(
        tt.OneOf(tt.RandomFlip(), tt.GaussianBlur(1), tt.RandomShear(20, **EDGE))
    ),
    "resize": lambda ds: ds.resize((50, 19), antialias=False),
    "center_crop": lambda ds: ds.center_crop((9, 12)),
    "random_crop": lambda ds: ds.random_crop(20, pad=6),
    "resized_crop": lambda ds: ds.random_resized_crop(40),
}


def with_masks(x, masks, **facts):
    return images(
        np.broadcast_to(x, (COUNT, *x.shape)), masks=np.broadcast_to(masks, (COUNT, *masks.shape)), **facts
    )


@pytest.mark.parametrize("name", MOVES)
def test_each_mask_value_is_the_pixel_nearest_to_what_the_image_shows(name):
    numbered = np.arange(HEIGHT * WIDTH).reshape(HEIGHT, WIDTH)
    inputs, masks = whole_epoch(MOVES[name](with_masks(coordinates(HEIGHT, WIDTH), numbered, mask_fill=-1)))
    assert (masks.dtype, masks.shape) == (np.int64, (COUNT, *inputs.shape[2:]))
    assert np.abs(np.stack([masks % WIDTH, masks // WIDTH], axis=1) - inputs).max() <= 0.501


@pytest.mark.parametrize(("facts", "fill"), [({}, 255), ({"mask_fill": -100}, -100), ({"mask_fill": 0}, 0)])
def test_masks_have_their_own_fill(facts, fill):
    ds = with_masks(np.full((1, 16, 16), 200, np.uint8), np.full((16, 16), 3, np.uint8), **facts)
    for moved in ds.augment(tt.RandomRotation(45, fill=100)), ds.random_crop(16, 5, "constant", 100):
        inputs, masks = whole_epoch(moved)
        assert set(np.unique(masks)) == {3, fill}
        assert (masks[inputs[:, 0] == 100] == fill).all()
        assert (masks[inputs[:, 0] == 200] == 3).all()


def test_other_steps_leave_masks_alone():
    mask = white_noise((HEIGHT, WIDTH)) // 16
    ds = with_masks(white_noise((3, HEIGHT, WIDTH)), mask).augment(
        tt.ColorJitter(0.5, 0.5, 0.5, 0.2),
        tt.RandomInvert(1),
        tt.RandomEqualize(1),
        tt.RandomPosterize(1, p=1),
    )
    ds = ds.augment(tt.GaussianBlur(5), tt.GaussianNoise(), tt.Cutout(8), tt.RandomErasing(1))
    assert (whole_epoch(ds.normalize(0.5, 0.2).channels_last())[1] == mask).all()


def test_masks_change_no_draws():
    x = white_noise((3, HEIGHT, WIDTH))
    masked = with_masks(x, x[0] // 16).random_resized_crop(20).augment(tt.RandAugment(), tt.RandomFlip())
    plain = images(np.broadcast_to(x, (COUNT, *x.shape))).with_steps(masked.steps)
    assert np.array_equal(whole_epoch(masked)[0], whole_epoch(plain)[0])


def test_image_sized_targets_must_be_declared():
    ds = images(white_noise((2, 3, 8, 9)), white_noise((2, 8, 9)))
    for move in MOVES.values():
        with pytest.raises(tt.ShapeError, match=r"masks=|larger than"):
            move(ds)
    with pytest.raises(tt.ShapeError, match="masks="):
        ds.augment(tt.RandAugment())
    assert whole_epoch(ds.augment(tt.RandomInvert()))[1].shape == (2, 8, 9)


def test_class_numbers_that_floats_would_change_are_refused():
    ds = with_masks(np.zeros((1, 4, 4), np.uint8), np.full((4, 4), 2**24 + 1))
    with pytest.raises(ValueError, match="mask"):
        whole_epoch(ds.augment(tt.RandomFlip()))
