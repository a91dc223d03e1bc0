"""Prints each case's ratio to its fastest peer, then the cases that miss their goal, worst first."""

import argparse
import re
import statistics
import time
import warnings
from functools import partial
from typing import NamedTuple

import torch

from benchmarks.sweep import datasets, drawn, functions, loaders, transforms
from benchmarks.sweep.cases import Case
from benchmarks.timing import THREADS, Epoch, batches_per_second

GROUPS = {
    "functions": functions.cases,
    "transforms": transforms.cases,
    "loaders": loaders.cases,
    "datasets": datasets.cases,
}
GOAL, COPY_GOAL = 2, 0.8
CLOSE, TURNS = 2.5, 3


def rate(epoch: Epoch, seconds: float) -> float:
    # torch's threads spin for a while after their work.
    time.sleep(0.02)
    return batches_per_second(epoch, seconds)


class Outcome(NamedTuple):
    ratio: float  # to the fastest peer
    share: float  # of the copy's rate; measured only below twice the peer
    is_met: bool
    details: str


def compare(case: Case, seconds: float) -> Outcome:
    ours = rate(case.ours, seconds)
    fastest, peer = max((rate(epoch, seconds), name) for name, epoch in case.peers.items())
    # A disturbance to either side decides a close case, so both take more turns.
    for _ in range(TURNS - 1 if ours < CLOSE * fastest else 0):
        ours = max(ours, rate(case.ours, seconds))
        fastest = max(fastest, rate(case.peers[peer], seconds))
    details = f"{1e6 / ours:,.1f} us against {1e6 / fastest:,.1f} for {peer}"
    if ours >= GOAL * fastest:
        return Outcome(ours / fastest, 0, True, details)
    share = ours / rate(case.copy, seconds)
    is_met = case.only_copies and share >= COPY_GOAL
    return Outcome(ours / fastest, share, is_met, f"{details}; {share:.2f} of the copy rate")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run only the cases whose name matches")
    parser.add_argument("--seconds", type=float, default=0.04, help="the length of each pass")
    parser.add_argument("--seed", type=int, default=0, help="chooses the drawn cases")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(THREADS)
    misses, summaries = [], []
    for group, cases in (GROUPS | {"drawn": partial(drawn.cases, options.seed)}).items():
        outcomes = []
        for name, build in cases():
            if re.search(options.pattern, f"{group}: {name}"):
                outcomes.append(outcome := compare(build(), options.seconds))
                print(line := f"{outcome.ratio:6.1f}x  {group}: {name}: {outcome.details}", flush=True)
                misses += [] if outcome.is_met else [(outcome.ratio, line)]
        if outcomes:
            shares = [each.share for each in outcomes if not each.is_met]
            median = statistics.median(each.ratio for each in outcomes)
            near = sum(share >= COPY_GOAL for share in shares)
            summaries.append(
                f"{group}: {len(outcomes)} cases, median {median:.1f}x; "
                f"{len(shares)} short, {near} of them near the copy rate"
            )
    print(
        "", *summaries, f"Short of the goal: {len(misses)}", *(line for _, line in sorted(misses)), sep="\n"
    )


if __name__ == "__main__":
    main()
