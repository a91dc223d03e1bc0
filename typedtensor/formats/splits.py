"""Recognising `train`, `val` and `test` in names, and choosing among them."""

import re
from collections.abc import Mapping
from typing import TypeVar

from typedtensor.core.errors import DataError

T = TypeVar("T")

UNNAMED = ""
_SPELLINGS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "val"),
    **dict.fromkeys(["test", "testing", "t10k"], "test"),
    **dict.fromkeys(["unlabeled", "unlabelled"], "unlabeled"),
    "extra": "extra",
}


class MissingSplit(DataError):
    """The data is there, but not the split that was asked for."""


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())


def split_named(name: str) -> str:
    """The split that `name` spells, or `UNNAMED`."""
    return _SPELLINGS.get(name.lower(), UNNAMED)


def split_within(name: str) -> str:
    """The split that a word of `name` spells, as in `mnist_train.csv`, or `UNNAMED`."""
    return next(filter(None, map(split_named, words(name))), UNNAMED)


def choose(available: Mapping[str, T], wanted: str | None, source: object) -> T:
    """The wanted split; by default the only one, or else `train`.

    A key may have a prefix (`letters-train`), which can be left out where that is unambiguous.
    """
    if wanted is None and len(available) == 1:
        return next(iter(available.values()))
    spelled = _respell("train" if wanted is None else wanted)
    matches = [key for key in available if _respell(key) == spelled]
    matches = matches or [key for key in available if _respell(key).endswith(f"-{spelled}")]
    if len(matches) == 1:
        return available[matches[0]]
    if not any(available):
        raise MissingSplit(f"{source} has no splits; leave out split={wanted!r}, or divide it with .split()")
    problem = f"has no split {wanted!r}" if wanted is not None and not matches else "has several splits"
    choices = ", ".join(repr(key) for key in sorted(available) if key)
    raise MissingSplit(f"{source} {problem}; pass split= one of {choices}")


def _respell(name: str) -> str:
    return "-".join(split_named(word) or word for word in words(name))
