"""Frozen descriptions of steps, and their compilation to native programs."""

from typedtensor.transforms.affine import (
    RandomAffine,
    RandomRotation,
    RandomScale,
    RandomShear,
    RandomTranslate,
)
from typedtensor.transforms.base import Transform
from typedtensor.transforms.colour import (
    ColorJitter,
    RandomAdjustSharpness,
    RandomAutocontrast,
    RandomEqualize,
    RandomGrayscale,
    RandomInvert,
    RandomPosterize,
    RandomSolarize,
)
from typedtensor.transforms.degradation import GaussianBlur, GaussianNoise
from typedtensor.transforms.geometry import Elastic, RandomFlip, RandomPerspective
from typedtensor.transforms.occlusion import Cutout, RandomErasing
from typedtensor.transforms.policies import OneOf, RandAugment, TrivialAugmentWide
from typedtensor.transforms.steps import Steps

__all__ = [
    "ColorJitter",
    "Cutout",
    "Elastic",
    "GaussianBlur",
    "GaussianNoise",
    "OneOf",
    "RandAugment",
    "RandomAdjustSharpness",
    "RandomAffine",
    "RandomAutocontrast",
    "RandomEqualize",
    "RandomErasing",
    "RandomFlip",
    "RandomGrayscale",
    "RandomInvert",
    "RandomPerspective",
    "RandomPosterize",
    "RandomRotation",
    "RandomScale",
    "RandomShear",
    "RandomSolarize",
    "RandomTranslate",
    "Steps",
    "Transform",
    "TrivialAugmentWide",
]
