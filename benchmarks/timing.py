"""How everything is timed: the best of several passes, after one to warm up."""

import time
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

THREADS = 2

# Starts an epoch of batches.
Epoch: TypeAlias = Callable[[], Iterable[Any]]


def batches_per_second(epoch: Epoch, seconds: float, passes: int = 3) -> float:
    """A pass runs epochs for about `seconds`, holding each batch until the next arrives, as a loop does."""
    rates = []
    for _ in range(passes + 1):
        count, start = 0, time.perf_counter()
        while time.perf_counter() - start < seconds:
            for _batch in epoch():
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
