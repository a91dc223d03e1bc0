"""Arrays to and from other frameworks, sharing memory wherever that is safe."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from typedtensor._native.tensor import mark_bfloat16
from typedtensor.core.dtypes import BFloat16, from_numpy, to_numpy
from typedtensor.core.errors import DTypeError
from typedtensor.core.extras import require

_DLPACK_CPU = 1
_DLPACK_HOST_DEVICES = (_DLPACK_CPU, 3, 11)  # Pinned CUDA and ROCm memory is ordinary host memory.


def shareable(array: NDArray[Any]) -> bool:
    """Whether another framework can take this memory as it is.

    torch writes through read-only exports, and aborts on a negative stride.
    """
    flags = array.flags
    whole_steps = all(stride >= 0 and stride % array.itemsize == 0 for stride in array.strides)
    return flags.writeable and flags.aligned and whole_steps


def to_torch(array: NDArray[Any], device: Any = None) -> Any:
    """A torch tensor on `device`. On the CPU it shares the array's memory, if that is `shareable`."""
    torch = require("torch", ".torch()")
    if not shareable(array):
        array = array.copy()
    if from_numpy(array.dtype) is BFloat16:
        result = torch.from_numpy(array.view(np.uint16)).view(torch.bfloat16)
    else:
        result = torch.from_numpy(array)
    return result if device is None else result.to(device)


def to_jax(array: NDArray[Any]) -> Any:
    """A JAX array on the default device. On the CPU it shares contiguous, 64-byte aligned memory."""
    jax = require("jax", ".jax()")
    if array.dtype == np.int64 and array.size and not jax.config.jax_enable_x64:
        wide, array = array, array.astype(np.int32)
        if np.count_nonzero(array != wide):
            raise DTypeError(
                "jax(): JAX would wrap these Int64 values to 32 bits; "
                "call jax.config.update('jax_enable_x64', True) first"
            )
    return jax.device_put(array)


def to_dlpack(array: NDArray[Any], **options: Any) -> Any:
    """A DLPack capsule of the array's memory if that is `shareable`, and otherwise of a copy."""
    if not shareable(array):
        if options.get("copy") is False:
            raise BufferError("a read-only, reversed or misaligned tensor can only be exported as a copy")
        array = array.copy()
    # NumPy 2.0 knows fewer options, and None is the default of each.
    options = {name: value for name, value in options.items() if value is not None}
    if from_numpy(array.dtype) is BFloat16:
        return mark_bfloat16(array.view(np.uint16).__dlpack__(**options))
    return array.__dlpack__(**options)


def from_dlpack(source: Any) -> NDArray[Any]:
    """A NumPy view of another framework's CPU array."""
    if source.__dlpack_device__()[0] not in _DLPACK_HOST_DEVICES:
        raise ValueError("asarray(): the array is not on the CPU; move it there first")
    if getattr(source, "requires_grad", False):
        raise ValueError("asarray(): tensors have no autograd; call .detach() first")
    if hasattr(source, "resolve_neg"):  # torch negates some views lazily, and DLPack would drop the sign.
        source = source.resolve_neg()
    # NumPy's DLPack has no bfloat16.
    name = str(getattr(source, "dtype", ""))
    if name == "torch.bfloat16":
        bits = source.view(require("torch", "asarray()").int16)
        return np.from_dlpack(bits).view(to_numpy(BFloat16))
    return np.asarray(source) if name == "bfloat16" else np.from_dlpack(source)
