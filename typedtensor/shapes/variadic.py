"""Applying a rule to shapes of unknown rank, by trying it on each rank."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

from typedtensor.shapes.dims import ANY_SHAPE, MAX_RANK, UNKNOWN, Pattern, Rest, Shape, Unknown
from typedtensor.shapes.errors import ShapeError

_Runs = dict[tuple[Rest, int], Shape]

_TRIED_RANKS = 7
_MAX_RUNS = 2


def _key(rest: Rest, operand: int) -> tuple[Rest, int]:
    """A named run is the same axes wherever it stands; each `...` is on its own."""
    return rest, -1 if rest.symbol else operand


def _expand(pattern: Pattern, operand: int, runs: _Runs) -> Shape:
    parts = (runs[_key(dim, operand)] if isinstance(dim, Rest) else (dim,) for dim in pattern)
    return tuple(dim for part in parts for dim in part)


def _trials(keys: Sequence[tuple[Rest, int]], ranks: range) -> Iterator[_Runs]:
    for lengths in product(ranks, repeat=len(keys)):
        yield {key: tuple(Unknown() for _ in range(n)) for key, n in zip(keys, lengths, strict=True)}


def _generalize(outcomes: list[tuple[_Runs, Shape]]) -> Pattern:
    """The pattern that every outcome follows."""
    runs, longest = outcomes[-1]
    candidates: list[tuple[Pattern, int]] = [(longest, 0)]
    for (rest, operand), run in runs.items():
        if run and run[0] in longest:
            at = longest.index(run[0])
            if longest[at : at + len(run)] == run:
                candidates.insert(0, ((*longest[:at], rest, *longest[at + len(run) :]), operand))

    for pattern, operand in candidates:
        if all(len(_expand(pattern, operand, runs)) == len(shape) for runs, shape in outcomes):
            kept = list(pattern)
            for runs, shape in outcomes:
                axis = 0
                for place, dim in enumerate(pattern):
                    part = _expand((dim,), operand, runs)
                    if part != shape[axis : axis + len(part)]:
                        kept[place] = Rest() if isinstance(dim, Rest) else UNKNOWN
                    axis += len(part)
            return tuple(UNKNOWN if isinstance(dim, Unknown) else dim for dim in kept)
    return ANY_SHAPE


def apply(rule: Callable[..., Shape], *patterns: Pattern) -> Pattern:
    """What `rule` gives for every rank that it accepts. It raises only if it accepts none."""
    keys = [
        *dict.fromkeys(
            _key(dim, i) for i, shape in enumerate(patterns) for dim in shape if isinstance(dim, Rest)
        )
    ]
    if not keys:
        return rule(*patterns)
    if len(keys) > _MAX_RUNS:
        return ANY_SHAPE

    outcomes, errors = [], []
    for runs in _trials(keys, range(_TRIED_RANKS)):
        try:
            outcomes.append((runs, rule(*(_expand(shape, i, runs) for i, shape in enumerate(patterns)))))
        except ShapeError as error:
            errors.append(error)
    # One success at the edge of the trials says nothing of the ranks beyond it.
    if any(all(len(run) < _TRIED_RANKS - 1 for run in runs.values()) for runs, _ in outcomes):
        return _generalize(outcomes)
    for rank in range(_TRIED_RANKS - 1, MAX_RANK):
        runs = dict.fromkeys(keys, (UNKNOWN,) * rank)
        try:
            rule(*(_expand(shape, i, runs) for i, shape in enumerate(patterns)))
        except ShapeError:
            continue
        return ANY_SHAPE
    if outcomes:
        return ANY_SHAPE
    raise errors[min(1, len(errors) - 1)]
