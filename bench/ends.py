"""What a job waits for at its start and end, and what it asks of the file system."""

import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from figures import differences, estimate, heading, line, ratios, verdict
from launching import BARE, MPIRUN, Launcher, Tool, Words

FULL_NODE = 128
MOST_OF_OTHER = 0.55  # of the time that the pwrwrap of --against takes
OTHER = "the other pwrwrap"

DATA_CALLS = ("read", "pread64", "write", "pwrite64", "writev", "fallocate", "fadvise64")
OTHER_CALLS = ("close", "fsync", "fstat", "ftruncate", "getdents64")


def other_pwrwrap(launcher: Launcher) -> list[Tool]:
    prefix = launcher.other_prefix
    return [Tool(OTHER, [prefix / "bin/pwrwrap", "-o", "run"])] if prefix else []


def against_other(name: str, seconds: dict[str, list[float]]) -> list[str]:
    if OTHER not in seconds or name == OTHER or not name.startswith("pwrwrap"):
        return []
    ratio = estimate(seconds[name]).median / estimate(seconds[OTHER]).median
    return [f"{ratio:.2f} of the other's", verdict(ratio, MOST_OF_OTHER, ".2f")]


def print_start_and_end(launcher: Launcher) -> None:
    seconds = launcher.in_turns(
        [BARE, launcher.pwrwrap(), *other_pwrwrap(launcher), *launcher.peers],
        lambda tool: launcher.run(tool, 2, [launcher.probe]).seconds,
        6 * launcher.rounds,
    )
    bare = seconds.pop(BARE.name)
    heading(f"Added to the start and end of an empty job, {estimate(bare).show('.2f', ' s')}")
    added = {name: differences(own, bare) for name, own in seconds.items()}
    for name, own in added.items():
        milliseconds = estimate(1e3 * step for step in own)
        slower = estimate(ratio - 1 for ratio in ratios(seconds[name], bare))
        line(
            name, milliseconds.show("+.0f", " ms"), slower.show("+.1%"), *against_other(name, added)
        )


def stamping(word: str) -> Words:
    """Runs the words that follow, and then prints the time."""
    return ["bash", "-c", f'"$@"; LC_ALL=C; echo {word} $EPOCHREALTIME', "bash"]


def seconds_of_end(launcher: Launcher, tool: Tool, ranks: int, work: Words) -> float:
    """From the end of the last rank's program until that rank is gone."""
    around = Tool(tool.name, [*stamping("gone"), *tool.words])
    program = [*stamping("ended"), launcher.probe, *work]
    output = launcher.run(around, ranks, program).output
    ended, gone = (
        max(map(float, re.findall(rf"^{word} (\S+)$", output, re.MULTILINE)))
        for word in ("ended", "gone")
    )
    return gone - ended


def print_end(launcher: Launcher, ranks: int, work: Words, rounds: int) -> None:
    tools = [launcher.pwrwrap(), launcher.pwrwrap("--files", "node"), *other_pwrwrap(launcher)]
    seconds = launcher.in_turns(
        tools, lambda tool: seconds_of_end(launcher, tool, ranks, work), rounds
    )
    heading(f"The end with {ranks} ranks on a node")
    for name, own in seconds.items():
        line(
            name,
            estimate(1e3 * each for each in own).show(".0f", " ms"),
            *against_other(name, seconds),
        )


def count_calls(command: Words, run: Path) -> Counter[str]:
    """The system calls of all its processes on the run's folder and the files in it."""
    log = run.with_name("calls.log")
    traced = ",".join(["%file", *(f"?{name}" for name in DATA_CALLS + OTHER_CALLS)])
    strace: Words = ["strace", "-f", "-y", "--seccomp-bpf", "-s0", "-e", traced, "-o", log]
    subprocess.run([*strace, *command], check=True, capture_output=True, timeout=900)
    pattern = rf"^\d+ +(?!execve)(\w+)\(.*{re.escape(str(run))}"
    return Counter(re.findall(pattern, log.read_text(errors="replace"), re.MULTILINE))


def show_calls(calls: Counter[str]) -> list[str]:
    data = sum(calls[name] for name in DATA_CALLS)
    return [f"{calls.total() - data} on metadata ({calls['fsync']} syncs)", f"{data} on data"]


def print_file_operations(launcher: Launcher) -> None:
    if not shutil.which("strace"):
        heading("strace is not installed, so file operations are not counted")
        return
    heading(f"File operations of a short job with {FULL_NODE} ranks on a node")
    for files in ("rank", "node"):
        run = launcher.scratch / f"files-by-{files}"
        mpirun = [MPIRUN, "--oversubscribe", "--bind-to", "none", "-n", str(FULL_NODE)]
        wrapper: Words = [launcher.build / "pwrwrap", "--quiet", "--files", files, "-o", run]
        job = count_calls([*mpirun, *wrapper, "true"], run)
        line(f"--files {files}", *show_calls(job), f"{len(list(run.iterdir()))} files")
        line("  its merge", *show_calls(count_calls([launcher.build / "pwrwrap-merge", run], run)))


def measure(launcher: Launcher) -> None:
    print_start_and_end(launcher)
    print_end(launcher, 2, [], 3 * launcher.rounds)
    print_end(launcher, FULL_NODE, ["work", "2"], launcher.rounds)
    print_file_operations(launcher)
