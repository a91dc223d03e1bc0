"""A source joined to its steps: the untyped heart of a Dataset, which gives raw batches."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

from typedtensor.core.cpus import available_threads
from typedtensor.data.arguments import Indices, checked_seed
from typedtensor.data.chain import BatchFunction, Chain, Stage, run_stages
from typedtensor.data.plan import Batching, Plan, Run, Span, spans_of
from typedtensor.data.sources import Pass, RawBatch, Source
from typedtensor.transforms.steps import Allocate, Steps

# Past this many, more threads mostly add prefetched batches to memory.
_MOST_DEFAULT_THREADS = 16
# Batch statistics and squeeze() both go wrong on a batch of one.
_TRIAL_SAMPLES = 2


def loader_threads() -> int:
    return min(available_threads(), _MOST_DEFAULT_THREADS)


@dataclass(frozen=True)
class Feed:
    source: Source
    chain: Chain

    @classmethod
    def of(cls, source: Source, steps: Steps) -> Self:
        return cls(source, Chain(steps, (), steps.is_random, steps.mixes))

    @property
    def steps(self) -> Steps:
        """The native steps up to the first Python function."""
        return self.chain.first

    def select(self, indices: Indices) -> Self:
        return replace(self, source=self.source.select(indices))

    def last_steps(self) -> Steps:
        """The native steps that finish a batch. Only a trial shows what a function hands to them."""
        if not self.chain.stages:
            return self.steps
        *earlier, last = self.chain.stages
        before = replace(self, chain=self.chain._replace(stages=tuple(earlier)))
        trial = before.sample(0, _TRIAL_SAMPLES, seed=0)
        return last.steps(*last.function(trial), self.source.mask_fill)

    def then(self, *items: Any) -> Self:
        if not items:
            return self
        steps = self.last_steps().then(*items)
        if not self.chain.stages:
            return self.of(self.source, steps)
        *earlier, last = self.chain.stages
        is_random, mixes = self.chain.is_random or steps.is_random, self.chain.mixes or steps.mixes
        return replace(
            self, chain=Chain(self.steps, (*earlier, Stage(last.function, steps.items)), is_random, mixes)
        )

    def then_call(self, function: BatchFunction) -> Self:
        return replace(self, chain=self.chain._replace(stages=(*self.chain.stages, Stage(function))))

    def then_all(self, steps: Steps | Chain) -> Self:
        if isinstance(steps, Steps):
            return self.then(*steps.items)
        feed = self.then(*steps.first.items)
        for function, items in steps.stages:
            feed = feed.then_call(function).then(*items)
        return feed

    def read(self, walk: Pass, span: Span, threads: int, allocate: Allocate | None = None) -> RawBatch:
        raw = self.source.read(self.steps, walk, span, threads, None if self.chain.stages else allocate)
        return run_stages(self.chain.stages, raw, walk, span, self.source.mask_fill, allocate)

    def stream(
        self, walk: Pass, runs: list[Run], threads: int, allocate: Allocate | None = None
    ) -> Iterator[RawBatch]:
        if not runs:
            return iter(())
        if not self.chain.stages:
            return self.source.stream(self.steps, walk, runs, threads, allocate)
        batches = self.source.stream(self.steps, walk, runs, threads, None)
        return (
            run_stages(self.chain.stages, raw, walk, span, self.source.mask_fill, allocate)
            for raw, span in zip(batches, spans_of(runs), strict=True)
        )

    def sample(self, offset: int, count: int, seed: int) -> RawBatch:
        length = len(self.source)
        if not length:
            raise ValueError("the dataset is empty")
        walk, span = Pass(length, checked_seed(seed)), Span(offset % length, 1, count, count)
        if count > 1:
            return self.read(walk, span, loader_threads())
        raw = self.source.read_alone(self.steps, walk, span)
        return run_stages(self.chain.stages, raw, walk, span, self.source.mask_fill)

    def in_order(self, size: int, seed: int = 0) -> Iterator[RawBatch]:
        """Every sample once, whatever job this process is part of."""
        length = len(self.source)
        runs = Plan(Batching(size), length).runs()
        return self.stream(Pass(length, checked_seed(seed)), runs, loader_threads())
