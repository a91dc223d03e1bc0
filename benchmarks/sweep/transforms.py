"""Each transform alone, through the loader to normalised floats, beside OpenCV and torchvision."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torchvision.transforms import v2

import typedtensor as tt
from benchmarks.peers.by_hand import normalized
from benchmarks.sweep import opencv_transforms as cv
from benchmarks.sweep.cases import Case, Cases, Images, by_hand, copying
from benchmarks.timing import Epoch
from benchmarks.workloads import BIAS, DEGREES, GAIN, MEAN, SHEAR, SHIFT, STD, ZOOM, epochs, rng


class Versions(NamedTuple):
    ours: Any  # a transform, or a function of a dataset
    opencv: Callable[[Any], Any]
    torchvision: Any


def versions(side: int) -> dict[str, Versions]:
    bilinear, smaller = v2.InterpolationMode.BILINEAR, side * 7 // 8
    margin = slice((side - smaller) // 2, (side + smaller) // 2)
    table = {
        "RandomFlip": (tt.RandomFlip(), cv.flip, v2.RandomHorizontalFlip()),
        "random_crop": (
            lambda data: data.random_crop(side, 4),
            cv.padded_crop,
            v2.RandomCrop(side, 4, padding_mode="reflect"),
        ),
        "center_crop": (
            lambda data: data.center_crop(smaller),
            lambda image: image[margin, margin],
            v2.CenterCrop(smaller),
        ),
        "resize": (
            lambda data: data.resize(smaller),
            lambda image: cv2.resize(image, (smaller, smaller)),
            v2.Resize(smaller),
        ),
        "random_resized_crop": (
            lambda data: data.random_resized_crop(side),
            cv.resized_crop,
            v2.RandomResizedCrop(side),
        ),
        "RandomAffine": (
            tt.RandomAffine(DEGREES, SHIFT, ZOOM, SHEAR),
            cv.affine,
            v2.RandomAffine(DEGREES, None, ZOOM, SHEAR, bilinear),
        ),
        "RandomPerspective": (tt.RandomPerspective(p=1), cv.perspective, v2.RandomPerspective(p=1)),
        "Elastic": (tt.Elastic(), cv.elastic, v2.ElasticTransform(sigma=min(5, side / 8 - 1))),
        "Cutout": (
            tt.Cutout(side // 4),
            lambda image: cv.erase(image, 1 / 16, 1 / 16),
            v2.RandomErasing(1, (1 / 16, 1 / 16), (1, 1)),
        ),
        "RandomErasing": (tt.RandomErasing(p=1), cv.erase, v2.RandomErasing(1)),
        "brightness": (tt.ColorJitter(0.4), cv.brightness, v2.ColorJitter(0.4)),
        "contrast": (tt.ColorJitter(0, 0.4), cv.contrast, v2.ColorJitter(0, 0.4)),
        "saturation": (tt.ColorJitter(0, 0, 0.4), cv.saturation, v2.ColorJitter(0, 0, 0.4)),
        "hue": (tt.ColorJitter(hue=0.1), cv.hue, v2.ColorJitter(hue=0.1)),
        "ColorJitter": (tt.ColorJitter(0.4, 0.4, 0.4, 0.1), cv.jitter, v2.ColorJitter(0.4, 0.4, 0.4, 0.1)),
        "RandomGrayscale": (tt.RandomGrayscale(p=1), cv.grayscale, v2.RandomGrayscale(p=1)),
        "RandomInvert": (tt.RandomInvert(p=1), cv2.bitwise_not, v2.RandomInvert(p=1)),
        "RandomPosterize": (tt.RandomPosterize(4, p=1), cv.posterize, v2.RandomPosterize(4, p=1)),
        "RandomSolarize": (tt.RandomSolarize(128, p=1), cv.solarize, v2.RandomSolarize(128, p=1)),
        "RandomAutocontrast": (tt.RandomAutocontrast(p=1), cv.autocontrast, v2.RandomAutocontrast(p=1)),
        "RandomEqualize": (tt.RandomEqualize(p=1), cv.equalize, v2.RandomEqualize(p=1)),
        "RandomAdjustSharpness": (
            tt.RandomAdjustSharpness(2, p=1),
            cv.sharpen,
            v2.RandomAdjustSharpness(2, p=1),
        ),
        "GaussianBlur": (tt.GaussianBlur(5), cv.blur, v2.GaussianBlur(5)),
        "GaussianNoise": (tt.GaussianNoise(), cv.noise, v2.GaussianNoise()),
        "TrivialAugmentWide": (
            tt.TrivialAugmentWide(),
            cv.one_change,
            v2.TrivialAugmentWide(interpolation=bilinear),
        ),
        "RandAugment": (
            tt.RandAugment(),
            lambda image: cv.one_change(cv.one_change(image)),
            v2.RandAugment(interpolation=bilinear),
        ),
        "recipe: resized crop, flip, RandAugment, erasing": (
            lambda data: data.random_resized_crop(side).augment(
                tt.RandomFlip(), tt.RandAugment(), tt.RandomErasing(p=1)
            ),
            lambda image: cv.erase(cv.one_change(cv.one_change(cv.flip(cv.resized_crop(image))))),
            v2.Compose(
                [
                    v2.RandomResizedCrop(side),
                    v2.RandomHorizontalFlip(),
                    v2.RandAugment(interpolation=bilinear),
                    v2.RandomErasing(1),
                ]
            ),
        ),
    }
    return {name: Versions(*row) for name, row in table.items()}


def to_floats(images: Images, batch_size: int) -> Epoch:
    size = batch_size * images.planar[0].size
    return copying(size, 4 * size, images.planar)


def transform(images: Images, batch_size: int, version: Versions) -> Case:
    source, labels = images.interleaved, rng.integers(10, size=images.count)
    tensors = torch.from_numpy(images.planar)
    data = tt.Dataset.from_images(source, labels, layout="NHWC")
    data = data.augment(version.ours) if isinstance(version.ours, tt.Transform) else version.ours(data)

    def with_opencv(indices: NDArray[np.int64]) -> Any:
        return normalized([version.opencv(source[index]) for index in indices.tolist()]), labels[indices]

    def with_torchvision(indices: NDArray[np.int64]) -> Any:
        batch = torch.stack([version.torchvision(tensors[index]) for index in indices.tolist()])
        return batch.float().mul_(float(GAIN)).add_(float(BIAS)), labels[indices]

    peers = by_hand(with_opencv, images.count, batch_size, "OpenCV")
    peers["torchvision"] = by_hand(with_torchvision, images.count, batch_size, "torchvision")["torchvision"]
    return Case(epochs(data.normalize(MEAN, STD), batch_size), peers, to_floats(images, batch_size))


def mix(images: Images, batch_size: int, kind: str) -> Case:
    """torchvision draws once for a whole batch, which is less work."""
    labels = rng.integers(10, size=images.count)
    data = tt.Dataset.from_images(images.interleaved, labels, layout="NHWC").normalize(MEAN, STD)
    peer = (v2.MixUp if kind == "mixup" else v2.CutMix)(num_classes=10)

    def with_torchvision(indices: NDArray[np.int64]) -> Any:
        batch = normalized(images.interleaved.take(indices, 0))
        return peer(torch.from_numpy(batch), torch.from_numpy(labels[indices]))

    ours = epochs(data.mix(10, **{kind: 1.0}), batch_size)
    return Case(
        ours,
        by_hand(with_torchvision, images.count, batch_size, "torchvision"),
        to_floats(images, batch_size),
    )


def cases() -> Cases:
    for images, batch_size in (Images(50_000, 32, 32), 128), (Images(1024, 224, 224), 32):
        for name, version in versions(images.height).items():
            yield f"{name}, {images.height} pixels", partial(transform, images, batch_size, version)
        for kind in "mixup", "cutmix":
            yield f"{kind}, {images.height} pixels", partial(mix, images, batch_size, kind)
