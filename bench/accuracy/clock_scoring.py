"""Plays the same work at many clocks, and compares pwrwrap's prediction and fit with that."""

import json
import subprocess
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .clock_jobs import CLOCK_JOBS, any_gpu, any_processor, with_usual_voltage
from .physics import BASE_HZ, play
from .program import START_SECONDS, Array, Phase, Step, Work, find_ends, unroll, wait
from .rank_files import GpuReadings, Run
from .recording import take_samples

SPEEDS = np.linspace(0.5, 1, 11)
SWEPT_SPEEDS = (0.6, 0.8, 1)
NEAR_SPEED = 0.8
TRANSFER_MILLISECONDS, SOFTWARE_SHARE = 1.5, 0.5  # the latter follows the clock


class Played(NamedTuple):
    seconds: float
    joules: float
    capped_watts: float  # what a cap would see: the package after the start, or the busy GPU


class Errors(NamedTuple):
    """The largest of some settings, as shares of the truth."""

    time: float
    energy: float


class ClockScore(NamedTuple):
    advised: Errors  # NaN if no setting is advised
    near: Errors  # of clocks down to NEAR_SPEED
    near_caps: Errors
    far: Errors  # of all clocks
    fitted: Errors
    covered: float  # the share of the predicted times and energies whose bar holds the truth
    regret: float  # the energy of the advised setting, over the least that the truth allows


class Player:
    def __init__(self, name: str, seed: int, seconds: float, *, is_usual: bool = False) -> None:
        self.job, self.seed = CLOCK_JOBS[name], [seed, zlib.crc32(name.encode())]
        rng = np.random.default_rng(self.seed)
        self.processor = any_processor(rng, self.job.ranks, self.job.events)
        self.regions = self.job.regions(rng)
        self.gpu, self.kernels = any_gpu(rng), self.job.kernels and self.job.kernels(rng)
        if is_usual:
            self.processor, self.gpu = with_usual_voltage(self.processor, self.gpu)
        self.mhz = self.gpu.most_mhz if self.kernels else BASE_HZ * 1e-6
        ends = find_ends(self.loop(1), self.job.ranks, seconds, np.random.default_rng(self.seed))
        self.steps = ends.shape[1] - 1

    def hz(self, speed: float) -> float:
        return BASE_HZ * (1 if self.kernels else speed)

    def loop(self, speed: float) -> list[Step]:
        hz, processor, ranks, steps = self.hz(speed), self.processor, self.job.ranks, []
        for i, (code, milliseconds, ramp) in enumerate(self.regions):
            now, before = (processor.seconds_per_line(code, f, ranks) for f in (hz, BASE_HZ))
            work = processor.work(code, hz, ranks)
            steps.append(Step(Phase(f"r{i}"), [work], milliseconds * now / before, 0.08, ramp=ramp))
        spin = Work(processor.core_watts(1.5, hz), 1.5)
        if self.kernels:
            seconds = self.gpu.run(self.kernels, speed * self.mhz).seconds
            steps.append(Step(Phase("gpu"), [spin], 1e3 * seconds))
        transfer = TRANSFER_MILLISECONDS * (1 + SOFTWARE_SHARE * (BASE_HZ / hz - 1))
        return [*steps, wait("MPI_Allreduce", spin, transfer)]

    def gpu_readings(self, speed: float, seconds: float) -> GpuReadings | None:
        if not self.kernels:
            return None
        step = self.gpu.run(self.kernels, speed * self.mhz)
        count = self.steps / len(self.loop(1))
        percents = [100 * count * each / seconds for each in (step.seconds, step.memory_seconds)]
        joules = self.gpu.idle_watts * seconds + count * step.joules
        return GpuReadings(joules, self.gpu.limit_watts, speed * self.mhz, self.mhz, *percents)

    def play(self, speed: float, folder: Path | None = None) -> Played:
        """Every clock gets the same steps, with the same chances in their lengths."""
        loop, ranks = self.loop(speed), self.job.ranks
        rng = np.random.default_rng(self.seed)
        longest = START_SECONDS + 4e-3 * self.steps * max(
            s.milliseconds * (1 + s.ramp) for s in loop
        )
        seconds = find_ends(loop, ranks, longest, rng)[:, self.steps].max()
        program = unroll(loop, ranks, 1, seconds, np.random.default_rng(self.seed))
        machine = self.processor.machine_at(self.hz(speed))
        rng = np.random.default_rng([*self.seed, 1])
        outcome, gpu = play(machine, [program], rng), self.gpu_readings(speed, seconds)
        if folder:
            run = Run(machine, program, take_samples(program, outcome, rng))
            run.gpu, run.declares_work = gpu, not self.job.events
            run.tags = {} if self.job.events else {"cpu-freq": f"{1000 * speed * self.mhz:.0f}"}
            run.write(folder)
        joules = outcome.package_joules.sum() + outcome.dram_joules.sum()
        if gpu and self.kernels:
            step = self.gpu.run(self.kernels, speed * self.mhz)
            return Played(
                seconds, joules + gpu.joules, self.gpu.idle_watts + step.joules / step.seconds
            )
        working = outcome.package_joules[outcome.busy.any(axis=0)]
        return Played(seconds, joules, working.sum() / (seconds - START_SECONDS))


