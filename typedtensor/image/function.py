"""What the kernel functions share: the arguments that the engine does not take as they are."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from typedtensor._native import engine
from typedtensor.core import dtypes
from typedtensor.core.cpus import default_threads
from typedtensor.core.errors import DTypeError, ShapeError
from typedtensor.core.tensor import Tensor, asarray
from typedtensor.image.arguments import whole_number

Array: TypeAlias = Tensor[Any, Any] | NDArray[Any]
# A program, the shape in which it sees the input, and the result's shape.
Plan: TypeAlias = tuple[engine.Program, tuple[int, ...], tuple[int, ...]]


class Function(engine.Function):
    def __init__(self, name: str, plan: Callable[..., Plan]) -> None:
        super().__init__(name, plan, default_threads)

    def as_array(self, x: object) -> NDArray[Any]:
        return asarray(x).numpy()

    def as_thread_count(self, threads: object) -> int:
        return whole_number(self.name, "threads", threads, 1, 1 << 16)

    def as_out(self, out: object, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        if not isinstance(out, Tensor | np.ndarray):
            raise TypeError(f"{self.name}: out is {type(out).__name__}, expected a tensor or a NumPy array")
        array = np.asarray(out)
        if array.dtype != dtype:
            raise DTypeError(f"{self.name}: out holds {array.dtype}, expected {dtypes.from_numpy(dtype)}")
        if array.shape != shape:
            raise ShapeError(f"{self.name}: out is {array.shape}, expected {shape}")
        if not array.flags.writeable:
            raise ValueError(f"{self.name}: out is read-only")
        return array
