"""Jobs that can be played at any clock. A seed draws each one's processor and loops anew."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .clock_physics import Code, Gpu, Kernel, Processor
from .physics import DEFAULT_EVENTS, Machine

Random = np.random.Generator

WITHOUT_STALLS = (*DEFAULT_EVENTS, "flops", "bytes-read")
WITH_STALLS = (*WITHOUT_STALLS, "memory-stalls")
DECLARED = ()


class Region(NamedTuple):
    code: Code
    milliseconds: float  # at the base frequency
    ramp: float = 0


@dataclass(frozen=True)
class ClockJob:
    title: str
    regions: Callable[[Random], list[Region]]
    events: tuple[str, ...]  # with none, the program declares its work
    kernels: Callable[[Random], list[Kernel]] | None = None  # the GPU's clock is then what changes
    ranks: int = 32


def any_processor(rng: Random, cpus: int, events: tuple[str, ...]) -> Processor:
    machine = Machine(cpus, cpus * rng.uniform(1.3, 2.4), wake_watts=cpus / 4, events=events)
    bandwidth = cpus * rng.uniform(2.5e9, 5e9)
    return Processor(
        machine, bandwidth, *rng.uniform([0.3, 0.7, 0.1, 5e-11], [0.6, 0.85, 0.3, 2e-10])
    )


def any_gpu(rng: Random) -> Gpu:
    return Gpu(*rng.uniform([45, 220, 50, 0.72, 0.62], [80, 300, 100, 0.85, 0.8]))


def with_usual_voltage(processor: Processor, gpu: Gpu) -> tuple[Processor, Gpu]:
    """A core's power follows the published 1.75th power of its clock. A GPU is mid-range."""
    return (
        replace(processor, voltage_slope=0.41, lowest_voltage=0.78),
        replace(gpu, lowest_voltage=0.785, knee_share=0.71),
    )


def streaming(rng: Random) -> Code:
    return Code(rng.uniform(4, 12), 8, rng.uniform(3, 4), rng.uniform(8, 14), rng.uniform(0, 0.33))


def dense(rng: Random) -> Code:
    cycles = rng.uniform(2000, 8000)
    return Code(cycles, cycles * rng.uniform(8, 14), rng.uniform(3, 4.5))


def balanced(rng: Random) -> Code:
    """Near the ridge, where either need may be the greater."""
    cycles = rng.uniform(25, 70)
    return Code(cycles, cycles * rng.uniform(2, 9), rng.uniform(2.5, 4), rng.uniform(5, 10))


def chasing(rng: Random) -> Code:
    return Code(rng.uniform(30, 150), 4, rng.uniform(2, 3), rng.uniform(1, 2), 0.1, 0.2)


def only(code: Callable[[Random], Code], ramp: float = 0) -> Callable[[Random], list[Region]]:
    return lambda rng: [Region(code(rng), 50, ramp)]


def mixed(rng: Random) -> list[Region]:
    lengths = rng.dirichlet([4] * 4) * 120
    codes = [streaming(rng), dense(rng), streaming(rng), balanced(rng)]
    return [Region(code, length) for code, length in zip(codes, lengths, strict=True)]


def host(rng: Random) -> list[Region]:
    return [Region(dense(rng), rng.uniform(3, 10))]


def kernels(*core_shares: tuple[float, float]) -> Callable[[Random], list[Kernel]]:
    """Each has a range for what its cores need, over what its memory needs."""

    def draw(rng: Random) -> list[Kernel]:
        ratios = [rng.uniform(*share) for share in core_shares]
        return [Kernel(*np.array([r, 1]) / max(r, 1) * rng.uniform(0.02, 0.04)) for r in ratios]

    return draw


CLOCK_JOBS = {
    "stream": ClockJob("Streaming, with stalls", only(streaming), WITH_STALLS),
    "stream-amd": ClockJob("Streaming, without", only(streaming), WITHOUT_STALLS),
    "stream-declared": ClockJob("Streaming, declared", only(streaming), DECLARED),
    "dense": ClockJob("Dense arithmetic, default counters", only(dense), DEFAULT_EVENTS),
    "ridge": ClockJob("Near the ridge, with stalls", only(balanced), WITH_STALLS),
    "chase": ClockJob("Chasing pointers, with stalls", only(chasing), WITH_STALLS),
    "mixed": ClockJob("Four unlike regions, with stalls", mixed, WITH_STALLS),
    "mixed-amd": ClockJob("The same, without", mixed, WITHOUT_STALLS),
    "mixed-declared": ClockJob("The same, declared", mixed, DECLARED),
    "waiting": ClockJob("Dense and imbalanced, declared", only(dense, ramp=1.5), DECLARED),
    "gpu-stream": ClockJob("GPU, streaming", host, DEFAULT_EVENTS, kernels((0.1, 0.4)), 2),
    "gpu-dense": ClockJob("GPU, dense", host, DEFAULT_EVENTS, kernels((3, 8)), 2),
    "gpu-mixed": ClockJob(
        "GPU, both", host, DEFAULT_EVENTS, kernels((0.1, 0.4), (3, 8), (0.5, 1.5)), 2
    ),
}
