"""What a tool adds to one MPI call."""

import json
import subprocess

from figures import differences, estimate, heading, line, ratios, verdict
from launching import BARE, OTHER_BUILD, Launcher, Tool, Words

FLOOR = "the least wrapper"

# The probe's name for each loop, and pwrwrap's limit in pairs of reads of the cycle counter.
LOOPS = [
    ("one kind over and over", "repeated", 0.7),
    ("polling with MPI_Testany", "spinning", 0.7),
    ("polling from two places in turn", "polling", 0.7),
    ("two kinds in turn", "mixed", 0.7),
    ("two kinds, on two threads", "threads", 0.7),
    ("two kinds with bytes", "sized", 0.7),
    ("with changing counts and partners", "changing", 1),
    ("with six derived types in turn", "derived", 1),
    ("two kinds in bursts", "spaced", 1.5),
    ("in bursts, with bytes", "spaced-sized", 1.5),
    ("in bursts, with changing counts and partners", "spaced-changing", 1.5),
]


def added_ns(
    launcher: Launcher, tools: list[Tool], ranks: int, program: Words, rounds: int = 0
) -> dict[str, list[float]]:
    """Also has the bare run's own time."""
    ns = launcher.in_turns(
        [BARE, *tools], lambda tool: launcher.run(tool, ranks, program).figure, rounds
    )
    bare = ns.pop(BARE.name)
    return {BARE.name: bare} | {name: differences(own, bare) for name, own in ns.items()}


def paired_ns(
    launcher: Launcher, tools: list[Tool], loop: str
) -> tuple[dict[str, list[float]], float]:
    """What each tool adds, and what two reads of the counter do. The probe finds both by itself."""
    clock_ns = []

    def own_ns(tool: Tool) -> float:
        outcome = launcher.run(tool, 1, [launcher.probe, loop])
        clock_ns.append(outcome.number("clock"))
        return outcome.figure

    ns = launcher.in_turns(tools, own_ns)
    return ns, estimate(clock_ns).median


def print_added(title: str, ns: dict[str, list[float]], clock_ns: float, limit: float) -> None:
    heading(f"Added to {title} (two reads of the cycle counter take {clock_ns:.1f} ns)")
    own = estimate(ns["pwrwrap"]).median
    seeing = []
    for name, values in ns.items():
        added = estimate(values)
        notes = [f"{added.median / clock_ns:.2f} x two reads"]
        if name == "pwrwrap":
            notes.append(verdict(own / clock_ns, limit, "g"))
        elif name == OTHER_BUILD:
            notes.append(f"pwrwrap adds {own / added.median:.2f} x that")
        elif name == FLOOR:
            notes.append("it has only sites and bytes, and in bursts their time")
        elif added.median > clock_ns / 4:
            seeing.append(added.median)
        else:
            notes = ["it misses these calls"]
        line(name, added.show("+.1f", " ns"), *notes)
    if seeing:
        share = own / min(seeing)
        line("over the fastest peer", f"{share:.3f}", verdict(share, 0.2, "g"))


def print_pingpong(launcher: Launcher) -> None:
    tools = [*launcher.builds(), *launcher.peers]
    ns = added_ns(launcher, tools, 2, [launcher.probe, "pingpong"], 3 * launcher.rounds)
    bare = ns.pop(BARE.name)
    heading(f"Added to the latency of one byte, {estimate(bare).show('.0f', ' ns')}")
    for name, own in ns.items():
        line(name, estimate(own).show("+.0f", " ns"), estimate(ratios(own, bare)).show("+.0%"))


def print_others(launcher: Launcher) -> None:
    heading("Added to")
    sampled = launcher.pwrwrap("--sample-source")
    ns, clock_ns = paired_ns(launcher, [sampled], "mixed")
    own = estimate(ns[sampled.name])
    line(
        "a call with sampled code",
        own.show("+.0f", " ns"),
        f"{own.median / clock_ns:.1f} x two reads",
    )
    done = subprocess.run([launcher.build / "bench/meter"], capture_output=True, timeout=300)
    meter = json.loads(done.stdout)
    line(
        "a meter's start and stop",
        f"{meter['added_ns']:+} ns",
        f"{meter['ratio']:.2f} x its sensors' reads",
        verdict(meter["added_ns"], 5000, "g"),
    )


def measure(launcher: Launcher) -> None:
    tools = [*launcher.builds(), *launcher.peers]
    for title, loop, limit in LOOPS:
        library = "bench/floor-timed.so" if loop.startswith("spaced") else "bench/floor.so"
        floor = Tool(FLOOR, ["env", f"LD_PRELOAD={launcher.build / library}"])
        print_added(f"a call: {title}", *paired_ns(launcher, [*tools, floor], loop), limit)
    ns, clock_ns = paired_ns(launcher, launcher.builds(), "region")
    print_added("a region's begin and end", ns, clock_ns, 2.5)
    fortran = launcher.build / "bench/probe-fortran"
    if fortran.exists():
        ns = added_ns(launcher, tools, 1, [fortran])
        del ns[BARE.name]
        print_added("a call: two kinds, from Fortran", ns, clock_ns, 0.7)
    print_pingpong(launcher)
    print_others(launcher)
