"""What a clock does to a loop's time and power, from cycles, queues and voltages.

Nothing here is a formula of pwrwrap's prediction. The numbers are plausible ones, not measurements.
"""

from dataclasses import dataclass, replace
from math import exp
from typing import Any, NamedTuple

from .physics import BASE_HZ, Machine
from .program import Work

LINE_BYTES = 64
PEAK_FLOPS_PER_CYCLE = 16
CACHE_CYCLES, MEMORY_SECONDS = 40, 80e-9  # a miss passes the core's caches, and then the rest
STALLED_ACTIVITY = 0.45  # of its power, which a core still draws while it waits
STALLS_SEEN = 0.9  # a counter misses those for stores and prefetches


class Code(NamedTuple):
    """A loop, for each line that it reads from memory."""

    cycles: float  # that the core needs
    flops: float
    watts: float  # of a core that never waits, at the base frequency
    misses_at_once: float = 10
    written_share: float = 0.3  # lines that go back to memory
    hidden_share: float = 0.7  # of the shorter of computing and waiting, which the longer hides


@dataclass(frozen=True)
class Processor:
    machine: Machine  # at the base frequency
    bytes_per_second: float
    voltage_slope: float  # the share by which the voltage falls from the base frequency to 0 Hz
    lowest_voltage: float  # of that at the base frequency
    leaking_share: float  # of the static power, which follows the cores' voltage
    uncore_joules_per_byte: float

    def voltage(self, hz: float) -> float:
        return max(1 - self.voltage_slope * (1 - hz / BASE_HZ), self.lowest_voltage)

    def machine_at(self, hz: float) -> Machine:
        voltage = self.voltage(hz)
        leakage = 1 + self.leaking_share * (voltage * exp(1.5 * (voltage - 1)) - 1)
        return replace(self.machine, hz=hz, static_watts=self.machine.static_watts * leakage)

    def seconds_per_line(self, code: Code, hz: float, cores: int) -> float:
        """Cores take turns at one memory: a closed queueing network, by mean value analysis."""
        computing = code.cycles / hz
        waiting = (CACHE_CYCLES / hz + MEMORY_SECONDS) / code.misses_at_once
        away = computing + waiting - code.hidden_share * min(computing, waiting)
        service = LINE_BYTES * (1 + code.written_share) / self.bytes_per_second
        queue, seconds = 0.0, away
        for count in range(1, cores + 1):
            seconds = away + service * (1 + queue)
            queue = count * (seconds - away) / seconds
        return seconds

    def work(self, code: Code, hz: float, cores: int) -> Work:
        seconds = self.seconds_per_line(code, hz, cores)
        running = code.cycles / hz / seconds
        read = LINE_BYTES / seconds
        moved = read * (1 + code.written_share)
        watts = self.core_watts(code.watts * (running + STALLED_ACTIVITY * (1 - running)), hz)
        watts += self.uncore_joules_per_byte * moved
        stalls = STALLS_SEEN * (1 - running)
        return Work(watts, 2 * running, moved * 1e-9, 1, code.flops / seconds, read, stalls)

    def core_watts(self, base_watts: float, hz: float) -> float:
        return base_watts * self.voltage(hz) ** 2 * hz / BASE_HZ

    def ceilings(self) -> dict[str, Any]:
        """What the doctor would find. Its slowest loop names three lines for four that move."""

        def peaks(cores: int) -> dict[str, float]:
            def named_bytes(written_share: float) -> float:
                code = Code(2, 0, 0, misses_at_once=14, written_share=written_share)
                return cores * LINE_BYTES / self.seconds_per_line(code, BASE_HZ, cores)

            return {
                "flops_per_second": cores * PEAK_FLOPS_PER_CYCLE * BASE_HZ,
                "bytes_per_second": named_bytes(0),
                "slowest_bytes_per_second": named_bytes(1 / 3),
            }

        about = {"cpu_model": "", "mhz": BASE_HZ * 1e-6, "one_core": peaks(1)}
        return about | peaks(self.machine.cpus)


class Kernel(NamedTuple):
    """What a GPU's cores need at their highest clock, and what its memory needs."""

    core_seconds: float
    memory_seconds: float


class GpuStep(NamedTuple):
    seconds: float
    joules: float  # above idle
    memory_seconds: float


@dataclass(frozen=True)
class Gpu:
    idle_watts: float
    core_watts: float  # with every unit at work, at the highest clock
    memory_watts: float
    lowest_voltage: float  # of the highest
    knee_share: float  # of the highest clock, from where the voltage rises in a line
    most_mhz: float = 1410
    limit_watts: float = 400

    def run(self, kernels: list[Kernel], mhz: float) -> GpuStep:
        """Within a kernel, many threads hide most of the lesser need. Kernels do not overlap."""
        share = mhz / self.most_mhz
        rise = max(share - self.knee_share, 0) / (1 - self.knee_share)
        voltage = self.lowest_voltage + (1 - self.lowest_voltage) * rise
        needs = [(kernel.core_seconds / share, kernel.memory_seconds) for kernel in kernels]
        seconds = sum(max(need) + 0.15 * min(need) for need in needs)
        running, memory_seconds = (sum(need) for need in zip(*needs, strict=True))
        active = running + 0.3 * (seconds - running)
        joules = self.core_watts * voltage**2 * share * active + self.memory_watts * memory_seconds
        return GpuStep(seconds, joules, memory_seconds)
