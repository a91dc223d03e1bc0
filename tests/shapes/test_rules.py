"""The rules against NumPy."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from typedtensor.shapes import indexing, rules
from typedtensor.shapes.errors import ShapeError

shapes = arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=3)
bounds = st.none() | st.integers(-4, 4)
items = (
    st.sampled_from([None, ...])
    | st.integers(-3, 3)
    | st.builds(slice, bounds, bounds, bounds)
    | arrays.arrays(np.int64, arrays.array_shapes(max_dims=2, max_side=2), elements=st.integers(-2, 2))
)


def agree(rule, operation):
    try:
        expected = np.shape(operation())
    except (ValueError, IndexError):
        expected = None
    try:
        assert rule() == expected
    except ShapeError:
        assert expected is None


@given(shapes, shapes)
def test_two_operands(left, right):
    a, b = np.zeros(left), np.zeros(right)
    agree(lambda: rules.elementwise("+", left, right), lambda: a + b)
    agree(lambda: rules.matmul(left, right), lambda: a @ b)
    agree(lambda: rules.assign("+=", left, right), lambda: np.add(a, b, out=a))


@given(shapes, st.lists(st.integers(-1, 4), max_size=3).map(tuple))
def test_reshape(shape, target):
    agree(lambda: rules.reshape(shape, target), lambda: np.zeros(shape).reshape(target))


@given(st.lists(shapes, min_size=1, max_size=2), st.integers(-3, 3))
def test_joining(parts, axis):
    agree(lambda: rules.concat(parts, axis), lambda: np.concatenate([*map(np.zeros, parts)], axis))
    agree(lambda: rules.stack(parts, axis, len(parts)), lambda: np.stack([*map(np.zeros, parts)], axis))


@settings(max_examples=400)
@given(arrays.array_shapes(max_dims=5, max_side=4), st.lists(items, max_size=4))
def test_indexing(shape, index):
    def described(item):
        if isinstance(item, np.ndarray):
            return indexing.Take(item.shape, item.ravel().tolist())
        return indexing.Slice(item.start, item.stop, item.step) if isinstance(item, slice) else item

    # NumPy before 2.3 lets a position be out of range if the result is empty.
    if not any(isinstance(item, slice) and item != slice(None) for item in index) or np.__version__ >= "2.3":
        agree(lambda: indexing.index(shape, [*map(described, index)]), lambda: np.zeros(shape)[tuple(index)])
