"""Turns steps into native programs."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from typedtensor._native.engine import Program
from typedtensor.image.operations import NOTHING, Operation, fits_float
from typedtensor.transforms.affine import AffineWarp
from typedtensor.transforms.base import Step
from typedtensor.transforms.spec import Spec
from typedtensor.transforms.values import ChannelsLast, Convert, Flatten, Standardize


class _Stage(NamedTuple):
    step: Step
    inputs: Spec
    targets: Spec | None
    # Only random steps take a new one, so adding other steps changes no draws.
    stream: int


class Stage(_Stage):
    """A step, with the inputs and targets that reach it."""

    @cached_property
    def operations(self) -> dict[tuple[int, bool], Operation]:
        """What it has been lowered to. The programs for items of many sizes share their later stages."""
        return {}

    def __getstate__(self) -> None:
        """Pickles leave the operations behind."""

    def lower(self, group: int, is_wide: bool) -> Operation:
        if (group, is_wide) not in self.operations:
            self.operations[group, is_wide] = (
                self.step.lower(self.inputs, is_wide=is_wide)
                if isinstance(self.step, Standardize)
                else _lower(self.step, self.inputs, group)
            )
        return self.operations[group, is_wide]


def compile_inputs(stages: Sequence[Stage], source: Spec, result: Spec) -> Program | None:
    """None where rows are only copied."""
    lowered: list[tuple[Operation, int]] = []
    changes = [stage for stage in stages if not isinstance(stage.step, Flatten | ChannelsLast)]
    # Writing the result out is the last conversion.
    if changes and isinstance(changes[-1].step, Convert):
        changes.pop()
    for stage, group in zip(changes, _warp_groups(changes), strict=True):
        operation = stage.lower(group, is_wide=not lowered and not fits_float(source.dtype))
        if operation != NOTHING:
            lowered.append((operation, stage.stream))
    # The engine keeps values exact through one rounding.
    if len(lowered) > 1 and all(operation.name == "round" for operation, _ in lowered):
        lows, highs = zip(*(operation.arguments for operation, _ in lowered), strict=True)
        lowered = [(Operation("round", (max(lows), min(highs))), 0)]
    if (
        not lowered
        and (source.dtype, source.shape) == (result.dtype, result.shape)
        and len(source.shape) != 3
    ):
        return None
    return _program(lowered, source, result)


def compile_targets(stages: Sequence[Stage], source: Spec, result: Spec) -> Program | None:
    lowered: list[tuple[Operation, int]] = []
    for stage, group in zip(stages, _warp_groups(stages), strict=True):
        assert stage.targets is not None
        if not source.is_mask:
            lowered += [
                (each, stage.stream) for each in stage.step.lower_targets(stage.targets, stage.inputs)
            ]
        elif stage.step.is_geometric:
            lowered.append((_lower(stage.step, stage.targets, group), stage.stream))
    if lowered and source.is_mask and not fits_float(source.dtype):
        lowered.append((Operation("check_mask"), 0))
    return _program(lowered, source, result) if lowered or source.dtype != result.dtype else None


def _warp_groups(stages: Sequence[Stage]) -> Iterator[int]:
    """A number for each stage, shared by neighbouring affine warps that sample alike."""
    group, previous = 0, None
    for stage in stages:
        sampling = stage.step.sampling(stage.inputs) if isinstance(stage.step, AffineWarp) else None
        group += sampling is None or sampling != previous
        previous = sampling
        yield group


def _lower(step: Step, spec: Spec, group: int) -> Operation:
    if isinstance(step, AffineWarp):
        return step.grouped(spec, group)._replace(probability=step.p)
    return step.lower(spec)


def _program(lowered: list[tuple[Operation, int]], source: Spec, result: Spec) -> Program:
    operations, streams = [each[0] for each in lowered], [each[1] for each in lowered]
    return Program(
        operations,
        streams,
        source.dtype,
        source.size,
        result.dtype,
        result.size,
        result.shape,
        result.is_channels_last,
    )
