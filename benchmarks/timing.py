"""How everything is timed: the best of several passes, after one to warm up."""

import time
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any, TypeAlias

THREADS = 2

# Starts an epoch of batches.
Epoch: TypeAlias = Callable[[], Iterable[Any]]


def batches_per_second(epoch: Epoch, seconds: float, passes: int = 3) -> float:
    """A pass lasts about `seconds`, holding each batch until the next arrives, as a loop does."""
    # Each goes on from the last. Restarting a loader that works ahead can take longer than a pass.
    batches = chain.from_iterable(iter(epoch, None))
    rates = []
    for _ in range(passes + 1):
        count, start = 0, time.perf_counter()
        for _batch in batches:
            count += 1
            if (count < 16 or count % 16 == 0) and time.perf_counter() - start > seconds:
                break
        rates.append(count / (time.perf_counter() - start))
    return max(rates[1:])


def calls(function: Callable[[], object]) -> Epoch:
    """A function as an endless epoch."""
    return lambda: iter_forever(function)


def iter_forever(function: Callable[[], object]) -> Iterable[object]:
    while True:
        yield function()
