"""The recorder's CPU time for each GPU, with the tests' stand-in for NVML."""

import os
import subprocess
import time
from pathlib import Path
from unittest import mock

from figures import heading, line, verdict
from footprint import find_recorder
from launching import Launcher, finish

PROGRAMS = Path(__file__).resolve().parents[1] / "tests/programs"
SECONDS, START, END = 35, 20, 33  # by the start, 256 ranks are running
REGION_MS = 20
LIMIT = 0.005
OWN_GPU = 'CUDA_VISIBLE_DEVICES=$((OMPI_COMM_WORLD_RANK % $0)) exec "$@"'


def make_gpus(root: Path, count: int, period_ms: int) -> None:
    library = root / "usr/lib/libnvidia-ml.so.1"
    library.parent.mkdir(parents=True)
    source = PROGRAMS / "stand_ins/nvml.c"
    subprocess.run(
        ["cc", "-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", library], check=True
    )
    (root / "dev").mkdir()
    for gpu in range(count):
        (root / f"dev/nvidia{gpu}").touch()
        folder = root / f"nvml/{gpu}"
        folder.mkdir(parents=True)
        (folder / "uuid").write_text(f"GPU-{gpu}")
        (folder / "meter").write_text(f"{period_ms}000 10000 {period_ms}000")
        (folder / "processes").write_text("")


def compile_workload(launcher: Launcher) -> Path:
    program, libraries = launcher.scratch / "gpu_powers", launcher.build / ".libs"
    flags = [
        f"-I{PROGRAMS.parents[1]}/api",
        f"-I{launcher.build}",
        f"-L{libraries}",
        f"-Wl,-rpath,{libraries}",
    ]
    subprocess.run(
        ["cc", "-O2", *flags, PROGRAMS / "regions/gpu_powers.c", "-o", program, "-lpwrwrap"],
        check=True,
    )
    return program


def sensor_seconds(recorder: Path, when: float) -> float:
    time.sleep(max(when - time.monotonic(), 0))
    return sum(
        int((task / "schedstat").read_text().split()[0]) / 1e9
        for task in (recorder / "task").iterdir()
        if "sensor" in (task / "comm").read_text()
    )


def print_cost(launcher: Launcher, gpus: int, ranks: int, period_ms: int) -> None:
    root = launcher.scratch / f"gpus-{gpus}-{ranks}-{period_ms}"
    make_gpus(root, gpus, period_ms)
    (root / "ranks").mkdir()
    for rank in range(ranks):  # the first ranks decide what the GPUs draw
        if rank < gpus:
            (root / f"ranks/{rank}").symlink_to(root / f"nvml/{rank}")
        else:
            (root / f"ranks/{rank}").mkdir()
    words = [OWN_GPU, gpus, compile_workload(launcher), root / "ranks", SECONDS, REGION_MS]
    program = ["sh", "-c", *map(str, words)]
    with mock.patch.dict(os.environ, PWRWRAP_SYSROOT=str(root)):
        job = launcher.start(launcher.pwrwrap(), ranks, program)
    recorder = find_recorder(launcher)
    origin = time.monotonic()
    before = sensor_seconds(recorder, origin + START)
    share = (sensor_seconds(recorder, origin + END) - before) / (END - START) / gpus
    finish(job)
    line(f"{gpus} x {period_ms} ms, {ranks} ranks", f"{share:.2%}", verdict(share, LIMIT, ".1%"))


def measure(launcher: Launcher) -> None:
    heading("The share of a core that a GPU costs the recorder, with the stand-in's own calls")
    print_cost(launcher, 1, 1, 100)
    print_cost(launcher, 1, 1, 20)
    print_cost(launcher, 1, 64, 100)
    print_cost(launcher, 8, 8, 100)
    print_cost(launcher, 8, 256, 100)
