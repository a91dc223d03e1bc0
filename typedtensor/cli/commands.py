"""`inspect`, `preview` and `convert`."""

import warnings
from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from typing import Any

from typedtensor.data.dataset import Dataset
from typedtensor.data.splitting import class_labels, has_class_labels
from typedtensor.formats.loading import checked_options, open_dataset
from typedtensor.formats.picture_sets import SizesDiffer
from typedtensor.formats.samples import Options

_MOST_CHANNELS = 8
_SIZE_TO_LOOK_AT = 224


def printable(text: str) -> str:
    """Names come from users' files, and must not reach the terminal as escape sequences."""
    return "".join(mark if mark.isprintable() or mark == "\n" else ascii(mark)[1:-1] for mark in text)


def _open(arguments: Namespace) -> Dataset[Any, Any]:
    given = {name: value for name, value in vars(arguments).items() if name in Options._fields}
    return open_dataset(arguments.source, checked_options(**given), for_one_pass=True)


def _look_at(arguments: Namespace, look: Callable[[Dataset[Any, Any]], object]) -> None:
    """Looking stores nothing, so a size may be chosen for the user."""
    try:
        look(_open(arguments))
    except SizesDiffer:
        warnings.warn(f"the pictures differ in size; using --size {_SIZE_TO_LOOK_AT}", stacklevel=1)
        arguments.size = _SIZE_TO_LOOK_AT
        look(_open(arguments))


def inspect(arguments: Namespace) -> None:
    _look_at(arguments, _describe)


def _describe(dataset: Dataset[Any, Any]) -> None:
    steps = dataset.feed.steps
    lines = [f"samples: {len(dataset)}", f"inputs: {steps.inputs}", f"targets: {steps.targets}"]
    if len(dataset):
        for name, figures in dataset.stats()._asdict().items():
            shown = [f"{figure:.4f}" for figure in figures[:_MOST_CHANNELS]]
            lines.append(f"{name}: {', '.join(shown + ['...'] * (len(figures) > _MOST_CHANNELS))}")
    if has_class_labels(dataset.feed.source):
        lines += _class_counts(dataset)
    print(printable("\n".join(lines)))


def _class_counts(dataset: Dataset[Any, Any]) -> list[str]:
    """Of every class, where `summary` lists the first few."""
    names = dict(enumerate(dataset.classes or ()))
    counts = Counter(dict.fromkeys(names, 0))
    counts.update(class_labels(dataset.feed.source, "inspect").tolist())
    labels = {label: f"{label} {names.get(label, '')}".strip() for label in sorted(counts)}
    return [f"classes: {len(counts)}", *(f"  {shown}: {counts[label]}" for label, shown in labels.items())]


def preview(arguments: Namespace) -> None:
    _look_at(arguments, lambda dataset: dataset.preview(arguments.count, path=arguments.output))
    print(printable(f"saved {arguments.output}"))


def convert(arguments: Namespace) -> None:
    dataset = _open(arguments)
    dataset.save(arguments.target)
    print(printable(f"saved {len(dataset)} samples of {dataset.feed.steps.inputs} to {arguments.target}"))
