"""A job as a loop of steps, unrolled into what each rank does in each tick of time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
TICK_SECONDS = 0.25e-3
START_SECONDS = 0.3  # asleep in MPI_Init


class Work(NamedTuple):
    """What one thread does. No counter is proportional to its watts."""

    watts: float  # above idle, alone on a large core at the base frequency
    instructions_per_cycle: float = 1
    gigabytes_per_second: float = 0
    busy: float = 1
    flops_per_second: float = 0
    read_bytes_per_second: float = 0
    stall_share: float = 0


SLEEP = Work(0, 0, 0, 0)


class Phase(NamedTuple):
    region: str | None = None
    call: str | None = None


@dataclass(frozen=True)
class Step:
    """A step in an MPI call lasts until its last rank has spent its milliseconds there."""

    phase: Phase
    works: Sequence[Work]  # one for each of as many equal groups of ranks
    milliseconds: float
    spread: float = 0  # of its length, both between ranks and between iterations
    is_serial: bool = False  # only a rank's first thread works
    ramp: float = 0  # the last rank takes this share longer than the first
    is_taken_by: Callable[[int], bool] = lambda _rank: True


def compute(region: str | None, work: Work, milliseconds: float, spread: float = 0.1) -> Step:
    return Step(Phase(region), [work], milliseconds, spread)


def wait(call: str, work: Work, milliseconds: float = 0.3) -> Step:
    return Step(Phase(call=call), [work], milliseconds, is_serial=True)


@dataclass
class Program:
    phases: list[Phase]
    phase_at: Array  # by rank and tick
    calls: Array  # by rank and phase
    works: list[Work]
    work_at: Array  # by thread and tick. A rank's threads are neighbours


def takers(steps: Sequence[Step], ranks: int) -> Array:
    """By step and rank."""
    return np.array([[step.is_taken_by(rank) for rank in range(ranks)] for step in steps])


def find_ends(loop: Sequence[Step], ranks: int, seconds: float, rng: np.random.Generator) -> Array:
    """When each rank leaves each step of each iteration."""
    habits = [
        rng.lognormal(0, step.spread / 2, ranks) * np.linspace(1, 1 + step.ramp, ranks)
        for step in loop
    ]
    ends, all_takers = [np.full(ranks, START_SECONDS)], takers(loop, ranks)
    while ends[-1].min() < seconds:
        for step, habit, takes in zip(loop, habits, all_takers, strict=True):
            end = ends[-1] + step.milliseconds * 1e-3 * habit * rng.lognormal(0, step.spread, ranks)
            ends.append(np.where(takes, end[takes].max() if step.phase.call else end, ends[-1]))
    return np.array(ends).T


def unroll(
    loop: Sequence[Step], ranks: int, threads: int, seconds: float, rng: np.random.Generator
) -> Program:
    steps = [wait("MPI_Init", SLEEP), *loop]
    phases = list(dict.fromkeys(step.phase for step in steps))
    works = list(dict.fromkeys(work for step in steps for work in step.works))
    phase_of_step = np.array([phases.index(step.phase) for step in steps], np.int16)
    middles = (np.arange(round(seconds / TICK_SECONDS)) + 0.5) * TICK_SECONDS
    phase_at, calls, work_at, takes = [], [], [], takers(steps, ranks)
    for rank, ends in enumerate(find_ends(loop, ranks, seconds, rng)):
        visit_at = np.searchsorted(ends, middles)
        step_of_visit = np.append(0, np.arange(visit_at[-1]) % len(loop) + 1)
        step_at = step_of_visit[visit_at]
        phase_at.append(phase_of_step[step_at])
        taken = step_of_visit[takes[step_of_visit, rank]]
        calls.append(np.bincount(phase_of_step[taken], minlength=len(phases)))
        own = [works.index(step.works[rank * len(step.works) // ranks]) for step in steps]
        others = np.where([step.is_serial for step in steps], works.index(SLEEP), own)
        work_at += [np.array(own, np.int16)[step_at]]
        work_at += [others.astype(np.int16)[step_at]] * (threads - 1)
    return Program(phases, np.array(phase_at), np.array(calls), works, np.array(work_at))
