"""Runs steps one by one in float64, from their settings as users give them, with the engine's draws.

Ranges are taken in their full form alone: (low, high), for each axis where there are two.
"""

import math
from dataclasses import replace
from functools import singledispatch
from itertools import groupby

import numpy as np

import typedtensor as tt
from tests.transforms.philox import Draws
from tests.transforms.picture import FLOAT32_ERROR, Picture
from typedtensor.transforms.labels import Mix
from typedtensor.transforms.shaping import CenterCrop, RandomCrop, RandomResizedCrop, Resize
from typedtensor.transforms.values import Convert, Normalize, Standardize

FIRST_STREAM = 2
RANDOM = tt.Transform | RandomCrop | RandomResizedCrop | Mix
MOVING = (
    *(tt.RandomAffine, tt.RandomFlip, tt.RandomPerspective, tt.Elastic, tt.OneOf),
    *(tt.RandAugment, tt.TrivialAugmentWide, CenterCrop, RandomCrop, RandomResizedCrop, Resize),
)


def replay(steps, pictures, seed=0, epoch=0):
    """One batch, which starts its epoch."""
    streams = FIRST_STREAM + np.cumsum([0, *(isinstance(step, RANDOM) for step in steps)])
    for sampling, group in groupby(zip(steps, streams.tolist(), strict=False), key=_merging):
        if sampling:
            group = list(group)
            pictures = [
                _merged([(step, Draws(seed, epoch, position, stream)) for step, stream in group], picture)
                for position, picture in enumerate(pictures)
            ]
            continue
        for step, stream in group:
            draws = [Draws(seed, epoch, position, stream) for position in range(len(pictures))]
            if isinstance(step, Mix):
                pictures = [_mixed(step, each, pictures[i], pictures[i - 1]) for i, each in enumerate(draws)]
            else:
                pictures = [_maybe(step, *pair) for pair in zip(draws, pictures, strict=True)]
    return pictures


def _maybe(step, draws, picture):
    if picture.is_mask and not isinstance(step, MOVING):
        return picture
    return apply(step, draws, picture) if draws.happens(getattr(step, "p", 1)) else picture


@singledispatch
def apply(step, draws, picture):
    raise NotImplementedError(step)


def _column(values):
    return np.reshape(values, (-1, 1, 1))


# Warps


def _sampling(step):
    return step.interpolation, step.padding, step.fill


def _merging(pair):
    return _sampling(pair[0]) if isinstance(pair[0], tt.RandomAffine) else None


def shift(x, y):
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])


def shear(x, y):
    return np.array([[1, x, 0], [y, 1, 0], [0, 0, 1]])


def zoom(x, y):
    return np.diag([x, y, 1])


def turn(degrees):
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]])


def about_centre(matrix, size):
    x, y = (size[1] - 1) / 2, (size[0] - 1) / 2
    return shift(x, y) @ matrix @ shift(-x, -y)


def _affine_matrix(step, draws, size):
    ranges = step.degrees, *step.translate, step.scale, *step.shear
    degrees, x, y, factor, lean, lift = (draws.uniform(*each) for each in ranges)
    shears = shear(0, -math.tan(math.radians(lift))) @ shear(-math.tan(math.radians(lean)), 0)
    return about_centre(shift(x * size[1], y * size[0]) @ turn(degrees) @ zoom(factor, factor) @ shears, size)


def _merged(pairs, picture):
    matrices = [_affine_matrix(step, draws, picture.size) for step, draws in pairs if draws.happens(step.p)]
    if not matrices:
        return picture
    total = np.linalg.multi_dot([np.eye(3), *reversed(matrices)])
    return picture.warped(np.linalg.inv(total), *_sampling(pairs[0][0]))


@apply.register
def _(step: tt.RandomAffine, draws, picture):
    return picture.warped(np.linalg.inv(_affine_matrix(step, draws, picture.size)), *_sampling(step))


