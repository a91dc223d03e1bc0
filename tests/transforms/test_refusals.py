"""Impossible settings are refused when the step is added, with the reason."""

from functools import reduce

import numpy as np
import pytest

import typedtensor as tt
from tests.transforms.samples import images, whole_epoch

COLOUR = images(np.zeros((4, 3, 16, 24), np.uint8), np.arange(4))
GREY = images(np.zeros((4, 1, 16, 24), np.uint8))
FLOATS = np.full((4, 3, 16, 24), 0.5, np.float32)
NEED_PIXEL_UNITS = [
    *(tt.ColorJitter(**{kind: 0.1}) for kind in ("brightness", "contrast", "saturation", "hue")),
    tt.RandomInvert(),
    tt.RandomPosterize(4),
    tt.RandomSolarize(0.5),
    tt.RandomAutocontrast(),
    tt.RandomEqualize(),
    tt.RandomAdjustSharpness(2),
    tt.GaussianNoise(),
    tt.RandAugment(),
    tt.TrivialAugmentWide(),
    tt.OneOf(tt.RandomFlip(), tt.RandomInvert()),
]


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda: tt.RandomAffine(degrees=(10, -10)), "RandomAffine: degrees.*reversed"),
        (lambda: tt.RandomRotation(-5), "a single number is a reach"),
        (lambda: tt.RandomRotation(np.nan), "finite"),
        (lambda: tt.RandomRotation((1, 2, 3)), r"a number or \(low, high\)"),
        (lambda: tt.RandomTranslate(4), "share of the side"),
        (lambda: tt.RandomTranslate((0.2, -0.2)), "translate"),
        (lambda: tt.RandomTranslate((0.1, 0.1, 0.1)), "one for x and y"),
        (lambda: tt.RandomScale((1.2, 0.8)), "reversed"),
        (lambda: tt.RandomScale((0, 1)), "scale.*0.0001"),
        (lambda: tt.RandomShear(90), "shear.*89.9"),
        (lambda: tt.RandomShear((1, 2, 3)), "1, 2 or 4 numbers"),
        (lambda: tt.RandomAffine(padding="wrap"), "'constant' or 'edge' or 'reflect'"),
        (lambda: tt.RandomAffine(interpolation="bicubic"), "'bilinear' or 'nearest'"),
        (lambda: tt.RandomFlip(p=1.5), "p is 1.5.*0 to 1"),
        (lambda: tt.RandomFlip("diagonal"), "'horizontal' or 'vertical'"),
        (lambda: tt.RandomPerspective(2), "distortion_scale"),
        (lambda: tt.Elastic(sigma=-1), "sigma"),
        (lambda: tt.Cutout(0), "size is 0"),
        (lambda: tt.RandomErasing(scale=(0.5, 0.1)), "reversed"),
        (lambda: tt.RandomErasing(ratio=(0, 1)), "ratio"),
        (lambda: tt.RandomErasing(value="noise"), "'random'"),
        (lambda: tt.ColorJitter(hue=0.6), "hue.*-0.5 to 0.5"),
        (lambda: tt.ColorJitter(brightness=(-1, 1)), "at least 0"),
        (lambda: tt.ColorJitter(contrast=(2, 1)), "reversed"),
        (lambda: tt.GaussianBlur(4), "odd"),
        (lambda: tt.GaussianBlur(3, 0), "sigma"),
        (lambda: tt.GaussianNoise(sigma=-1), "sigma"),
        (lambda: tt.RandomAdjustSharpness(-1), "at least 0"),
        (lambda: tt.RandAugment(magnitude=31), "0 to 30"),
        (lambda: tt.OneOf(tt.RandomFlip(), weights=(1, 2)), "weights"),
        (lambda: tt.OneOf(tt.RandomFlip(), weights=(0,)), "not all zero"),
        (lambda: COLOUR.augment(tt.Cutout(17)), "Cutout.*larger than the images"),
        (lambda: COLOUR.augment(tt.OneOf(tt.Cutout(17))), "larger than the images"),
        (lambda: COLOUR.center_crop(8).augment(tt.Cutout(9)), "larger than the images"),
        (lambda: COLOUR.augment(tt.Cutout(4, fill=300)), "cannot hold"),
        (lambda: COLOUR.augment(tt.RandomAffine(fill=(1, 2))), "3 channels"),
        (lambda: COLOUR.augment(tt.RandomPosterize(9)), "0 to 8"),
        (lambda: COLOUR.augment(tt.RandomSolarize(300)), "threshold"),
        (lambda: COLOUR.center_crop(17), "center_crop.*larger than the images"),
        (lambda: COLOUR.random_crop(21, pad=2), "larger than the images.*2 pixels of padding"),
        (lambda: COLOUR.random_crop(8, pad=-1), "pad is -1"),
        (lambda: COLOUR.random_resized_crop(8, scale=(0.5, 2)), "scale.*0 to 1"),
        (lambda: COLOUR.random_resized_crop(8, ratio=(2, 1)), "reversed"),
        (lambda: COLOUR.resize(0), "size is 0"),
        (lambda: COLOUR.normalize(0.5, 0), "std is 0"),
        (lambda: COLOUR.normalize(125, 60), "pixel units"),
        (lambda: COLOUR.normalize((0.5, 0.5), 1), "3 channels"),
        (lambda: COLOUR.flatten().augment(tt.RandomFlip()), r"before \.flatten"),
        (lambda: COLOUR.channels_last().center_crop(2), r"before \.channels_last"),
        (lambda: COLOUR.mix(4), "mixup=, cutmix="),
        (lambda: COLOUR.mix(4, mixup=-1), "mixup is -1"),
        (lambda: COLOUR.mix(4, mixup=1).mix(4, cutmix=1), "mixed already"),
        (lambda: COLOUR.flatten().mix(4, cutmix=1), r"before \.flatten"),
        (lambda: COLOUR.one_hot(0), "classes is 0"),
        (lambda: GREY.one_hot(3), "needs class labels"),
        (lambda: GREY.augment(tt.ColorJitter(hue=0.1)), "hue.*3 channels"),
        (lambda: GREY.augment(tt.ColorJitter(saturation=0.1)), "saturation.*3 channels"),
        (lambda: GREY.augment(tt.RandomGrayscale()), "3 channels"),
        (lambda: tt.Dataset(np.zeros((4, 32, 32, 3), np.uint8)).resize(8), "channels-last.*from_images"),
        (lambda: tt.Dataset(np.zeros((4, 28, 28), np.uint8)).augment(tt.RandomFlip()), "from_images"),
    ],
)
def test_impossible_values(add, message):
    with pytest.raises(ValueError, match=message):
        add()


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda: tt.RandomRotation("10"), "expected a number"),
        (lambda: tt.RandomTranslate("ab"), "translate"),
        (lambda: tt.RandomShear([(1, 2), (3, "4")]), "shear"),
        (lambda: tt.Cutout(0.25), "whole number"),
        (lambda: tt.OneOf(), "one or more transforms"),
        (lambda: tt.OneOf(abs), "one or more transforms"),
        (lambda: COLOUR.augment(tt.RandomFlip), r"tt.RandomFlip\(\)"),
        (lambda: COLOUR.resize(), "either size or shorter"),
        (lambda: COLOUR.resize(8, shorter=8), "either size or shorter"),
        (lambda: COLOUR.normalize().normalize(), "already normalised"),
        (lambda: images(FLOATS).normalize(), "standardize"),
        (lambda: images(FLOATS.astype(np.int64)).center_crop(2), "Int64"),
    ],
)
def test_wrong_types(add, message):
    with pytest.raises(TypeError, match=message):
        add()


@pytest.mark.parametrize("transform", NEED_PIXEL_UNITS, ids=lambda each: each.name)
def test_colour_steps_need_pixel_units(transform):
    with pytest.raises(tt.DTypeError, match=r"before \.normalize"):
        COLOUR.normalize(0.5, 0.2).augment(transform)
    with pytest.raises(tt.DTypeError, match="max_value="):
        images(FLOATS).augment(transform)
    result = whole_epoch(images(FLOATS, max_value=1).augment(transform))[0]
    assert 0 <= result.min() <= result.max() <= 1


@pytest.mark.parametrize("width", [1, 2])
def test_choices_cannot_nest_without_end(width):
    with pytest.raises(ValueError, match="at most 1000 choices, nested at most 32 deep"):
        reduce(lambda inner, _: tt.OneOf([inner] * width), range(40), tt.RandomFlip())


def test_settings_are_copied():
    degrees, mean, x = [0, 0], np.array([0.0]), np.arange(16, dtype=np.uint8).reshape(1, 1, 4, 4)
    ds = images(x).augment(tt.RandomRotation(degrees)).standardize(mean, 1)
    degrees[:], mean[:] = (90, 90), 5
    assert np.array_equal(whole_epoch(ds)[0], x)
