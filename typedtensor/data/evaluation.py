"""Accuracy over a loader."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from typedtensor.core import ShapeError
from typedtensor.core.extras import require
from typedtensor.data import ranks
from typedtensor.data.arguments import Array, as_array
from typedtensor.data.cuda import CudaForm
from typedtensor.data.forms import TorchForm
from typedtensor.data.loader import Loader
from typedtensor.data.plan import Plan, spans_of
from typedtensor.data.sources import Pass
from typedtensor.image.arguments import whole

X = TypeVar("X")


def accuracy(loader: Loader[X, Any], predict: Callable[[X], Any], samples: int | None = None) -> float:
    """The fraction of samples that `predict` gets right, each counted once, over all ranks.

    `predict` takes a batch's inputs and returns scores (N, classes) or classes (N,). `samples` keeps to the
    start of the epoch. The loader's epoch and state do not move. If it is sharded, all ranks must call this.
    """
    walk, batching, job = loader._walk(loader.epoch), loader._placed(), ranks.current_job()
    _refuse_unfit(loader, walk, batching.size * batching.world)
    limit = walk.length if samples is None else min(walk.length, whole(samples, "samples", low=1))
    is_shared = batching.world > 1 and job.group is not None and job[:2] == (batching.rank, batching.world)
    if not is_shared:  # With nobody to add to our count, we do the other shards too.
        batching = batching._replace(rank=0, world=1)
    plan = Plan(batching, walk.length)
    runs = plan.runs()
    batches = loader.dataset.feed.stream(walk, runs, loader.threads)
    convert = loader._form.converter()
    uses_torch = isinstance(loader._form, TorchForm | CudaForm)
    correct = 0
    with require("torch", "accuracy()").no_grad() if uses_torch else contextlib.nullcontext():
        for step, span in enumerate(spans_of(runs)):
            # Ranks stop together, as a model may communicate.
            if plan.position(step) >= limit:
                break
            inputs, targets, _, valid = next(batches)
            counted = min(valid, len(range(span.start, limit, span.stride)))
            labels = _classes(targets)
            guesses = _guesses(predict(convert(inputs)), span.size)
            correct += int(np.count_nonzero(guesses[:counted] == labels[:counted]))
    if is_shared:
        correct = sum(count for (count,) in ranks.gather(job, [correct]))
    return correct / limit


def _refuse_unfit(loader: Loader[Any, Any], walk: Pass, global_batch: int) -> None:
    length = len(loader.dataset)
    if not length:
        raise ValueError("accuracy(): the dataset is empty")
    if loader.drop_last and walk.length % global_batch:
        raise ValueError(
            f"accuracy(): the loader drops {walk.length % global_batch} samples; "
            "make it without drop_last, or with pad_last=True for batches of one size"
        )
    if walk.length != length or (walk.indices is not None and np.bincount(walk.indices).max() > 1):
        raise ValueError(
            "accuracy(): the loader's sampler drops or repeats samples; use subset() in its place"
        )
    if loader.dataset.feed.chain.mixes:
        raise ValueError("accuracy(): mixed samples have no single class; use a dataset without mix()")


def _classes(targets: Array | None) -> Array:
    """Class numbers, from class numbers or one-hot rows."""
    if targets is None:
        raise ValueError("accuracy(): the dataset has no targets")
    if targets.shape[1:] in ((), (1,)) and (targets == targets.astype(np.int64)).all():
        return targets.reshape(-1)
    if (
        targets.ndim == 2
        and (np.count_nonzero(targets, axis=1) == 1).all()
        and (targets.max(axis=1) == 1).all()
    ):
        return np.asarray(targets.argmax(axis=1))
    raise ShapeError(
        f"accuracy() needs one class for each sample, as a number or a one-hot row, "
        f"and these {targets.dtype} targets of shape {targets.shape[1:]} are neither"
    )


def _guesses(result: Any, count: int) -> Array:
    if hasattr(result, "detach"):
        result = result.detach().cpu()
    elif hasattr(result, "block_until_ready"):  # JAX, on any device.
        result = np.asarray(result)
    scores = as_array(result, "the result of predict")
    if scores.ndim == 2 and len(scores) == count and scores.shape[1] > 1:
        # argmax would take NaN for the best score, and so a diverged model for one that says class 0.
        return np.where(np.isnan(scores).any(axis=1), np.nan, scores.argmax(axis=1))
    if scores.shape in ((count,), (count, 1)) and (scores.dtype.kind in "biu" or (scores % 1 == 0).all()):
        return scores.reshape(-1)
    raise ShapeError(
        f"accuracy(): predict returned {scores.dtype} {scores.shape}, expected scores ({count}, classes) "
        f"or whole classes ({count},); compare a single score with its threshold first"
    )
