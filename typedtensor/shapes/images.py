"""The shapes of the kernel functions and of dataset steps."""

from typedtensor.shapes import dims
from typedtensor.shapes.dims import UNKNOWN, Dim, Shape, differ, show
from typedtensor.shapes.errors import ShapeError

_MOST_CHANNELS = 4


def sides(operation: str, size: Shape) -> Shape:
    """(height, width), from that or from the side of a square."""
    if len(size) not in (1, 2) or any(isinstance(side, int) and side < 1 for side in size):
        raise ShapeError(f"{operation}: size is {show(size)}, expected a side or (height, width), from 1")
    return size[0], size[-1]


def batch(operation: str, shape: Shape) -> Shape:
    if len(shape) != 4:
        raise ShapeError(f"{operation}: x is {show(shape)}, expected a batch of images (N, C, H, W)")
    return shape


def image(operation: str, shape: Shape) -> Shape:
    if len(shape) != 3:
        raise ShapeError(f"{operation}: samples are {show(shape)}, expected images (C, H, W)")
    channels, height, width = shape
    if (
        isinstance(channels, int)
        and isinstance(height, int)
        and isinstance(width, int)
        and min(channels, height) > 2 * _MOST_CHANNELS
        and width <= _MOST_CHANNELS
    ):
        raise ShapeError(
            f"{operation}: samples are {show(shape)}, which looks channels-last; expected (C, H, W)"
        )
    return shape


def gather(shape: Shape, indices: Shape) -> Shape:
    if not shape or len(indices) != 1:
        raise ShapeError(
            f"gather: got x {show(shape)} and indices {show(indices)}, expected (N, ...) and (K,)"
        )
    return indices + shape[1:]


def matrices(shape: Shape, count: Dim) -> Shape:
    extra = len(shape) == 3 and shape[0] != 1 and differ(shape[0], count)
    if len(shape) not in (2, 3) or differ(shape[-2], 2) or differ(shape[-1], 3) or extra:
        raise ShapeError(f"warp_affine: matrix is {show(shape)}, expected (2, 3) or ({count}, 2, 3)")
    return shape


def per_channel(operation: str, name: str, count: int, *channels: Dim) -> None:
    """`channels` are the sizes of the axes that may hold them."""
    if count != 1 and channels and all(differ(size, count) for size in channels):
        raise ShapeError(
            f"{operation}: {name} has {count} values, expected 1 or one for each of {channels[0]} channels"
        )


def crop(operation: str, shape: Shape, size: Shape, pad: Dim) -> None:
    for have, want in zip(shape[1:], size, strict=True):
        room = dims.add(have, dims.multiply(2, pad))
        if isinstance(room, int) and isinstance(want, int) and want > room:
            raise ShapeError(f"{operation}: size {show(size)} is larger than the images, {show(shape)}")


def shorter(shape: Shape, side: Dim) -> Shape:
    """The sides of an image that is resized so that its shorter one is `side`."""
    _, height, width = shape
    if isinstance(height, int) and isinstance(width, int) and isinstance(side, int) and min(height, width):
        return height * side // min(height, width), width * side // min(height, width)
    return (side, side) if height == width and not isinstance(height, dims.Unknown) else (UNKNOWN, UNKNOWN)


def planar(shape: Shape, layout: str | None) -> Shape:
    """One (C, H, W) sample of a stack of images."""
    ranks = (3, 4) if layout is None else (len(layout),)
    if len(shape) not in ranks:
        wanted = layout or "(N, H, W), (N, H, W, C) or (N, C, H, W)"
        raise ShapeError(f"from_images(): images have shape {show(shape)}, expected {wanted}")
    if len(shape) == 3:
        return 1, *shape[1:]
    readings = {"NCHW": shape[1:], "NHWC": (shape[3], shape[1], shape[2])}
    if layout is not None:
        return readings[layout]
    few = [
        sample for sample in readings.values() if isinstance(sample[0], int) and sample[0] <= _MOST_CHANNELS
    ]
    if len(few) == 1:
        return few[0]
    if isinstance(shape[1], int) and isinstance(shape[3], int):
        raise ShapeError(
            f"from_images(): cannot tell which axis of {show(shape)} holds the channels; pass layout="
        )
    return (UNKNOWN,) * 3
