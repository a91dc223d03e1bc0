"""The pixels of a Pillow image, the same wherever one is handed over or read from a file."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from PIL import Image

_ORIENTATION_TAG = 0x0112
# For each EXIF orientation: the steps through the stored columns and rows, and whether to transpose.
_TURNS = {
    2: (-1, 1, False),
    3: (-1, -1, False),
    4: (1, -1, False),
    5: (1, 1, True),
    6: (1, -1, True),
    7: (-1, -1, True),
    8: (-1, 1, True),
}
UPRIGHT = 1
# Each letter is a channel of one byte.
BYTE_MODES = ("L", "LA", "RGB", "RGBA")
_UINT8 = np.dtype(np.uint8)


def orientation_of(picture: "Image.Image") -> int:
    # Finding that a picture made in memory has no tags would take as long as reading a small one.
    if picture.format is None and not picture.info and getattr(picture, "_exif", True) is None:
        return UPRIGHT
    # Asked after loading, since the TIFF decoder turns the picture itself and drops the tag.
    picture.load()
    orientation = picture.getexif().get(_ORIENTATION_TAG)
    return orientation if isinstance(orientation, int) and orientation in _TURNS else UPRIGHT


def in_mode(picture: "Image.Image", mode: str) -> "Image.Image":
    """Without alpha, transparent pixels show white. Dropping it would turn a drawing into a black square."""
    if not mode.endswith("A") and picture.has_transparency_data:
        from PIL import Image

        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture if picture.mode == mode else picture.convert(mode)


def _planes(stored: "Image.Image | NDArray[Any]") -> NDArray[Any]:
    if isinstance(stored, np.ndarray) or stored.mode not in BYTE_MODES:
        return np.atleast_3d(np.asarray(stored)).transpose(2, 0, 1)
    # numpy.asarray ends in the same call, and takes twice as long with a small picture.
    (width, height), channels = stored.size, len(stored.mode)
    return np.ndarray((channels, height, width), _UINT8, stored.tobytes(), 0, (1, width * channels, channels))


def upright(stored: "Image.Image | NDArray[Any]", orientation: int) -> NDArray[Any]:
    """A view as (C, H, W) of pixels that are stored as (H, W) or (H, W, C)."""
    if orientation not in _TURNS:
        return _planes(stored)
    column_step, row_step, transpose = _TURNS[orientation]
    pixels = _planes(stored)[:, ::row_step, ::column_step]
    return pixels.swapaxes(1, 2) if transpose else pixels
