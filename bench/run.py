#!/usr/bin/env python3
"""Measure what pwrwrap costs, in turns with bare runs and with any other tools.

Each figure is a median over the rounds, and its 95% interval follows in brackets.
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import calls
import ceilings
import ends
import footprint
import gpus
import jobs
import kernels
import samples
import stacks
from figures import heading
from launching import Launcher, Tool, prepare_environment


def measure_files(launcher: Launcher) -> None:
    footprint.print_day(launcher)
    heading("Merging")
    against = [f"--against={launcher.other_prefix}"] if launcher.other_prefix else []
    subprocess.run(
        [sys.executable, "-u", Path(__file__).with_name("merge.py"), launcher.build, *against]
    )


def measure_ledger(launcher: Launcher) -> None:
    heading("The ledger")
    subprocess.run([sys.executable, Path(__file__).with_name("ledger.py"), launcher.build])


def measure_page(launcher: Launcher) -> None:
    subprocess.run([sys.executable, Path(__file__).with_name("page.py"), launcher.build])


PARTS = {
    "calls": calls.measure,
    "jobs": jobs.measure,
    "ends": ends.measure,
    "kernels": kernels.measure,
    "footprint": footprint.measure,
    "gpus": gpus.measure,
    "samples": samples.measure,
    "stacks": stacks.measure,
    "ceilings": ceilings.measure,
    "files": measure_files,
    "page": measure_page,
    "ledger": measure_ledger,
}


def peer(text: str) -> Tool:
    name, _, rest = text.partition("=")
    libraries, *variables = shlex.split(rest) or [""]
    paths = [Path(library).expanduser().resolve() for library in libraries.split(":")]
    if name in ("", "bare", "pwrwrap") or not all(path.is_file() for path in paths):
        raise argparse.ArgumentTypeError(f"{text!r} is not a new name, '=' and a library's file")
    return Tool(name, ["env", *variables, "LD_PRELOAD=" + ":".join(map(str, paths))])


def prefix(text: str) -> Path:
    path = Path(text).expanduser().resolve()
    if not (path / "bin/pwrwrap").is_file():
        raise argparse.ArgumentTypeError(f"{text} has no bin/pwrwrap")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument(
        "peers",
        nargs="*",
        type=peer,
        metavar="NAME=LIBRARY",
        help="to preload; words after it, as in 'mpiP=libmpiP.so MPIP=-k0', are set as variables",
    )
    parser.add_argument("--only", action="append", choices=PARTS, help="may be repeated")
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=7, metavar="N")
    parser.add_argument(
        "--against", type=prefix, metavar="PREFIX", help="another pwrwrap, to compare with"
    )
    options = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        prepare_environment(scratch / "root")
        launcher = Launcher(
            options.build.resolve(), scratch, options.rounds, options.peers, options.against
        )
        for part in options.only or PARTS:
            PARTS[part](launcher)


if __name__ == "__main__":
    main()
