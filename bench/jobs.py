"""What a tool adds to a whole job that keeps every core busy."""

import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from figures import estimate, heading, line, ratios, slowdown, verdict
from launching import BARE, CORES, Launcher, Tool, Words

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
HPCC = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
LIMIT, POLLING_LIMIT, LOCKSTEP_LIMIT = 0.005, 0.02, 0.003
SETTLING_SECONDS = 10


class Job(NamedTuple):
    name: str
    program: Words
    files: dict[str, str]


def lammps(steps: int) -> Job:
    """2,000 atoms a core: a small share, so that calls are frequent."""
    text = MELT.read_text().replace("block 0 10", f"block 0 {5 * CORES}")
    text = re.sub(r"^run.*", f"run {steps}", text, flags=re.MULTILINE)
    return Job("LAMMPS", ["lmp", "-log", "none", "-in", "in.melt"], {"in.melt": text})


def hpcc() -> Job:
    text = HPCC.read_text()
    for name, value in {"Ns": round(1400 * CORES**0.5), "Ps": 1, "Qs": CORES}.items():
        text = re.sub(rf"^\d+(?= +{name})", str(value), text, flags=re.MULTILINE)
    return Job("hpcc", ["hpcc"], {"hpccinf.txt": text})


def own_shares(launcher: Launcher) -> tuple[float, float]:
    """The recorder's and the interposer's CPU time over the ranks', in the last run."""
    report = launcher.report()
    cost, ranks = report["job"]["overhead"], sum(rank["cpu_seconds"] for rank in report["ranks"])
    return cost["recorder_cpu_seconds"] / ranks, cost["interposer_seconds"] / ranks


def print_slowdown(launcher: Launcher, job: Job, limit: float) -> None:
    shares: dict[str, list[tuple[float, float]]] = {tool.name: [] for tool in launcher.builds()}

    def seconds_under(tool: Tool) -> float:
        seconds = launcher.run(tool, CORES, job.program, job.files).seconds
        if tool.name in shares:
            shares[tool.name].append(own_shares(launcher))
        return seconds

    seconds = launcher.in_turns([BARE, *launcher.builds(), *launcher.peers], seconds_under)
    bare = seconds.pop(BARE.name)
    heading(f"Slowdown of {job.name} on {CORES} ranks, {estimate(bare).show('.1f', ' s')}")
    for name, own in seconds.items():
        line(f"{name}, wall time", slowdown(own, bare))
    for name, runs in shares.items():
        recorder, interposer = (estimate(part).median for part in zip(*runs, strict=True))
        total = estimate(map(sum, runs))
        line(
            f"{name}, reckoned",
            total.show("+.2%"),
            f"recorder {recorder:.2%}, calls {interposer:.2%}",
            *[verdict(total.median, limit, ".1%")] * (name == "pwrwrap"),
        )


def share_by_perf(launcher: Launcher, tool: Tool, job: Job) -> float:
    """The interposer's share of the ranks' samples, and the recorder's CPU time over theirs."""
    perf = 'exec perf record -q -F 499 -e cpu-clock -o "perf-$$.data" "$@"'
    launcher.run(tool, CORES, ["sh", "-c", perf, "sh", *job.program], job.files)
    objects: list[str] = []
    for path in launcher.folder.glob("perf-*.data"):
        script: Words = ["perf", "script", "-F", "ip,dso", "-i", path]
        objects += subprocess.check_output(script, text=True, timeout=300).splitlines()
    own = sum("libpwrwrap-preload" in name for name in objects)
    return own / (len(objects) - own) + own_shares(launcher)[0]


def print_shares_by_perf(launcher: Launcher, job: Job, limit: float) -> None:
    if not shutil.which("perf"):
        return
    shares = launcher.in_turns(launcher.builds(), lambda tool: share_by_perf(launcher, tool, job))
    for name, own in shares.items():
        total = estimate(own)
        line(
            f"{name}, by perf",
            total.show("+.2%"),
            *[verdict(total.median, limit, ".1%")] * (name == "pwrwrap"),
        )


