#!/usr/bin/env python3
"""Check pwrwrap's attribution on a node with real RAPL, in about three minutes.

Each kernel first runs alone on every core, where its power needs no attribution. Then all run
mixed, in spells of milliseconds. The powers from the first part say what each should get.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

KERNELS = ("dense", "copy", "chain", "doze")
MIXED_LENGTH = 3  # times that of a run alone

Figures = dict[str, float]


def record(args: argparse.Namespace, run: Path, seconds: float, *kernels: str) -> None:
    print(f"running {', '.join(kernels)} for {seconds:g} s", file=sys.stderr)
    command = [*shlex.split(args.launcher), args.build / "pwrwrap", "--require-sensors", "--quiet"]
    command += ["-o", run, args.build / "examples/kernels", str(seconds), *kernels]
    if subprocess.run(command, check=False, timeout=seconds + 120).returncode:
        sys.exit("validate: the run failed")


def read(args: argparse.Namespace, run: Path, model: str) -> tuple[Figures, Figures]:
    """The seconds and the joules of each region, over all ranks."""
    command = [args.build / "pwrwrap-report", "--format", "json", "--model", model, run]
    report = json.loads(subprocess.check_output(command))
    if report["job"]["energy_kind"] != "measured":
        sys.exit("validate: " + "; ".join(report["warnings"]))
    regions = report["regions"]
    return {r["region"]: r["seconds"] for r in regions}, {r["region"]: r["joules"] for r in regions}


def shares(joules: Figures) -> Figures:
    return {kernel: value / sum(joules.values()) for kernel, value in joules.items()}


def misplaced(joules: Figures, expected: Figures) -> float:
    return sum(abs(share - shares(expected)[kernel]) for kernel, share in shares(joules).items())


def print_result(watts: Figures, seconds: Figures, fitted: Figures, flat: Figures) -> None:
    expected = {kernel: watts[kernel] * seconds[kernel] for kernel in seconds}
    print(f"{'kernel':8}{'W a rank':>10}{'expected':>10}{'pwrwrap':>10}{'CPU time':>10}")
    for kernel in sorted(seconds):
        columns = "".join(f"{shares(joules)[kernel]:10.1%}" for joules in (expected, fitted, flat))
        print(f"{kernel:8}{watts[kernel]:10.2f}{columns}")
    print(f"\nerror of pwrwrap:           {misplaced(fitted, expected):.1%}")
    print(f"error of the CPU-time rule: {misplaced(flat, expected):.1%}")
    gap = sum(fitted.values()) / sum(expected.values()) - 1
    print(f"The mix drew {gap:+.1%} against the sum of its parts: the reference is no surer.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build")
    parser.add_argument("--launcher", default="mpirun --bind-to core", help="one rank on each core")
    parser.add_argument("--seconds", type=float, default=25, help="for each kernel alone")
    args = parser.parse_args()
    args.build = args.build.resolve()
    if not (args.build / "examples/kernels").exists():
        sys.exit(
            f"validate: {args.build} has no examples/kernels; give the build folder as --build"
        )
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        watts = {}
        for kernel in KERNELS:
            record(args, Path(scratch, kernel), args.seconds, kernel)
            seconds, joules = read(args, Path(scratch, kernel), "fitted")
            watts[kernel] = joules[kernel] / seconds[kernel]
        mixed = Path(scratch, "mixed")
        record(args, mixed, MIXED_LENGTH * args.seconds, *KERNELS)
        seconds, fitted = read(args, mixed, "fitted")
        print_result(watts, seconds, fitted, read(args, mixed, "cpu-time")[1])


if __name__ == "__main__":
    main()
