"""The machines and the jobs. A seed draws each job's watts, counts and lengths anew."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .physics import DEFAULT_EVENTS, Machine
from .program import SLEEP, Phase, Step, Work, compute, wait

Random = np.random.Generator
Loop = Callable[[Random], list[Step]]


@dataclass(frozen=True)
class Scenario:
    title: str
    machine: Machine
    loop: Loop
    ranks: int
    threads: int = 1
    neighbour: Loop | None = None  # a process of another job on each of the remaining CPUs
    programs: int = 1  # with a command each, on as many equal runs of ranks


def any_work(rng: Random) -> Work:
    return Work(rng.uniform(1.2, 3.8), rng.uniform(0.3, 3), 3 * rng.random() ** 2)


def polling(rng: Random) -> Work:
    return Work(rng.uniform(0.8, 1.6), rng.uniform(0.8, 2))


def solver(milliseconds: float, *, sleeps: bool = False) -> Loop:
    """Four regions and two collective calls in an iteration of about that length."""

    def loop(rng: Random) -> list[Step]:
        lengths, spin = rng.dirichlet([4] * 4) * milliseconds, polling(rng)
        steps = [
            compute(f"region-{i}", any_work(rng), length, rng.uniform(0.03, 0.25))
            for i, length in enumerate(lengths)
        ]
        steps.insert(2, wait("MPI_Alltoall", spin, 0.02 * milliseconds))
        return [*steps, wait("MPI_Allreduce", SLEEP if sleeps else spin, 0.02 * milliseconds)]

    return loop


def coupled(rng: Random) -> list[Step]:
    """Three codes in one job, with no regions to tell them apart."""
    steps = Step(Phase(), [any_work(rng) for _ in range(3)], 50, 0.05, ramp=0.3)
    return [steps, wait("MPI_Allreduce", polling(rng))]


def particles_and_mesh(rng: Random) -> list[Step]:
    """Every fourth rank works on a mesh, for just as long as the others do on particles.

    One region holds it all."""
    spin = polling(rng)

    def part(call: str, count: int, is_taken_by: Callable[[int], bool]) -> list[Step]:
        steps = [compute(None, any_work(rng), 30 / count), wait(call, spin)]
        return [replace(step, is_taken_by=is_taken_by) for step in steps] * count

    loop = [
        *part("MPI_Sendrecv", 2, lambda rank: rank % 4 < 3),
        *part("MPI_Alltoall", 3, lambda rank: rank % 4 == 3),
        wait("MPI_Allreduce", spin),
    ]
    return [replace(step, phase=Phase("step", step.phase.call)) for step in loop]


def threaded(rng: Random) -> list[Step]:
    return [
        Step(Phase("setup"), [any_work(rng)], 8, 0.1, is_serial=True),
        compute("solve", any_work(rng), 35),
        compute("write", SLEEP, 10),
        compute("update", any_work(rng), 15),
        wait("MPI_Allreduce", polling(rng)),
    ]


def many_regions(rng: Random) -> list[Step]:
    """120 regions, each near one of eight kinds."""
    kinds, spin, steps = [any_work(rng) for _ in range(8)], polling(rng), []
    for i in range(120):
        work = Work(*np.array(kinds[rng.integers(8)][:3]) * rng.lognormal(0, 0.12, 3))
        steps += [compute(f"kernel-{i}", work, rng.uniform(1, 8), 0.08)]
        steps += [wait("MPI_Allreduce", spin)] * (i % 8 == 7)
    return steps


def bursts(rng: Random) -> list[Step]:
    return [compute(None, any_work(rng), 330), wait("MPI_Barrier", SLEEP, 150)]


def imbalanced(rng: Random) -> list[Step]:
    step = Step(Phase(), [Work(rng.uniform(10, 16))], 15, 0.2, ramp=1.5)
    return [step, wait("MPI_Allreduce", Work(rng.uniform(4, 7)))]


def short_regions(rng: Random) -> list[Step]:
    return [
        compute("dense", Work(rng.uniform(12, 18)), 7, 0.2),
        compute("stream", Work(rng.uniform(6, 9), 0.5, 10), 4, 0.2),
        compute("write", SLEEP, 3, 0.2),
        wait("MPI_Barrier", Work(5)),
    ]


def blurred(rng: Random) -> list[Step]:
    return [
        compute("dense", Work(rng.uniform(12, 18)), 0.25, 0),
        compute("stream", Work(rng.uniform(6, 9)), 0.25, 0),
    ]


DESKTOP = Machine(2, 12, dram_watts=2, wake_watts=2)
SERVER = Machine(64, 120)
COUNTED = replace(SERVER, events=DEFAULT_EVENTS)
THREADED = Machine(64, 70, second_thread=0.3)
CAPPED = Machine(32, 60, limit_watts=140)
HYBRID = Machine(24, 15, dram_watts=3, wake_watts=4, small_share=0.5)

SCENARIOS = {
    "usual": Scenario("64 ranks, iterations of 60 ms", SERVER, solver(60), 64),
    "counted": Scenario("The same, with counters", COUNTED, solver(60), 64),
    "quick": Scenario("64 ranks, iterations of 6 ms", SERVER, solver(6), 64),
    "wide": Scenario(
        "256 ranks on 128 cores", Machine(256, 220, second_thread=0.3), solver(100), 256
    ),
    "smt": Scenario("Two ranks a core, asleep in MPI", THREADED, solver(80, sleeps=True), 64),
    "turbo": Scenario(
        "12 ranks of 4 threads under turbo, with counters",
        Machine(48, 60, turbo=0.3, exponent=2.2, events=DEFAULT_EVENTS),
        threaded,
        12,
        threads=4,
    ),
    "capped": Scenario(
        "At a power cap, with counters", replace(CAPPED, events=DEFAULT_EVENTS), solver(150), 32
    ),
    "capped-blind": Scenario("At a power cap, without", CAPPED, solver(150), 32),
    "small-cores": Scenario(
        "Large and small cores, with counters",
        replace(HYBRID, events=DEFAULT_EVENTS),
        solver(50),
        24,
    ),
    "coupled": Scenario("Three coupled codes, no regions", Machine(48, 100), coupled, 48),
    "programs": Scenario("The same as three programs", Machine(48, 100), coupled, 48, programs=3),
    "mesh": Scenario(
        "Every fourth rank has a role of its own", Machine(48, 100), particles_and_mesh, 48
    ),
    "regions": Scenario(
        "120 regions, with counters", Machine(32, 50, events=DEFAULT_EVENTS), many_regions, 32
    ),
    "warming": Scenario(
        "12 ranks on 64 cores that warm quickly",
        replace(SERVER, leakage=0.12, warming_seconds=4),
        solver(200),
        12,
    ),
    "neighbour": Scenario(
        "24 ranks beside another job", Machine(48, 80), solver(60), 24, neighbour=bursts
    ),
    "imbalance": Scenario("2 ranks, one mostly waiting", DESKTOP, imbalanced, 2),
    "short": Scenario("2 ranks, regions of 3 to 7 ms", DESKTOP, short_regions, 2),
    "blurred": Scenario("2 ranks, regions of 0.25 ms in fixed proportion", DESKTOP, blurred, 2),
}
