"""Print how well pwrwrap divides the energy of simulated jobs, or predicts it at other clocks."""

import argparse
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .clock_jobs import CLOCK_JOBS
from .clock_scoring import ClockScore, score_clocks
from .scenarios import SCENARIOS
from .scoring import Score, score

COLUMNS = ("Job", "Name", "Error", "Worst run", "CPU-time rule", "Bars", "Covered", "In MPI")
CLOCK_COLUMNS = ("Job", "Name", "Advised", "To 80%", "Caps", "To 50%", "Sweep", "Covered", "Lost")


def print_row(title: str, name: str, scores: list[Score]) -> None:
    error, flat, bars, covered, _ = np.mean(scores, axis=0)
    excesses = [each.mpi_excess for each in scores if not np.isnan(each.mpi_excess)]
    cells = [title, name, f"{error:.1%}", f"{max(each.error for each in scores):.1%}"]
    cells += [f"{flat:.1%}", f"±{bars:.1%}", f"{covered:.0%}"]
    cells += [f"{np.mean(excesses):+.1%}".replace("-", "\N{MINUS SIGN}") if excesses else ""]
    print("| " + " | ".join(cells) + " |", flush=True)


def print_clock_row(title: str, name: str, scores: list[ClockScore]) -> None:
    """The worst run's errors, in time and in energy."""

    def worst(values: Any) -> str:
        known = [value for value in values if not np.isnan(value)]
        return f"{max(known):.1%}" if known else "-"

    pairs = list(zip(*scores, strict=True))[:5]
    cells = [title, name, *(" / ".join(map(worst, zip(*p, strict=True))) for p in pairs)]
    covered = [each.covered for each in scores if not np.isnan(each.covered)]
    cells += [f"{np.mean(covered):.0%}" if covered else "-", worst(s.regret for s in scores)]
    print("| " + " | ".join(cells) + " |", flush=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="accuracy", description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder that holds pwrwrap-report")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SCENARIOS))
    parser.add_argument("--clocks", action="store_true", help="jobs: " + ", ".join(CLOCK_JOBS))
    parser.add_argument(
        "--usual-voltage", action="store_true", help="with --clocks: one curve for all seeds"
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2], metavar="N")
    parser.add_argument("--seconds", type=float, default=20, help="of each job, from 1 to 60")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder for the runs")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - (set(CLOCK_JOBS) if options.clocks else set(SCENARIOS)):
        parser.error(f"no job is called {', '.join(sorted(unknown))}")
    if not (options.programs / "pwrwrap-report").is_file():
        parser.error(f"{options.programs} has no pwrwrap-report")
    if not 1 <= options.seconds <= 60 or min(options.seeds) < 0:
        parser.error("a job lasts from 1 to 60 seconds, and a seed is not negative")
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists already")
    return options


def print_table(
    options: argparse.Namespace,
    columns: tuple[str, ...],
    jobs: Mapping[str, Any],
    score_of: Callable[[Path, str, int, float, Path], Any],
    show: Callable[[str, str, list[Any]], None],
) -> None:
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    all_scores = []
    for name in dict.fromkeys(options.names or jobs):
        with tempfile.TemporaryDirectory() as scratch:
            home = options.keep or Path(scratch)
            scores = [
                score_of(
                    options.programs.resolve(), name, seed, options.seconds, home / f"{name}-{seed}"
                )
                for seed in dict.fromkeys(options.seeds)
            ]
        show(jobs[name].title, f"`{name}`", scores)
        all_scores += scores
    show("**All**", "", all_scores)


def main() -> None:
    options = parse_options()
    if options.clocks:
        score_of = partial(score_clocks, is_usual=options.usual_voltage)
        print_table(options, CLOCK_COLUMNS, CLOCK_JOBS, score_of, print_clock_row)
    else:
        print_table(options, COLUMNS, SCENARIOS, score, print_row)


if __name__ == "__main__":
    main()
