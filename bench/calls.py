"""What a tool adds to one MPI call."""

import json
import subprocess

from figures import differences, estimate, heading, line, ratios, verdict
from launching import BARE, Launcher, Tool, Words


def added_ns(
    launcher: Launcher, tools: list[Tool], ranks: int, program: Words, rounds: int = 0
) -> dict[str, list[float]]:
    """Also has the bare run's own time."""
    ns = launcher.in_turns(
        [BARE, *tools], lambda tool: launcher.run(tool, ranks, program).figure, rounds
    )
    bare = ns.pop(BARE.name)
    return {BARE.name: bare} | {name: differences(own, bare) for name, own in ns.items()}


def two_clock_reads_ns(launcher: Launcher) -> float:
    ways = [Tool("mixed", BARE.words), Tool("clocked", BARE.words)]
    ns = launcher.in_turns(
        ways, lambda way: launcher.run(way, 1, [launcher.probe, way.name]).figure
    )
    found = estimate(differences(ns["clocked"], ns["mixed"]))
    heading(f"Two reads of the cycle counter around a call: {found.show('.1f', ' ns')}")
    return found.median


def print_call(launcher: Launcher, title: str, program: Words, clock_ns: float) -> None:
    heading(f"Added to a call: {title}")
    ns = added_ns(launcher, [launcher.pwrwrap(), *launcher.peers], 1, program)
    own = estimate(ns["pwrwrap"])
    ratio = own.median / clock_ns
    line("pwrwrap", own.show("+.1f", " ns"), f"{ratio:.2f} x two reads", verdict(ratio, 1.5, "g"))
    peers = {peer.name: estimate(ns[peer.name]) for peer in launcher.peers if peer.name in ns}
    seeing = [peer.median for peer in peers.values() if peer.median > clock_ns / 4]
    for name, peer in peers.items():
        line(
            name, peer.show("+.1f", " ns"), *["it misses these calls"] * (peer.median not in seeing)
        )
    if seeing:
        share = own.median / min(seeing)
        line("over the fastest peer", f"{share:.3f}", verdict(share, 0.2, "g"))


def print_pingpong(launcher: Launcher) -> None:
    tools = [launcher.pwrwrap(), *launcher.peers]
    ns = added_ns(launcher, tools, 2, [launcher.probe, "pingpong"], 3 * launcher.rounds)
    bare = ns.pop(BARE.name)
    heading(f"Added to the latency of one byte, {estimate(bare).show('.0f', ' ns')}")
    for name, own in ns.items():
        line(name, estimate(own).show("+.0f", " ns"), estimate(ratios(own, bare)).show("+.0%"))


def print_others(launcher: Launcher, clock_ns: float) -> None:
    heading("Added to")
    for title, tool, what in (
        ("a region's begin and end", launcher.pwrwrap(), "region"),
        ("a call with sampled code", launcher.pwrwrap("--sample-source"), "mixed"),
    ):
        own = estimate(added_ns(launcher, [tool], 1, [launcher.probe, what])[tool.name])
        line(title, own.show("+.0f", " ns"), f"{own.median / clock_ns:.1f} x two reads")
    done = subprocess.run([launcher.build / "bench/meter"], capture_output=True, timeout=300)
    meter = json.loads(done.stdout)
    line(
        "a meter's start and stop",
        f"{meter['added_ns']:+} ns",
        f"{meter['ratio']:.2f} x its sensors' reads",
        verdict(meter["added_ns"], 5000, "g"),
    )


def measure(launcher: Launcher) -> None:
    clock_ns = two_clock_reads_ns(launcher)
    print_call(launcher, "C, one kind over and over", [launcher.probe, "repeated"], clock_ns)
    print_call(launcher, "C, two kinds in turn", [launcher.probe, "mixed"], clock_ns)
    print_call(launcher, "C, two kinds with bytes", [launcher.probe, "sized"], clock_ns)
    print_call(launcher, "two kinds in bursts", [launcher.probe, "spaced"], clock_ns)
    print_call(launcher, "two kinds, on two threads", [launcher.probe, "threads"], clock_ns)
    fortran = launcher.build / "bench/probe-fortran"
    if fortran.exists():
        print_call(launcher, "two kinds, from Fortran", [fortran], clock_ns)
    print_pingpong(launcher)
    print_others(launcher, clock_ns)
