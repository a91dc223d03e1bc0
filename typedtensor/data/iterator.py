"""One pass over a loader."""

import os
from collections.abc import Callable, Iterator
from typing import Any, Generic, Self, TypeVar

from typedtensor.data.batch import Batch, Convert, make_batch
from typedtensor.data.cursor import Progress
from typedtensor.data.plan import Run
from typedtensor.data.sources import RawBatch
from typedtensor.data.workers import refuse_if_forked

X = TypeVar("X", covariant=True)
Y = TypeVar("Y", covariant=True)

Open = Callable[[list[Run]], Iterator[RawBatch]]


class BatchIterator(Generic[X, Y]):
    """After an error it goes on with the following batch; after Ctrl-C, with the interrupted one."""

    __slots__ = ("__weakref__", "_convert", "_open", "_owner", "_step", "_stream", "progress")

    def __init__(self, progress: Progress, open_stream: Open, convert: Convert) -> None:
        self._convert = convert
        self._owner = os.getpid()
        self.restart(progress, open_stream)

    def restart(self, progress: Progress, open_stream: Open) -> None:
        self.progress = progress
        self._open = open_stream
        self._step = 0
        self._stream: Iterator[RawBatch] | None = open_stream(progress.plan.runs())

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Batch[X, Y]:
        if self._stream is None:
            refuse_if_forked(self._owner)
            self._stream = self._open(self.progress.plan.runs(self._step))
        try:
            batch = make_batch(next(self._stream), self._convert)
        except BaseException as error:
            self._stream = None
            if isinstance(error, StopIteration):
                self.progress.ended = True
            elif isinstance(error, Exception):
                self._step += 1
            raise
        self.progress.handed = self._step = self._step + 1
        return batch

    def __length_hint__(self) -> int:
        return max(0, self.progress.plan.steps - self._step)

    def __del__(self) -> None:
        self.progress.dropped = True

    def __reduce__(self) -> Any:
        raise TypeError("an iterator cannot be pickled; pickle the loader, or save loader.state_dict()")
