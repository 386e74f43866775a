"""The recorder's CPU time, and the memory and files of a run."""

import contextlib
import re
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from figures import differences, estimate, heading, line, verdict
from launching import BARE, Launcher, Words, finish

SECONDS = 70
MOST_MEGABYTES = {128: 32}
EARLY, LATE = (5, 15), (40, 68)  # seconds since the recorder began


class Moment(NamedTuple):
    seconds: float
    sampler_seconds: float  # of the busiest one
    recorder_seconds: float


def find_recorder(launcher: Launcher) -> Path:
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                is_ours = (process / "cwd").readlink() == launcher.folder
                if is_ours and (process / "exe").readlink().name == "pwrwrap-recorder":
                    return process
        time.sleep(0.05)
    raise TimeoutError("no recorder has started")


def look_at(recorder: Path, when: float) -> Moment:
    time.sleep(max(when - time.monotonic(), 0))
    threads = [
        ((task / "comm").read_text(), int((task / "schedstat").read_text().split()[0]) / 1e9)
        for task in (recorder / "task").iterdir()
    ]
    return Moment(
        time.monotonic(),
        max(seconds for name, seconds in threads if "sampler" in name),
        sum(seconds for _, seconds in threads),
    )


def shares_between(recorder: Path, start: float, end: float) -> tuple[float, float]:
    first, last = look_at(recorder, start), look_at(recorder, end)
    seconds, sampler, whole = (b - a for a, b in zip(first, last, strict=True))
    return sampler / seconds, whole / seconds


def megabytes_of(process: Path, field: str) -> float:
    lines = (process / "status").read_text().splitlines()
    return next(int(text.split()[1]) for text in lines if text.startswith(field)) * 1024 / 1e6


def print_recorder(launcher: Launcher, ranks: int, limit: float) -> None:
    heading(f"The recorder with {ranks} ranks, in a run of {SECONDS} s")
    job = launcher.start(launcher.pwrwrap(), ranks, [launcher.probe, "work", str(SECONDS)])
    recorder = find_recorder(launcher)
    origin = time.monotonic()
    for start, end in (EARLY, LATE):
        sampler, whole = shares_between(recorder, origin + start, origin + end)
        line(
            f"from {start} to {end} s",
            f"a sampler {sampler:.2%} of a core",
            f"all threads {whole:.2%}",
            *[verdict(sampler, limit, ".1%")] * ((start, end) == LATE),
        )
    peak, shared = megabytes_of(recorder, "VmHWM"), megabytes_of(recorder, "RssShmem")
    line("memory", f"{peak:.1f} MB", f"of which the ranks' own pages {shared:.1f} MB")
    finish(job)
    sizes = [path.stat().st_size / 1e6 for path in launcher.folder.glob("run/rank-*.h5")]
    line("rank files", f"{sum(sizes):.2f} MB in all", f"the largest {max(sizes):.2f} MB")


def bare_recorder_megabytes(launcher: Launcher) -> float:
    """With two ranks and after some saves: its code and its libraries."""
    job = launcher.start(launcher.pwrwrap(), 2, [launcher.probe, "work", "12"])
    recorder = find_recorder(launcher)
    time.sleep(10)
    megabytes = megabytes_of(recorder, "VmHWM")
    finish(job)
    return megabytes


def print_day(launcher: Launcher) -> None:
    bare = bare_recorder_megabytes(launcher)
    for ranks in (128, 256):
        heading(f"A made-up day of {ranks} ranks")
        folder = launcher.scratch / f"day-{ranks}"
        folder.mkdir()
        command: Words = [launcher.build / "bench/long-run", folder, str(ranks), "24"]
        output = subprocess.check_output(command, text=True)
        print(output, end="")
        total = bare + float(re.findall(r"after 24 h: (\S+) MB", output)[0])
        notes = [verdict(total, MOST_MEGABYTES[ranks], "g")] if ranks in MOST_MEGABYTES else []
        line(f"with a recorder's {bare:.1f} MB", f"{total:.1f} MB", *notes)


def print_memory_of_a_rank(launcher: Launcher) -> None:
    megabytes = launcher.in_turns(
        [BARE, launcher.pwrwrap(), *launcher.peers],
        lambda tool: launcher.run(tool, 2, [launcher.probe, "work", "1"]).figure * 1024 / 1e6,
    )
    bare = megabytes.pop(BARE.name)
    heading(f"Added to the memory of a rank, {estimate(bare).show('.1f', ' MB')}")
    for name, own in megabytes.items():
        line(name, estimate(differences(own, bare)).show("+.1f", " MB"))


def measure(launcher: Launcher) -> None:
    print_memory_of_a_rank(launcher)
    print_recorder(launcher, 2, 0.002)
    print_recorder(launcher, 128, 0.01)
