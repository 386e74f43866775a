"""What a sample of a full socket costs, and how many are taken while the fit needs them."""

import os
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import h5py
from figures import estimate, heading, line, ratios, verdict
from footprint import Moment, find_recorder, look_at
from gpus import OWN_GPU, make_gpus
from launching import Launcher, Tool, finish, make_meters

SETTLING_SECONDS = 3
MOST_ROUNDS = 3
GPUS = 4
MOST_COST_RATIO = 0.12
LOADS = {
    "phases": "change phase between any two samples",
    "work": "keep all CPUs busy",
    "calling": "each make 20,000 MPI calls a second",
}


class Target(NamedTuple):
    ranks: int
    samples_per_second: float
    share_of_core: float
    seconds: float  # most of the time in which the fit needs samples, with its saves
    gpus: int = 0  # that the ranks share


TARGETS = (Target(64, 50, 0.005, 24), Target(256, 20, 0.01, 30))


class Cost(NamedTuple):
    samples_per_second: float
    sample_us: float
    sampler_share: float  # of a core, as is the next
    recorder_share: float
    share_apart: float  # of the samples, those that tell the ranks apart
    share_stored: float  # and those that the run still has at its end

    @property
    def recorder_us(self) -> float:
        """Of all its threads, for each sample."""
        return self.recorder_share / self.samples_per_second * 1e6


class Sample(NamedTuple):
    seconds: float
    is_apart: bool  # it tells its ranks apart


def read_samples(path: Path, start_unix_ns: int, end_unix_ns: int) -> list[Sample]:
    """Those of the first socket in that time that are stored."""
    with h5py.File(path) as file:
        origin_ns = file["node"].attrs["started_unix_ns"]
        intervals = file["node/socket-0/intervals"]
        members = intervals["times"]["member"]
        return [
            Sample(
                (span["end_ns"] - span["start_ns"]) / 1e9,
                bool(span["time_count"] and members[span["first_time"]] >= 0),
            )
            for span in intervals["spans"][:]
            if start_unix_ns <= origin_ns + span["end_ns"] < end_unix_ns
        ]


def cost_of(samples: list[Sample], first: Moment, last: Moment) -> Cost:
    """A full store keeps random stretches of time. So the rate at which samples were taken follows
    from the length of those stored, and not from their number."""
    elapsed, sampler, whole = (b - a for a, b in zip(first, last, strict=True))
    per_second = len(samples) / sum(sample.seconds for sample in samples)
    return Cost(
        per_second,
        sampler / elapsed / per_second * 1e6,
        sampler / elapsed,
        whole / elapsed,
        sum(sample.is_apart for sample in samples) / len(samples),
        min(len(samples) / elapsed / per_second, 1),
    )


def measure_once(launcher: Launcher, tool: Tool, target: Target, load: str) -> Cost:
    seconds = SETTLING_SECONDS + target.seconds + 1
    script = ["sh", "-c", OWN_GPU, str(target.gpus)] if target.gpus else []
    job = launcher.start(tool, target.ranks, [*script, launcher.probe, load, str(seconds)])
    recorder = find_recorder(launcher)
    while job.poll() is None and not (launcher.folder / "started").exists():
        time.sleep(0.05)
    first = look_at(recorder, time.monotonic() + SETTLING_SECONDS)
    start_unix_ns = time.time_ns()
    last = look_at(recorder, first.seconds + target.seconds)
    end_unix_ns = time.time_ns()
    finish(job)
    samples = read_samples(launcher.folder / "run/rank-0.h5", start_unix_ns, end_unix_ns)
    return cost_of(samples, first, last)


def measure_in_turns(launcher: Launcher, target: Target, load: str) -> dict[str, list[Cost]]:
    is_compared = target.ranks == TARGETS[0].ranks  # 111ea6f takes minutes with more
    tools = launcher.builds() if is_compared else [launcher.pwrwrap()]
    costs: dict[str, list[Cost]] = {tool.name: [] for tool in tools}

    def sample_us(tool: Tool) -> float:
        costs[tool.name].append(measure_once(launcher, tool, target, load))
        return costs[tool.name][-1].sample_us

    launcher.in_turns(tools, sample_us, min(launcher.rounds, MOST_ROUNDS))
    return costs


def median_of(runs: list[Cost]) -> Cost:
    return Cost(*(estimate(values).median for values in zip(*runs, strict=True)))


def print_ratios(own: list[Cost], other: list[Cost], has_gpu: bool) -> None:
    """A GPU's threads have a target of their own."""
    fields = {"a sample over the other's": "sample_us", "with all threads": "recorder_us"}
    for title, field in list(fields.items())[: 1 if has_gpu else 2]:
        own_us, other_us = ([getattr(cost, field) for cost in runs] for runs in (own, other))
        ratio = estimate(ratios(own_us, other_us))
        line(title, ratio.show(".3f"), verdict(ratio.median, MOST_COST_RATIO, "g"))


def print_costs(launcher: Launcher, target: Target, load: str, node: str = "") -> None:
    costs = measure_in_turns(launcher, target, load)
    heading(f"Samples of {target.ranks} ranks that {LOADS[load]}{node}")
    for name, runs in costs.items():
        cost = median_of(runs)
        line(
            name,
            f"{cost.samples_per_second:.0f} a second, {cost.share_apart:.0%} with ranks apart",
            f"{cost.share_stored:.0%} stored",
            f"{cost.sample_us:.0f} us each",
            f"the sampler {cost.sampler_share:.2%} of a core",
            f"all threads {cost.recorder_share:.2%}",
        )
    own, *others = costs.values()
    is_often = median_of(own).samples_per_second >= target.samples_per_second
    line(
        "pwrwrap's targets",
        f"{target.samples_per_second:g} a second: {'met' if is_often else 'MISSED'}",
        "all threads, " + verdict(median_of(own).recorder_share, target.share_of_core, ".1%"),
    )
    for other in others:
        print_ratios(own, other, target.gpus > 0)


def make_gauges(root: Path) -> None:
    """The frequency of each of a socket's CPUs, and its temperature."""
    cpus = TARGETS[0].ranks
    files = {
        "devices/system/cpu/online": f"0-{cpus - 1}",
        "class/hwmon/hwmon0/name": "k10temp",
        "class/hwmon/hwmon0/temp1_input": "55000",
    }
    for cpu in range(cpus):
        folder = f"devices/system/cpu/cpu{cpu}"
        files[f"{folder}/topology/core_siblings_list"] = f"0-{cpus - 1}"
        files[f"{folder}/topology/physical_package_id"] = "0"
        files[f"{folder}/cpufreq/scaling_cur_freq"] = "2400000"
        files[f"{folder}/cpufreq/cpuinfo_max_freq"] = "3500000"
    for name, text in files.items():
        (root / "sys" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "sys" / name).write_text(text)


def measure(launcher: Launcher) -> None:
    for target in TARGETS:
        print_costs(launcher, target, "phases")
        print_costs(launcher, target, "work")
    print_costs(launcher, TARGETS[0], "calling")

    root = launcher.scratch / "full-node"
    make_meters(root)
    make_gauges(root)
    with mock.patch.dict(os.environ, PWRWRAP_SYSROOT=str(root)):
        print_costs(launcher, TARGETS[0], "work", ", with stand-in gauges")
        make_gpus(root, GPUS, period_ms=100)
        with_gpus = TARGETS[0]._replace(gpus=GPUS)
        print_costs(launcher, with_gpus, "work", f", with stand-in gauges and {GPUS} stand-in GPUs")
