"""What the training loop waits for: each `next()`, the hand-off to a framework, a new epoch and a resume."""

import time
from collections.abc import Callable, Iterable
from functools import partial
from importlib.util import find_spec
from statistics import median
from typing import Any

import numpy as np

import typedtensor as tt

BATCH = 256
THREADS = 2


def python_work(seconds: float) -> None:
    """Holds the GIL, as a step written in Python does."""
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass


def waits(loader: Iterable[Any], epochs: int, step: float) -> list[float]:
    """Microseconds in each `next()` and the release of the batch before it."""
    result = []
    for _ in range(epochs):
        batches = iter(loader)
        while True:
            python_work(step)
            start = time.perf_counter()
            batch = next(batches, None)
            if batch is None:
                break
            result.append((time.perf_counter() - start) * 1e6)
    return result


def microseconds(call: Callable[[], object], repeats: int = 200) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append((time.perf_counter() - start) * 1e6)
    return median(times)


def first_batch(loader: tt.Loader[Any, Any], state: dict[str, Any] | None = None) -> None:
    if state is not None:
        loader.load_state_dict(state)
    next(iter(loader))


def main() -> None:
    images = np.random.default_rng(0).integers(0, 256, (60_000, 28, 28), dtype=np.uint8)
    labels = np.arange(len(images)) % 10
    warp = tt.RandomAffine(degrees=45, translate=0.1, scale=(0.6, 1.5), shear=17)
    affine = tt.Dataset.from_images(images, labels).augment(warp).normalize(0.2860, 0.3530)
    loader = affine.batches(BATCH, shuffle=True, seed=0, threads=THREADS)

    forms: dict[str, Iterable[Any]] = {"loader": loader, "loader.numpy()": loader.numpy()}
    if find_spec("torch"):
        from torch import from_numpy
        from torch.utils.data import DataLoader, TensorDataset

        forms["loader.torch()"] = loader.torch()
        ready = TensorDataset(from_numpy(images[:20_000]), from_numpy(labels[:20_000]))
        forms["torch DataLoader, no transform"] = DataLoader(ready, BATCH, shuffle=True, num_workers=THREADS)
    if find_spec("jax"):
        forms["loader.jax()"] = loader.jax()
    print(f"next() between steps of 1 ms in pure Python, affine, batches of {BATCH} (us)")
    for name, form in forms.items():
        times = waits(form, epochs=5, step=1e-3)
        print(f"  {name:32} median {median(times):7.1f}   90th percentile {np.percentile(times, 90):7.1f}")

    print("From iter() to the first batch, and dropping the iterator (us)")
    for length in (60_000, 100_000_000):
        copies = tt.Dataset.from_images(np.broadcast_to(images[0], (length, 28, 28))).with_steps(affine.steps)
        loader = copies.batches(BATCH, shuffle=True, seed=0, threads=THREADS)
        line = f"  {length:>11,} samples: new epoch {microseconds(partial(first_batch, loader)):5.0f}"
        for share in (0.01, 0.5, 0.9):
            state = loader.state_dict() | {"position": int(share * length)}
            line += f"   resumed at {share:.0%} {microseconds(partial(first_batch, loader, state)):5.0f}"
        print(line)


if __name__ == "__main__":
    main()
