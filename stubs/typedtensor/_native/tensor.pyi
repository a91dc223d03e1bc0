from collections.abc import Callable
from typing import Any, TypeVar

from numpy.typing import NDArray
from typing_extensions import disjoint_base

from typedtensor.core.tensor import Tensor

__pyx_capi__: dict[str, object]

_T = TypeVar("_T", bound=Storage)

@disjoint_base
class Storage:
    @property
    def _array(self) -> NDArray[Any]: ...

@disjoint_base
class Shortcut:
    def __init__(
        self,
        function: Callable[..., Any],
        plain_types: int,
        float32_types: int,
        int_types: int,
        float_types: int,
    ) -> None: ...
    @property
    def function(self) -> Callable[..., Any]: ...
    def binary(self, left: object, right: object) -> Tensor[Any, Any]: ...
    def unary(self, operand: object) -> Tensor[Any, Any]: ...
    def in_place(self, tensor: _T, other: object) -> _T: ...

def set_tensor_class(cls: type[Storage]) -> None: ...
def arrays_alike(tensors: object) -> list[NDArray[Any]] | None: ...
def wrap(value: NDArray[Any]) -> Tensor[Any, Any]: ...
def mark_bfloat16(capsule: object) -> Any: ...
