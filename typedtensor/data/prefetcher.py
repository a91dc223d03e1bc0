"""Decides which threads fetch and collate a source's items, from how long those take."""

import math
import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice

from typedtensor._native.engine import Order
from typedtensor.data.arguments import Array, Indices
from typedtensor.data.plan import Run, Span, spans_of
from typedtensor.data.sources import RawBatch
from typedtensor.data.workers import Task, Workers, refuse_if_forked

# Inputs and targets, item by item.
Columns = tuple[list[Array], list[Array | None]]
Fetch = Callable[[Indices, Callable[[], bool]], Columns]
Collate = Callable[[Span, list[Array], list[Array | None]], RawBatch]

# Handing items to another thread costs about this long, and gains nothing while they hold the GIL.
_SHORTEST_SHARE_SECONDS = 300e-6
# Making a batch this quickly costs the training loop no more than sending for it would.
_SHORTEST_BATCH_SECONDS = 150e-6


class _Maker:
    """The two stages of a batch, and how long they last took for an item."""

    def __init__(self, fetch: Fetch, collate: Collate, is_stopping: Callable[[], bool]) -> None:
        self._fetch, self._collate, self._is_stopping = fetch, collate, is_stopping
        self.fetch_seconds = self.collate_seconds = math.inf

    def fetch(self, indices: Indices) -> Columns:
        start = time.perf_counter()
        columns = self._fetch(indices, self._is_stopping)
        self.fetch_seconds = (time.perf_counter() - start) / len(indices)
        return columns

    def collate(self, span: Span, columns: Columns, clock: Callable[[], float]) -> RawBatch:
        start = clock()
        batch = self._collate(span, *columns)
        self.collate_seconds = (clock() - start) / span.size
        return batch

    def join(self, span: Span, shares: list[Columns]) -> RawBatch:
        inputs, targets = ([*chain.from_iterable(column)] for column in zip(*shares, strict=True))
        # This clock is slower to read, but leaves out the wait for the GIL.
        return self.collate(span, (inputs, targets), time.thread_time)


class Prefetcher:
    """Spreads each batch's items over the threads, a few batches ahead.

    The caller makes a batch itself if there is one thread, or if batches prove too quick.
    """

    def __init__(self, fetch: Fetch, collate: Collate, order: Order, runs: list[Run], threads: int) -> None:
        self._workers = Workers(threads if threads > 1 else 0)
        self._owner = os.getpid()
        self._maker = _Maker(fetch, collate, self._workers.stopping.is_set)
        self._order = order
        self._threads = threads
        self._size = runs[0].span.size
        self._spans = spans_of(runs)
        self._remaining = sum(run.repeat for run in runs)
        self._depth = max(2, 2 * threads // self._size) if threads > 1 else 0
        self._pending = deque(map(self._submit, islice(self._spans, self._depth)))

    def _submit(self, span: Span) -> Task[RawBatch]:
        indices = self._order.take(span)
        worthwhile = span.size * self._maker.fetch_seconds / _SHORTEST_SHARE_SECONDS
        parts = int(min(self._threads, span.size, max(worthwhile, 1)))
        shares = [indices[span.size * k // parts : span.size * (k + 1) // parts] for k in range(parts)]
        return self._workers.submit(
            [partial(self._maker.fetch, x) for x in shares], partial(self._maker.join, span)
        )

    def __iter__(self) -> Iterator[RawBatch]:
        return self

    def __next__(self) -> RawBatch:
        refuse_if_forked(self._owner)
        if not self._remaining:
            raise StopIteration
        maker, pending = self._maker, self._pending
        try:
            seconds = self._size * (maker.fetch_seconds + maker.collate_seconds)
            if self._depth and seconds >= _SHORTEST_BATCH_SECONDS:
                pending.extend(map(self._submit, islice(self._spans, self._depth + 1 - len(pending))))
            if pending:
                batch = pending.popleft().result()
            else:
                span = next(self._spans)
                batch = maker.collate(span, maker.fetch(self._order.take(span)), time.perf_counter)
        except BaseException:
            self._close()  # The traceback would keep the threads alive.
            raise
        self._remaining -= 1
        if not self._remaining:
            self._close()
        return batch

    def _close(self) -> None:
        self._remaining = 0
        self._pending.clear()
        self._workers.close()
