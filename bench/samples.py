"""What a sample of a full socket costs, and how many are taken while the fit needs them."""

import time
from pathlib import Path
from typing import NamedTuple

import h5py
from figures import estimate, heading, line, ratios, verdict
from footprint import find_recorder, look_at
from launching import Launcher, Tool, finish

SETTLING_SECONDS = 3
MOST_ROUNDS = 3
MOST_COST_RATIO = 0.12


class Target(NamedTuple):
    ranks: int
    samples_per_second: float
    share_of_core: float
    seconds: float  # most of the time in which the fit needs samples, with its saves


TARGETS = (Target(64, 50, 0.005, 24), Target(256, 20, 0.01, 30))


class Cost(NamedTuple):
    samples_per_second: float
    sample_us: float
    sampler_share: float  # of a core, as is the next
    recorder_share: float
    share_apart: float  # of the samples, those that tell the ranks apart


def read_samples(path: Path, start_unix_ns: int, end_unix_ns: int) -> list[bool]:
    """For each sample of the first socket in that time, whether it tells its ranks apart."""
    with h5py.File(path) as file:
        origin_ns = file["node"].attrs["started_unix_ns"]
        intervals = file["node/socket-0/intervals"]
        members = intervals["times"]["member"]
        return [
            bool(span["time_count"] and members[span["first_time"]] >= 0)
            for span in intervals["spans"][:]
            if start_unix_ns <= origin_ns + span["end_ns"] < end_unix_ns
        ]


def measure_once(launcher: Launcher, tool: Tool, target: Target, load: str) -> Cost:
    seconds = SETTLING_SECONDS + target.seconds + 1
    job = launcher.start(tool, target.ranks, [launcher.probe, load, str(seconds)])
    recorder = find_recorder(launcher)
    while job.poll() is None and not (launcher.folder / "started").exists():
        time.sleep(0.05)
    first = look_at(recorder, time.monotonic() + SETTLING_SECONDS)
    start_unix_ns = time.time_ns()
    last = look_at(recorder, first.seconds + target.seconds)
    end_unix_ns = time.time_ns()
    finish(job)
    samples = read_samples(launcher.folder / "run/rank-0.h5", start_unix_ns, end_unix_ns)
    elapsed, sampler, whole = (b - a for a, b in zip(first, last, strict=True))
    count = len(samples)
    return Cost(
        count / elapsed,
        sampler / count * 1e6,
        sampler / elapsed,
        whole / elapsed,
        sum(samples) / count,
    )


def print_costs(launcher: Launcher, target: Target, load: str, title: str) -> None:
    tools = [launcher.pwrwrap()]
    if launcher.other_prefix and target == TARGETS[0]:  # 111ea6f takes minutes with more
        tools.append(Tool("the other build", [launcher.other_prefix / "bin/pwrwrap", "-o", "run"]))
    costs: dict[str, list[Cost]] = {tool.name: [] for tool in tools}

    def sample_us(tool: Tool) -> float:
        costs[tool.name].append(measure_once(launcher, tool, target, load))
        return costs[tool.name][-1].sample_us

    own_us, *others_us = launcher.in_turns(
        tools, sample_us, min(launcher.rounds, MOST_ROUNDS)
    ).values()
    heading(f"Samples of {target.ranks} ranks that {title}")
    medians = [
        Cost(*(estimate(values).median for values in zip(*runs, strict=True)))
        for runs in costs.values()
    ]
    for name, cost in zip(costs, medians, strict=True):
        line(
            name,
            f"{cost.samples_per_second:.0f} a second, {cost.share_apart:.0%} with ranks apart",
            f"{cost.sample_us:.0f} us each",
            f"the sampler {cost.sampler_share:.2%} of a core",
            f"all threads {cost.recorder_share:.2%}",
        )
    is_often = medians[0].samples_per_second >= target.samples_per_second
    line(
        "pwrwrap's targets",
        f"{target.samples_per_second:g} a second: {'met' if is_often else 'MISSED'}",
        "all threads, " + verdict(medians[0].recorder_share, target.share_of_core, ".1%"),
    )
    for other_us in others_us:
        ratio = estimate(ratios(own_us, other_us))
        line(
            "a sample over the other's",
            ratio.show(".3f"),
            verdict(ratio.median, MOST_COST_RATIO, "g"),
        )


def measure(launcher: Launcher) -> None:
    for target in TARGETS:
        print_costs(launcher, target, "phases", "change phase between any two samples")
        print_costs(launcher, target, "work", "keep all CPUs busy")
    print_costs(launcher, TARGETS[0], "calling", "each make 20,000 MPI calls a second")
