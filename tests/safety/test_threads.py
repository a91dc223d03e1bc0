"""Other threads change what a call is reading, or drop what the workers are using."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

import typedtensor as tt
from tests.safety.arrays import assert_same, random_values


@contextmanager
def meanwhile(action):
    """Repeats the action on another thread."""
    is_over = threading.Event()

    def repeat():
        while not is_over.is_set():
            action()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            yield
        finally:
            is_over.set()
            sys.setswitchinterval(interval)
        repeating.result()


def numbered_rows(count):
    return np.repeat(np.arange(count, dtype=np.int32), 64).reshape(count, 64)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("has_out", [False, True])
@pytest.mark.parametrize("other", [6, 2**40, -(2**62)])
def test_gather_while_its_indices_change(threads, has_out, other):
    rows, indices = numbered_rows(8), np.full(20_000, 5)
    out = np.empty((len(indices), 64), np.int32) if has_out else None

    def change():
        indices[-999::7] = other
        indices[:] = 5

    with meanwhile(change):
        for _ in range(20):
            try:
                result = tt.gather(rows, indices, out=out, threads=threads).numpy()[-999:]
            except IndexError as error:
                message = str(error)
                assert message == f"index {other} is out of range for 8 rows"
            else:
                assert np.isin(result[:, 0], [5, other]).all()
                assert (result == result[:, :1]).all()


def test_subsets_and_epochs_keep_the_indices_that_they_started_with():
    rows, indices = numbered_rows(50), np.arange(50)[::-1].copy()
    subset = tt.Dataset(rows).subset(indices)
    batches = iter(tt.Dataset(rows).batches(1, sampler=indices, threads=2))
    first = next(batches)
    indices[:] = 2**40
    assert_same(subset.sample(0, 50).inputs, rows[::-1])
    assert_same(np.concatenate([batch.inputs for batch in (first, *batches)]), rows[::-1])


def test_steps_while_their_pixels_and_labels_change():
    """Equalizing reads an image twice, and finds other levels the second time."""
    images, labels = np.zeros((64, 3, 24, 24), np.float32), np.zeros(64, np.int64)
    dataset = tt.Dataset(images, labels, max_value=1).augment(tt.RandomEqualize(p=1)).one_hot(4)

    def change():
        for pixel, label in (np.nan, 3), (3e38, 1), (0.5, 0):
            images[:], labels[:] = pixel, label

    with meanwhile(change):
        for _ in range(30):
            for inputs, targets in dataset.batches(64, threads=2):
                assert 0 <= inputs.numpy().min() <= inputs.numpy().max() <= 1
                assert (targets.numpy().sum(1) == 1).all()


def loader_of(images, threads):
    dataset = tt.Dataset(images).augment(tt.RandomRotation(30), tt.GaussianBlur(5)).normalize()
    return dataset.batches(32, shuffle=True, seed=1, threads=threads)


def test_threads_with_a_loader_each_share_the_workers():
    images = random_values(np.random.default_rng(0), (320, 3, 24, 24), "uint8")

    def epoch(threads):
        return np.concatenate([batch.inputs for batch in loader_of(images, threads)])

    expected = epoch(1)
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(epoch, [2, 3, 5, 1] * 4):
            assert_same(result, expected)


def test_dropping_everything_while_batches_are_under_way():
    """The source is freed the moment that the iterator is, so the workers must have left it by then."""
    images = random_values(np.random.default_rng(0), (320, 3, 48, 48), "uint8")
    expected = loader_of(images, 1)[0].inputs
    for _ in range(50):
        assert_same(next(iter(loader_of(images.copy(), 3))).inputs, expected)
