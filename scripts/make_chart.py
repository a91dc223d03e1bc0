"""Draws docs/images/speed.png from what `python -m benchmarks.reference --save FILE` wrote."""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

LEFT_OUT = ("typedtensor, one thread", "store only")


def main(saved: Path) -> None:
    rates: dict[str, dict[str, float]] = json.loads(saved.read_text())
    names = [name for name in rates if name not in LEFT_OUT]
    colours = ["#1565c0" if name.startswith("typedtensor") else "#9e9e9e" for name in names]
    workloads = list(rates[names[0]])
    figure = Figure(figsize=(12, 3.2), layout="constrained")
    short = EngFormatter(places=1, sep="")
    for axes, workload in zip(figure.subplots(1, len(workloads), sharey=True), workloads, strict=True):
        values = [rates[name][workload] for name in names]
        bars = axes.barh(names, values, color=colours)
        axes.bar_label(bars, [short(value) if value else "" for value in values], padding=2, fontsize=8)
        axes.set(title=workload, xticks=[], xlim=(0, 1.35 * max(values)))
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.suptitle("Images per second, two threads")
    figure.savefig(Path(__file__).parent.parent / "docs/images/speed.png", dpi=110)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
