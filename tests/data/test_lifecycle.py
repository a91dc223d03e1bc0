import os
import sys
import textwrap
import time
from pathlib import Path

import pytest

import typedtensor as tt
from tests.data.sets import augmented, pixels, rows, run_python

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

PRELUDE = """
import os, signal, sys, threading, time
import numpy as np
import typedtensor as tt

class Slow:
    def __init__(self, seconds): self.seconds = seconds
    def __len__(self): return 100_000
    def __getitem__(self, index):
        time.sleep(self.seconds if index >= 64 else 0)
        return np.zeros((8, 8), np.uint8)

arrays = tt.Dataset.from_images(np.broadcast_to(np.uint8(1), (100_000, 3, 256, 256)))
arrays = arrays.augment(tt.RandomRotation(30))
"""


def run(script):
    return run_python("-W", "ignore::DeprecationWarning", "-c", PRELUDE + textwrap.dedent(script), timeout=60)


def of_kind(kind, count):
    ds = augmented(count)
    return ds if kind == "arrays" else tt.Dataset.from_items(pixels(count)).with_steps(ds.steps)


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.parametrize("kind", ["arrays", "items"])
def test_kept_batches_stay_intact(kind):
    ds = of_kind(kind, 400)
    kept = list(ds.batches(4, seed=0, threads=3))
    assert rows(kept) == [row for batch in ds.batches(4, seed=0, threads=1) for row in rows([batch])]


@linux_only
@pytest.mark.parametrize("kind", ["arrays", "items"])
def test_abandoned_iterations_leave_threads_and_memory_flat(kind):
    loader = of_kind(kind, 400).resize(64).batches(2, shuffle=True, threads=2)

    def rounds(count):
        for _ in range(count // 2):
            next(iter(loader))
            for _ in loader:
                break
        return len(os.listdir("/proc/self/task")), resident_bytes()

    (threads, memory), (later_threads, later_memory) = rounds(100), rounds(1000)
    assert later_threads <= threads + 3  # A joined thread may linger in /proc for a moment.
    assert later_memory - memory < 16 << 20  # One batch leaked a round would be 98 MB.


@pytest.mark.parametrize("kind", ["arrays", "items"])
def test_idle_workers_take_no_cpu(kind):
    batches = iter(of_kind(kind, 400).batches(4, threads=4))
    next(batches)
    time.sleep(0.2)
    before = time.process_time()
    time.sleep(0.3)
    assert time.process_time() - before < 0.03


@pytest.mark.parametrize(
    "loader",
    [
        "arrays.resize(1024).augment(*[tt.GaussianBlur(9)] * 4).resize(8).batches(4096, threads=2)",
        "tt.Dataset.from_items(Slow(30)).batches(128, threads=2)",
    ],
)
def test_ctrl_c_answers_within_a_second(loader):
    result = run(f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        batches = iter({loader})
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        start = time.monotonic()
        try:
            next(batches)
        except KeyboardInterrupt:
            print(time.monotonic() - start - 0.2)
    """)
    assert float(result.stdout) < 1


def test_an_interrupted_batch_is_not_lost():
    calls = []

    def interrupt_once(inputs):
        calls.append(None)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return inputs

    batches = iter(augmented(12).map_batches(interrupt_once).batches(4, seed=0))
    first = next(batches)
    with pytest.raises(KeyboardInterrupt):
        next(batches)
    assert rows([first, *batches]) == rows(augmented(12).batches(4, seed=0))


def test_the_interpreter_exits_cleanly_mid_epoch():
    result = run("""
        sets = arrays, tt.Dataset.from_items(Slow(0.01)), tt.Dataset.from_items(Slow(600))
        iterators = [iter(ds.batches(64, threads=3)) for ds in sets]
        print([next(batches).inputs.shape[0] for batches in iterators])
    """)
    assert (result.stdout, result.stderr) == ("[64, 64, 64]\n", "")


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("ds", ["arrays", "tt.Dataset.from_items(Slow(0))"])
def test_after_a_fork_a_new_iteration_works_and_an_inherited_one_raises(ds, threads):
    result = run(f"""
        loader = {ds}.batches(4, threads={threads})
        inherited = iter(loader)
        next(inherited)
        if os.fork() == 0:
            signal.alarm(30)
            for _ in range(2):
                try:
                    next(inherited)
                except RuntimeError as error:
                    print("fork" in str(error))
            print(next(iter(loader)).indices.numpy())
            sys.exit()
        print(os.wait()[1], next(inherited).indices.numpy())
    """)
    assert (result.stdout, result.stderr) == ("True\nTrue\n[0 1 2 3]\n0 [4 5 6 7]\n", "")
