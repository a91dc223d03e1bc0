"""The tensor type."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Never, Self, TypeAlias, TypeGuard, final

import numpy as np

from typedtensor._native.tensor import Storage, set_tensor_class
from typedtensor._native.tensor import wrap as wrap
from typedtensor.core import elementwise, handoff, indexing, reductions, reshaping
from typedtensor.core.annotations import TensorType, form_of
from typedtensor.core.dtypes import Bool, Int64, from_numpy, to_numpy
from typedtensor.core.operands import Array, Scalar, ShapeLike, to_array
from typedtensor.core.variables import D, E, S
from typedtensor.shapes import rules

Axes: TypeAlias = int | tuple[int, ...] | None


@final
class Tensor(Storage, Generic[D, S]):
    """A NumPy array whose dtype and shape are part of its type, as in `Tensor[Float, (N, 784)]`."""

    __slots__ = ()
    __hash__: ClassVar[None] = None  # type: ignore[assignment]
    # NumPy's arrays and scalars then leave `array + tensor` to our operators.
    __array_priority__: ClassVar[float] = 100.0

    def __init__(self, *unused: Never) -> None:
        raise TypeError("make tensors with tt.tensor(), tt.asarray(), tt.zeros() and their kin")

    if TYPE_CHECKING:

        class _Shape:
            """What the mypy plugin rewrites a shape's tuple to, where mypy would refuse it."""

    else:

        def __class_getitem__(cls, arguments: object) -> TensorType:
            return TensorType(arguments)

    @classmethod
    def check(cls, value: object, /) -> Tensor[D, S]:
        """`Tensor[Float, (N, 784)].check(x)` gives `x` as that type, without a copy, or raises."""
        return asarray(value)

    @classmethod
    def matches(cls, value: object, /) -> TypeGuard[Tensor[D, S]]:
        """`Tensor[Float, (N, 784)].matches(x)` says whether `x` is such a tensor, and narrows it."""
        return isinstance(value, Tensor)

    @property
    def shape(self) -> S:
        return self._array.shape  # type: ignore[return-value]

    @property
    def dtype(self) -> type[D]:
        return from_numpy(self._array.dtype)  # type: ignore[return-value]

    @property
    def ndim(self) -> int:
        return self._array.ndim

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._array.size

    def __repr__(self) -> str:
        values = np.array2string(self._array, separator=", ", prefix="tensor(")
        return f"tensor({values}, {form_of(self)})"

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    # Leaving

    def numpy(self) -> Array:
        """The array itself, not a copy."""
        return self._array

    def torch(self, device: Any = None) -> Any:
        """A torch tensor. On the CPU it shares this memory, unless that is read-only or reversed."""
        return handoff.to_torch(self._array, device)

    def jax(self) -> Any:
        """A JAX array. On the CPU it shares memory that is contiguous and 64-byte aligned, as batches are."""
        return handoff.to_jax(self._array)

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self._array.size != 1:
            rules.single("item", self._array.shape)
        return self._array.item()

    def tolist(self) -> Any:
        return self._array.tolist()

    def __bool__(self) -> bool:
        rules.single("truth value of", self._array.shape)
        return bool(self._array.item())

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        return self._array.__index__()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._array, dtype, copy=copy)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        # Otherwise numpy.sum and its kin would call our methods with NumPy's keywords.
        return function(*_as_arrays(args), **{name: _as_arrays(value) for name, value in kwargs.items()})

    def __dlpack__(self, **options: Any) -> Any:
        return handoff.to_dlpack(self._array, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()

    def __reduce__(self) -> tuple[Any, ...]:
        return asarray, (self._array,)

    # Reshaping: each gives a view where NumPy can.

    def to(self, dtype: type[E]) -> Tensor[E, S]:
        """The same values, unscaled, in another dtype. No copy is made if it is the present one."""
        return wrap(self._array.astype(to_numpy(dtype), copy=False))

    def copy(self) -> Tensor[D, S]:
        """A contiguous, writable copy."""
        return wrap(self._array.copy())

    def reshape(self, *dims: ShapeLike) -> Tensor[D, Any]:
        """The same elements in another shape. One size may be -1."""
        return wrap(reshaping.reshape(self._array, dims))

    def flatten(self, start: int = 0, end: int = -1) -> Tensor[D, Any]:
        """Merge the axes from `start` to `end`; `x.flatten(1)` keeps the batch axis."""
        return wrap(reshaping.flatten(self._array, start, end))

    @property
    def T(self) -> Tensor[D, Any]:
        """The axes in reverse order."""
        return wrap(self._array.T)

    def permute(self, *axes: int | Sequence[int]) -> Tensor[D, Any]:
        return wrap(reshaping.permute(self._array, axes))

    def transpose(self, first: int, second: int) -> Tensor[D, Any]:
        """Swap two axes."""
        return wrap(reshaping.transpose(self._array, first, second))

    def squeeze(self, axis: int) -> Tensor[D, Any]:
        """Drop an axis of size 1."""
        return wrap(reshaping.squeeze(self._array, axis))

    def unsqueeze(self, axis: int) -> Tensor[D, Any]:
        """Insert an axis of size 1."""
        return wrap(reshaping.unsqueeze(self._array, axis))

    def __len__(self) -> int:
        if not self._array.ndim:
            rules.rows("len", ())
        return len(self._array)

    def __iter__(self) -> Iterator[Tensor[D, Any]]:
        rules.rows("iteration over", self._array.shape)
        return map(wrap, self._array)

    def __contains__(self, value: object, /) -> bool:
        return bool(np.any(self == value))

    def __getitem__(self, index: Any, /) -> Tensor[D, Any]:
        return wrap(indexing.read(self._array, index))

    def __setitem__(self, index: Any, value: Operand[D], /) -> None:
        indexing.write(self._array, index, value)

    # Reductions

    def sum(self, axis: Axes = None, keepdims: bool = False) -> Tensor[Any, Any]:
        """The sum. Integers and Bool give Int64."""
        return wrap(reductions.SUM.of(self._array, axis, keepdims))

    def mean(self, axis: Axes = None, keepdims: bool = False) -> Tensor[Any, Any]:
        """The mean. Integers and Bool give Float."""
        return wrap(reductions.MEAN.of(self._array, axis, keepdims))

    def std(self, axis: Axes = None, keepdims: bool = False) -> Tensor[Any, Any]:
        """The standard deviation, dividing by n."""
        return wrap(reductions.STD.of(self._array, axis, keepdims))

    def var(self, axis: Axes = None, keepdims: bool = False) -> Tensor[Any, Any]:
        """The variance, dividing by n."""
        return wrap(reductions.VAR.of(self._array, axis, keepdims))

    def max(self, axis: Axes = None, keepdims: bool = False) -> Tensor[D, Any]:
        return wrap(reductions.MAX.of(self._array, axis, keepdims))

    def min(self, axis: Axes = None, keepdims: bool = False) -> Tensor[D, Any]:
        return wrap(reductions.MIN.of(self._array, axis, keepdims))

    def argmax(self, axis: int | None = None, keepdims: bool = False) -> Tensor[Int64, Any]:
        """The position of the first largest value; with no axis, in the flattened tensor."""
        return wrap(reductions.ARGMAX.of(self._array, axis, keepdims))

    def argmin(self, axis: int | None = None, keepdims: bool = False) -> Tensor[Int64, Any]:
        return wrap(reductions.ARGMIN.of(self._array, axis, keepdims))

    def any(self, axis: Axes = None, keepdims: bool = False) -> Tensor[Bool, Any]:
        return wrap(reductions.ANY.of(self._array, axis, keepdims))

    def all(self, axis: Axes = None, keepdims: bool = False) -> Tensor[Bool, Any]:
        return wrap(reductions.ALL.of(self._array, axis, keepdims))

    # Operators

    def __add__(self, other: Operand[D], /) -> Tensor[D, Any]:
        return elementwise.ADD.binary(self, other)

    def __radd__(self, other: Scalar | Array, /) -> Tensor[D, Any]:
        return elementwise.ADD.binary(other, self)

    def __iadd__(self, other: Operand[D], /) -> Self:
        return elementwise.ADD.in_place(self, other)

    def __sub__(self, other: Operand[D], /) -> Tensor[D, Any]:
        return elementwise.SUBTRACT.binary(self, other)

    def __rsub__(self, other: Scalar | Array, /) -> Tensor[D, Any]:
        return elementwise.SUBTRACT.binary(other, self)

    def __isub__(self, other: Operand[D], /) -> Self:
        return elementwise.SUBTRACT.in_place(self, other)

    def __mul__(self, other: Operand[D], /) -> Tensor[D, Any]:
        return elementwise.MULTIPLY.binary(self, other)

    def __rmul__(self, other: Scalar | Array, /) -> Tensor[D, Any]:
        return elementwise.MULTIPLY.binary(other, self)

    def __imul__(self, other: Operand[D], /) -> Self:
        return elementwise.MULTIPLY.in_place(self, other)

    def __truediv__(self, other: Operand[D], /) -> Tensor[Any, Any]:
        return elementwise.DIVIDE.binary(self, other)

    def __rtruediv__(self, other: Scalar | Array, /) -> Tensor[Any, Any]:
        return elementwise.DIVIDE.binary(other, self)

    def __itruediv__(self, other: Operand[D], /) -> Self:
        return elementwise.DIVIDE.in_place(self, other)

    def __floordiv__(self, other: Operand[D], /) -> Tensor[D, Any]:
        return elementwise.FLOOR_DIVIDE.binary(self, other)

    def __rfloordiv__(self, other: Scalar | Array, /) -> Tensor[D, Any]:
        return elementwise.FLOOR_DIVIDE.binary(other, self)

    def __ifloordiv__(self, other: Operand[D], /) -> Self:
        return elementwise.FLOOR_DIVIDE.in_place(self, other)

    def __mod__(self, other: Operand[D], /) -> Tensor[D, Any]:
        return elementwise.REMAINDER.binary(self, other)

    def __rmod__(self, other: Scalar | Array, /) -> Tensor[D, Any]:
        return elementwise.REMAINDER.binary(other, self)

    def __imod__(self, other: Operand[D], /) -> Self:
        return elementwise.REMAINDER.in_place(self, other)

    def __pow__(self, other: Operand[D], /) -> Tensor[D, Any]:
        return elementwise.POWER.binary(self, other)

    def __rpow__(self, other: Scalar | Array, /) -> Tensor[D, Any]:
        return elementwise.POWER.binary(other, self)

    def __ipow__(self, other: Operand[D], /) -> Self:
        return elementwise.POWER.in_place(self, other)

    def __matmul__(self, other: Operand[D], /) -> Tensor[D, Any]:
        return elementwise.MATMUL.binary(self, other)

    def __rmatmul__(self, other: Array, /) -> Tensor[D, Any]:
        return elementwise.MATMUL.binary(other, self)

    def __and__(self, other: Operand[D], /) -> Tensor[D, Any]:
        return elementwise.AND.binary(self, other)

    def __rand__(self, other: Scalar | Array, /) -> Tensor[D, Any]:
        return elementwise.AND.binary(other, self)

    def __iand__(self, other: Operand[D], /) -> Self:
        return elementwise.AND.in_place(self, other)

    def __or__(self, other: Operand[D], /) -> Tensor[D, Any]:
        return elementwise.OR.binary(self, other)

    def __ror__(self, other: Scalar | Array, /) -> Tensor[D, Any]:
        return elementwise.OR.binary(other, self)

    def __ior__(self, other: Operand[D], /) -> Self:
        return elementwise.OR.in_place(self, other)

    def __xor__(self, other: Operand[D], /) -> Tensor[D, Any]:
        return elementwise.XOR.binary(self, other)

    def __rxor__(self, other: Scalar | Array, /) -> Tensor[D, Any]:
        return elementwise.XOR.binary(other, self)

    def __ixor__(self, other: Operand[D], /) -> Self:
        return elementwise.XOR.in_place(self, other)

    def __eq__(self, other: object, /) -> Tensor[Bool, Any]:  # type: ignore[override]
        return elementwise.EQUAL.binary(self, other)

    def __ne__(self, other: object, /) -> Tensor[Bool, Any]:  # type: ignore[override]
        return elementwise.NOT_EQUAL.binary(self, other)

    def __lt__(self, other: Operand[D], /) -> Tensor[Bool, Any]:  # type: ignore[misc]
        return elementwise.LESS.binary(self, other)

    def __le__(self, other: Operand[D], /) -> Tensor[Bool, Any]:  # type: ignore[misc]
        return elementwise.LESS_EQUAL.binary(self, other)

    def __gt__(self, other: Operand[D], /) -> Tensor[Bool, Any]:  # type: ignore[misc]
        return elementwise.GREATER.binary(self, other)

    def __ge__(self, other: Operand[D], /) -> Tensor[Bool, Any]:  # type: ignore[misc]
        return elementwise.GREATER_EQUAL.binary(self, other)

    def __neg__(self) -> Tensor[D, S]:
        return elementwise.NEGATE.unary(self)

    def __abs__(self) -> Tensor[D, S]:
        return elementwise.ABSOLUTE.unary(self)

    def __invert__(self) -> Tensor[D, S]:
        return elementwise.INVERT.unary(self)


set_tensor_class(Tensor)

Operand: TypeAlias = "Tensor[D, Any] | Array | Scalar"


def asarray(source: object) -> Tensor[Any, Any]:
    """A tensor that shares memory with a NumPy array, or with any array on the CPU that has DLPack."""
    return source if type(source) is Tensor else wrap(to_array(source, "asarray()"))


def _as_arrays(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value._array
    return type(value)(map(_as_arrays, value)) if type(value) in (list, tuple) else value
