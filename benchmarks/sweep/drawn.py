"""Cases whose sizes and settings are drawn at random, so that nothing can have been tuned to them."""

import math
import random
from functools import partial
from typing import Any

import typedtensor as tt
from benchmarks.sweep import functions, loaders, transforms
from benchmarks.sweep.cases import Cases, Images

# Of a batch, so that the slower peers finish a pass.
MOST_ELEMENTS = 8 << 20


def between(draw: random.Random, low: float, high: float) -> float:
    """Uniform in the logarithm."""
    return math.exp(draw.uniform(math.log(low), math.log(high)))


def batch(draw: random.Random, dtypes: list[str]) -> Images:
    height = round(between(draw, 8, 1024))
    width = draw.choice([height, min(max(round(height * between(draw, 0.5, 2)), 8), 1024)])
    channels = draw.choice([1, 3, 3, 4])
    count = round(between(draw, 1, min(MOST_ELEMENTS / (height * width * channels), 4096)))
    return Images(count, height, width, channels, draw.choice(["NHWC", "NCHW"]), draw.choice(dtypes))


def function(draw: random.Random) -> Cases:
    images = batch(draw, ["uint8", "uint8", "uint8", "float32", "uint16"])
    name = f"{images.count} of {images}"
    dtype = draw.choice([tt.Float, tt.Float, tt.Half, tt.BFloat16])
    padding = draw.choice(list(functions.BORDERS))
    interpolation = draw.choice(["bilinear", "bilinear", "nearest"])
    factor, antialias = round(between(draw, 0.2, 2), 2), draw.random() < 0.7
    yield f"gather, {name}", partial(functions.gather, images)
    yield f"normalize to {dtype}, {name}", partial(functions.scale, images, dtype)
    yield (
        f"warp_affine {padding} {interpolation}, {name}",
        partial(functions.warp, images, padding, interpolation),
    )
    yield (
        f"resize by {factor}{'' if antialias else ' without antialias'}, {name}",
        partial(functions.resize, images, factor, antialias),
    )


def loader(draw: random.Random) -> Cases:
    size, *sample = batch(draw, ["uint8", "uint8", "uint8", "float32", "uint16"])
    images = loaders.filling(*sample)  # type: ignore[arg-type]
    settings: dict[str, Any] = {
        "step": draw.choice(["plain", "crop", "affine"]),
        "padding": draw.choice(list(functions.BORDERS)),
        "dtype": draw.choice(
            [tt.Float, tt.Float, tt.Half, tt.UInt8 if images.dtype == "uint8" else tt.Float]
        ),
        "channels_last": draw.random() < 0.3,
        "form": draw.choice(["numpy", "torch"]),
    }
    name = "{step} {padding} to {dtype}{} as {form}".format(
        " channels-last" * settings["channels_last"], **settings
    )
    yield f"{name}, batches of {size}, {images}", partial(loaders.loader, images, size, **settings)


def transform(draw: random.Random) -> Cases:
    size, side, *_ = batch(draw, ["uint8"])
    side = max(side, 16)
    size = max(min(size, MOST_ELEMENTS // (3 * side * side)), 1)
    name, version = draw.choice(list(transforms.versions(side).items()))
    images = loaders.filling(side, side)
    yield f"{name}, batches of {size}, {side} pixels", partial(transforms.transform, images, size, version)


def cases(seed: int, rounds: int = 25) -> Cases:
    draw = random.Random(seed)
    for _ in range(rounds):
        for kind in function, loader, loader, transform:
            yield from kind(draw)
