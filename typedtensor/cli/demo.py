"""`demo`: train a small network on augmented batches."""

import math
import time
from argparse import Namespace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from typedtensor import datasets
from typedtensor.cli.commands import printable
from typedtensor.cli.mlp import Perceptron
from typedtensor.core.errors import DataError
from typedtensor.data import Dataset, Loader, accuracy
from typedtensor.data.progress import progress
from typedtensor.formats import load
from typedtensor.formats.picture_sets import SizesDiffer
from typedtensor.formats.splits import MissingSplit
from typedtensor.transforms import RandomAffine

BATCH_SIZE = 128
LEARNING_RATE = 0.03
STEPS = 3000
MOST_EPOCHS = 60
PHOTO_SIZE = 32
TIMED_SECONDS = 0.25
# A perceptron has no notion of position, so it gains from slight changes only.
AUGMENTATION = RandomAffine(degrees=6, translate=0.04, scale=(0.95, 1.05))


def run(arguments: Namespace) -> None:
    train, test = _open(arguments.data)
    name = arguments.data or "the packaged sample of Fashion-MNIST"
    print(printable(f"data: {len(train):,} training and {len(test):,} test images from {name}"))
    augmented = train.augment(AUGMENTATION)
    augmented.preview(path=arguments.output)
    print(printable(f"picture of original and augmented samples: {arguments.output}"), flush=True)

    mean, std = train.stats()
    loader = augmented.normalize(mean, std).flatten().batches(BATCH_SIZE, shuffle=True, seed=0, shard=False)
    print(f"loader: {_images_per_second(loader):,.0f} augmented images per second", flush=True)

    model = Perceptron(pixels=train[0][0].size, classes=_class_count(train))
    epochs = arguments.epochs or min(math.ceil(STEPS / len(loader)), MOST_EPOCHS)
    started = time.perf_counter()
    _train(model, loader, epochs)
    print(f"training: {epochs} epochs in {time.perf_counter() - started:.1f} s")

    evaluation: Any = test.normalize(mean, std).flatten().batches(1024, shard=False)
    print(f"test accuracy: {accuracy(evaluation, model.predict):.1%}")


def _open(folder: Path | None) -> tuple[Dataset[Any, Any], Dataset[Any, Any]]:
    if folder is None:
        return datasets.fashion_sample("train"), datasets.fashion_sample("test")
    try:
        train, test = _load_both(folder, None)
    except SizesDiffer:
        train, test = _load_both(folder, PHOTO_SIZE)
    for part in (train, test):
        if not len(part) or part[0][1] is None or part[0][1].ndim:
            raise DataError(
                f"the demo needs training and test images with one label each, which {folder} lacks"
            )
    return train, test


def _load_both(folder: Path, size: int | None) -> tuple[Dataset[Any, Any], ...]:
    try:
        return load(folder, "train", size=size), load(folder, "test", size=size)
    except MissingSplit:
        return load(folder, size=size).split([0.8, 0.2])


def _class_count(train: Dataset[Any, Any]) -> int:
    if train.classes:
        return len(train.classes)
    return 1 + max(int(labels.max().item()) for _, labels in train.batches(4096, shard=False))


def _images_per_second(loader: Loader[Any, Any]) -> float:
    """With nothing to consume the batches. The loader is then put back to its first epoch."""
    images, started = 0, time.perf_counter()
    while time.perf_counter() - started < TIMED_SECONDS:
        images += sum(len(batch.indices) for batch in loader)
    loader.set_epoch(0)
    return images / (time.perf_counter() - started)


def _train(model: Perceptron, loader: Loader[Any, Any], epochs: int) -> None:
    steps = epochs * len(loader)
    batches = (batch for _ in range(epochs) for batch in loader)
    # The matrices are small, and BLAS threads that spin while they wait would starve the loader's.
    with threadpool_limits(1), progress(steps, "training", "step") as bar:
        for step, (images, labels) in enumerate(batches):
            model.descend(model.gradients(images, labels), LEARNING_RATE * (1 - step / steps))
            bar.update()
