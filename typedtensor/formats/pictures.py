"""Decoding one picture with Pillow into upright 8-bit pixels of a given size."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from typedtensor.core.errors import DataError
from typedtensor.formats import limits
from typedtensor.formats.files import HEAD, naming_damage, open_regular, refuse_failed_download

# Only these decoders see users' files. Pillow has others, and its EPS decoder starts Ghostscript.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "JPEG2000", "AVIF", "HEIF")
_GREY_MODES = {"1", "L", "LA", "La", "I", "I;16", "I;16B", "I;16L", "I;16N", "F"}
# What each EXIF orientation asks for: reverse the stored columns, reverse the stored rows, then transpose.
_ORIENTATIONS = {
    2: (True, False, False),
    3: (True, True, False),
    4: (False, True, False),
    5: (False, False, True),
    6: (False, True, True),
    7: (True, True, True),
    8: (True, False, True),
}
_DRAFT_MARGIN = 2  # JPEG decodes faster at 1/2, 1/4 or 1/8 scale; stay this far above the final size


class Picture(NamedTuple):
    name: object
    content: Path | bytes


@cache
def _formats() -> tuple[str, ...]:
    Image.init()
    return tuple(name for name in _FORMATS if name in Image.OPEN)


@contextmanager
def _opening(picture: Picture) -> Iterator[Image.Image]:
    content = picture.content
    with open_regular(content) if isinstance(content, Path) else io.BytesIO(content) as file:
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


def decode(picture: Picture, channels: int, size: tuple[int, int] | None) -> NDArray[np.uint8]:
    """Pixels as (H, W, channels). With `size`, the picture is scaled to cover it, then centre-cropped."""
    with _opening(picture) as image, naming_damage(picture.name):
        full_size, side = image.size, _DRAFT_MARGIN * max(size or image.size)
        drafted = image.draft(None, (side, side))
        image.load()
        # Asked after loading, since the TIFF decoder turns the picture itself and drops the tag.
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        reverse_x, reverse_y, transpose = _ORIENTATIONS.get(orientation, (False, False, False))
        plain = _to_8_bits(image, picture.name)
        # Resampling one channel is a third of the work, so grey becomes colour last.
        plain = _without_alpha(plain, "L" if channels == 1 or plain.mode in _GREY_MODES else "RGB")
        if size is not None:
            full_size, extent = (full_size, drafted[1][2:]) if drafted else (plain.size, plain.size)
            plain = _cover(
                plain, full_size, extent, size if transpose else size[::-1], (reverse_x, reverse_y)
            )
        pixels = np.atleast_3d(np.asarray(plain))[:: -1 if reverse_y else 1, :: -1 if reverse_x else 1]
    if transpose:
        pixels = pixels.swapaxes(0, 1)
    return pixels if pixels.shape[2] == channels else pixels.repeat(channels, axis=2)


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


def _without_alpha(image: Image.Image, mode: str) -> Image.Image:
    """Transparent pixels show white. Dropping alpha would turn a black drawing into a black square."""
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)


def covering_size(sides: tuple[int, int], target: tuple[int, int]) -> tuple[int, int]:
    """The smallest size with the proportions of `sides` that covers `target`."""
    if target[0] * sides[1] >= target[1] * sides[0]:
        return target[0], target[0] * sides[1] // sides[0]
    return target[1] * sides[0] // sides[1], target[1]


def _cover(
    image: Image.Image,
    full_size: tuple[int, int],
    extent: tuple[float, float],
    target: tuple[int, int],
    reversed_axes: tuple[bool, bool],
) -> Image.Image:
    """Resize and crop in one pass. All pairs are (x, y); `extent` is `full_size` in the image's pixels."""
    starts, stops = [], []
    for axis, covering in enumerate(covering_size(full_size, target)):
        spare = covering - target[axis]
        offset = spare - round(spare / 2) if reversed_axes[axis] else round(spare / 2)
        starts.append(extent[axis] * offset / covering)
        stops.append(extent[axis] * (offset + target[axis]) / covering)
    return image.resize(target, Image.Resampling.BILINEAR, (starts[0], starts[1], stops[0], stops[1]))
