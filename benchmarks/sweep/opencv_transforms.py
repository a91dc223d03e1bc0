"""Each transform as a user would write it with OpenCV, on one uint8 HWC image."""

import math
import random
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import cv2
import numpy as np

from benchmarks.workloads import DEGREES, ZOOM

Image: TypeAlias = Any
LEVELS = np.arange(256)
SOLARIZED = np.where(LEVELS < 128, LEVELS, 255 - LEVELS).astype(np.uint8)
SHARPENING = (np.pad([[2.0]], 1) - (np.ones((3, 3)) + np.pad([[4.0]], 1)) / 13).astype(np.float32)
LUMA = np.array([0.299, 0.587, 0.114])


def factor() -> float:
    return random.uniform(0.6, 1.4)


def flip(image: Image) -> Image:
    return cv2.flip(image, 1) if random.random() < 0.5 else image


def affine(image: Image, border: int = cv2.BORDER_CONSTANT) -> Image:
    height, width = image.shape[:2]
    matrix = cv2.getRotationMatrix2D(
        (width / 2, height / 2), random.uniform(-DEGREES, DEGREES), random.uniform(*ZOOM)
    )
    return cv2.warpAffine(image, matrix, (width, height), borderMode=border)


def perspective(image: Image) -> Image:
    last = len(image) - 1
    corners = np.array([[0, 0], [last, 0], [last, last], [0, last]], np.float32)
    moved = np.abs(corners - np.random.random((4, 2)).astype(np.float32) * (last / 4))
    return cv2.warpPerspective(image, cv2.getPerspectiveTransform(corners, moved), image.shape[1::-1])


@cache
def grid(side: int) -> Image:
    return np.dstack(np.meshgrid(range(side), range(side))).astype(np.float32)


def elastic(image: Image) -> Image:
    side = len(image)
    field = cv2.randu(np.empty((side, side, 2), np.float32), (-25, -25), (25, 25))
    return cv2.remap(image, cv2.GaussianBlur(field, (41, 41), 5) + grid(side), None, cv2.INTER_LINEAR)


def padded_crop(image: Image, border: int = cv2.BORDER_REFLECT_101) -> Image:
    top, left = random.randrange(9), random.randrange(9)
    return cv2.copyMakeBorder(image, 4, 4, 4, 4, border)[
        top : top + image.shape[0], left : left + image.shape[1]
    ]


def box(side: int, smallest: float, largest: float) -> tuple[slice, slice]:
    root, stretch = math.sqrt(random.uniform(smallest, largest)) * side, (4 / 3) ** random.uniform(-0.5, 0.5)
    height, width = min(int(root / stretch), side), min(int(root * stretch), side)
    top, left = random.randint(0, side - height), random.randint(0, side - width)
    return slice(top, top + height), slice(left, left + width)


def resized_crop(image: Image) -> Image:
    return cv2.resize(image[box(len(image), 0.08, 1)], image.shape[1::-1])


def erase(image: Image, smallest: float = 0.02, largest: float = 0.33) -> Image:
    image = image.copy()
    image[box(len(image), smallest, largest)] = 0
    return image


def brightness(image: Image) -> Image:
    return cv2.convertScaleAbs(image, alpha=factor())


def contrast(image: Image) -> Image:
    gain = factor()
    return cv2.addWeighted(image, gain, image, 0, (1 - gain) * float(LUMA @ cv2.mean(image)[:3]))


def saturation(image: Image) -> Image:
    gain = factor()
    return cv2.transform(image, gain * np.eye(3) + (1 - gain) * LUMA)


def hue(image: Image) -> Image:
    hsv = cv2.cvtColor(image, cv2.COLOR_RGB2HSV_FULL)
    hsv[..., 0] += random.randrange(26)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL)


def jitter(image: Image) -> Image:
    return hue(saturation(contrast(brightness(image))))


def grayscale(image: Image) -> Image:
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def posterize(image: Image) -> Image:
    return image & 0xF0


def solarize(image: Image) -> Image:
    return cv2.LUT(image, SOLARIZED)


def autocontrast(image: Image) -> Image:
    return cv2.merge([cv2.normalize(plane, plane, 0, 255, cv2.NORM_MINMAX) for plane in cv2.split(image)])


def equalize(image: Image) -> Image:
    return cv2.merge([cv2.equalizeHist(plane) for plane in cv2.split(image)])


def sharpen(image: Image) -> Image:
    return cv2.filter2D(image, -1, SHARPENING)


def blur(image: Image) -> Image:
    return cv2.GaussianBlur(image, (5, 5), random.uniform(0.1, 2))


def noise(image: Image) -> Image:
    values = cv2.randn(np.empty(image.shape, np.int16), (0, 0, 0), (25, 25, 25))
    return cv2.add(image, values, dtype=cv2.CV_8U)


# Five of the policies' fourteen changes are affine warps.
CHANGES: list[Callable[[Image], Image]] = [
    lambda image: image,
    *[affine] * 5,
    brightness,
    saturation,
    contrast,
    sharpen,
    posterize,
    solarize,
    autocontrast,
    equalize,
]


def one_change(image: Image) -> Image:
    return random.choice(CHANGES)(image)