def perspective_corners(step, draws, size):
    """Where the corners are, clockwise from the top left, and where they go."""
    height, width = size
    starts = [(0, 0), (width - 1, 0), (width - 1, height - 1), (0, height - 1)]

    def inwards(is_far, side):
        reach = int(step.distortion_scale * (side // 2))
        return draws.integer(side - 1 - reach, side - 1) if is_far else draws.integer(0, reach)

    return starts, [
        (inwards(right, width), inwards(low, height)) for right, low in [(0, 0), (1, 0), (1, 1), (0, 1)]
    ]


@apply.register
def _(step: tt.RandomPerspective, draws, picture):
    starts, ends = perspective_corners(step, draws, picture.size)
    equations = []
    for (u, v), (x, y) in zip(starts, ends, strict=True):
        equations += [[x, y, 1, 0, 0, 0, -u * x, -u * y, -u], [0, 0, 0, x, y, 1, -v * x, -v * y, -v]]
    if min(picture.size) == 1:
        return picture
    homography = np.linalg.svd(equations)[2][-1].reshape(3, 3)
    return picture.warped(shift(-0.5, -0.5) @ homography @ shift(0.5, 0.5), *_sampling(step))


def elastic_field(step, draws, size):
    """The x and y displacements in pixels."""
    noise = Picture.of(2 * draws.uniform_field((2, *size)) - 1)
    smooth = noise.blurred(step.sigma, [int(8 * sigma + 1) // 2 for sigma in step.sigma])
    return smooth.values * _column(step.alpha) / 2


@apply.register
def _(step: tt.Elastic, draws, picture):
    x, y = np.indices(picture.size)[::-1] + elastic_field(step, draws, picture.size)
    return picture.sampled(x, y, *_sampling(step))


# Frames


@apply.register
def _(step: tt.RandomFlip, draws, picture):
    return picture.moved(lambda planes: np.flip(planes, 2 if step.axis == "horizontal" else 1))


@apply.register
def _(step: Resize, draws, picture):
    return picture.resized(step.size, step.antialias)


@apply.register
def _(step: CenterCrop, draws, picture):
    top, left = (round((side - kept) / 2) for side, kept in zip(picture.size, step.size, strict=True))
    return picture.cropped(top, left, step.size)


@apply.register
def _(step: RandomCrop, draws, picture):
    top, left = (draws.integer(-step.pad, room + step.pad) for room in np.subtract(picture.size, step.size))
    return picture.cropped(top, left, step.size, step.padding, step.fill)


def _box(draws, size, scale, ratio, margin):
    """(top, left, size), or None. `ratio` is width over height."""
    for _ in range(10):
        area, shape = draws.uniform(*scale) * math.prod(size), math.exp(draws.uniform(*np.log(ratio)))
        height, width = round(math.sqrt(area / shape)), round(math.sqrt(area * shape))
        if 0 < height <= size[0] - margin and 0 < width <= size[1] - margin:
            return draws.integer(0, size[0] - height), draws.integer(0, size[1] - width), (height, width)
    return None


@apply.register
def _(step: RandomResizedCrop, draws, picture):
    height, width = picture.size
    box = _box(draws, picture.size, step.scale, step.ratio, 0)
    if box is None:
        ratio = np.clip(width / height, *step.ratio)
        size = max(min(height, round(width / ratio)), 1), max(min(width, round(height * ratio)), 1)
        box = (height - size[0]) // 2, (width - size[1]) // 2, size
    return picture.cropped(*box).resized(step.size, step.antialias)


# Occlusion and mixing


@apply.register
def _(step: tt.Cutout, draws, picture):
    top, left = (draws.integer(0, room) for room in np.subtract(picture.size, step.size))
    return picture.pasted(top, left, step.size, _column(step.fill))


@apply.register
def _(step: tt.RandomErasing, draws, picture):
    box = _box(draws, picture.size, step.scale, 1 / np.array(step.ratio[::-1]), 1)
    if box is None:
        return picture
    if step.value != "random":
        return picture.pasted(*box, _column(step.value))
    uniform = draws.uniform_field(picture.values.shape)
    if picture.white is None:
        return picture.pasted(*box, draws.normal_field(picture.values.shape), 1e-4)
    return picture.pasted(*box, uniform * picture.white, FLOAT32_ERROR * picture.white)


def _mixed(step, draws, picture, partner):
    if not draws.happens(step.p):
        return picture
    is_cut = step.cutmix and (not step.mixup or draws.uniform() < 0.5)
    kept = draws.beta(step.cutmix if is_cut else step.mixup)
    if not is_cut:
        return picture.blended(kept, partner)
    centre = np.array([draws.integer(0, side - 1) for side in picture.size])
    reach = (math.sqrt(1 - kept) / 2 * np.array(picture.size)).astype(int)
    corner = np.maximum(centre - reach, 0)
    return picture.pasted(*corner, centre + reach - corner, partner.values, partner.slack)


# Values


@apply.register
def _(step: Standardize, draws, picture):
    unit = picture.white if isinstance(step, Normalize) else 1
    result = picture.scaled(1 / (unit * _column(step.std)), -_column(step.mean) / _column(step.std))
    return replace(result, white=None, is_integer=False)


@apply.register
def _(step: Convert, draws, picture):
    if step.dtype.kind == "f":
        return replace(picture, is_integer=False)
    highest = np.iinfo(step.dtype).max
    return replace(picture.rounded(highest), is_integer=True, white=min(picture.white or highest, highest))


@apply.register
def _(step: tt.ColorJitter, draws, picture):
    kinds = [kind for kind in ("brightness", "contrast", "saturation", "hue") if getattr(step, kind)]
    waiting = list(range(len(kinds)))
    while waiting:
        taken = draws.integer(0, len(waiting) - 1)
        place, waiting[taken] = waiting[taken], waiting[-1]
        waiting.pop()
        picture = getattr(picture, kinds[place])(draws.child(place).uniform(*getattr(step, kinds[place])))
    return picture


@apply.register
def _(step: tt.GaussianBlur, draws, picture):
    return picture.blurred(draws.uniform(*step.sigma), [side // 2 for side in step.kernel_size])


@apply.register
def _(step: tt.GaussianNoise, draws, picture):
    unit = picture.white or 1
    noise = (step.mean + step.sigma * draws.normal_field(picture.values.shape)) * unit
    result = picture.about(picture.values + noise, picture.slack + 1e-4 * step.sigma * unit)
    return result.clipped() if step.clip else result


apply.register(tt.RandomGrayscale, lambda step, _, picture: picture.blended(0, picture.grey()))
apply.register(tt.RandomInvert, lambda step, _, picture: picture.scaled(-1, picture.white).clipped())
apply.register(tt.RandomPosterize, lambda step, _, picture: picture.posterized(step.bits))
apply.register(tt.RandomSolarize, lambda step, _, picture: picture.solarized(step.threshold))
apply.register(tt.RandomAutocontrast, lambda step, _, picture: picture.autocontrasted())
apply.register(tt.RandomEqualize, lambda step, _, picture: picture.equalized())
apply.register(tt.RandomAdjustSharpness, lambda step, _, picture: picture.sharpness(step.sharpness_factor))


# Policies


def _choose(draws, weights):
    return int(np.searchsorted(np.cumsum(weights) / np.sum(weights), draws.uniform(), "right"))


@apply.register
def _(step: tt.OneOf, draws, picture):
    place = _choose(draws, step.weights or [1] * len(step.transforms))
    return _maybe(step.transforms[place], draws.child(place), picture)


def _policy_change(step, draws, picture, levels, slope, reach_x, reach_y, degrees, factor, bits_lost):
    place = _choose(draws, [1] * 14)
    draws = draws.child(place)
    if place == 0 or (place > 5 and picture.is_mask):
        return picture
    if place == 10:
        return picture.posterized(round(8 - bits_lost * _on_levels(draws, picture).among(levels)))
    if place == 11:
        return picture.solarized(round((1 - _on_levels(draws, picture).among(levels)) * picture.white, 9))
    if place > 11:
        return picture.autocontrasted() if place == 12 else picture.equalized()
    # Both shears and both shifts draw for the entries that stay fixed, too.
    for _ in range({1: 1, 2: 3, 3: 1}.get(place, 0)):
        draws.bits()
    level = draws.among([sign * level for level in levels for sign in (1, -1)])
    if place < 3:
        slopes = shear(level * slope, 0) if place == 1 else shear(0, level * slope)
        return picture.warped(shift(-0.5, -0.5) @ slopes @ shift(0.5, 0.5), *_sampling(step))
    if place < 5:
        corner = (0, int(level * reach_x)) if place == 3 else (int(level * reach_y), 0)
        return picture.cropped(*corner, picture.size, step.padding, step.fill)
    if place == 5:
        return picture.warped(about_centre(turn(-level * degrees), picture.size), *_sampling(step))
    if place == 7 and len(picture.values) == 1:
        return picture
    return getattr(picture, ["brightness", "saturation", "contrast", "sharpness"][place - 6])(
        1 + level * factor
    )


def _on_levels(draws, picture):
    """Integer images are rounded first, by a step of its own."""
    return draws.child(1) if picture.is_integer else draws


@apply.register
def _(step: tt.RandAugment, draws, picture):
    levels = [step.magnitude / (step.num_magnitude_bins - 1)]
    reach_y, reach_x = (side * 150 / 331 for side in picture.size)
    for place in range(step.num_ops):
        picture = _policy_change(step, draws.child(place), picture, levels, 0.3, reach_x, reach_y, 30, 0.9, 4)
    return picture


@apply.register
def _(step: tt.TrivialAugmentWide, draws, picture):
    levels = [level / (step.num_magnitude_bins - 1) for level in range(step.num_magnitude_bins)]
    return _policy_change(step, draws, picture, levels, 0.99, 32, 32, 135, 0.99, 6)
