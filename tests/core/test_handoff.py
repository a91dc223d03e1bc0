import numpy as np
import pytest

import typedtensor as tt
from typedtensor.core.dtypes import BY_NAME

pytest.importorskip("ml_dtypes")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def jax():
    return pytest.importorskip("jax")


def aligned(dtype):
    values = tt.arange(16).to(dtype).numpy()
    memory = np.zeros(values.nbytes + 64, np.uint8)
    start = -memory.ctypes.data % 64
    result = memory[start : start + values.nbytes].view(values.dtype)
    result[:] = values
    return tt.asarray(result)


@pytest.mark.parametrize("dtype", BY_NAME.values())
def test_torch_shares_memory_both_ways(torch, dtype):
    x = aligned(dtype).reshape(4, 4).T
    for theirs in (x.torch(), x.torch("cpu"), torch.from_dlpack(x)):
        assert (theirs.data_ptr(), theirs.tolist()) == (x.numpy().ctypes.data, x.tolist())
        back = tt.asarray(theirs)
        assert (back.dtype, back.numpy().ctypes.data) == (dtype, theirs.data_ptr())


def test_torch_gets_a_copy_of_what_it_cannot_share(torch):
    frozen = np.frombuffer(bytes(range(8)), np.uint8)
    misaligned = np.ones(9, np.uint8)[1:].view(np.float32)
    for array in (frozen, np.arange(4)[::-1], misaligned, np.broadcast_to(np.ones(1), (3,))):
        before = array.tolist()
        for theirs in (tt.asarray(array).torch(), torch.from_dlpack(tt.asarray(array))):
            assert theirs.tolist() == before
            theirs.zero_()
            assert array.tolist() == before
        with pytest.raises(BufferError):
            tt.asarray(array).__dlpack__(copy=False)


def test_torch_device(torch):
    assert tt.ones((2,)).torch("meta").device.type == "meta"


def test_torch_tensors_that_cannot_be_wrapped(torch):
    with pytest.raises(ValueError, match="detach"):
        tt.asarray(torch.ones(1, requires_grad=True))
    with pytest.raises(ValueError, match=r"(?i)meta|CPU"):
        tt.asarray(torch.ones(1, device="meta"))


def test_torch_lazy_negation_is_not_lost(torch):
    assert tt.asarray(torch.tensor([1 + 2j]).conj().imag).tolist() == [-2]


@pytest.mark.parametrize("dtype", [tt.Float, tt.BFloat16, tt.UInt8, tt.Int32])
def test_jax_shares_aligned_memory_both_ways(jax, dtype):
    x = aligned(dtype)
    with jax.default_device(jax.devices("cpu")[0]):
        theirs = x.jax()
    assert (theirs.unsafe_buffer_pointer(), theirs.tolist()) == (x.numpy().ctypes.data, x.tolist())
    back = tt.asarray(theirs)
    assert (back.dtype, back.numpy().ctypes.data) == (dtype, x.numpy().ctypes.data)


def test_jax_takes_any_strides(jax):
    assert tt.arange(4)[::-1].jax().tolist() == [3, 2, 1, 0]


def test_jax_never_wraps_large_integers(jax):
    with pytest.raises(tt.DTypeError, match="jax_enable_x64"):
        tt.tensor([2**31]).jax()


def test_numpy_through_dlpack():
    x = tt.ones((2, 3))
    assert np.shares_memory(np.from_dlpack(x), x.numpy())
