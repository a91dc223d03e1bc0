"""A user's Python functions among a dataset's native steps."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from typedtensor.core import ShapeError, Tensor
from typedtensor.core.tensor import wrap
from typedtensor.data.arguments import MAX_SEED, Array, as_rows
from typedtensor.data.plan import Span
from typedtensor.data.sources import Pass, RawBatch, no_steps
from typedtensor.transforms.steps import Allocate, Steps

# Native steps are numbered from 0 again after each function, so each stretch draws from its own seed.
_SEED_STRIDE = 0x9E3779B97F4A7C15


class BatchFunction:
    """`fn(inputs) -> inputs`, or `fn(inputs, targets) -> (inputs, targets)` if it needs two arguments."""

    def __init__(self, fn: Callable[..., Any]) -> None:
        if not callable(fn):
            raise TypeError(f"expected a function of a batch, not {fn!r}")
        self._fn = fn
        self.takes_targets = _needs_two_arguments(fn)

    def __repr__(self) -> str:
        return getattr(self._fn, "__name__", type(self._fn).__name__)

    def __call__(self, raw: RawBatch) -> tuple[Array, Array | None]:
        try:
            return self._apply(raw[0], raw[1])
        except StopIteration as error:  # It would pass for the end of the epoch.
            raise RuntimeError(f"{self} raised StopIteration") from error
        except Exception as error:
            more = f" and {len(raw[2]) - 8} more" if len(raw[2]) > 8 else ""
            error.add_note(f"while applying {self} to the batch of samples {raw[2][:8].tolist()}{more}")
            raise

    def _apply(self, inputs: Array, targets: Array | None) -> tuple[Array, Array | None]:
        count = len(inputs)
        if not self.takes_targets:
            result = self._fn(wrap(inputs))
            if isinstance(result, tuple):
                raise TypeError(f"{self} returned a tuple; to change targets too, take (inputs, targets)")
            return self._rows(result, count), targets
        result = self._fn(wrap(inputs), None if targets is None else wrap(targets))
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise TypeError(f"{self} takes (inputs, targets), so it must return such a pair")
        return self._rows(result[0], count), None if result[1] is None else self._rows(result[1], count)

    def _rows(self, values: Any, count: int) -> Array:
        if values is None:
            raise TypeError(f"{self} returned None in place of the inputs")
        rows = as_rows(values, f"the result of {self}")
        if len(rows) != count:
            raise ShapeError(f"{self} returned {len(rows)} rows for a batch of {count}")
        return rows


def _needs_two_arguments(fn: Callable[..., Any]) -> bool:
    import inspect

    try:
        parameters = inspect.signature(fn).parameters.values()
    except ValueError:  # Compiled functions may have no signature.
        return False
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters) == 2


def keeps_masks(inputs: Array, targets: Array | None) -> bool:
    """Whether what a function made of masks can still follow the images' geometry."""
    if targets is None or inputs.ndim != 4:
        return False
    return targets.dtype.kind in "iu" and targets.shape[1:] == inputs.shape[2:]


class Stage(NamedTuple):
    """A function and the native steps after it, which are compiled for whatever it returns."""

    function: BatchFunction
    items: tuple[Any, ...] = ()

    def steps(self, inputs: Array, targets: Array | None, mask_fill: int | None) -> Steps:
        fill = mask_fill if self.items and keeps_masks(inputs, targets) else None
        return no_steps(inputs, targets, fill).then(*self.items)


def run_stages(
    stages: Sequence[Stage],
    raw: RawBatch,
    walk: Pass,
    span: Span,
    mask_fill: int | None,
    allocate: Allocate | None = None,
) -> RawBatch:
    """Even with no steps the result is copied, so it is aligned, and safe from a function's own buffer."""
    for number, stage in enumerate(stages, 1):
        inputs, targets = stage.function(raw)
        pipeline = stage.steps(inputs, targets, mask_fill).bind(inputs, targets, is_collated=True)
        order = Pass(walk.length, (walk.seed + number * _SEED_STRIDE) & MAX_SEED, walk.epoch).order()
        raw = *pipeline.batch(order, span, 1, allocate)[:2], raw[2], raw[3]
    return raw


class Chain(NamedTuple):
    """What `ds.steps` is once `map_batches` has put Python functions among the steps."""

    first: Steps
    stages: tuple[Stage, ...]
    is_random: bool
    mixes: bool

    def __call__(self, data: Any, seed: int = 0) -> Tensor[Any, Any]:
        """The steps applied to one sample or a batch. Functions that take targets get None."""
        result = self.first(data, seed=seed).numpy()
        is_single = result.ndim == len(self.first.inputs.shape)
        batch = result[None] if is_single else result
        walk, span = Pass(len(batch), seed), Span(0, 1, len(batch), len(batch))
        raw = batch, None, walk.order().take(span), len(batch)
        batch = run_stages(self.stages, raw, walk, span, None)[0]
        return wrap(batch[0, ...] if is_single else batch)
