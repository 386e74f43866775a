"""Plays a scenario, has pwrwrap report on it, and compares that with the truth."""

import json
import subprocess
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .physics import play
from .program import Array, Phase, Program, unroll
from .rank_files import Run
from .recording import by_rank, take_samples
from .scenarios import SCENARIOS


class Score(NamedTuple):
    """All are shares of the true energy. A cell is one phase of one rank."""

    error: float  # the sum of the cells' errors
    cpu_time_error: float  # the same, of the CPU-time rule
    bars: float  # the sum of the cells' error bars
    covered: float  # in cells whose bar holds the truth
    mpi_excess: float  # of the energy in MPI, over its true value; NaN without any


def simulate(name: str, seed: int, seconds: float, folder: Path) -> tuple[Program, Array]:
    """Writes the run. Returns its program, and the true joules by rank and phase."""
    scenario = SCENARIOS[name]
    machine, rng = scenario.machine, np.random.default_rng([seed, zlib.crc32(name.encode())])
    program = unroll(scenario.loop(rng), scenario.ranks, scenario.threads, seconds, rng)
    programs = [program]
    if scenario.neighbour:
        spare = machine.cpus - len(program.work_at)
        programs.append(unroll(scenario.neighbour(rng), spare, 1, seconds, rng))
    outcome = play(machine, programs, rng)
    run = Run(machine, program, take_samples(program, outcome, rng))
    run.programs = scenario.programs
    run.write(folder)
    truth = [
        np.bincount(phases, joules, len(program.phases))
        for phases, joules in zip(program.phase_at, by_rank(program, outcome.joules), strict=True)
    ]
    return program, np.array(truth)


def read_report(programs: Path, folder: Path, model: str, program: Program) -> Array:
    """The joules, and then their bars, by rank and phase."""
    command = [str(programs / "pwrwrap-report"), "--format", "json", "--model", model, str(folder)]
    figures = np.zeros((2, *program.calls.shape))
    for rank in json.loads(subprocess.check_output(command, timeout=600))["ranks"]:
        for cell in rank["phases"]:
            phase = program.phases.index(Phase(cell["region"], cell["call"]))
            figures[:, rank["rank"], phase] = cell["joules"], cell["joules_error"]
    return figures


def score(programs: Path, name: str, seed: int, seconds: float, folder: Path) -> Score:
    """`programs` is the folder that holds pwrwrap-report. The run goes to a new `folder`."""
    program, truth = simulate(name, seed, seconds, folder)
    flat, _ = read_report(programs, folder, "cpu-time", program)
    joules, bars = read_report(programs, folder, "fitted", program)
    in_mpi = [phase.call not in (None, "MPI_Init") for phase in program.phases]
    return Score(
        np.abs(joules - truth).sum() / truth.sum(),
        np.abs(flat - truth).sum() / truth.sum(),
        bars.sum() / truth.sum(),
        truth[np.abs(joules - truth) <= bars].sum() / truth.sum(),
        joules[:, in_mpi].sum() / truth[:, in_mpi].sum() - 1 if any(in_mpi) else np.nan,
    )
