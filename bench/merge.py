#!/usr/bin/env python3
"""Time pwrwrap-merge and the JSON report on simulated runs. Fails if it misses a limit."""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

RANKS_PER_NODE = 125
HUGE_PROCESSES = 4
LIKE_REAL = ["--sites", "--claim", "--distinct-nodes=8"]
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
    megabytes: float  # of the largest process
    cpu_seconds: float


def cost_of(command: Sequence[str | Path]) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(
        ["timeout", "1800", *command], stdout=subprocess.DEVNULL, env=os.environ | ENVIRONMENT
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(map(str, command))} has failed")
    seconds = time.perf_counter() - start
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e6, usage.ru_utime + usage.ru_stime)


def generate(build: Path, run: Path, ranks: int, *options: str) -> Path:
    shape = [f"--ranks={ranks}", f"--ranks-per-node={RANKS_PER_NODE}", f"--processes={len(CPUS)}"]
    cost_of([build / "bench/many-nodes", *shape, *options, run])
    os.sync()
    return run


def merge(programs: Path, run: Path, launcher: Sequence[str], *options: str) -> Cost:
    (run / "job.h5").unlink(missing_ok=True)
    return cost_of([*launcher, programs / "pwrwrap-merge", *options, run])


def least_cpu_seconds(costs: Sequence[Cost]) -> float:
    return min(cost.cpu_seconds for cost in costs)


def judge_ratio(what: str, own: Sequence[Cost], other: Sequence[Cost], limit: float) -> bool:
    if not other:
        return True
    ratio = least_cpu_seconds(own) / least_cpu_seconds(other)
    return judge(
        f"{what}: {ratio:.2f} x the other build's {least_cpu_seconds(other):.1f} s of CPU time"
        f" (limit {limit} against 111ea6f)",
        ratio <= limit,
    )


def judge(text: str, holds: bool) -> bool:
    print(text if holds else f"{text}: MISSED")
    return holds


def megabytes_in(run: Path) -> float:
    return sum(path.stat().st_size for path in run.iterdir()) / 1e6


