"""Decoding one picture with Pillow into upright 8-bit pixels of a given size."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from typedtensor.core.errors import DataError, ShapeError
from typedtensor.formats import limits
from typedtensor.formats.files import HEAD, naming_damage, open_regular, refuse_failed_download
from typedtensor.image import resize
from typedtensor.image.pillow import in_mode, orientation_of, upright

# Only these decoders see users' files. Pillow has others, and its EPS decoder starts Ghostscript.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "JPEG2000", "AVIF", "HEIF")
_GREY_MODES = {"1", "L", "LA", "La", "I", "I;16", "I;16B", "I;16L", "I;16N", "F"}
_MOST_EXCESS = 8


class Picture(NamedTuple):
    name: object
    content: str | bytes  # a path, or the file itself


@cache
def _formats() -> tuple[str, ...]:
    Image.init()
    return tuple(name for name in _FORMATS if name in Image.OPEN)


@contextmanager
def _opening(picture: Picture) -> Iterator[Image.Image]:
    content = picture.content
    with open_regular(content) if isinstance(content, str) else io.BytesIO(content) as file:
        with naming_damage(picture.name):
            try:
                image = Image.open(file, formats=_formats())
            except UnidentifiedImageError:
                file.seek(0)
                refuse_failed_download(picture.name, file.read(HEAD))
                formats = ", ".join(_formats())
                raise DataError(f"{picture.name} is damaged, or is not a picture in {formats}") from None
            except Image.DecompressionBombError:
                raise _too_many_pixels(picture) from None
        if image.width * image.height > limits.MAX_PICTURE_PIXELS:
            raise _too_many_pixels(picture)
        yield image


def _too_many_pixels(picture: Picture) -> DataError:
    return DataError(f"{picture.name} has over {limits.MAX_PICTURE_PIXELS:,} pixels, the limit")


def is_grey(picture: Picture) -> bool:
    """Reads the header only."""
    with _opening(picture) as image:
        return image.mode in _GREY_MODES


def count_pixels(picture: Picture) -> int:
    """Reads the header only."""
    with _opening(picture) as image:
        return image.width * image.height


def decode(picture: Picture, channels: int, size: tuple[int, int] | None) -> NDArray[np.uint8]:
    """Pixels as (channels, H, W). With `size`, the picture is scaled to cover it, then centre-cropped."""
    with _opening(picture) as image, naming_damage(picture.name):
        orientation = orientation_of(image)
        # Resampling one channel is a third of the work, so grey becomes colour last.
        mode = "L" if channels == 1 or image.mode in _GREY_MODES else "RGB"
        pixels = upright(in_mode(_to_8_bits(image, picture.name), mode), orientation)
    if size is not None and pixels.shape[1:] != size:
        try:
            pixels = _cover(pixels, size)
        except ShapeError as error:
            raise DataError(f"{picture.name}: {error}") from error
    return pixels if len(pixels) == channels else pixels.repeat(channels, axis=0)


def _to_8_bits(image: Image.Image, name: object) -> Image.Image:
    """Pillow's own conversion clips 16-bit values at 255."""
    if image.mode == "F":
        raise DataError(
            f"{name} has floating-point pixels, whose range is unknown; save it with 8 or 16 bits"
        )
    if not image.mode.startswith("I"):
        return image
    values = np.asarray(image).astype(np.int32)
    if values.min() < 0 or values.max() > 0xFFFF:
        raise DataError(f"{name} has pixels outside 0..65535; save it with 8 or 16 bits")
    return Image.fromarray(((values + 128) // 257).astype(np.uint8))


def covering_size(sides: tuple[int, int], target: tuple[int, int]) -> tuple[int, int]:
    """The smallest size with the proportions of `sides` that covers `target`."""
    if target[0] * sides[1] >= target[1] * sides[0]:
        return target[0], target[0] * sides[1] // sides[0]
    return target[1] * sides[0] // sides[1], target[1]


def _cover(pixels: NDArray[np.uint8], size: tuple[int, int]) -> NDArray[np.uint8]:
    # A long banner loses its ends first, or it would be scaled to many times the size that is kept.
    scale = _MOST_EXCESS * min(side / wanted for side, wanted in zip(pixels.shape[1:], size, strict=True))
    pixels = _centre(pixels, math.ceil(scale * size[0]), math.ceil(scale * size[1]))
    covering = covering_size((pixels.shape[1], pixels.shape[2]), size)
    return _centre(resize(pixels[np.newaxis], covering, threads=1).numpy()[0], *size)


def _centre(pixels: NDArray[np.uint8], height: int, width: int) -> NDArray[np.uint8]:
    top, left = max(0, round((pixels.shape[1] - height) / 2)), max(0, round((pixels.shape[2] - width) / 2))
    return pixels[:, top : top + height, left : left + width]
