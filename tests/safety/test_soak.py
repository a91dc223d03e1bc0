"""Memory, threads and Python objects stay flat, however many batches are made."""

import gc
import os
import sys

import numpy as np
import pytest

import typedtensor as tt
from tests.safety.processes import kibibytes, on_linux, python


def rounds():
    """Yields how many batches each round took: whole epochs, abandoned ones, and ones that fail."""
    images = np.random.default_rng(0).integers(256, size=(3200, 3, 16, 16), dtype=np.uint8)
    labels = np.arange(3200) % 10
    dataset = tt.Dataset(images, labels)
    augmented = dataset.random_resized_crop(16).augment(tt.TrivialAugmentWide()).normalize().mix(10, 1, 1)
    loaders = [
        augmented.batches(16, shuffle=True, seed=0, threads=3),
        dataset.normalize().batches(32, shuffle=True, seed=0, threads=2),
        dataset.map_batches(lambda inputs: inputs).batches(50, pad_last=True, threads=1),
        tt.Dataset.from_items(list(images[:32]), "CHW").resize(8).batches(4, threads=2),
    ]
    failing = dataset.normalize().one_hot(9).batches(64, threads=2)
    while True:
        count = 0
        for loader in loaders:
            next(iter(loader))
            count += sum(1 for _ in loader)
        tt.warp_affine(tt.gather(images, labels[:9]), tt.Affine.rotation(9))
        with pytest.raises(tt.DataError):
            next(iter(failing))
        yield count


def soak(batches):
    """Prints resident KiB, Python's blocks and open files, after a fifth of the batches and after all."""
    counts, done = rounds(), 0
    for goal in batches // 5, batches:
        while done < goal:
            done += next(counts)
        gc.collect()
        print(kibibytes("VmRSS"), sys.getallocatedblocks(), len(os.listdir("/proc/self/fd")))
    print(len(os.listdir("/proc/self/task")))


@on_linux
@pytest.mark.parametrize("batches", [20_000, pytest.param(1_000_000, marks=pytest.mark.long)])
def test_nothing_grows(batches):
    *figures, threads = python(f"from tests.safety.test_soak import soak; soak({batches})")
    early, late = (np.array(line.split(), int) for line in figures)
    resident, blocks, files = late - early
    # Over the long run this is under 3 bytes a batch, and malloc gives no fewer than 32.
    assert resident < 2048
    assert blocks < 500
    assert files == 0
    assert int(threads) < 10
