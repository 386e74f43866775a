#!/usr/bin/env python3
"""Measure what pwrwrap costs, each figure beside a bare run. Started by `make bench`."""

import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py

BUILD = Path(sys.argv[1]).resolve()
PROBE = BUILD / "bench/probe"
MPIRUN = shutil.which("mpirun.openmpi") or "mpirun"
START_ROUNDS = 15
STEADY_SECONDS = 20

Command = list[str | Path]


def prepare_environment(root: Path) -> None:
    """Without RAPL, plain files stand in for it. They are cheaper to read."""
    os.environ |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    os.environ |= {"OMPI_MCA_btl": "self,vader", "OMPI_MCA_oob_tcp_if_include": "lo"}
    if os.access("/sys/class/powercap/intel-rapl:0/energy_uj", os.R_OK):
        return
    print("no readable RAPL: the sensors are plain files")
    for folder, name in (("intel-rapl:0", "package-0"), ("intel-rapl:0:0", "dram")):
        zone = root / "sys/class/powercap" / folder
        zone.mkdir(parents=True)
        (zone / "name").write_text(name)
        (zone / "energy_uj").write_text("1")
    os.environ["PWRWRAP_SYSROOT"] = str(root)


def launch(ranks: int, run: Path | None, argument: str) -> Command:
    wrapper: Command = [BUILD / "pwrwrap", "-o", run] if run else []
    return [MPIRUN, "-n", str(ranks), *wrapper, PROBE, argument]


def figures_of(command: Command) -> list[float]:
    done = subprocess.run(command, check=True, capture_output=True, text=True, timeout=300)
    return [float(word) for word in done.stdout.split()]


def seconds_of(command: Command) -> float:
    start = time.perf_counter()
    figures_of(command)
    return time.perf_counter() - start


def print_start_and_end(scratch: Path) -> None:
    pairs = [
        (seconds_of(launch(2, None, "0")), seconds_of(launch(2, scratch / f"start{i}", "0")))
        for i in range(START_ROUNDS)
    ]
    bare = statistics.median(bare for bare, _ in pairs)
    added = statistics.median(wrapped - bare for bare, wrapped in pairs)
    print(
        f"start and end: +{added * 1e3:.0f} ms (limit 100), {1 + added / bare:.2f} x an empty job"
    )


def peak_kb(status: Path) -> int:
    lines = status.read_text().splitlines()
    return next((int(line.split()[1]) for line in lines if line.startswith("VmHWM")), 0)


def watch_recorder(command: Command) -> tuple[list[float], int]:
    """The ranks' peak memory, and that of the recorder and the finisher that it becomes."""
    parts = {BUILD / "pwrwrap-recorder", BUILD / "pwrwrap-finisher"}
    found: list[Path] = []
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as job:
        while job.poll() is None:
            for process in found or list(Path("/proc").glob("[0-9]*")):
                with contextlib.suppress(OSError):
                    if (process / "exe").readlink() in parts:
                        found, peak = [process], max(peak, peak_kb(process / "status"))
            time.sleep(0.002)
        return [float(word) for word in job.communicate()[0].split()], peak


def print_memory(scratch: Path) -> None:
    bare = max(figures_of(launch(2, None, "2")))
    ranks, recorder = watch_recorder(launch(2, scratch / "memory", str(STEADY_SECONDS)))
    added_mb = (max(ranks) - bare) * 1024 / 1e6
    print(f"memory of a rank: +{added_mb:.2f} MB (limit 2), {max(ranks) / bare:.2f} x bare")
    print(f"memory of the recorder: {recorder * 1024 / 1e6:.1f} MB (limit 32)")


def print_sampler(scratch: Path) -> None:
    figures_of(launch(2, scratch / "steady", str(STEADY_SECONDS)))
    with h5py.File(scratch / "steady/rank-0.h5") as file:
        node, socket = file["node"].attrs, file["node/socket-0"].attrs
        seconds = node["duration_ns"] / 1e9
        print(
            f"sampler: {socket['sampler_cpu_seconds'] / seconds:.2%} of a core (limit 0.5%),"
            f" a sample every {seconds / socket['samples'] * 1e3:.0f} ms;"
            f" the whole recorder {node['recorder_cpu_seconds'] / seconds:.2%}"
        )


def print_hot_path(scratch: Path) -> None:
    call, clock, region = figures_of(launch(1, scratch / "costs", "costs"))
    print(f"an MPI call: +{call:.0f} ns, {call / clock:.2f} x two reads of the cycle counter")
    print(f"a region's begin and end: {region:.0f} ns (limit 100), {region / clock:.2f} x the same")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        prepare_environment(scratch / "root")
        for measure in (print_start_and_end, print_memory, print_sampler, print_hot_path):
            measure(scratch)
        (scratch / "day").mkdir()
        subprocess.run([BUILD / "bench/long-run", scratch / "day"], check=True)


if __name__ == "__main__":
    main()
