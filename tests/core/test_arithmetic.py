"""Values against NumPy in float64 or Python's ints, and dtypes against the documented table."""

import operator
from fractions import Fraction

import numpy as np
import pytest

import typedtensor as tt
from typedtensor.core.dtypes import BY_NAME

pytest.importorskip("ml_dtypes")

FLOATS = [tt.Half, tt.BFloat16, tt.Float, tt.Double]
INTEGERS = [tt.UInt8, tt.UInt16, tt.Int8, tt.Int16, tt.Int32, tt.Int64]
LEFT, RIGHT = np.array([[3.0, 4], [5, 6]]), np.array([[1.0, 2], [2, 1]])
KEEPING = ["add", "sub", "mul", "floordiv", "mod", "pow"]


def make(values, dtype):
    return tt.asarray(np.array(values)).to(dtype)


def assert_is(result, dtype, values):
    assert (result.dtype, result.shape) == (dtype, np.shape(values))
    np.testing.assert_allclose(
        result.numpy().astype(float), values, rtol=1e-2 if dtype in FLOATS[:2] else 1e-6
    )


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
@pytest.mark.parametrize("name", [*KEEPING, "truediv", "lt", "le", "gt", "ge", "eq", "ne"])
def test_operators(name, dtype):
    function = getattr(operator, name)
    produced = (
        dtype if name in KEEPING else tt.Bool if name != "truediv" else dtype if dtype in FLOATS else tt.Float
    )
    x, y = make(LEFT, dtype), make(RIGHT, dtype)
    assert_is(function(x, y), produced, function(LEFT, RIGHT))
    assert_is(function(x, y.numpy()), produced, function(LEFT, RIGHT))
    assert_is(function(x.numpy(), y), produced, function(LEFT, RIGHT))
    for two in [
        2,
        np.int64(2),
        np.uint8(2),
        *([2.0, np.float64(2), np.float16(2)] if dtype in FLOATS else []),
    ]:
        assert_is(function(x, two), produced, function(LEFT, 2))
        assert_is(function(two, y), produced, function(2, RIGHT))


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
def test_matmul(dtype):
    assert_is(make(LEFT, dtype) @ make(RIGHT, dtype), dtype, LEFT @ RIGHT)
    assert_is(make(LEFT, dtype).numpy() @ make(RIGHT, dtype), dtype, LEFT @ RIGHT)


@pytest.mark.parametrize("dtype", [tt.Float, tt.BFloat16, tt.Int16])
@pytest.mark.parametrize("name", KEEPING)
def test_in_place_operators_write_through(name, dtype):
    x = make(LEFT, dtype)
    view = x[:]
    assert getattr(operator, f"i{name}")(x, make(RIGHT[0], dtype)) is x
    assert_is(view, dtype, getattr(operator, name)(LEFT, RIGHT[0]))


def test_a_refused_update_changes_nothing():
    x = tt.ones((2,), tt.UInt8)
    for other in (0.5, 300, tt.ones((3, 2), tt.UInt8), tt.ones((2,))):
        with pytest.raises((tt.ShapeError, tt.DTypeError)):
            x += other
    assert x.tolist() == [1, 1]


@pytest.mark.parametrize("dtype", BY_NAME.values())
@pytest.mark.parametrize("name", ["exp", "log", "sqrt", "tanh"])
def test_functions_of_one_tensor(name, dtype):
    values = np.ones((2, 2)) if dtype is tt.Bool else LEFT
    assert_is(
        getattr(tt, name)(make(values, dtype)),
        dtype if dtype in FLOATS else tt.Float,
        getattr(np, name)(values),
    )


@pytest.mark.parametrize("dtype", [tt.Float, tt.BFloat16, tt.UInt8])
def test_choosing_functions(dtype):
    x = make(LEFT, dtype)
    assert_is(tt.maximum(x, 4), dtype, [[4, 4], [5, 6]])
    assert_is(tt.minimum(np.int64(4), x), dtype, [[3, 4], [4, 4]])
    assert_is(tt.clip(x, 4, 5), dtype, [[4, 4], [5, 5]])
    assert_is(tt.where(x > 4, x, 0), dtype, [[0, 0], [5, 6]])
    assert_is(tt.where(x > 4, 1.0, 0), tt.Float, [[0, 0], [1, 1]])


@pytest.mark.parametrize("dtype", BY_NAME.values())
@pytest.mark.parametrize("axis", [None, 0, -1])
@pytest.mark.parametrize("keepdims", [False, True])
def test_reductions(dtype, axis, keepdims):
    values = np.array([[0.0, 1, 1], [1, 0, 1]]) * (1 if dtype is tt.Bool else 100)
    fraction = dtype if dtype in FLOATS else tt.Float
    results = {
        "sum": dtype if dtype in FLOATS else tt.Int64,
        "mean": fraction,
        "std": fraction,
        "var": fraction,
    }
    results |= {
        "max": dtype,
        "min": dtype,
        "argmax": tt.Int64,
        "argmin": tt.Int64,
        "any": tt.Bool,
        "all": tt.Bool,
    }
    for name, produced in results.items():
        expected = getattr(values, name)(axis, keepdims=keepdims)
        assert_is(getattr(make(values, dtype), name)(axis, keepdims), produced, expected)


@pytest.mark.parametrize("dtype", [tt.Half, tt.BFloat16])
def test_narrow_floats_do_not_stall_in_long_sums(dtype):
    assert tt.ones((4096, 2), dtype).sum(axis=0).tolist() == [4096, 4096]


def test_integers_wrap():
    assert (tt.tensor([200], tt.UInt8) + 100).tolist() == [44]


def test_integers_compare_with_any_number():
    x = tt.tensor([0, 255], tt.UInt8)
    assert [(x < 300).tolist(), (x > -1).tolist(), (x > 0.5).tolist()] == [
        [True, True],
        [True, True],
        [False, True],
    ]


@pytest.mark.parametrize("number", [256, -1, np.int64(256), 2**80])
def test_a_number_that_does_not_fit_is_refused(number):
    x = tt.zeros((2,), tt.UInt8)
    for attempt in (lambda: x + number, lambda: tt.where(x > 0, x, number), lambda: x.__setitem__(0, number)):
        with pytest.raises(tt.DTypeError, match="does not fit UInt8"):
            attempt()


@pytest.mark.parametrize("other", ["1", None, [1.0], 1j, Fraction(1, 2), np.complex64(1)])
def test_other_operands_are_refused(other):
    with pytest.raises(TypeError):
        tt.ones((1,)) + other


def test_equality_with_other_objects():
    assert tt.ones((2,)) not in (None, "text")


def test_one_hot():
    assert_is(tt.one_hot(tt.tensor([[2], [0]]), 3), tt.Float, [[[0, 0, 1]], [[1, 0, 0]]])
    for label in (-1, 3):
        with pytest.raises(IndexError, match=f"label {label} is outside 0 to 2"):
            tt.one_hot(tt.tensor([0, label]), 3)
