import numpy as np
import pytest

import typedtensor as tt


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        ([1.5, 2], tt.Float),
        ([[1], [2]], tt.Int64),
        ([True], tt.Bool),
        (3, tt.Int64),
        ([], tt.Float),
        (2.5, tt.Float),
    ],
)
def test_literals(data, dtype):
    x = tt.tensor(data)
    assert (x.dtype, x.tolist()) == (dtype, data)


def test_tensor_copies_arrays_and_keeps_their_dtype():
    array = np.array([0.1, 0.2])
    x = tt.tensor(array)
    assert x.dtype is tt.Double
    assert not np.shares_memory(x.numpy(), array)
    assert tt.tensor([x, x]).tolist() == [[0.1, 0.2]] * 2
    assert tt.tensor([x.sum(), x.max()]).shape == (2,)


def test_doubles_are_not_rounded_on_the_way():
    assert tt.tensor([0.1], tt.Double).item() == 0.1


@pytest.mark.parametrize("data", [[[1, 2], [3]], [1, [2]], [[1], 2], [[[1], [2]], [[1], [2, 3]]], [[], [1]]])
def test_ragged(data):
    with pytest.raises(tt.ShapeError, match="ragged"):
        tt.tensor(data)


@pytest.mark.parametrize("data", [["a"], [None], {1: 2}, [2**63], [2**70], [1j], "12"])
def test_not_numbers(data):
    with pytest.raises(tt.DTypeError):
        tt.tensor(data)


@pytest.mark.parametrize(("data", "dtype"), [([0.5], tt.Int64), ([0, 256], tt.UInt8), ([-1], tt.UInt16)])
def test_values_that_the_dtype_would_change(data, dtype):
    with pytest.raises(tt.DTypeError, match="does not fit"):
        tt.tensor(data, dtype)


def test_lists_that_hold_themselves():
    loop = []
    loop += [loop, loop]
    with pytest.raises(tt.ShapeError, match="limit of 64"):
        tt.tensor(loop)
    with pytest.raises(tt.ShapeError):
        tt.tensor([[1, 2], loop])


def test_lists_that_describe_too_much():
    doubled = [0]
    for _ in range(55):
        doubled = [doubled, doubled]
    with pytest.raises(MemoryError):
        tt.tensor(doubled)


def test_rank_limit():
    widest = tt.zeros((1,) * 64)
    for attempt in (
        lambda: tt.zeros((1,) * 65),
        lambda: widest.unsqueeze(0),
        lambda: widest[None],
        lambda: widest.reshape((1,) * 65),
        lambda: tt.stack([widest]),
    ):
        with pytest.raises(tt.ShapeError, match="limit of 64"):
            attempt()


@pytest.mark.parametrize("make", [tt.zeros, tt.ones, tt.rand, tt.randn, lambda shape: tt.full(shape, 1)])
def test_shapes(make):
    for shape in (3, (3,), [3], np.array([3]), np.int64(3)):
        assert make(shape).shape == (3,)
    assert make(()).shape == ()
    for shape in (None, 2.0, (2.0,), "3", (True,), ((2,),)):
        with pytest.raises(TypeError, match="must be ints"):
            make(shape)
    for shape in ((-1,), (2**64,)):
        with pytest.raises(tt.ShapeError, match="cannot be"):
            make(shape)


@pytest.mark.parametrize("dtype", [np.float32, "float32", float, None, tt.Floating, []])
def test_not_a_dtype(dtype):
    with pytest.raises(tt.DTypeError, match="not a typedtensor dtype"):
        tt.zeros((1,), dtype)


def test_arange():
    assert tt.arange(5, 0, -2).tolist() == [5, 3, 1]
    assert (tt.arange(0, 1, 0.25).dtype, tt.arange(0, 1, 0.25).tolist()) == (tt.Float, [0, 0.25, 0.5, 0.75])
    assert tt.arange(256, dtype=tt.UInt8)[-1].item() == 255
    with pytest.raises(tt.DTypeError):
        tt.arange(257, dtype=tt.UInt8)


@pytest.mark.parametrize(
    ("draw", "mean", "std"),
    [
        (tt.rand, 0.5, 12**-0.5),
        (tt.randn, 0, 1),
        (lambda shape, seed: tt.uniform(shape, -1, 5, seed=seed), 2, 3**0.5),
        (lambda shape, seed: tt.randint(shape, 1, 7, seed=seed), 3.5, (35 / 12) ** 0.5),
    ],
)
def test_distributions(draw, mean, std):
    x = draw((40_000,), seed=1)
    assert (x.mean().item(), x.std().item()) == pytest.approx((mean, std), abs=0.03)
    assert x.tolist() == draw((40_000,), seed=1).tolist() != draw((40_000,), seed=2).tolist()
    assert draw((99,), seed=None).tolist() != draw((99,), seed=None).tolist()


@pytest.mark.parametrize("dtype", [tt.Half, tt.BFloat16, tt.Float, tt.Double])
def test_rounding_never_leaves_the_range(dtype):
    pytest.importorskip("ml_dtypes")
    x = tt.uniform((50_000,), 0.7, 1.0, seed=0, dtype=dtype)
    assert x.dtype is dtype
    assert 0.7 <= x.min().item() < x.max().item() < 1


@pytest.mark.parametrize("bounds", [(1, 1), (2, 1), (0, np.inf), (np.nan, 1), (0, 1e39)])
def test_bad_bounds(bounds):
    with pytest.raises(ValueError, match="finite bounds"):
        tt.uniform((1,), *bounds)