def measure_merge(build: Path, other: Path | None, scratch: Path, ranks: int, rounds: int) -> bool:
    small, large = (
        generate(build, scratch / str(count), count, *LIKE_REAL) for count in (ranks // 10, ranks)
    )
    by_node = generate(build, scratch / "nodes", ranks, *LIKE_REAL, "--node-files")
    launchers: dict[str, list[str]] = {f"on {len(CPUS)} cores": []} if len(CPUS) > 1 else {}
    if launchers and (build / "pwrwrap-merge-mpi").exists():
        launchers["on two MPI ranks"] = [MPIRUN, "-n", "2"]
    tenths, wholes, others, of_nodes = [], [], [], []
    shared: dict[str, list[Cost]] = {name: [] for name in launchers}
    for _ in range(rounds):
        if other:
            others.append(merge(other, large, ONE_CORE))
        tenths.append(merge(build, small, ONE_CORE))
        of_nodes.append(merge(build, by_node, ONE_CORE))
        wholes.append(merge(build, large, ONE_CORE))
        serial_result = (large / "job.h5").read_bytes()
        for name, launcher in launchers.items():
            shared[name].append(merge(build, large, launcher))
            if (large / "job.h5").read_bytes() != serial_result:
                sys.exit(f"a merge {name} has written another job.h5 than one process")

    seconds, megabytes, _ = min(wholes)
    growth = least_cpu_seconds(wholes) / least_cpu_seconds(tenths)
    print(f"simulated: {RANKS_PER_NODE} ranks a node for 30 s; the best of {rounds} rounds")
    for files, costs in (("rank", wholes), ("node", of_nodes)):
        print(
            f"{ranks} ranks in {files} files, on one core: {min(costs).seconds:.1f} s,"
            f" {least_cpu_seconds(costs):.1f} s of CPU time"
        )
    verdicts = [
        judge_ratio("rank files", wholes, others, 0.3),
        judge_ratio("node files", of_nodes, others, 0.3),
        judge(f"its memory: {megabytes:.0f} MB (limit 1000)", megabytes < 1000),
        judge(f"ten times the ranks: {growth:.1f} x the CPU time (limit 12)", growth <= 12),
    ]
    for name, costs in shared.items():
        gain = seconds / min(costs).seconds
        verdicts.append(judge(f"{name}: {gain:.2f} x as fast (at least 1.6)", gain >= 1.6))

    before = megabytes_in(large)
    pruning = merge(build, large, ONE_CORE, "--prune")
    print(
        f"with --prune: {pruning.cpu_seconds / least_cpu_seconds(wholes):.1f} x the CPU time,"
        f" {pruning.megabytes:.0f} MB; the folder goes from {before:.0f}"
        f" to {megabytes_in(large):.0f} MB"
    )
    return all(verdicts)


def measure_json(build: Path, other: Path | None, scratch: Path, ranks: int, rounds: int) -> bool:
    shape = [f"--ranks={ranks}", "--regions=4000", "--seconds=1"]
    builds = [build, other] if other else [build]
    costs: list[list[Cost]] = [[], []]
    for number, programs in enumerate(builds):
        cost_of([build / "bench/many-nodes", *shape, scratch / f"regions-{number}"])
        merge(programs, scratch / f"regions-{number}", [])
    for _ in range(rounds):
        for number, programs in enumerate(builds):
            run = scratch / f"regions-{number}"
            costs[number].append(cost_of([programs / "pwrwrap-report", "--format=json", run]))
    print(f"JSON of {ranks} ranks x 4000 regions: {least_cpu_seconds(costs[0]):.2f} s of CPU time")
    return judge_ratio("JSON", costs[0], costs[1], 0.22)


def megabytes_of_family(pid: int) -> float:
    """Of a process and its children, with the pages that they share counted once."""
    kilobytes = 0
    for member in [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]:
        with contextlib.suppress(OSError, IndexError):  # it has just ended
            text = Path(f"/proc/{member}/smaps_rollup").read_text()
            kilobytes += int(text.split("Pss:")[1].split()[0])
    return kilobytes * 1024 / 1e6


def measure_huge(build: Path, scratch: Path, ranks: int, interval_ms: float) -> bool:
    """What the first process does beyond an equal share of the nodes is serial, under MPI too."""
    shape = [*LIKE_REAL, "--node-files", f"--interval={interval_ms}"]
    run = generate(build, scratch / "huge", ranks, *shape)
    command = [str(build / "pwrwrap-merge"), f"--processes={HUGE_PROCESSES}", str(run)]
    pid, megabytes = os.posix_spawn(command[0], command, os.environ), 0.0
    while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
        megabytes = max(megabytes, megabytes_of_family(pid))
        time.sleep(0.5)
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    own, others = (sum(map(int, ticks[i : i + 2])) / os.sysconf("SC_CLK_TCK") for i in (0, 2))
    _, status, usage = os.wait4(pid, 0)
    if status:
        sys.exit("the merge has failed")
    serial, first = own - others / (HUGE_PROCESSES - 1), usage.ru_maxrss * 1024 / 1e6
    print(
        f"{ranks} ranks in node files, sampled every {interval_ms:g} ms, in {HUGE_PROCESSES}"
        f" processes: {own + others:.1f} s of CPU time, of which {serial:.1f} s are serial"
    )
    megabytes, seconds = max(megabytes, first), serial + (own + others - serial) / 32
    memory = f"its memory: {megabytes:.0f} MB (limit 1000), and {first:.0f} MB in the first process"
    verdicts = [
        judge(memory, megabytes < 1000),
        judge(f"so 32 cores would take {seconds:.1f} s (limit 30)", seconds < 30),
    ]
    return all(verdicts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--against", type=Path, metavar="PREFIX", help="of another pwrwrap")
    parser.add_argument("--only", choices=["merge", "json", "huge"])
    parser.add_argument("--ranks", type=int, default=10_000, help="the huge run has ten times")
    parser.add_argument("--interval", type=float, default=26, help="of the huge run, in ms")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    if options.ranks < 1 or options.ranks % (10 * RANKS_PER_NODE):
        parser.error(f"--ranks takes a multiple of {10 * RANKS_PER_NODE}")
    build, other = options.build.resolve(), options.against and options.against / "bin"
    ranks, rounds = options.ranks, options.rounds
    parts: dict[str, Callable[[Path], bool]] = {
        "merge": lambda scratch: measure_merge(build, other, scratch, ranks, rounds),
        "json": lambda scratch: measure_json(build, other, scratch, 120, rounds),
        "huge": lambda scratch: measure_huge(build, scratch, 10 * ranks, options.interval),
    }
    holds = True
    for name in [options.only] if options.only else parts:
        with tempfile.TemporaryDirectory() as scratch:
            holds &= parts[name](Path(scratch))
    sys.exit(not holds)


if __name__ == "__main__":
    main()
