"""Prints each case's ratio to its fastest peer, then the cases that miss their goal, worst first."""

import argparse
import re
import statistics
import time
import warnings
from functools import partial

import torch

from benchmarks.sweep import drawn, functions, loaders, transforms
from benchmarks.sweep.cases import Case
from benchmarks.timing import THREADS, Epoch, batches_per_second

GROUPS = {"functions": functions.cases, "transforms": transforms.cases, "loaders": loaders.cases}
GOAL, COPY_GOAL = 2, 0.8


def rate(epoch: Epoch, seconds: float) -> float:
    # torch's threads spin for a while after their work.
    time.sleep(0.02)
    return batches_per_second(epoch, seconds)


def compare(case: Case, seconds: float) -> tuple[float, bool, str]:
    """The ratio to the fastest peer, whether the goal is met, and the details."""
    ours = rate(case.ours, seconds)
    fastest, peer = max((rate(epoch, seconds), name) for name, epoch in case.peers.items())
    details = f"{1e6 / ours:,.1f} us against {1e6 / fastest:,.1f} for {peer}"
    share = ours / rate(case.copy, seconds) if case.copy else 0
    details += f"; {share:.2f} of the copy rate" if share else ""
    return ours / fastest, ours >= GOAL * fastest or share >= COPY_GOAL, details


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
        ratios = []
        for name, build in cases():
            if re.search(options.pattern, f"{group}: {name}"):
                ratio, is_met, details = compare(build(), options.seconds)
                print(line := f"{ratio:6.1f}x  {group}: {name}: {details}", flush=True)
                ratios.append(ratio)
                misses += [] if is_met else [(ratio, line)]
        if ratios:
            summaries.append(f"{group}: {len(ratios)} cases, median {statistics.median(ratios):.1f}x")
    print(
        "", *summaries, f"Short of the goal: {len(misses)}", *(line for _, line in sorted(misses)), sep="\n"
    )


if __name__ == "__main__":
    main()
