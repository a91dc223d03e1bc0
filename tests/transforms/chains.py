"""Random datasets with random chains of steps, made from a seed."""

import random
from typing import NamedTuple

import numpy as np

import typedtensor as tt
from tests.image.reference import PADDINGS, interleaved, white_noise
from typedtensor.transforms.labels import Mix
from typedtensor.transforms.shaping import CenterCrop, RandomCrop, RandomResizedCrop, Resize
from typedtensor.transforms.spec import Spec
from typedtensor.transforms.steps import Steps
from typedtensor.transforms.values import Convert, Normalize, Standardize

SAMPLES = 3
# Chains from one family meet its fusion rules far more often than chains of everything do.
FAMILIES = {
    "frames": "flip flip crop crop crop center_crop cutout erasing scaling invert",
    "warps": "affine affine affine flip crop center_crop cutout scaling perspective elastic convert",
    "filters": "resize resized_crop blur sharpness flip crop center_crop cutout scaling affine",
    "colours": "jitter grayscale invert posterize solarize autocontrast equalize cutout crop flip convert",
    "patterns": "noise erasing mix flip crop center_crop cutout scaling affine jitter",
    "policies": "rand_augment trivial_augment one_of flip crop erasing",
}
FAMILIES["everything"] = " ".join(sorted(set(" ".join(FAMILIES.values()).split())))


class Chain(NamedTuple):
    images: np.ndarray
    max_value: float | None
    masks: np.ndarray | None
    mask_fill: int | None
    steps: Steps

    def __str__(self):
        return f"{self.images.dtype} {self.images.shape}, strides {self.images.strides}, {self.steps}"

    def targets(self):
        return np.arange(SAMPLES) if self.masks is None else self.masks


def random_chain(family, seed):
    rng = random.Random(f"{family} {seed}")
    # The largest are computed in several bands.
    size = [rng.randint(1, rng.choice([3, 20, 20, 40, 40, 90])) for _ in range(2)]
    dtype = rng.choice([np.uint8, np.uint8, np.uint8, np.uint16, np.float32])
    images = white_noise((SAMPLES, rng.choice([1, 1, 2, 3, 3, 3, 3, 4, 5]), *size), dtype, seed)
    if rng.random() < 0.3:
        images = images // 3 + 20
    max_value = 1.0 if dtype == np.float32 else None
    images = images / 255 if max_value else images
    images = interleaved(images) if rng.random() < 0.5 else images
    masks, mask_fill, targets = None, None, Spec.of(np.dtype(np.int64), ())
    if family != "patterns" and rng.random() < 0.4:
        masks = white_noise((SAMPLES, *size), seed=seed + 1).astype(rng.choice(["u1", "i2", "i8"]))
        mask_fill, targets = rng.choice([255, -100]), Spec.of(masks.dtype, masks.shape[1:])
    steps = Steps(Spec.of(images.dtype, images.shape[1:], max_value, is_image=True), targets, mask_fill)
    for _ in range(rng.choice([1, 2, 3, 4, 6, 8, 20 if family in ("frames", "colours") else 5])):
        steps = Maker(rng, steps, FAMILIES[family].split()).extend()
    return Chain(images, max_value, masks, mask_fill, steps)


