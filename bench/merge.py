#!/usr/bin/env python3
"""Time pwrwrap-merge on simulated runs of 1,000 and 10,000 ranks. Fails if it misses a limit."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

RANKS_PER_NODE = 125
ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}
MPIRUN = shutil.which("mpirun.openmpi") or "mpirun"
CPUS = sorted(os.sched_getaffinity(0))
ONE_CORE = ["taskset", "--cpu-list", str(CPUS[0])]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost_of(command: Sequence[str | Path]) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(
        ["timeout", "600", *command], stdout=subprocess.DEVNULL, env=os.environ | ENVIRONMENT
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(map(str, command))} has failed")
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)


def generate(build: Path, run: Path, ranks: int) -> Path:
    shape = [f"--ranks={ranks}", f"--ranks-per-node={RANKS_PER_NODE}", f"--processes={len(CPUS)}"]
    cost_of([build / "bench/many-nodes", *shape, run])
    os.sync()
    return run


def merge(build: Path, run: Path, launcher: Sequence[str], *options: str) -> Cost:
    (run / "job.h5").unlink(missing_ok=True)
    return cost_of([*launcher, build / "pwrwrap-merge", *options, run])


def judge(text: str, holds: bool) -> bool:
    print(text if holds else f"{text}: MISSED")
    return holds


def megabytes_in(run: Path) -> float:
    return sum(path.stat().st_size for path in run.iterdir()) / 1e6


def measure(build: Path, scratch: Path, ranks: int, rounds: int) -> bool:
    small, large = (generate(build, scratch / str(count), count) for count in (ranks // 10, ranks))
    has_mpi = (build / "pwrwrap-merge-mpi").exists() and len(CPUS) > 1
    tenths, wholes, pairs = [], [], []
    for _ in range(rounds):
        tenths.append(merge(build, small, ONE_CORE))
        wholes.append(merge(build, large, ONE_CORE))
        serial_result = (large / "job.h5").read_bytes()
        if has_mpi:
            pairs.append(merge(build, large, [MPIRUN, "-n", "2"]))
            if (large / "job.h5").read_bytes() != serial_result:
                sys.exit("two MPI ranks have written another job.h5 than one process")

    seconds, megabytes = min(wholes)
    growth = seconds / min(tenths).seconds
    print(f"simulated: {RANKS_PER_NODE} ranks a node for 30 s; the best of {rounds} rounds")
    verdicts = [
        judge(f"{ranks} ranks on one core: {seconds:.1f} s (limit 30)", seconds < 30),
        judge(f"its memory: {megabytes:.0f} MB (limit 1000)", megabytes < 1000),
        judge(f"ten times the ranks: {growth:.1f} x the time (limit 12)", growth <= 12),
    ]
    if has_mpi:
        gain = seconds / min(pairs).seconds
        verdicts.append(judge(f"two MPI ranks: {gain:.2f} x as fast (at least 1.6)", gain >= 1.6))
    else:
        print("two MPI ranks: not measured, for want of mpicc or a second core")

    before = megabytes_in(large)
    pruning = merge(build, large, ONE_CORE, "--prune")
    print(
        f"with --prune: {pruning.seconds / seconds:.1f} x the time, {pruning.megabytes:.0f} MB;"
        f" the folder goes from {before:.0f} to {megabytes_in(large):.0f} MB"
    )
    return all(verdicts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--ranks", type=int, default=10_000, help="of the larger run")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        holds = measure(options.build.resolve(), Path(scratch), options.ranks, options.rounds)
    sys.exit(not holds)


if __name__ == "__main__":
    main()
