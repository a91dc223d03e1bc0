"""A dataset's list of steps, checked against its samples."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from typedtensor._native.engine import FIRST_STREAM, Order, Pipeline
from typedtensor.core.cpus import default_threads
from typedtensor.core.errors import DTypeError, ShapeError
from typedtensor.core.tensor import Tensor, wrap
from typedtensor.image.arguments import whole_number
from typedtensor.transforms.base import Step
from typedtensor.transforms.collation import Allocate, Programs, Span
from typedtensor.transforms.compilation import Stage, compile_inputs, compile_targets
from typedtensor.transforms.in_hand import as_batch
from typedtensor.transforms.labels import Mix
from typedtensor.transforms.spec import Spec
from typedtensor.transforms.values import ChannelsLast, Convert, Flatten, Standardize

__all__ = ["Allocate", "Span", "Steps"]

MAX_STEPS = 1000
_KEPT_VARIANTS = 256
INT64 = np.dtype(np.int64)


class Steps:
    """What happens to each sample, in order. Call it to do the same to an image or a batch in hand."""

    def __init__(self, inputs: Spec, targets: Spec | None = None, mask_fill: int | None = None) -> None:
        """With `mask_fill`, the targets are masks."""
        if targets is not None and mask_fill is not None:
            targets = _as_masks(targets, inputs, mask_fill)
        self.source = inputs, targets
        self._stages: tuple[Stage, ...] = ()
        self.inputs = inputs
        self.targets = targets._replace(dtype=INT64) if targets is not None and targets.is_mask else targets

    def then(self, *steps: Step) -> "Steps":
        """These steps followed by others. Refuses any that the samples do not suit."""
        longer = copy(self)
        for step in steps:
            longer._append(step)
        return longer

    def _append(self, step: Step) -> None:
        if not isinstance(step, Step):
            hint = "call it to make one" if isinstance(step, type) else "use .map_batches(fn) for Python code"
            raise TypeError(f"got {step!r}, expected a transform such as tt.RandomFlip(); {hint}")
        if len(self._stages) == MAX_STEPS:
            raise ValueError(f"a dataset takes at most {MAX_STEPS} steps")
        if isinstance(step, Mix) and self.mixes:
            raise ValueError("mix: the samples are mixed already; give mixup= and cutmix= in one call")
        inputs, targets = step.describe(self.inputs), step.describe_targets(self.targets)
        if step.is_geometric and targets is not None:
            targets = _follow(step, targets, self.inputs, inputs)
        last = self._stages[-1] if self._stages else None
        stream = FIRST_STREAM if last is None else last.stream + last.step.is_random
        self._stages += (Stage(step, self.inputs, self.targets, stream),)
        self.inputs, self.targets = inputs, targets

    @property
    def items(self) -> tuple[Step, ...]:
        return tuple(stage.step for stage in self._stages)

    @property
    def is_random(self) -> bool:
        return any(step.is_random for step in self.items)

    @property
    def mixes(self) -> bool:
        return any(isinstance(step, Mix) for step in self.items)

    @property
    def common_sizes(self) -> list[tuple[int, int, int]]:
        """What the samples of a batch must share: their size where they are mixed, and at the end."""
        return [
            *(stage.inputs.size for stage in self._stages if isinstance(stage.step, Mix)),
            self.inputs.size,
        ]

    def __iter__(self) -> Iterator[Step]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self._stages)

    def __repr__(self) -> str:
        return f"Steps({', '.join(map(repr, self.items))})"

    def __getstate__(self) -> dict[str, Any]:
        # Copies and pickles leave the compiled programs behind.
        compiled = "programs", "_variants", "item_programs"
        return {name: value for name, value in vars(self).items() if name not in compiled}

    @cached_property
    def _variants(self) -> "dict[tuple[int, ...], Steps]":
        return {}

    @cached_property
    def item_programs(self) -> dict[tuple[Any, ...], Programs]:
        """For each kind of item that has been collated."""
        return {}

    @cached_property
    def programs(self) -> Programs:
        inputs, targets = self.source
        program = compile_inputs(self._stages, inputs, self.inputs)
        if targets is None or self.targets is None:
            return program, None
        return program, compile_targets(self._stages, targets, self.targets)

    def bind(self, inputs: NDArray[Any], targets: NDArray[Any] | None, is_collated: bool = False) -> Pipeline:
        """The native pipeline over arrays of the source's samples."""
        return Pipeline(inputs, self.programs[0], targets, self.programs[1], is_collated)

    def __call__(self, x: Any, seed: int = 0) -> Tensor[Any, Any]:
        """Applies the steps to one sample or to a batch: a tensor, an array or a Pillow image.

        Images may be channels-first or channels-last, and of another size than the dataset's.
        """
        batch, is_single = as_batch(x, self.source[0])
        order = Order(len(batch), whole_number("steps", "seed", seed, 0, 2**64 - 1))
        pipeline = self.for_shape(batch.shape[1:]).bind(batch, None)
        result = pipeline.batch(order, (0, 1, len(batch), len(batch)), default_threads())[0]
        return wrap(result[0, ...] if is_single else result)

    def for_display(self, value_range: tuple[float, float] | None = None) -> "Steps":
        """The same draws as `UInt8` (C, H, W), with normalisation undone.

        `value_range` is the source's black and white; by default 0 and its `max_value`, or else 1.
        """
        kept = [stage for stage in self._stages if not isinstance(stage.step, Flatten | ChannelsLast)]
        black, white = (np.array(level) for level in value_range or (0.0, self.source[0].max_value or 1.0))
        for step, spec, _, _ in kept:
            if isinstance(step, Standardize):
                gains, biases = step.scaling(spec).coefficients(step.name, spec.channels)
                black, white = black * gains + biases, white * gains + biases
        to_bytes = Standardize(black, (white - black) / 255), Convert(np.dtype(np.uint8))
        return self._restarted(*self.source).then(*(stage.step for stage in kept), *to_bytes)

    def _restarted(self, inputs: Spec, targets: Spec | None) -> "Steps":
        return Steps(inputs, targets, targets.mask_fill if targets is not None else None)

    def for_shape(self, shape: tuple[int, ...]) -> "Steps":
        """The same steps, for source images of another height and width."""
        inputs, targets = self.source
        if shape == inputs.shape:
            return self
        if (variant := self._variants.get(shape)) is None:
            if len(self._variants) >= _KEPT_VARIANTS:
                self._variants.clear()
            if targets is not None and targets.is_mask:
                targets = targets._replace(shape=shape[1:])
            variant = self._restarted(inputs.resized(*shape[1:]), targets)
            variant._continue_as(self)
            self._variants[shape] = variant
        return variant

    def _continue_as(self, model: "Steps") -> None:
        """Appends the model's steps. Once the samples are like its own, its stages serve as they are."""
        for place, stage in enumerate(model._stages):
            if (self.inputs, self.targets) == (stage.inputs, stage.targets):
                self._stages += model._stages[place:]
                self.inputs, self.targets = model.inputs, model.targets
                return
            self._append(stage.step)


def _as_masks(masks: Spec, inputs: Spec, fill: int) -> Spec:
    inputs.require_image("masks")
    if masks.shape != inputs.shape[1:]:
        raise ShapeError(f"masks are {masks}, expected {inputs.shape[1:]}, the images' height and width")
    if masks.dtype.kind not in "biu":
        raise DTypeError(f"masks are {masks}, expected integer class numbers")
    fill = whole_number("masks", "mask_fill", fill, 1 - 2**24, 2**24 - 1)
    return masks._replace(size=(1, inputs.height, inputs.width), mask_fill=fill)


def _follow(step: Step, targets: Spec, before: Spec, after: Spec) -> Spec:
    """The targets after a geometric step."""
    if targets.is_mask:
        return targets.resized(after.height, after.width)
    if (before.height, before.width) in (targets.shape[-2:], targets.shape[:2]):
        raise ShapeError(
            f"{step.name}: targets are {targets}, the size of the images, and would not move with them; "
            "pass segmentation masks as masks="
        )
    return targets
