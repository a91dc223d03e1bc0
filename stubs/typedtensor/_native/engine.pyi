from collections.abc import Callable, Iterable, Sequence
from typing import Any, Final, Protocol, Self, TypeAlias, final, type_check_only

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import disjoint_base

from typedtensor.core.tensor import Tensor

# Row k of a batch is at position (start + k * stride) % length: (start, stride, size, valid).
_Span: TypeAlias = tuple[int, int, int, int]
_Allocate: TypeAlias = Callable[[tuple[int, ...], np.dtype[Any]], NDArray[Any]]
_Rows: TypeAlias = tuple[NDArray[Any], NDArray[Any] | None, NDArray[np.int64], int]
_Planner: TypeAlias = Callable[..., tuple[Program, tuple[int, ...], tuple[int, ...]]]
_Tensor: TypeAlias = Tensor[Any, Any]

FIRST_STREAM: Final[int]
MAX_LANES: Final[int]
MAX_SIDE: Final[int]

@type_check_only
class _Operation(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def arguments(self) -> Sequence[float]: ...
    @property
    def children(self) -> Sequence[_Operation]: ...
    @property
    def probability(self) -> float: ...

def supported_targets() -> tuple[str, ...]: ...
def current_target() -> str: ...
def select_target(name: str) -> None: ...
def uniform(count: int, seed: int, epoch: int = 0) -> NDArray[np.float64]: ...
def draw_weighted(weights: NDArray[Any], count: int, seed: int, epoch: int) -> NDArray[np.int64]: ...
def moments(planes: NDArray[Any], threads: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def fetch_items(
    items: Any,
    rows: list[int],
    model: tuple[NDArray[Any], NDArray[Any] | None] | None,
    layout: str | None,
    pixels_of: Callable[[Any], NDArray[Any]],
    convert: Callable[[Any, int], tuple[NDArray[Any], NDArray[Any] | None]],
    is_stopping: Callable[[], bool],
    inputs: list[NDArray[Any]],
    targets: list[Any],
) -> None: ...
def are_alike(arrays: list[NDArray[Any]]) -> bool: ...
def join_items(arrays: list[NDArray[Any]], programs: list[Program | None]) -> NDArray[Any] | Items: ...
def empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]: ...
def run(
    array: NDArray[Any],
    program: Program | None,
    out: NDArray[Any],
    threads: int,
    indices: NDArray[Any] | None = None,
    matrices: NDArray[Any] | None = None,
) -> NDArray[Any]: ...

@disjoint_base
class Function:
    def __init__(self, name: str, plan: _Planner | None, default_threads: Callable[[], int]) -> None: ...
    @property
    def name(self) -> str: ...
    def gather(self, x: object, indices: object, out: object, threads: object) -> _Tensor: ...
    def apply(self, x: object, settings: tuple[object, ...], out: object, threads: object) -> _Tensor: ...
    def warp(
        self, x: object, matrix: object, settings: tuple[object, ...], out: object, threads: object
    ) -> _Tensor: ...

@final
class Order:
    def __new__(
        cls,
        length: int,
        seed: int = 0,
        epoch: int = 0,
        shuffle: bool = False,
        indices: ArrayLike | None = None,
        rows: ArrayLike | None = None,
    ) -> Self: ...
    def take(self, span: _Span) -> NDArray[np.int64]: ...

@final
class Program:
    def __new__(
        cls,
        operations: Sequence[_Operation],
        streams: Iterable[int],
        source_dtype: np.dtype[Any],
        source_size: tuple[int, int, int],
        dtype: np.dtype[Any],
        size: tuple[int, int, int],
        shape: tuple[int, ...],
        channels_last: bool = False,
    ) -> Self: ...
    @property
    def source_dtype(self) -> np.dtype[Any]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def is_tabular(self) -> bool: ...

@final
class Items:
    def __new__(cls, arrays: Iterable[NDArray[Any]], programs: Iterable[Program | None]) -> Self: ...
    def __len__(self) -> int: ...

@final
class Pipeline:
    def __new__(
        cls,
        inputs: NDArray[Any] | Items,
        input_program: Program | None,
        targets: NDArray[Any] | Items | None = None,
        target_program: Program | None = None,
        is_collated: bool = False,
    ) -> Self: ...
    def batch(self, order: Order, span: _Span, threads: int, allocate: _Allocate | None = None) -> _Rows: ...
    def stream(
        self,
        order: Order,
        runs: Iterable[tuple[_Span, int, int]],
        threads: int,
        allocate: _Allocate | None = None,
    ) -> Stream: ...

@final
class Stream:
    def __iter__(self) -> Self: ...
    def __next__(self) -> _Rows: ...
    def close(self) -> None: ...
