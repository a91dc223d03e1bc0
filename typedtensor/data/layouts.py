"""Views images as (N, C, H, W), however their axes are stored."""

from typedtensor.core import ShapeError
from typedtensor.data.arguments import Array

_RANKS = {"NHW": 3, "NHWC": 4, "NCHW": 4}
MOST_INFERRED_CHANNELS = 4


def plausible_layouts(shape: tuple[int, ...]) -> list[str]:
    """The layouts that a stack of images of this shape could have."""
    if len(shape) != 4:
        return ["NHW"] if len(shape) == 3 else []
    channels = {"NHWC": shape[3], "NCHW": shape[1]}
    return [layout for layout, count in channels.items() if count <= MOST_INFERRED_CHANNELS]


def infer_layout(shape: tuple[int, ...]) -> str:
    layouts = plausible_layouts(shape)
    if len(layouts) == 1:
        return layouts[0]
    if len(shape) == 4:
        raise ShapeError(
            f"from_images(): cannot tell which axis of {shape} holds the channels; "
            "pass layout='NHWC' or layout='NCHW'"
        )
    raise ShapeError(
        f"from_images(): images have shape {shape}, expected (N, H, W), (N, H, W, C) or (N, C, H, W); "
        "reshape flat rows first, or use Dataset(inputs) for other data"
    )


def checked_layout(layout: str) -> str:
    """The layout's full name. A single item's layout may leave out the N."""
    name = "N" + str(layout).removeprefix("N")
    if name not in _RANKS:
        raise ValueError(f"layout must be 'NHW', 'NHWC' or 'NCHW', not {layout!r}")
    return name


def planar(images: Array, layout: str) -> Array:
    """A view of `images` as (N, C, H, W)."""
    if images.ndim != _RANKS[layout]:
        raise ShapeError(f"layout {layout!r} does not fit images of shape {images.shape[1:]}")
    if layout == "NHW":
        return images[:, None]
    return images.transpose(0, 3, 1, 2) if layout == "NHWC" else images
