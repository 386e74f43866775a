#!/usr/bin/env python3
"""Measure what --sample-source costs, beside runs without it. Started by `make bench`.

Usage: sampling.py BUILD [ROUNDS [RANKS]]
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from run import BUILD, MPIRUN, PROBE, Command, figures_of, prepare_environment

ROUNDS = int(sys.argv[2]) if len(sys.argv) > 2 else 15
RANKS = sys.argv[3] if len(sys.argv) > 3 else "1"


def measure(run: Path, options: list[str] | None, *program: str | Path, ranks: str = "1") -> float:
    """With options None, the program runs bare."""
    wrapper: Command = [] if options is None else [BUILD / "pwrwrap", "-q", "-o", run, *options]
    shutil.rmtree(run, ignore_errors=True)
    return figures_of([MPIRUN, "-n", ranks, *wrapper, *program])[0]


def describe(ratios: list[float]) -> str:
    low, median, high = statistics.quantiles(ratios, n=4)
    return f"{median - 1:+.1%} (quartiles {low - 1:+.1%}, {high - 1:+.1%})"


def print_slowdown(run: Path) -> None:
    """The three ways take turns, so that a drift of the machine touches all alike."""
    ways = (None, [], ["--sample-source"])
    rounds = [
        [measure(run, options, BUILD / "bench/steady", ranks=RANKS) for options in ways]
        for _ in range(ROUNDS)
    ]
    print(f"pwrwrap over a bare run: {describe([plain / bare for bare, plain, _ in rounds])}")
    print(
        f"--sample-source over that: {describe([on / plain for _, plain, on in rounds])} (limit 2%)"
    )


def print_hot_path(run: Path) -> None:
    plain, sampled = (
        measure(run, options, PROBE, "costs") for options in ([], ["--sample-source"])
    )
    print(f"an MPI call: +{plain:.0f} ns, and +{sampled:.0f} ns with --sample-source")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        prepare_environment(Path(name) / "root")
        print_slowdown(Path(name) / "run")
        print_hot_path(Path(name) / "run")


if __name__ == "__main__":
    main()
