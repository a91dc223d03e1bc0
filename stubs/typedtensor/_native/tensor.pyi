from typing import Any, Self

from numpy.typing import NDArray
from typing_extensions import disjoint_base

from typedtensor.core.tensor import Tensor

@disjoint_base
class Storage:
    @property
    def _array(self) -> NDArray[Any]: ...
    @classmethod
    def _wrap(cls, value: object) -> Self: ...
    def _apply(self, operation: object, other: object) -> Tensor[Any, Any]: ...

def mark_bfloat16(capsule: object) -> Any: ...
