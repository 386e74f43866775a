"""Starts programs bare, under pwrwrap and under other tools, in turns."""

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

MPIRUN = shutil.which("mpirun.openmpi") or "mpirun"
CORES = len(os.sched_getaffinity(0))
ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
}

Words = Sequence[str | Path]


class Tool(NamedTuple):
    name: str
    words: Words  # before the program. Each has one exec, so that the bare run has one too


BARE = Tool("bare", ["env"])
OTHER_BUILD = "the other build"


class Outcome(NamedTuple):
    output: str
    seconds: float

    def number(self, name: str) -> float:
        return float(re.findall(rf"^{name} (\S+)", self.output, re.MULTILINE)[0])

    @property
    def figure(self) -> float:
        return self.number("figure")


@dataclass
class Launcher:
    build: Path
    scratch: Path
    rounds: int
    peers: list[Tool] = field(default_factory=list)
    other_prefix: Path | None = None  # where another build of pwrwrap is installed

    @property
    def folder(self) -> Path:
        """The programs' working folder. It is emptied for each, since tools leave files there."""
        return self.scratch / "work"

    @property
    def probe(self) -> Path:
        return self.build / "bench/probe"

    def pwrwrap(self, *options: str) -> Tool:
        return Tool(
            " ".join(["pwrwrap", *options]), [self.build / "pwrwrap", "-o", "run", *options]
        )

    def builds(self) -> list[Tool]:
        """This pwrwrap, and the other one if there is one."""
        others = [self.other_prefix / "bin/pwrwrap"] if self.other_prefix else []
        return [self.pwrwrap(), *(Tool(OTHER_BUILD, [path, "-o", "run"]) for path in others)]

    def start(
        self, tool: Tool, ranks: int, program: Words, files: dict[str, str] | None = None
    ) -> subprocess.Popen[str]:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        for name, text in (files or {}).items():
            (self.folder / name).write_text(text)
        binding = "hwthread" if 1 < ranks <= CORES else "none"
        mpirun = [MPIRUN, "--oversubscribe", "--bind-to", binding, "-n", str(ranks)]
        return subprocess.Popen(
            ["timeout", "900", *mpirun, *tool.words, *program],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(
        self, tool: Tool, ranks: int, program: Words, files: dict[str, str] | None = None
    ) -> Outcome:
        job = self.start(tool, ranks, program, files)
        start = time.perf_counter()
        return Outcome(finish(job), time.perf_counter() - start)

    def report(self) -> Any:
        """Of the last run."""
        command: Words = [self.build / "pwrwrap-report", "--format", "json", self.folder / "run"]
        return json.loads(subprocess.check_output(command, timeout=300))

    def in_turns(
        self, tools: list[Tool], measure: Callable[[Tool], float], rounds: int = 0
    ) -> dict[str, list[float]]:
        """The order rotates, so that drift meets all alike. A peer that fails is left out."""
        figures: dict[str, list[float]] = {tool.name: [] for tool in tools}
        for turn in range(rounds or self.rounds):
            first = turn % len(tools)
            for tool in tools[first:] + tools[:first]:
                try:
                    if tool.name in figures:
                        figures[tool.name].append(measure(tool))
                except subprocess.CalledProcessError as failure:
                    if tool not in self.peers:
                        raise
                    print(f"  {tool.name} fails the next with status {failure.returncode}")
                    del figures[tool.name]
        return figures


def finish(job: subprocess.Popen[str]) -> str:
    output = job.communicate()[0]
    if job.returncode:
        failure = subprocess.CalledProcessError(job.returncode, job.args)
        failure.add_note(output)
        raise failure
    return output


def make_meters(root: Path) -> None:
    for folder, name in (("intel-rapl:0", "package-0"), ("intel-rapl:0:0", "dram")):
        zone = root / "sys/class/powercap" / folder
        zone.mkdir(parents=True)
        (zone / "name").write_text(name)
        (zone / "energy_uj").write_text("1")


def prepare_environment(root: Path) -> None:
    """Without RAPL, plain files stand in for it. They are cheaper to read."""
    os.environ |= ENVIRONMENT
    if os.access("/sys/class/powercap/intel-rapl:0/energy_uj", os.R_OK):
        return
    print("No readable RAPL: the sensors are plain files.")
    make_meters(root)
    os.environ["PWRWRAP_SYSROOT"] = str(root)
