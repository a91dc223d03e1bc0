"""Turns `shuffle=` and `sampler=` into each epoch's order, and says whether that order can be replayed."""

import operator
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from itertools import islice
from typing import Any

import numpy as np

from typedtensor.core import ShapeError
from typedtensor.data.arguments import Array, Indices, as_indices, counted_from_start
from typedtensor.data.samplers import BalancedSampler, WeightedSampler
from typedtensor.data.sources import Pass, Source
from typedtensor.data.splitting import class_labels

Sampler = WeightedSampler | BalancedSampler | Iterable[Any] | Callable[[int], Iterable[Any]]

# An iterable with no length may be endless. It can yield this many indices, or ten for each sample.
_LONGEST_UNSIZED = 10_000_000


class Ordering:
    """Every sample once, in sequence or shuffled."""

    def __init__(self, samples: int, shuffle: bool = False) -> None:
        self.samples = samples
        self.uses_seed = shuffle

    def length(self, epoch: int) -> int:
        return self.samples

    def walk(self, seed: int, epoch: int) -> Pass:
        return Pass(self.samples, seed, epoch, shuffle=self.uses_seed)

    def identity(self, epoch: int) -> str | None:
        """Names the order, apart from its seed, in saved states. None if it cannot be replayed."""
        return "shuffled" if self.uses_seed else "sequential"

    def shards_itself(self) -> bool:
        return False


class _Listed(Ordering):
    """An order that is written out. Only the latest epoch's is kept."""

    _latest: Pass | None = None

    def draw(self, seed: int, epoch: int) -> Indices:
        raise NotImplementedError

    def walk(self, seed: int, epoch: int) -> Pass:
        latest = self._latest
        if latest is None or latest.epoch != epoch or (self.uses_seed and latest.seed != seed):
            self._latest = latest = None
            indices = self.draw(seed, epoch)
            self._latest = latest = Pass(len(indices), seed, epoch, indices=indices)
        return latest._replace(seed=seed)


class _Fixed(_Listed):
    def __init__(self, samples: int, indices: Any) -> None:
        super().__init__(samples)
        self._indices = as_indices(indices, samples, "the sampler")
        self._identity = _describe("indices", self._indices)

    def length(self, epoch: int) -> int:
        return len(self._indices)

    def draw(self, seed: int, epoch: int) -> Indices:
        return self._indices

    def identity(self, epoch: int) -> str:
        return self._identity


class _Weighted(_Listed):
    def __init__(self, samples: int, sampler: WeightedSampler) -> None:
        if len(sampler.weights) != samples:
            raise ShapeError(f"the sampler has {len(sampler.weights)} weights for {samples} samples")
        super().__init__(samples, shuffle=True)
        self._sampler = sampler
        manner = "with" if sampler.replacement else "without"
        self._identity = (
            f"{sampler.count} draws {manner} replacement by {_describe('weights', sampler.weights)}"
        )

    def length(self, epoch: int) -> int:
        return self._sampler.count

    def draw(self, seed: int, epoch: int) -> Indices:
        return self._sampler.draw(seed, epoch)

    def identity(self, epoch: int) -> str:
        return self._identity


class _Function(_Listed):
    """A user's function of the epoch. Whether it replays is found by asking it twice."""

    def __init__(self, samples: int, sampler: Any) -> None:
        super().__init__(samples)
        self._sampler = sampler
        self._identities: dict[int, str | None] = {}

    def length(self, epoch: int) -> int:
        return self.walk(0, epoch).length

    def draw(self, seed: int, epoch: int) -> Indices:
        return _collect(self._sampler(epoch), self.samples)

    def identity(self, epoch: int) -> str | None:
        if epoch not in self._identities:
            latest = self._latest
            used = latest.indices if latest is not None and latest.epoch == epoch else None
            first = _describe("indices", self.draw(0, epoch) if used is None else used)
            self._identities[epoch] = first if first == _describe("indices", self.draw(0, epoch)) else None
        return self._identities[epoch]


class _Iterable(_Function):
    """A torch sampler or the like. We call its `set_epoch`, unless we see that the user does."""

    def __init__(self, samples: int, sampler: Any) -> None:
        super().__init__(samples, sampler)
        self._seen_epoch = getattr(sampler, "epoch", None)
        self._user_sets_epoch = bool(self._seen_epoch)

    def length(self, epoch: int) -> int:
        try:
            return len(self._sampler)
        except TypeError:
            return super().length(epoch)

    def walk(self, seed: int, epoch: int) -> Pass:
        self._notice_user()
        return super().walk(seed, epoch)

    def draw(self, seed: int, epoch: int) -> Indices:
        self._notice_user()
        if hasattr(self._sampler, "set_epoch") and not self._user_sets_epoch:
            self._sampler.set_epoch(epoch)
            self._seen_epoch = getattr(self._sampler, "epoch", None)
        return _collect(self._sampler, self.samples)

    def _notice_user(self) -> None:
        epoch = getattr(self._sampler, "epoch", None)
        if epoch != self._seen_epoch:
            self._seen_epoch, self._user_sets_epoch, self._latest = epoch, True, None

    def identity(self, epoch: int) -> str | None:
        # torch's random samplers. A trial would move their generator, and could match by luck.
        if hasattr(self._sampler, "generator") and not hasattr(self._sampler, "set_epoch"):
            return None
        return super().identity(epoch)

    def shards_itself(self) -> bool:
        return getattr(self._sampler, "num_replicas", None) is not None


def choose_ordering(source: Source, shuffle: bool, sampler: Any) -> Ordering:
    samples = len(source)
    if sampler is None:
        return Ordering(samples, bool(shuffle))
    if shuffle:
        raise ValueError(
            "a sampler sets the order, so it cannot go with shuffle=True; to shuffle a part, use subset()"
        )
    if isinstance(sampler, BalancedSampler):
        sampler = sampler.weighted(class_labels(source, "BalancedSampler"))
    if isinstance(sampler, WeightedSampler):
        return _Weighted(samples, sampler)
    if _is_sequence(sampler):
        return _Fixed(samples, sampler)
    if isinstance(sampler, Iterator):
        raise TypeError("an iterator is spent after one epoch; pass a list, or a function of the epoch")
    if isinstance(sampler, Iterable):
        return _Iterable(samples, sampler)
    if callable(sampler):
        return _Function(samples, sampler)
    raise TypeError(
        f"a sampler is a sequence of indices, an iterable or a function of the epoch, not {sampler!r}"
    )


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Sequence) or hasattr(value, "__array__")


def _collect(values: Any, samples: int) -> Indices:
    if _is_sequence(values):
        return as_indices(values, samples, "the sampler")
    limit = max(
        _LONGEST_UNSIZED, 10 * samples, operator.length_hint(values) if isinstance(values, Sized) else 0
    )
    indices = np.fromiter(map(_one_index, islice(values, limit + 1)), np.int64)
    if len(indices) > limit:
        raise ValueError(
            f"the sampler gave over {limit} indices for one epoch; it must end, or have a length"
        )
    return counted_from_start(indices, samples, "the sampler")


def _one_index(value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(
            f"a sampler must yield single integers, not {type(value).__name__}; the loader makes the batches"
        ) from None


def _describe(name: str, values: Array) -> str:
    little_endian = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
    return f"{len(values)} {name} with CRC-32 {zlib.crc32(little_endian.data):08x}"
