"""Arrays with awkward values and awkward strides."""

import numpy as np
from numpy.lib.array_utils import byte_bounds

EXTREMES = [np.nan, np.inf, -np.inf, 3e38, -3e38, 1e-42, -0.0, 65520, -1, 2.5]


def random_values(rng, shape, dtype, is_wild=False):
    """Pixels of any dtype. Wild floats include NaN, infinities, and the largest and smallest numbers."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    values = rng.random(shape)
    if is_wild:
        values = np.where(rng.random(shape) < 0.1, rng.choice(EXTREMES, shape), values)
    with np.errstate(over="ignore"):
        return np.asarray(values).astype(dtype)


def _strides(shape, unit, order, gaps=None):
    """The axes of `order`, outermost first, each followed by its gap in bytes."""
    strides = [0] * len(shape)
    for axis in reversed(order):
        strides[axis] = unit = unit + (gaps or {}).get(axis, 0)
        unit *= max(shape[axis], 1)
    return strides


def _layout_strides(rng, layout, shape, itemsize):
    axes = list(range(len(shape)))
    channels_last = [0, *axes[2:], *axes[1:2]]
    planar = _strides(shape, itemsize, axes)
    match layout:
        case "planar":
            return planar
        case "packed":
            return _strides(shape, itemsize, channels_last)
        case "packed with alpha":
            return _strides(shape, itemsize, channels_last, {axes[-1]: itemsize})
        case "unaligned":
            return _strides(shape, itemsize, axes, {axis: int(rng.choice([1, 3])) for axis in axes[:-1]})
        case "spaced":
            return _strides(shape, itemsize + int(rng.integers(1, 4 * itemsize + 2)), axes)
        case "permuted":
            return _strides(shape, itemsize, rng.permutation(axes).tolist())
        case "reversed" | "broadcast":
            strides = _strides(shape, itemsize, channels_last if rng.random() < 0.5 else axes)
            factor = -1 if layout == "reversed" else 0
            return [stride * (factor if rng.random() < 0.4 else 1) for stride in strides]
        case "overlapping":
            # Samples that end just short of the array's end are those in danger of being overread.
            return [itemsize * 2 ** int(rng.integers(9)), *planar[1:]]
    raise ValueError(layout)


# In the last two, elements share memory, so an array does not keep all the values that it was given.
LAYOUTS = [
    "planar",
    "packed",
    "packed with alpha",
    "unaligned",
    "spaced",
    "permuted",
    "reversed",
    "broadcast",
    "overlapping",
]


def laid_out(rng, values, layout):
    """A writable copy of `values` with the strides of a layout, in memory that is no larger than it."""
    if values.size == 0 or values.ndim == 0:
        return values.copy()
    strides = _layout_strides(rng, layout, values.shape, values.itemsize)
    reaches = [(length - 1) * stride for length, stride in zip(values.shape, strides, strict=True)]
    # The gaps read as NaN, which would spread to any result that they took part in.
    memory = np.full(sum(map(abs, reaches)) + values.itemsize, 0xFF, np.uint8)
    array = np.ndarray(values.shape, values.dtype, memory, -sum(min(each, 0) for each in reaches), strides)
    array[...] = values
    return array


def memory_of(array):
    """The bytes from an array's lowest element to its highest, and the offset of its first in them."""
    if array.size == 0:
        return np.empty(0, np.uint8), 0
    low, high = byte_bounds(array)
    lowest = array[tuple(slice(-1, None) if stride < 0 else slice(1) for stride in array.strides)]
    first_byte = lowest.reshape(1).view(np.uint8)
    return np.lib.stride_tricks.as_strided(first_byte, (high - low,), (1,)), array.ctypes.data - low


def assert_same(result, expected, name=""):
    """The same bytes, except that one NaN is as good as another."""
    result, expected = np.asarray(result), np.asarray(expected)
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape), name
    if result.tobytes() != expected.tobytes():
        unsigned = f"u{result.itemsize}"
        are_nan = (result != result) & (expected != expected)
        differing = np.argwhere((result.view(unsigned) != expected.view(unsigned)) & ~are_nan)
        for place in map(tuple, differing[:1].tolist()):
            raise AssertionError(f"{name}: {place} is {result[place]}, expected {expected[place]}")
