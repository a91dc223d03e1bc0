"""The tensor type."""

from typing import Any, Generic, NewType, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from typedtensor.core import handoff
from typedtensor.core.dtypes import DType, from_numpy

D = TypeVar("D", bound=DType)
S = TypeVar("S", bound=tuple[Any, ...])
BatchSize = NewType("BatchSize", int)


class Tensor(Generic[D, S]):
    __slots__ = ("_array",)
    _array: NDArray[Any]

    @property
    def shape(self) -> S:
        return cast(S, self._array.shape)

    @property
    def dtype(self) -> type[D]:
        return cast(type[D], from_numpy(self._array.dtype))

    @property
    def ndim(self) -> int:
        return self._array.ndim

    @property
    def size(self) -> int:
        return self._array.size

    def numpy(self) -> NDArray[Any]:
        return self._array

    def torch(self, device: Any = None) -> Any:
        return handoff.to_torch(self._array, device)

    def jax(self) -> Any:
        return handoff.to_jax(self._array)

    def item(self) -> Any:
        return self._array.item()

    def tolist(self) -> Any:
        return self._array.tolist()

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, index: Any) -> "Tensor[D, Any]":
        return wrap(np.asarray(self._array[index]))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._array, dtype, copy=copy)


def wrap(array: NDArray[Any]) -> Tensor[Any, Any]:
    result: Tensor[Any, Any] = Tensor()
    result._array = array
    return result


def asarray(source: Any) -> Tensor[Any, Any]:
    if isinstance(source, Tensor):
        return source
    array = np.asarray(source) if isinstance(source, np.ndarray | np.generic) else handoff.from_dlpack(source)
    from_numpy(array.dtype)
    return wrap(array.astype(array.dtype.newbyteorder("="), copy=False))
