"""Seeded steps, with settings from the usual to the most extreme that are accepted."""

import numpy as np

import typedtensor as tt
from typedtensor.transforms.recipes import mnist_augmentation
from typedtensor.transforms.shaping import CenterCrop, RandomCrop, RandomResizedCrop, Resize
from typedtensor.transforms.values import Convert, Normalize, Standardize

DTYPES = [
    tt.Bool,
    tt.UInt8,
    tt.UInt16,
    tt.Int8,
    tt.Int16,
    tt.Int32,
    tt.Int64,
    tt.Half,
    tt.BFloat16,
    tt.Float,
    tt.Double,
]
NUMPY_DTYPES = [tt.core.dtypes.to_numpy(dtype) for dtype in DTYPES]
FLOAT_DTYPES = NUMPY_DTYPES[-4:]


def pick(rng, *options):
    return options[rng.integers(len(options))]


def _fill(rng, spec):
    return pick(rng, 0, 100, 0.5, rng.integers(100, size=spec.channels), 3e38 if spec.dtype == "f4" else 1)


def padding(rng, spec):
    return {"padding": pick(rng, "constant", "edge", "reflect"), "fill": _fill(rng, spec)}


def _sampling(rng, spec):
    return {"interpolation": pick(rng, "bilinear", "bilinear", "nearest"), **padding(rng, spec)}


def _smaller(rng, spec):
    return int(rng.integers(spec.height)) + 1, int(rng.integers(spec.width)) + 1


def _other_size(rng, spec):
    """Often of the same width, so that a sweep of source widths is also one of result widths."""
    return int(rng.integers(1, 20)), pick(rng, spec.width, spec.width + 1, int(rng.integers(1, 40)))


def _affine(rng, spec):
    settings = pick(
        rng,
        {"degrees": 180, "translate": 0.3, "scale": (0.5, 2), "shear": 20},
        {"degrees": 180, "translate": 0.3, "scale": (0.5, 2), "shear": 20},
        {"degrees": 1e6, "translate": 1, "scale": pick(rng, (1e-4, 1e-4), (1e4, 1e4)), "shear": (89.9, 89.9)},
    )
    return tt.RandomAffine(**settings, **_sampling(rng, spec))


def _padded_crop(rng, spec):
    pad = pick(rng, 1, 4, 50, 16384)
    return RandomCrop((spec.height, spec.width + pick(rng, 0, 1)), pad, **padding(rng, spec))


def _moments(rng, spec):
    count = pick(rng, 1, spec.channels if len(spec.shape) == 3 else (*spec.shape, 1)[0]) or 1
    return rng.random(count), rng.random(count) + 0.1, pick(rng, *FLOAT_DTYPES)


# Each takes a generator and the samples' description. It may make a step that those samples refuse.
MAKERS = {
    "flip": lambda rng, spec: tt.RandomFlip(p=0.8),
    "vertical flip": lambda rng, spec: tt.RandomFlip("vertical", p=0.8),
    "centre crop": lambda rng, spec: CenterCrop(_smaller(rng, spec)),
    "padded crop": _padded_crop,
    "resize": lambda rng, spec: Resize(_other_size(rng, spec), antialias=pick(rng, True, False)),
    "resized crop": lambda rng, spec: RandomResizedCrop(_other_size(rng, spec)),
    "affine": _affine,
    "matrix": lambda rng, spec: pick(rng, *mnist_augmentation(spec.height, spec.width)),
    "perspective": lambda rng, spec: tt.RandomPerspective(pick(rng, 0.5, 1), p=1, **_sampling(rng, spec)),
    "elastic": lambda rng, spec: tt.Elastic(pick(rng, 9, 1e6), pick(rng, 0, 1, 7), **_sampling(rng, spec)),
    "tone": lambda rng, spec: tt.ColorJitter(pick(rng, 0.4, 3e38), pick(rng, 0.4, 3e38)),
    "colour": lambda rng, spec: tt.ColorJitter(saturation=pick(rng, 0.4, 3e38), hue=0.5),
    "grey": lambda rng, spec: tt.RandomGrayscale(p=0.8),
    "invert": lambda rng, spec: tt.RandomInvert(p=0.8),
    "posterize": lambda rng, spec: tt.RandomPosterize(int(rng.integers(9)), p=0.8),
    "solarize": lambda rng, spec: tt.RandomSolarize((spec.max_value or 1) / 2, p=0.8),
    "autocontrast": lambda rng, spec: tt.RandomAutocontrast(p=0.8),
    "equalize": lambda rng, spec: tt.RandomEqualize(p=0.8),
    "sharpness": lambda rng, spec: tt.RandomAdjustSharpness(pick(rng, 0, 2, 3e38), p=0.8),
    "blur": lambda rng, spec: tt.GaussianBlur(rng.choice([1, 3, 5, 41], 2), pick(rng, 1e-6, 1, 3e38)),
    "noise": lambda rng, spec: tt.GaussianNoise(sigma=pick(rng, 0.1, 3e38), clip=pick(rng, True, False)),
    "cutout": lambda rng, spec: tt.Cutout(_smaller(rng, spec), _fill(rng, spec)),
    "erasing": lambda rng, spec: tt.RandomErasing(value=pick(rng, "random", _fill(rng, spec)), p=1),
    "policy": lambda rng, spec: pick(rng, tt.RandAugment, tt.TrivialAugmentWide)(**_sampling(rng, spec)),
    "choice": lambda rng, spec: tt.OneOf(_affine(rng, spec), tt.RandomFlip()),
    "normalize": lambda rng, spec: Normalize(*_moments(rng, spec)),
    "standardize": lambda rng, spec: Standardize(*_moments(rng, spec)),
    "convert": lambda rng, spec: Convert(pick(rng, *NUMPY_DTYPES[1:])),
}


def extended(steps, *more):
    """With each of the steps that suits the samples."""
    for step in more:
        try:
            steps = steps.then(step)
        except (tt.ShapeError, tt.DTypeError):
            continue
    return steps


def random_chain(rng, steps, count):
    """With up to `count` more steps. Long chains use few kinds, which fills the list of pending effects."""
    makers = [pick(rng, *MAKERS.values()) for _ in range(min(count, 5))]
    for _ in range(count):
        steps = extended(steps, pick(rng, *makers)(rng, steps.inputs))
    return steps


def wild_matrices(rng, count):
    """Result-to-source matrices, as kernels get them, some with entries that no geometry gives."""
    extremes = rng.choice([np.nan, np.inf, -np.inf, 1e300, -1e39, 3e9, 1e-300, 0], (count, 2, 3))
    return np.where(rng.random((count, 2, 3)) < 0.2, extremes, rng.normal(0, 2, (count, 2, 3)))
