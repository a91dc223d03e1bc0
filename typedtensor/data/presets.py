"""Well-known recipes, normalising included. With `train=False` they only normalise."""

from collections.abc import Callable
from typing import Any, TypeVar

from typedtensor.core import Float, Tensor, UInt8
from typedtensor.data.dataset import Dataset
from typedtensor.image.arguments import PerChannel
from typedtensor.transforms.recipes import cifar_augmentation, mnist_augmentation

__all__ = ["cifar", "mnist"]

S = TypeVar("S", bound=tuple[Any, ...])
Y = TypeVar("Y")


def mnist(
    ds: Dataset[Tensor[UInt8, S], Y],
    *,
    train: bool,
    mean: PerChannel = 0.1307,
    std: PerChannel = 0.3081,
) -> Dataset[Tensor[Float, S], Y]:
    """Shift, shear, zoom and rotation in one resampling, with edge padding."""
    return (_augmented(ds, mnist_augmentation) if train else ds).normalize(mean, std)


def cifar(
    ds: Dataset[Tensor[UInt8, S], Y],
    *,
    train: bool,
    mean: PerChannel = (0.4914, 0.4822, 0.4465),
    std: PerChannel = (0.2470, 0.2435, 0.2616),
) -> Dataset[Tensor[Float, S], Y]:
    """A crop from the image reflect-padded by 4, a flip, and a cutout of 8."""
    return (_augmented(ds, cifar_augmentation) if train else ds).normalize(mean, std)


def _augmented(
    ds: Dataset[Tensor[UInt8, S], Y], recipe: Callable[[int, int], tuple[Any, ...]]
) -> Dataset[Tensor[UInt8, S], Y]:
    spec = ds.feed.last_steps().inputs
    spec.require_image("the preset")
    return ds._then(*recipe(spec.height, spec.width))
