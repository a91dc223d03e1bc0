import numpy as np
import pytest

import typedtensor as tt
from tests.image.reference import white_noise

INDICES = [3, -1, 0, 3, -11, 10]


@pytest.mark.parametrize("dtype", ["?", "u1", "u2", "i1", "i2", "i4", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize("row", [(), (0,), (1,), (3,), (13,), (17,), (3073,), (70_001,), (2, 5, 7)])
def test_matches_numpy(row, dtype):
    x = (white_noise((11, *row)) // 2).astype(dtype)
    for view in x, x[::-1], np.asfortranarray(x), x[..., ::-1], np.broadcast_to(x[:1], x.shape):
        result = tt.gather(view, INDICES).numpy()
        assert result.dtype == x.dtype
        assert np.array_equal(result, view[INDICES])


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize("shape", [(0, 5, 3), (1, 1, 3), (2, 2, 4), (9, 37, 3), (40, 50, 4), (3, 600, 2)])
def test_views_of_pixels(shape, dtype):
    pixels = white_noise((11, *shape)).astype(dtype)
    planes = pixels.transpose(0, 3, 1, 2)
    views = planes, planes[:, :3, ::-1], planes[..., ::2], planes.copy().transpose(0, 2, 3, 1)
    for view in *views, pixels[..., ::-1], pixels[:, :, ::-1], pixels[:, 1:, 1:], pixels[..., 0]:
        assert np.array_equal(tt.gather(view, INDICES), view[INDICES])
        assert np.array_equal(tt.standardize(view, 3, 2), (view - 3.0) / 2)


@pytest.mark.parametrize("dtype", ["u1", "i1", "i4", "u8", "i8"])
def test_indices_of_any_integer_dtype_and_stride(dtype):
    assert tt.gather(np.arange(5) * 10, np.array([4, 9, 0, 9, 2], dtype)[::2]).tolist() == [40, 0, 20]


def test_tensors_and_no_indices():
    x = tt.asarray(np.arange(6).reshape(3, 2))
    assert tt.gather(x, tt.asarray(np.array([2]))).tolist() == [[4, 5]]
    assert tt.gather(x, []).shape == (0, 2)


@pytest.mark.parametrize("index", [5, -6, 2**62, -(2**63), np.uint64(2**64 - 1)])
def test_an_index_out_of_range_is_named_and_nothing_is_written(index):
    x, out = np.arange(5), np.full(2, -7)
    indices = np.array([1, index], np.asarray(index).dtype)
    for destination in None, out:
        with pytest.raises(IndexError, match=str(index)):
            tt.gather(x, indices, out=destination)
    assert out.tolist() == [-7, -7]


def test_bad_arguments_are_named():
    with pytest.raises(IndexError):
        tt.gather(np.zeros((0, 2)), [0])
    for indices in [0.0], [True]:
        with pytest.raises(tt.DTypeError, match="expected integers"):
            tt.gather(np.zeros(3), indices)
    with pytest.raises(tt.ShapeError, match=r"\(K,\)"):
        tt.gather(np.zeros(3), [[0]])
