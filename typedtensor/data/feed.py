"""A source joined to its steps: the untyped heart of a Dataset, which gives raw batches."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

from typedtensor.core.cpus import available_threads
from typedtensor.data.arguments import Indices, checked_seed
from typedtensor.data.chain import BatchFunction, Chain, Stage, run_stages
from typedtensor.data.plan import Batching, Plan, Run, Span, spans_of
from typedtensor.data.sources import Allocate, Pass, RawBatch, Source
from typedtensor.transforms.steps import Steps

# Past this many, more threads mostly add prefetched batches to memory.
_MOST_DEFAULT_THREADS = 16


def loader_threads() -> int:
    return min(available_threads(), _MOST_DEFAULT_THREADS)


@dataclass(frozen=True)
class Feed:
    source: Source
    chain: Chain

    @classmethod
    def of(cls, source: Source, items: tuple[Any, ...] = ()) -> Self:
        steps = source.steps(items)
        return cls(source, Chain(steps, (), steps.is_random, steps.mixes))

    @property
    def steps(self) -> Steps:
        """The native steps up to the first Python function."""
        return self.chain.first

    def select(self, indices: Indices) -> Self:
        return replace(self, source=self.source.select(indices))

    def then(self, *items: Any) -> Self:
        if not self.chain.stages or not items:
            return self.of(self.source, self.steps.items + items) if items else self
        # Only a trial shows what the function returns, and so whether the new steps fit it.
        *earlier, last = self.chain.stages
        stage = Stage(last.function, last.items + items)
        before = replace(self, chain=self.chain._replace(stages=tuple(earlier)))
        steps = stage.steps(*last.function(before.sample(0, 1, 0)), self.source.mask_fill)
        is_random, mixes = self.chain.is_random or steps.is_random, self.chain.mixes or steps.mixes
        return replace(self, chain=Chain(self.steps, (*earlier, stage), is_random, mixes))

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
        span = Span(offset % length, 1, count, count)
        return self.read(Pass(length, checked_seed(seed)), span, loader_threads() if count > 1 else 1)

    def in_order(self, size: int, seed: int = 0) -> Iterator[RawBatch]:
        """Every sample once, whatever job this process is part of."""
        length = len(self.source)
        runs = Plan(Batching(size), length).runs()
        return self.stream(Pass(length, checked_seed(seed)), runs, loader_threads())
