"""Well-known datasets, with exact static types, class names, mean and std.

Each function takes `root`, the folder to look in (by default the user's cache folder), `split`, and
`download`. It finds the files as they are published, or as torchvision or Keras left them under `root`.
Nothing is fetched or written unless `download=True`.
"""

from __future__ import annotations

import os
from typing import Any, Literal, TypeAlias, overload

from typedtensor.core.dtypes import Int64, UInt8
from typedtensor.core.tensor import Tensor
from typedtensor.data.dataset import Dataset

__all__ = [
    "cifar10",
    "cifar100",
    "emnist",
    "fashion_mnist",
    "fashion_sample",
    "kmnist",
    "mnist",
    "qmnist",
    "stl10",
    "svhn",
]

Root: TypeAlias = str | os.PathLike[str] | None
Split: TypeAlias = Literal["train", "test"]
Label: TypeAlias = Tensor[Int64, tuple[()]]
Grey28: TypeAlias = Tensor[UInt8, tuple[Literal[1], Literal[28], Literal[28]]]
Colour32: TypeAlias = Tensor[UInt8, tuple[Literal[3], Literal[32], Literal[32]]]
Colour96: TypeAlias = Tensor[UInt8, tuple[Literal[3], Literal[96], Literal[96]]]


def _open(name: str, root: Root, split: str, download: bool) -> Dataset[Any, Any]:
    from typedtensor.datasets.opening import open_named

    return open_named(name, root, split, download)


def mnist(root: Root = None, split: str = "train", download: bool = False) -> Dataset[Grey28, Label]:
    """MNIST's handwritten digits: "train" (60,000) or "test" (10,000)."""
    return _open("mnist", root, split, download)


def fashion_mnist(root: Root = None, split: str = "train", download: bool = False) -> Dataset[Grey28, Label]:
    """Fashion-MNIST's ten kinds of clothing: "train" (60,000) or "test" (10,000)."""
    return _open("fashion_mnist", root, split, download)


def fashion_sample(split: str = "train") -> Dataset[Grey28, Label]:
    """A part of Fashion-MNIST that ships with the package: "train" (2,000) or "test" (500).

    The images are by Zalando Research, under the MIT licence.
    """
    return _open(
        "fashion_mnist", os.path.join(os.path.dirname(__file__), "fashion_sample_files"), split, False
    )


def kmnist(root: Root = None, split: str = "train", download: bool = False) -> Dataset[Grey28, Label]:
    """Kuzushiji-MNIST's ten cursive Japanese characters: "train" (60,000) or "test" (10,000)."""
    return _open("kmnist", root, split, download)


def emnist(
    root: Root = None,
    split: str = "train",
    download: bool = False,
    *,
    variant: Literal["balanced", "byclass", "bymerge", "digits", "letters", "mnist"] = "balanced",
) -> Dataset[Grey28, Label]:
    """EMNIST's handwritten digits and letters, upright and labelled from 0: "train" or "test"."""
    return _open(f"emnist/{variant}", root, split, download)


def qmnist(root: Root = None, split: str = "train", download: bool = False) -> Dataset[Grey28, Label]:
    """QMNIST's restored MNIST: "train", "test" (60,000), its parts "test10k" and "test50k", or "nist"."""
    return _open("qmnist", root, split, download)


def cifar10(root: Root = None, split: str = "train", download: bool = False) -> Dataset[Colour32, Label]:
    """CIFAR-10's small photos: "train" (50,000) or "test" (10,000)."""
    return _open("cifar10", root, split, download)


def cifar100(
    root: Root = None, split: str = "train", download: bool = False, *, coarse: bool = False
) -> Dataset[Colour32, Label]:
    """CIFAR-100's small photos in 100 classes, or 20 if `coarse`: "train" (50,000) or "test" (10,000)."""
    return _open("cifar100/coarse" if coarse else "cifar100", root, split, download)


@overload
def stl10(root: Root, split: Literal["unlabeled"], download: bool = False) -> Dataset[Colour96, None]: ...
@overload
def stl10(*, split: Literal["unlabeled"], download: bool = False) -> Dataset[Colour96, None]: ...
@overload
def stl10(root: Root = None, split: Split = "train", download: bool = False) -> Dataset[Colour96, Label]: ...
@overload
def stl10(root: Root = None, split: str = "train", download: bool = False) -> Dataset[Colour96, Any]: ...
def stl10(root: Root = None, split: str = "train", download: bool = False) -> Dataset[Colour96, Any]:
    """STL-10's photos, labelled from 0: "train" (5,000), "test" (8,000) or "unlabeled" (100,000)."""
    return _open("stl10", root, split, download)


def svhn(root: Root = None, split: str = "train", download: bool = False) -> Dataset[Colour32, Label]:
    """SVHN's house numbers, labelled with the digit itself: "train", "test" or "extra"."""
    return _open("svhn", root, split, download)
