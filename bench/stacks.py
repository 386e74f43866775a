"""What samples of code cost the recorder, and what that comes to on a node of 256 ranks."""

from figures import estimate, heading, line, verdict
from launching import CORES, Launcher

SECONDS, MOST_ROUNDS = 2, 5

# As recorder/stacks has them for such a node. It has two sockets, which share the work.
FULL_NODE_SAMPLES, FULL_NODE_STACKS, SOCKETS = 256 * 61, 1000, 2


def recorder_cost(launcher: Launcher, hz: int) -> tuple[float, int, int]:
    """CPU seconds, samples and stacks."""
    tool = launcher.pwrwrap("--sample-rate", str(hz))
    launcher.run(tool, min(CORES, 2), [launcher.probe, "work", str(SECONDS)])
    report = launcher.report()
    sampling = report["sampling"]
    return report["nodes"][0]["recorder_cpu_seconds"], sampling["samples"], sampling["stacks"]


def costs_us(launcher: Launcher) -> tuple[float, float]:
    """Of a sample, and of its stack. The two higher rates have about as many stacks."""
    rare, usual, frequent = (recorder_cost(launcher, hz) for hz in (10, 397, 10000))
    sample = (frequent[0] - usual[0]) / (frequent[1] - usual[1])
    return sample * 1e6, ((usual[0] - rare[0]) / (usual[2] - rare[2]) - sample) * 1e6


def measure(launcher: Launcher) -> None:
    costs = [costs_us(launcher) for _ in range(min(launcher.rounds, MOST_ROUNDS))]
    share = estimate(
        (sample * FULL_NODE_SAMPLES + stack * FULL_NODE_STACKS) / 1e6 / SOCKETS
        for sample, stack in costs
    )
    heading("What samples of code cost the recorder")
    line("a sample", estimate(sample for sample, _ in costs).show(".2f", " us"))
    line("unwinding its stack", estimate(stack for _, stack in costs).show(".1f", " us"))
    line(
        "256 ranks, extrapolated",
        f"{share.show('.1%')} of one core of each socket",
        verdict(share.median, 0.02, ".0%"),
    )
