"""Run the benchmarks, and print their results as Markdown."""

import argparse
import pkgutil
from importlib import import_module
from statistics import geometric_mean

from tabulate import tabulate

import benchmarks
from benchmarks.harness import SCENARIOS, WORKLOADS, measure_workload

HEADERS = ["workload", "minisas ms", "x pandas", "x Polars", "x the faster", "others", "MB, in the same order"]


def workload_rows(chosen, rows, turns):
    groups = {}
    for name, make in chosen.items():
        times, peaks = measure_workload(make(rows), turns)
        ours = times.pop("minisas")
        ratios = [None] * 3
        if "pandas" in times:
            frames = [times.pop("pandas") / ours, times.pop("polars") / ours]
            groups.setdefault(name.partition(":")[0], []).append(ratios := [*frames, min(frames)])
        others = ", ".join(f"{time / ours:.2f}x {peer}" for peer, time in times.items())
        yield [name, ours * 1000, *ratios, others, ", ".join(map(str, peaks.values()))]
    groups["all"] = [ratios for group in groups.values() for ratios in group]
    for group, ratios in groups.items():
        yield [f"**geometric mean: {group}**", None, *map(geometric_mean, zip(*ratios, strict=True)), "", ""]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", nargs="*", default=[""], metavar="TEXT", help="only those whose name has one of these")
    parser.add_argument("--rows", nargs="*", type=int, default=[1_000, 5_000_000])
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--only", choices=["workloads", "scenarios"])
    args = parser.parse_args()
    for module in pkgutil.iter_modules(benchmarks.__path__):
        if module.name != "__main__":
            import_module(f"benchmarks.{module.name}")
    workloads, scenarios = (
        {name: item for name, item in items.items() if any(text in name for text in args.k) and args.only != other}
        for items, other in ((WORKLOADS, "scenarios"), (SCENARIOS, "workloads"))
    )
    for rows in args.rows if workloads else ():
        print(f"\n{rows:,} rows\n")
        print(tabulate(workload_rows(workloads, rows, args.turns), HEADERS, "github", floatfmt=".2f"), flush=True)
    if scenarios:
        lines = [[name, *line] for name, measure in scenarios.items() for line in measure()]
        print("\n" + tabulate(lines, ["scenario", "measure", "result"], "github"))


main()