def instructions_by_object(folder: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for path in folder.glob("callgrind.out.*"):
        owner, is_inclusive = "", False
        for text in path.read_text(errors="replace").splitlines():
            if text.startswith("ob="):
                owner = Path(text[3:]).name
            elif text[:1].isdigit() and not is_inclusive:
                counts[owner] += int(text.split()[1])
            is_inclusive = text.startswith("calls=")
    return counts


def print_instructions(launcher: Launcher, job: Job) -> None:
    valgrind = ["valgrind", "--tool=callgrind", "--compress-strings=no", "--compress-pos=no"]
    launcher.run(launcher.pwrwrap(), CORES, [*valgrind, *job.program], job.files)
    counts = instructions_by_object(launcher.folder)
    own = counts.pop("libpwrwrap-preload.so")
    # MPI's waiting and its start-up would flatter the share.
    share = own / sum(count for name, count in counts.items() if "lammps" in name)
    line("pwrwrap, instructions", f"{share:+.3%} of LAMMPS's own", verdict(share, LIMIT, ".1%"))


def least_sampler(launcher: Launcher) -> Tool:
    zones = Path(os.environ.get("PWRWRAP_SYSROOT", "/"), "sys/class/powercap")
    meters = "\n".join(map(str, zones.glob("intel-rapl:0*/energy_uj")))
    library = launcher.build / "bench/floor-sampler.so"
    return Tool("the least sampler", ["env", f"LD_PRELOAD={library}", f"FLOOR_METERS={meters}"])


def print_lost(
    launcher: Launcher, tools: list[Tool], program: Words, rounds: int, limit: float | None
) -> dict[str, list[float]]:
    """Returns the stretch of each tool's runs by all delays."""
    preempted: dict[str, list[float]] = {tool.name: [] for tool in [BARE, *tools]}

    def stretch_under(tool: Tool) -> float:
        outcome = launcher.run(tool, CORES, program)
        preempted[tool.name].append(outcome.number("preempted"))
        return outcome.figure

    stretch = launcher.in_turns([BARE, *tools], stretch_under, rounds)
    for tool in tools:
        lost, by_all = (
            estimate(ratio - 1 for ratio in ratios(runs[tool.name], runs[BARE.name]))
            for runs in (preempted, stretch)
        )
        notes = [verdict(lost.median, limit, ".1%")] if limit and tool == tools[0] else []
        line(tool.name, lost.show("+.2%"), f"by all delays {by_all.show('+.2%')}", *notes)
    return stretch


def print_interruptions(launcher: Launcher, loop: str, title: str, limit: float | None) -> None:
    heading(f"Time lost to preemptions in a job's first second, {title}")
    plain, sampled = launcher.pwrwrap(), launcher.pwrwrap("--sample-source")
    tools = [*launcher.builds(), least_sampler(launcher), sampled]
    stretch = print_lost(launcher, tools, [launcher.probe, loop], 3 * launcher.rounds, limit)
    ratio = estimate(ratios(stretch[sampled.name], stretch[plain.name])).median
    line(
        "that over pwrwrap, by all",
        slowdown(stretch[sampled.name], stretch[plain.name]),
        verdict(ratio - 1, 0.02, ".0%"),
    )


def print_settled_lockstep(launcher: Launcher) -> None:
    heading(f"The same after {SETTLING_SECONDS} s, when the fit has samples enough")
    program: Words = [launcher.probe, "lockstep", str(SETTLING_SECONDS)]
    print_lost(launcher, launcher.builds(), program, launcher.rounds, LOCKSTEP_LIMIT)


def measure(launcher: Launcher) -> None:
    print_interruptions(launcher, "steps", "while each rank computes by itself", None)
    print_interruptions(launcher, "lockstep", "with a collective every 100 us", LOCKSTEP_LIMIT)
    print_settled_lockstep(launcher)
    if MELT.exists():
        print_slowdown(launcher, lammps(8000), LIMIT)
        if shutil.which("valgrind"):
            print_instructions(launcher, lammps(1000))
    else:
        heading("LAMMPS and its examples are not installed")
    if HPCC.exists():
        print_slowdown(launcher, hpcc(), POLLING_LIMIT)
        print_shares_by_perf(launcher, hpcc(), POLLING_LIMIT)
    else:
        heading("hpcc is not installed")
