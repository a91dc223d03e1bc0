"""Resampling in float64, written from the definitions. Images are (..., C, H, W)."""

import numpy as np

# The promised accuracy of a float result, in grey levels out of 255.
FLOAT_TOLERANCE = 0.05
PADDINGS = ("constant", "edge", "reflect")


def white_noise(shape, dtype=np.uint8, seed=0):
    """The hardest image to resample. Floats run from 0 to 255."""
    rng = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return rng.uniform(0, 255, shape).astype(dtype)
    return rng.integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def interleaved(images):
    """The same (N, C, H, W) values, stored channels-last."""
    return np.ascontiguousarray(images.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)


def assert_within(actual, expected, tolerance, context=""):
    """Names the worst pixel. The tolerance may differ from pixel to pixel."""
    actual, expected = np.asarray(actual).astype(np.float64), np.asarray(expected).astype(np.float64)
    assert actual.shape == expected.shape, context
    excess = np.nan_to_num(np.abs(actual - expected) - tolerance, nan=np.inf)
    worst = tuple(map(int, np.unravel_index(excess.argmax(), excess.shape)))
    assert excess[worst] <= 0, (
        f"{context}: pixel {worst} is {actual[worst]}, expected {expected[worst]} within "
        f"{np.broadcast_to(tolerance, actual.shape)[worst]}; {(excess > 0).sum()} of {excess.size} are off"
    )


def fold(indices, length, padding):
    if padding != "reflect" or length == 1:
        return np.clip(indices, 0, length - 1)
    return length - 1 - np.abs(indices % (2 * length - 2) - (length - 1))


def pixels_at(image, columns, rows, padding, fill):
    height, width = image.shape[-2:]
    values = image[..., fold(rows, height, padding), fold(columns, width, padding)].astype(np.float64)
    if padding != "constant":
        return values
    is_inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    return np.where(is_inside, values, np.reshape(fill, (-1, 1, 1)))


def sample(image, x, y, interpolation="bilinear", padding="constant", fill=0):
    """The image's values at the source coordinates (x, y)."""
    if interpolation == "nearest":
        return pixels_at(image, np.floor(x + 0.5).astype(int), np.floor(y + 0.5).astype(int), padding, fill)
    left, top = np.floor(x).astype(int), np.floor(y).astype(int)
    return sum(
        pixels_at(image, column, row, padding, fill) * (1 - abs(x - column)) * (1 - abs(y - row))
        for row in (top, top + 1)
        for column in (left, left + 1)
    )


def square(matrix):
    return np.vstack([matrix, [0, 0, 1]])


def source_coordinates(inverse, size):
    """The x and y that a 3 x 3 output-to-source matrix gives each output pixel."""
    rows, columns = np.indices(size)
    x, y, depth = np.tensordot(inverse, [columns, rows, np.ones(size)], 1)
    return x / depth, y / depth


def warp(image, matrix, size=None, **sampling):
    """`matrix` is 2 x 3, from source to output."""
    x, y = source_coordinates(np.linalg.inv(square(matrix)), size or image.shape[-2:])
    return sample(image, x, y, **sampling)


def triangle_weights(source, length, antialias):
    scale = source / length
    distances = np.arange(source) + 0.5 - (np.arange(length)[:, None] + 0.5) * scale
    weights = np.maximum(1 - np.abs(distances) / (max(scale, 1) if antialias else 1), 0)
    return weights / weights.sum(axis=1, keepdims=True)


def resize(image, size, antialias=True):
    height, width = image.shape[-2:]
    rows, columns = triangle_weights(height, size[0], antialias), triangle_weights(width, size[1], antialias)
    return rows @ image.astype(np.float64) @ columns.T


def random_matrices(count, size, seed=0):
    """Turns, zooms, shears and shifts about the centre, that keep much of the picture in view."""
    rng = np.random.default_rng(seed)
    centre = (np.array(size[::-1]) - 1) / 2
    matrices = []
    for angle in rng.uniform(-np.pi, np.pi, count):
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        linear = turn @ (np.diag(rng.uniform(0.6, 1.5, 2)) + rng.uniform(-0.2, 0.2, (2, 2)))
        shift = centre - linear @ centre + rng.uniform(-0.2, 0.2, 2) * size[::-1]
        matrices.append(np.column_stack([linear, shift]))
    return np.array(matrices)
