"""typedtensor and the installed peers on the reference workloads, each in a process of its own."""

import argparse
import importlib
import json
import os
import subprocess
import sys
from itertools import product
from pathlib import Path

import typedtensor as tt
from benchmarks.peers import PEERS
from benchmarks.timing import batches_per_second
from benchmarks.workloads import WORKLOADS

ONE_THREAD, STORE_ONLY = "typedtensor, one thread", "store only"
# Only this many peers are ever the fastest, so the others run once.
CLOSE_PEERS = 2


def measure_here(path: str, workload: str) -> float:
    """Images per second, or 0 for a peer that is not installed or cannot do the workload."""
    module, _, function = f"benchmarks.{path}".rpartition(".")
    try:
        epoch = getattr(importlib.import_module(module), function)(WORKLOADS[workload])
    except ModuleNotFoundError:
        return 0
    return batches_per_second(epoch, seconds=0.8) * WORKLOADS[workload].batch_size if epoch else 0


def measure(path: str, workload: str, isa: str) -> float:
    command = [sys.executable, "-W", "ignore", "-m", "benchmarks.reference", "--only", path, workload]
    output = subprocess.check_output(command, env=os.environ | {"TYPEDTENSOR_ISA": isa})
    return float(output.split()[-1])


def print_row(label: str, cells: list[str]) -> None:
    print(f"| {label:36} | " + " | ".join(f"{cell:>10}" for cell in cells) + " |", flush=True)


def report(workloads: list[str], peers: list[str], rounds: int) -> dict[str, dict[str, float]]:
    best = tt.kernel_info().isa
    targets = [isa for isa in tt.kernel_info().supported if isa != "scalar"] or [best]
    ours = {f"typedtensor, {isa}": ("workloads.typedtensor", isa) for isa in targets}
    runs = {name: (f"peers.{PEERS[name]}", best) for name in peers} | ours
    runs |= {ONE_THREAD: ("workloads.one_thread", best), STORE_ONLY: ("workloads.store_only", best)}
    print_row("Images per second", workloads)
    print_row("---", ["---:"] * len(workloads))
    rates = {name: dict.fromkeys(workloads, 0.0) for name in runs}
    # A shared machine's speed drifts, so the rivals take turns on each workload, and each keeps its best.
    for turn, workload, name in product(range(rounds), workloads, runs):
        if turn == 0 or name not in peers[CLOSE_PEERS:]:
            rates[name][workload] = max(
                rates[name][workload], measure(runs[name][0], workload, runs[name][1])
            )
    for name in runs:
        print_row(name, [f"{rate:,.0f}" if rate else "" for rate in rates[name].values()])
    fastest = [max((rates[name][workload] for name in peers), default=0) for workload in workloads]
    for name in ours:
        pairs = zip(rates[name].values(), fastest, strict=True)
        print_row(f"{name} / fastest peer", [f"{rate / peer:.1f}x" if peer else "" for rate, peer in pairs])
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("--peers", type=int, default=len(PEERS), help="run only this many, fastest first")
    parser.add_argument("--rounds", type=int, default=3, help="how many turns each side has")
    parser.add_argument("--save", type=Path, help="write the rates as JSON, for scripts/make_chart.py")
    parser.add_argument("--only", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.only:
        print(measure_here(options.only, options.workloads[0]))
        return
    rates = report(options.workloads, list(PEERS)[: options.peers], options.rounds)
    if options.save:
        options.save.write_text(json.dumps(rates, indent=1))


if __name__ == "__main__":
    main()
