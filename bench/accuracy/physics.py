"""What a socket draws. docs/reference/figures.md says which of its numbers have a source."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .program import SLEEP, TICK_SECONDS, Array, Program

BASE_HZ = 2.2e9
DRAM_WATTS_PER_GIGABYTE_A_SECOND = 0.1
MISSES_PER_GIGABYTE = 5e6  # prefetching hides the rest
SMALL_CORE_WATTS, SMALL_CORE_HZ, SMALL_CORE_INSTRUCTIONS = 0.4, 0.75, 0.7  # of a large core's
SIBLING_SLOWDOWN = 0.35
DRIFT_TICKS = 50
DEFAULT_EVENTS = ("cycles", "instructions", "cache-misses")


@dataclass(frozen=True)
class Machine:
    cpus: int
    static_watts: float
    dram_watts: float = 8
    wake_watts: float = 15  # the step out of idle
    leakage: float = 0.1  # what a hot socket adds to its static power
    warming_seconds: float = 20
    turbo: float = 0  # how much faster a lone core runs than all together
    exponent: float = 1.75  # of power over frequency
    limit_watts: float = 0
    second_thread: float | None = None  # what a core's lesser thread adds, of its own; None: no SMT
    small_share: float = 0  # of the CPUs, at the end
    core_spread: float = 0.03  # by which cores differ
    drift: float = 0.03  # by which a thread's power and counts wander, each in its own way
    events: tuple[str, ...] = ()  # that it counts
    hz: float = BASE_HZ  # for its counts; clock_physics.py says what another would change

    @property
    def is_small(self) -> Array:
        return np.arange(self.cpus) >= round(self.cpus * (1 - self.small_share))


@dataclass
class Outcome:
    """Each array has a column for each tick."""

    package_joules: Array
    dram_joules: Array
    busy: Array  # by CPU, as are the next two
    joules: Array  # the truth: what its work has drawn, and an equal part of the static power
    counts: dict[str, Array]


def beside_busy_sibling(machine: Machine, busy: Array) -> Array:
    if machine.second_thread is None:
        return np.zeros_like(busy)
    return np.repeat(busy[::2] * busy[1::2], 2, axis=0)


def share_cores(watts: Array, second_thread: float) -> Array:
    """Both threads of a core get less, in proportion."""
    first, second = watts[::2], watts[1::2]
    together = np.maximum(first, second) + second_thread * np.minimum(first, second)
    return np.asarray(watts * np.repeat(together / np.maximum(first + second, 1e-9), 2, axis=0))


def find_static_watts(machine: Machine, load: Array) -> Array:
    heat, heats = 0.0, []
    for level in load.tolist():
        heat += (level - heat) * TICK_SECONDS / machine.warming_seconds
        heats.append(heat)
    return machine.static_watts * (1 + machine.leakage * np.array(heats, np.float32))


def find_speed(machine: Machine, load: Array, asked_watts: Array, fixed_watts: Array) -> Array:
    """The frequency over the base frequency. Turbo and caps change no step's length."""
    speed = 1 + machine.turbo * (1 - load)
    if machine.limit_watts:
        allowed = (machine.limit_watts - fixed_watts) / np.maximum(asked_watts, 1e-9)
        speed = np.minimum(speed, allowed ** (1 / machine.exponent))
    return np.asarray(speed, np.float32)


def play(machine: Machine, programs: list[Program], rng: np.random.Generator) -> Outcome:
    """The programs' threads take the CPUs in order."""
    ticks = programs[0].work_at.shape[1]

    def by_cpu(quantity: str) -> Array:
        rows = [
            np.array([getattr(work, quantity) for work in each.works], np.float32)[each.work_at]
            for each in programs
        ]
        spare = machine.cpus - sum(map(len, rows))
        return np.concatenate([*rows, np.full((spare, ticks), getattr(SLEEP, quantity), "f4")])

    def drift() -> Array:
        """One part is common to all CPUs, so that it does not average out."""
        noise = rng.standard_normal((machine.cpus + 1, ticks // DRIFT_TICKS + 1), np.float32)
        return np.repeat(1 + machine.drift * (noise[1:] + noise[0]), DRIFT_TICKS, axis=1)[:, :ticks]

    def if_small(factor: float) -> Array:
        return np.where(machine.is_small, factor, 1).astype(np.float32)[:, None]

    busy, gigabytes = by_cpu("busy"), by_cpu("gigabytes_per_second") * drift() * TICK_SECONDS
    quality = rng.normal(1, machine.core_spread, (machine.cpus, 1)).astype(np.float32)
    watts = by_cpu("watts") * drift() * (quality * if_small(SMALL_CORE_WATTS))
    if machine.second_thread is not None:
        watts = share_cores(watts, machine.second_thread)
    busy_cpus = busy.sum(axis=0)
    static = find_static_watts(machine, busy_cpus / machine.cpus)
    speed = find_speed(
        machine, busy_cpus / machine.cpus, watts.sum(axis=0), static + machine.wake_watts
    )
    watts = watts * speed**machine.exponent + busy * (machine.wake_watts / np.maximum(busy_cpus, 1))
    package = (watts + static / machine.cpus) * TICK_SECONDS
    dram = DRAM_WATTS_PER_GIGABYTE_A_SECOND * gigabytes
    dram += machine.dram_watts / machine.cpus * TICK_SECONDS

    counts = {}
    if machine.events:
        cycles = busy * speed * (if_small(SMALL_CORE_HZ) * (machine.hz * TICK_SECONDS))
        per_cycle = by_cpu("instructions_per_cycle") * drift() * if_small(SMALL_CORE_INSTRUCTIONS)
        per_cycle = per_cycle * (1 - SIBLING_SLOWDOWN * beside_busy_sibling(machine, busy))
        counters: dict[str, Callable[[], Array]] = {
            "cycles": lambda: cycles,
            "instructions": lambda: cycles * per_cycle,
            "cache-misses": lambda: gigabytes * MISSES_PER_GIGABYTE,
            "flops": lambda: by_cpu("flops_per_second") * drift() * TICK_SECONDS,
            "bytes-read": lambda: by_cpu("read_bytes_per_second") * drift() * TICK_SECONDS,
            "memory-stalls": lambda: cycles * by_cpu("stall_share") * drift(),
        }
        counts = {name: counters[name]() for name in machine.events}
    return Outcome(package.sum(0, float), dram.sum(0, float), busy, package + dram, counts)
