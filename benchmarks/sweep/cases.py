"""What a case is, and the data that cases run on."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import chain, cycle
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.peers.by_hand import in_threads
from benchmarks.timing import Epoch
from benchmarks.workloads import noise, rng

SOURCE_BYTES = 64 << 20


class Case(NamedTuple):
    """Ours and the peers all make batches of one size."""

    ours: Epoch
    peers: dict[str, Epoch]
    # A plain copy of as many bytes as the case reads and writes, which is about the most that memory allows.
    copy: Epoch
    # Where both sides only move bytes, the goal is the rate of that copy, not twice the peer.
    only_copies: bool = False


# Cases are built only when they are run.
Cases = Iterator[tuple[str, Callable[[], Case]]]


class Images(NamedTuple):
    """`count` images, in memory as `layout` says."""

    count: int  # type: ignore[assignment]
    height: int
    width: int
    channels: int = 3
    layout: str = "NHWC"
    dtype: str = "uint8"

    def __str__(self) -> str:
        return f"{self.height}x{self.width}x{self.channels} {self.layout} {self.dtype}"

    @property
    def planar(self) -> NDArray[Any]:
        """A view as (N, C, H, W)."""
        return _stored(self).transpose(0, 3, 1, 2) if self.layout == "NHWC" else _stored(self)

    @property
    def interleaved(self) -> NDArray[Any]:
        """A view as (N, H, W, C)."""
        return self.planar.transpose(0, 2, 3, 1)


@lru_cache(maxsize=2)
def _stored(images: Images) -> NDArray[Any]:
    count, height, width, channels, layout, dtype = images
    shape = (count, height, width, channels) if layout == "NHWC" else (count, channels, height, width)
    return noise(*shape).astype(dtype, copy=False)


def copying(read: int, written: int, cold: NDArray[Any] | None = None) -> Epoch:
    """One thread's contiguous copy of the mean of the two sizes, from anywhere in a source like `cold`."""
    size = (read + written) // 2

    def epoch() -> Iterator[None]:
        target = np.ones(size, np.uint8)
        source = np.ones(size + (0 if cold is None else cold.nbytes), np.uint8)
        for start in cycle(rng.integers(len(source) - size + 1, size=1000).tolist()):
            yield np.copyto(target, source[start : start + size])

    # Its buffers are made on first use, and kept.
    return cache(epoch)


def by_hand(
    make: Callable[[NDArray[np.int64]], Any], count: int, batch_size: int, name: str
) -> dict[str, Epoch]:
    """Shuffled batches of a hand-written function, on one thread and on two.

    They are shuffled beforehand: a pass is far shorter than an epoch, and would pay for all of its shuffle.
    """
    batches = rng.permutation(count)[: count // batch_size * batch_size].reshape(-1, batch_size)

    def order() -> Iterator[NDArray[np.int64]]:
        start = rng.integers(len(batches))
        return chain(batches[start:], batches[:start])

    return {name: lambda: map(make, order()), f"{name}, threads": lambda: in_threads(make, order())}
