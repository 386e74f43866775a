"""What the recorder would have seen of a job: its pace, and the faults of its clocks and meters.

The pace follows recorder/sockets/sample_rate.c and socket_ranks.c.
"""

from dataclasses import dataclass

import numpy as np

from .physics import Machine, Outcome, beside_busy_sibling
from .program import TICK_SECONDS, Array, Program

FEW_RANKS, RANKS_IN_FOCUS = 8, 2
ENOUGH_SAMPLES, ENOUGH_FOR_MANY_RANKS = 800, 1500
LONG_WAIT_SECONDS = 0.2
CPU_CLOCK_SECONDS, PROC_STAT_SECONDS = 0.004, 0.01  # the steps in which they move
METER_SECONDS = 2**-10
METER_JITTER = 0.03  # of each update's length. It adds up, so that the meter keeps no steady beat
METER_NOISE = 0.02  # of each update's energy
METER_JOULES = 2**-14


@dataclass
class Samples:
    """Each array has a column for each sample's interval, or a row if it is by phase too."""

    edges: Array  # the ticks at which samples were taken, from 0
    window_starts: Array  # the first interval of each window
    in_focus: Array  # by rank
    seconds: Array  # by rank, interval and phase
    metered_seconds: Array  # the same, shifted to match the age of the meter's reading
    cpu_seconds: Array  # by rank
    counts: dict[str, Array]  # by rank
    cycling_seconds: Array  # by rank: the exact time for which it was counted
    idle_seconds: Array  # by CPU
    microjoules: dict[str, Array]

    def by_window(self, amounts: Array, axis: int = -1) -> Array:
        return np.add.reduceat(amounts, self.window_starts, axis=axis)


def choose_edges(ranks: int, ticks: int, rng: np.random.Generator) -> Array:
    waits = np.full(ticks, max(0.01, 0.019 * (ranks / 64) ** (17 / 32 if ranks > 64 else 0.5)))
    waits[ENOUGH_SAMPLES if ranks <= FEW_RANKS else ENOUGH_FOR_MANY_RANKS :: 2] = LONG_WAIT_SECONDS
    edges = np.cumsum(np.round(waits * rng.uniform(0.5, 1.5, ticks) / TICK_SECONDS)).astype(int)
    return np.concatenate([[0], edges[edges < ticks - 4], [ticks]])


def find_window_starts(edges: Array, ranks: int, *, has_neighbours: bool) -> Array:
    least_ticks = np.clip((0.004 if has_neighbours else 0.016) * ranks, 0.1, 1) / TICK_SECONDS
    starts = [0]
    for sample in range(len(edges) - 1):
        if edges[sample] - edges[starts[-1]] >= least_ticks and sample - starts[-1] >= 4:
            starts.append(sample)
    return np.array(starts)


def find_focus(ranks: int, window_starts: Array, intervals: int, *, has_counters: bool) -> Array:
    spacing = 1 if ranks <= FEW_RANKS else -(-ranks // RANKS_IN_FOCUS)
    windows = np.searchsorted(window_starts, np.arange(intervals), "right")
    turns, rests = np.divmod(windows - 1, 1 if has_counters or spacing == 1 else 2)
    return np.asarray((np.arange(ranks)[:, None] % spacing == (turns + 1) % spacing) & (rests == 0))


def time_in_phases(program: Program, edges: Array) -> Array:
    phases, intervals = len(program.phases), len(edges) - 1
    first_of_tick = np.repeat(np.arange(intervals) * phases, np.diff(edges))
    ticks = [
        np.bincount(first_of_tick + own[: edges[-1]], minlength=intervals * phases)
        for own in program.phase_at
    ]
    return np.array(ticks, np.float32).reshape(-1, intervals, phases) * np.float32(TICK_SECONDS)


def read_cpu_clocks(busy: Array, edges: Array, rng: np.random.Generator) -> Array:
    """A running thread's clock is as of the kernel's last timer tick."""
    step = round(CPU_CLOCK_SECONDS / TICK_SECONDS)
    last_timer = np.maximum(edges - (edges + rng.integers(step)) % step, 0)
    readings = []
    for own in busy:
        used = np.append(0, np.cumsum(own, dtype=float))
        is_running = np.append(own, 0)[edges] > 0
        readings.append(np.maximum.accumulate(used[np.where(is_running, last_timer, edges)]))
    return np.diff(readings) * TICK_SECONDS


def read_meter(joules: Array, edges: Array, rng: np.random.Generator) -> Array:
    """A reading is as of the meter's last update, so its error moves energy between intervals."""
    tick_ends = np.arange(len(joules) + 1) * TICK_SECONDS
    count = round(1.01 * tick_ends[-1] / METER_SECONDS)
    updates = np.append(0, np.cumsum(rng.normal(1, METER_JITTER, count)) * METER_SECONDS)
    steps = np.diff(np.interp(updates, tick_ends, np.append(0, np.cumsum(joules))))
    totals = np.append(0, np.cumsum(steps * rng.normal(1, METER_NOISE, count)))
    readings = totals[np.searchsorted(updates, edges * TICK_SECONDS, "right") - 1]
    return np.diff(np.round(readings // METER_JOULES * METER_JOULES * 1e6))


def by_rank(program: Program, by_cpu: Array) -> Array:
    ranks, threads = len(program.phase_at), len(program.work_at)
    return np.asarray(by_cpu[:threads].reshape(ranks, threads // ranks, -1).sum(axis=1))


def take_samples(program: Program, outcome: Outcome, rng: np.random.Generator) -> Samples:
    ranks, ticks = program.phase_at.shape
    edges = choose_edges(ranks, ticks, rng)
    has_neighbours = bool(outcome.busy[len(program.work_at) :].any())
    window_starts = find_window_starts(edges, ranks, has_neighbours=has_neighbours)

    def by_interval(amounts: Array) -> Array:
        return np.add.reduceat(amounts, edges[:-1], axis=1).astype(float)

    busy_seconds = by_interval(outcome.busy) * TICK_SECONDS
    idle_totals = np.cumsum(np.diff(edges) * TICK_SECONDS - busy_seconds, axis=1)
    idle_steps = np.floor(idle_totals / PROC_STAT_SECONDS + rng.random((len(idle_totals), 1)))
    return Samples(
        edges,
        window_starts,
        find_focus(ranks, window_starts, len(edges) - 1, has_counters=bool(outcome.counts)),
        time_in_phases(program, edges),
        time_in_phases(program, np.maximum(edges - round(METER_SECONDS / 2 / TICK_SECONDS), 0)),
        by_rank(program, read_cpu_clocks(outcome.busy[: len(program.work_at)], edges, rng)),
        {name: by_rank(program, by_interval(each)) for name, each in outcome.counts.items()},
        by_rank(program, busy_seconds),
        np.diff(idle_steps, prepend=0) * PROC_STAT_SECONDS,
        {
            "package": read_meter(outcome.package_joules, edges, rng),
            "dram": read_meter(outcome.dram_joules, edges, rng),
        },
    )


def sibling_seconds(machine: Machine, samples: Samples) -> Array:
    """By CPU and window, as the recorder works it out from /proc/stat."""
    seconds = samples.by_window(np.diff(samples.edges)) * TICK_SECONDS
    busy = np.maximum(1 - samples.by_window(samples.idle_seconds) / seconds, 0)
    return np.asarray(beside_busy_sibling(machine, busy) * seconds)