def output_of(*command: Any) -> Any:
    return json.loads(subprocess.check_output([*map(str, command), "--format=json"], timeout=600))


def truth_at(truth: Array, setting: dict[str, Any], mhz: float) -> Array:
    """Seconds and joules. truth has a row of Played for each of SPEEDS."""
    if setting["cap_watts"]:
        speed = np.interp(setting["cap_watts"], truth[:, 2], SPEEDS)
    else:
        speed = setting["mhz"] / mhz
    return np.array([np.interp(speed, SPEEDS, truth[:, column]) for column in (0, 1)])


def largest_errors(truth: Array, settings: list[dict[str, Any]], mhz: float) -> Errors:
    shares = [[s["seconds"], s["joules"]] / truth_at(truth, s, mhz) - 1 for s in settings]
    return Errors(*np.abs(shares).max(axis=0)) if shares else Errors(np.nan, np.nan)


def covered_share(truth: Array, settings: list[dict[str, Any]], mhz: float) -> float:
    misses = [np.abs([s["seconds"], s["joules"]] - truth_at(truth, s, mhz)) for s in settings]
    bars = [[s["seconds_error"], s["joules_error"]] for s in settings]
    return float(np.mean(np.array(misses) <= bars)) if settings else np.nan


def regret_of(truth: Array, advised: list[dict[str, Any]], mhz: float) -> float:
    speeds = np.linspace(SPEEDS[0], 1, 200)
    seconds, joules = (np.interp(speeds, SPEEDS, truth[:, column]) for column in (0, 1))
    chosen = truth_at(truth, advised[0], mhz)[1] if advised else joules[-1]
    return float(chosen / joules[seconds <= 1.05 * seconds[-1]].min() - 1)


def score_clocks(
    programs: Path, name: str, seed: int, seconds: float, folder: Path, *, is_usual: bool = False
) -> ClockScore:
    """`programs` is the folder that holds pwrwrap-report. The runs go into a new `folder`."""
    player = Player(name, seed, seconds, is_usual=is_usual)
    runs = {speed: folder / f"at-{speed}" for speed in SWEPT_SPEEDS}
    truth = np.array([player.play(speed, runs.get(round(speed, 2))) for speed in SPEEDS])
    (folder / "ceilings.json").write_text(json.dumps(player.processor.ceilings()))
    report = output_of(programs / "pwrwrap-report", "--ceilings", folder / "ceilings.json", runs[1])
    prediction = report["clock"]["gpu" if player.kernels else "cpu"]
    clocks = [each for each in prediction["frequencies"] if each["speed"] < 1]
    advised = [prediction["best"]] if prediction["best"] else []
    near, near_caps = (
        [each for each in settings if each["speed"] >= NEAR_SPEED]
        for settings in (clocks, prediction["caps"])
    )
    fitted = output_of(programs / "pwrwrap-compare", *runs.values())["fit"]["frequencies"]
    return ClockScore(
        largest_errors(truth, advised, player.mhz),
        largest_errors(truth, near, player.mhz),
        largest_errors(truth, near_caps, player.mhz),
        largest_errors(truth, clocks, player.mhz),
        largest_errors(truth, fitted, player.mhz),
        covered_share(truth, clocks, player.mhz),
        regret_of(truth, advised, player.mhz),
    )
