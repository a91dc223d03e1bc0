import copy
import pickle

import numpy as np
import pytest

import typedtensor as tt

ARRAY = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda x: x.reshape(4, -1), ARRAY.reshape(4, 6)),
        (lambda x: x.reshape([24]), ARRAY.ravel()),
        (lambda x: x.flatten(), ARRAY.ravel()),
        (lambda x: x.flatten(1), ARRAY.reshape(2, 12)),
        (lambda x: x.flatten(0, -2), ARRAY.reshape(6, 4)),
        (lambda x: x.T, ARRAY.T),
        (lambda x: x.permute(2, 0, 1), ARRAY.transpose(2, 0, 1)),
        (lambda x: x.transpose(0, -1), ARRAY.swapaxes(0, 2)),
        (lambda x: x.unsqueeze(1), ARRAY[:, None]),
        (lambda x: x.unsqueeze(-2), ARRAY[:, :, None]),
        (lambda x: x[:1].squeeze(0), ARRAY[0]),
        (lambda x: x[1, ::-1, None], ARRAY[1, ::-1, None]),
        (lambda x: x.to(tt.Float), ARRAY),
    ],
)
def test_views(ours, theirs):
    result = ours(tt.asarray(ARRAY)).numpy()
    np.testing.assert_array_equal(result, theirs, strict=True)
    assert np.shares_memory(result, ARRAY)


def test_indexing_with_tensors():
    x = tt.asarray(ARRAY.copy())
    np.testing.assert_array_equal(x[tt.tensor([1, 0]), :, tt.tensor([3, 2])], ARRAY[[1, 0], :, [3, 2]])
    x[x > 1] = 0
    assert x.sum().item() == 1


def test_a_value_may_have_spare_leading_axes():
    x = tt.zeros((3,))
    x[0] = tt.ones((1, 1))
    x[x == 0] = tt.tensor([[2.0, 3.0]])
    assert x.tolist() == [1, 2, 3]


def test_a_bad_index_is_an_index_error():
    for index in (2, -3, 2**70, (0, 0, 0, 0), [0, 2], (..., ...)):
        with pytest.raises(IndexError):
            tt.asarray(ARRAY)[index]
    for index in (0.5, "a", slice(0.5, None)):
        with pytest.raises(TypeError):
            tt.asarray(ARRAY)[index]


def test_scalars_are_tensors_that_act_as_numbers():
    x = tt.asarray(ARRAY)[1, 2, 3]
    assert (type(x), x.shape, float(x), int(x), f"{x:.1f}") == (tt.Tensor, (), 23.0, 23, "23.0")
    assert "abc"[tt.tensor(1)] == "b"
    with pytest.raises(tt.ShapeError, match="exactly one element"):
        bool(tt.ones((2,)))


def test_iteration():
    assert [row.tolist() for row in tt.asarray(ARRAY)] == ARRAY.tolist()
    assert 23 in tt.asarray(ARRAY)


def test_repr():
    assert repr(tt.tensor([1, 2])) == "tensor([1, 2], Int64 (2,))"


def test_numpy_functions_take_tensors():
    x = tt.asarray(ARRAY)
    assert np.sum(x) == 276
    assert np.concatenate([x, x]).shape == (4, 3, 4)
    assert np.asarray(x) is ARRAY
    assert not np.shares_memory(np.array(x), ARRAY)


@pytest.mark.parametrize("dtype", [tt.Float, tt.BFloat16, tt.Bool])
def test_pickle_and_deepcopy(dtype):
    pytest.importorskip("ml_dtypes")
    x = tt.asarray(ARRAY).to(dtype).T
    for twin in (pickle.loads(pickle.dumps(x)), copy.deepcopy(x)):
        assert (twin.dtype, twin.tolist()) == (dtype, x.tolist())
        assert not np.shares_memory(twin.numpy(), x.numpy())


def test_asarray_converts_only_the_byte_order():
    assert tt.asarray(ARRAY).numpy() is ARRAY
    assert (tt.asarray(ARRAY.astype(">f4")) + 1).tolist() == (ARRAY + 1).tolist()
    assert (tt.asarray(np.ones(2, np.longlong)) + tt.ones((2,), tt.Int64)).tolist() == [2, 2]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([1.0], r"tt\.tensor"),
        (None, "got NoneType"),
        (np.zeros(1, np.uint32), "uint32"),
        (np.zeros(1, complex), "complex128"),
        (np.array(["a"]), "no typedtensor dtype"),
        (np.ma.masked_array([1.0], [True]), "filled"),
    ],
)
def test_asarray_refuses(source, message):
    with pytest.raises(TypeError, match=message):
        tt.asarray(source)


def test_the_class_is_no_constructor():
    with pytest.raises(TypeError, match=r"tt\.tensor"):
        tt.Tensor(ARRAY)
    with pytest.raises((TypeError, AttributeError)):
        tt.Tensor.__new__(tt.Tensor) + 1