class Maker:
    """Each method named in FAMILIES makes a step with random settings."""

    def __init__(self, rng, steps, kinds):
        self.rng, self.steps, self.kinds, self.spec = rng, steps, kinds, steps.inputs

    def extend(self):
        kind = self.rng.choice([kind for kind in self.kinds if self.allows(kind)])
        return self.steps.then(getattr(self, kind)())

    def allows(self, kind):
        if kind == "mix":
            return not self.steps.mixes and not self.steps.targets.is_mask
        if kind == "grayscale" and self.spec.channels != 3:
            return False
        if kind in ("rand_augment", "trivial_augment") and self.spec.channels not in (1, 3):
            return False
        needs_white = kind in (
            *FAMILIES["colours"].split()[:7],
            "sharpness",
            "rand_augment",
            "trivial_augment",
        )
        return self.spec.max_value is not None or not needs_white

    def chance(self):
        return self.rng.choice([1, 1, 1, 0.6])

    def range(self, low, high):
        return tuple(sorted(self.rng.uniform(low, high) for _ in range(2)))

    def size(self, extra):
        return tuple(self.rng.randint(side // 2 + 1, side + extra) for side in self.spec.size[1:])

    def fill(self):
        white = self.spec.max_value or 1
        each = tuple(self.rng.randint(0, 4) * white / 4 for _ in range(self.spec.channels))
        return self.rng.choice([0, 0, white, each, tuple(map(int, each))])

    def sampling(self):
        last = self.steps.items[-1] if self.steps.items else None
        if isinstance(last, tt.RandomAffine) and self.rng.random() < 0.6:
            return {"interpolation": last.interpolation, "padding": last.padding, "fill": last.fill}
        padding = self.rng.choice(PADDINGS)
        return {
            "interpolation": self.rng.choice(["bilinear", "bilinear", "nearest"]),
            "padding": padding,
            "fill": self.fill() if padding == "constant" else 0,
        }

    def affine(self):
        shifts, shears = ((self.range(-reach, reach), self.range(-reach, reach)) for reach in (0.2, 20))
        degrees, scale = self.range(-180, 180), self.range(0.7, 1.5)
        return tt.RandomAffine(degrees, shifts, scale, shears, p=self.chance(), **self.sampling())

    def perspective(self):
        return tt.RandomPerspective(self.rng.uniform(0, 0.5), p=self.chance(), **self.sampling())

    def elastic(self):
        return tt.Elastic(self.range(0, 20), self.range(0.5, 3), p=self.chance(), **self.sampling())

    def flip(self):
        return tt.RandomFlip(self.rng.choice(["horizontal", "vertical"]), p=self.chance())

    def crop(self):
        pad = self.rng.choice([0, 1, 2, 4, 11])
        return RandomCrop(self.size(min(pad, 3)), pad, self.rng.choice(PADDINGS), self.fill())

    def center_crop(self):
        return CenterCrop(self.size(0))

    def resize(self):
        return Resize(self.size(15), antialias=self.rng.random() < 0.7)

    def resized_crop(self):
        return RandomResizedCrop(
            self.size(15), self.range(0.1, 1), self.range(0.5, 2), self.rng.random() < 0.7
        )

    def cutout(self):
        size = tuple(self.rng.randint(1, side // 2 + 1) for side in self.spec.size[1:])
        return tt.Cutout(size, self.fill(), p=self.chance())

    def erasing(self):
        return tt.RandomErasing(value=self.rng.choice([self.fill(), "random"]), p=self.chance())

    def mix(self):
        return Mix(SAMPLES, *self.rng.choice([(0.4, 0), (0, 1), (2, 2)]), p=self.chance())

    def scaling(self):
        means, deviations = (
            [self.rng.uniform(0.2, 0.8) for _ in range(self.spec.channels)] for _ in range(2)
        )
        is_pixels = self.spec.dtype.kind == "u" and self.spec.max_value == np.iinfo(self.spec.dtype).max
        return (Normalize if is_pixels else Standardize)(means, deviations)

    def convert(self):
        has_bytes = self.spec.max_value == 255
        return Convert(np.dtype(self.rng.choice(["f4", "u1", "u2"] if has_bytes else ["f4"])))

    def jitter(self):
        kinds = ["brightness", "contrast", *(["saturation", "hue"] if self.spec.channels == 3 else [])]
        chosen = self.rng.sample(kinds, self.rng.randint(1, len(kinds)))
        ranges = {kind: self.range(-0.5, 0.5) if kind == "hue" else self.range(0.4, 1.6) for kind in chosen}
        return tt.ColorJitter(**ranges, p=self.chance())

    def grayscale(self):
        return tt.RandomGrayscale(p=self.chance())

    def invert(self):
        return tt.RandomInvert(p=self.chance())

    def posterize(self):
        return tt.RandomPosterize(self.rng.randint(1, 8), p=self.chance())

    def solarize(self):
        return tt.RandomSolarize(self.rng.random() * self.spec.max_value, p=self.chance())

    def autocontrast(self):
        return tt.RandomAutocontrast(p=self.chance())

    def equalize(self):
        return tt.RandomEqualize(p=self.chance())

    def sharpness(self):
        return tt.RandomAdjustSharpness(self.rng.uniform(0, 2), p=self.chance())

    def blur(self):
        sides = self.rng.choice([1, 3, 9]), self.rng.choice([1, 3, 5, 23])
        return tt.GaussianBlur(sides, self.range(0.1, 3), p=self.chance())

    def noise(self):
        clip = self.spec.max_value is not None
        return tt.GaussianNoise(self.rng.uniform(-0.1, 0.1), self.rng.uniform(0, 0.2), clip, p=self.chance())

    def rand_augment(self):
        return tt.RandAugment(
            self.rng.randint(1, 3), self.rng.randint(0, 30), p=self.chance(), **self.sampling()
        )

    def trivial_augment(self):
        return tt.TrivialAugmentWide(p=self.chance(), **self.sampling())

    def one_of(self):
        kinds = "affine", "elastic", "flip", "cutout", "jitter", "blur", "noise", "solarize", "one_of"
        options = [getattr(self, kind)() for kind in self.rng.sample([*filter(self.allows, kinds)], 3)]
        return tt.OneOf(*options, weights=self.rng.choice([None, (1, 0, 2)]), p=self.chance())
