"""Keywords that several of Dataset's signatures share. Only type checkers import this."""

from collections.abc import Sequence
from typing import TypedDict

from typedtensor.data.orderings import Sampler
from typedtensor.data.ranks import Shard
from typedtensor.image.arguments import PerChannel


class Facts(TypedDict, total=False):
    """What every constructor can be told about its data."""

    mask_fill: int | None
    classes: Sequence[str] | None
    max_value: float | None
    mean: PerChannel | None
    std: PerChannel | None


class Options(TypedDict, total=False):
    """The settings of `batches` that have no bearing on types."""

    shuffle: bool
    sampler: Sampler | None
    seed: int | None
    shard: Shard
    threads: int | None
