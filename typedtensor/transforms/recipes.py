"""The augmentation of the presets, for images of a given size."""

from typedtensor.transforms.affine import RandomMatrix, RandomRotation
from typedtensor.transforms.base import Step
from typedtensor.transforms.geometry import RandomFlip
from typedtensor.transforms.occlusion import Cutout
from typedtensor.transforms.shaping import RandomCrop


def mnist_augmentation(height: int, width: int) -> tuple[Step, ...]:
    """The recipe of Burn's MNIST example: shift, shear, zoom and turn, in one resampling."""
    reach_x, reach_y = 0.1 * (width - 1), 0.1 * (height - 1)
    return (
        RandomMatrix(x=(-reach_x, reach_x), y=(-reach_y, reach_y), padding="edge"),
        RandomMatrix(xy=(-0.6, 0.6), yx=(-0.6, 0.6), padding="edge"),
        RandomMatrix(xx=(0.6, 1.5), yy=(0.6, 1.5), padding="edge"),
        RandomRotation(45, padding="edge"),
    )


def cifar_augmentation(height: int, width: int) -> tuple[Step, ...]:
    return RandomCrop((height, width), pad=4), RandomFlip(), Cutout(8)
