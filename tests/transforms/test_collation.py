"""Items of differing sizes, fetched one by one, against the float64 reference."""

import numpy as np
import pytest

import typedtensor as tt
from tests.image.reference import assert_within, white_noise
from tests.transforms.picture import Picture
from tests.transforms.replay import replay
from tests.transforms.samples import whole_epoch

SIZES = [(20, 30), (31, 17), (20, 30), (16, 16), (45, 19), (17, 50)]
PHOTOS = [white_noise((3, *size), seed=seed) for seed, size in enumerate(SIZES)]
RECIPES = {
    "crop": lambda ds: ds.augment(tt.RandomFlip(), tt.Cutout((4, 5))).random_crop((16, 16), pad=2),
    "resized_crop": lambda ds: ds.random_resized_crop((12, 14)).augment(tt.ColorJitter((0.5, 1.5))),
    "policy": lambda ds: ds.augment(tt.RandAugment()).resize((9, 9)).normalize(0.5, 0.2),
}


def assert_replayed(actual, ds, pictures):
    for row, picture in enumerate(replay(ds.steps.items, pictures, seed=3)):
        assert_within(actual[row], picture.values, picture.slack, row)


@pytest.mark.parametrize("name", RECIPES)
@pytest.mark.parametrize("mixes", [False, True])
def test_labelled_items(name, mixes):
    ds = RECIPES[name](tt.Dataset.from_items(list(zip(PHOTOS, range(6), strict=True)), "CHW"))
    ds = (ds.mix(6, mixup=1, cutmix=1).augment(tt.RandomFlip()) if mixes else ds).to(tt.Float)
    inputs, targets = whole_epoch(ds, seed=3)
    assert_replayed(inputs, ds, [Picture.of(photo) for photo in PHOTOS])
    if mixes:
        assert_within(np.diag(targets) + np.diag(np.roll(targets, 1, axis=1)), np.ones(6), 1e-6)


@pytest.mark.parametrize("name", RECIPES)
def test_items_with_masks(name):
    ds = RECIPES[name](tt.Dataset.from_items([(x, x[0] // 8) for x in PHOTOS], "CHW", masks=True))
    masks = whole_epoch(ds, seed=3)[1]
    assert_replayed(masks[:, None], ds, [Picture.of(x[:1] // 8, mask_fill=255) for x in PHOTOS])


def test_an_item_that_the_steps_do_not_suit_is_named():
    ds = tt.Dataset.from_items(PHOTOS, "CHW")
    with pytest.raises(tt.DataError, match=r"item 3.*larger than"):
        whole_epoch(ds.center_crop(17))
    with pytest.raises(tt.DataError, match=r"item 1.*resize"):
        whole_epoch(ds.resize(shorter=8))


@pytest.mark.parametrize("other", [(30, 20), (16, 16)])
def test_items_must_be_of_one_size_where_they_are_mixed(other):
    items = [(white_noise((3, *size)), 0) for size in [(20, 30), other]]
    with pytest.raises(tt.DataError, match=r"item 1.*before .mix"):
        whole_epoch(tt.Dataset.from_items(items, "CHW").mix(2, mixup=1).resize(8))
