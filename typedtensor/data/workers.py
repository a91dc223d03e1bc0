"""Python threads that run a user's code ahead of the training loop."""

import itertools
import os
import threading
import time
import weakref
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Generic, TypeVar

T = TypeVar("T")
Part = TypeVar("Part")

# How long stopping waits for calls in progress. One that is stuck must not hold up Ctrl-C or the exit.
_PATIENCE_SECONDS = 0.5


def refuse_if_forked(owner: int) -> None:
    if os.getpid() != owner:
        raise RuntimeError("this iterator was started before a fork; call iter(loader) in this process")


class Task(Generic[T]):
    """A call, and later its result."""

    def __init__(self, call: Callable[[], T]) -> None:
        self._call = call
        self._unfinished = threading.Lock()  # An Event costs as much as fetching a few items.
        self._unfinished.acquire()
        self._error: BaseException | None = None

    def run(self) -> None:
        try:
            self._value = self._call()
        except BaseException as error:
            self._error = error
        del self._call
        self._unfinished.release()

    def result(self) -> T:
        with self._unfinished:
            if self._error is not None:
                raise self._error
            return self._value


class Workers:
    """Runs tasks in the order given, until closed, dropped or the interpreter exits.

    ThreadPoolExecutor would finish all of its queue, however long that takes, before the exit.
    """

    def __init__(self, count: int) -> None:
        self.stopping = threading.Event()
        self._calls: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        threads: list[threading.Thread] = []
        self.close = weakref.finalize(self, _stop, self._calls, threads, self.stopping, os.getpid())
        for _ in range(count):
            thread = threading.Thread(target=_work, args=(self._calls,), name="typedtensor", daemon=True)
            thread.start()
            threads.append(thread)

    def submit(self, calls: list[Callable[[], Part]], join: Callable[[list[Part]], T]) -> Task[T]:
        """Runs `calls` side by side. The thread that finishes last goes on to `join`, so none waits."""
        parts = [Task(call) for call in calls]
        whole = Task(lambda: join([part.result() for part in parts]))
        finished = itertools.count(1)

        def run(part: Task[Part]) -> None:
            part.run()
            if next(finished) == len(parts):
                whole.run()

        for part in parts:
            self._calls.put(partial(run, part))
        return whole


def _work(calls: SimpleQueue[Callable[[], None] | None]) -> None:
    for call in iter(calls.get, None):
        call()
    calls.put(None)  # For the next thread.


def _stop(
    calls: SimpleQueue[Callable[[], None] | None],
    threads: list[threading.Thread],
    stopping: threading.Event,
    owner: int,
) -> None:
    if os.getpid() != owner:
        return
    stopping.set()
    calls.put(None)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    for thread in threads:
        if thread is not threading.current_thread():  # The garbage collector may run on any thread.
            thread.join(max(0.0, deadline - time.monotonic()))
