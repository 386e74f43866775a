"""The simulator behind `make accuracy`, and the model's figures on a few of its jobs."""

import dataclasses
import sys
from pathlib import Path

import pytest

pytest.importorskip("h5py")
np = pytest.importorskip("numpy")
sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))

from accuracy import (  # noqa: E402
    clock_physics,
    clock_scoring,
    physics,
    program,
    rank_files,
    recording,
    scoring,
)

TICK = program.TICK_SECONDS


def play_steadily(ranks, **traits):
    """The watts of the last tick, with 3 W asked of each of that many CPUs out of 8."""
    plain = {"wake_watts": 0, "leakage": 0, "core_spread": 0, "drift": 0}
    rng = np.random.default_rng(1)
    job = program.unroll([program.compute("work", program.Work(3), 100)], ranks, 1, 1, rng)
    outcome = physics.play(physics.Machine(8, 20, **plain | traits), [job], rng)
    total = outcome.package_joules.sum() + outcome.dram_joules.sum()
    assert outcome.joules.sum(dtype=float) == pytest.approx(total, rel=1e-5)
    return outcome.package_joules[-1] / TICK


@pytest.mark.parametrize(
    ("ranks", "traits", "watts"),
    [
        (4, {}, 32),
        (1, {"wake_watts": 15}, 38),
        (3, {"second_thread": 0.25}, 26.75),
        (4, {"turbo": 0.2, "exponent": 2}, 20 + 12 * 1.21),
        (8, {"limit_watts": 40}, 40),
        (8, {"leakage": 0.1, "warming_seconds": 0.01}, 46),
        (8, {"small_share": 0.5}, 32 + 12 * 0.4),
    ],
)
def test_each_law_of_the_simulator_gives_the_watts_worked_out_by_hand(ranks, traits, watts):
    assert play_steadily(ranks, **traits) == pytest.approx(watts, rel=1e-4)


def test_the_simulated_meter_moves_energy_between_neighbouring_intervals():
    edges = np.arange(0, 200_001, 40)
    steps = recording.read_meter(np.full(200_000, 100 * TICK), edges, np.random.default_rng(1))
    assert steps.mean() == pytest.approx(1e6, rel=1e-3)
    assert -0.8 < np.corrcoef(steps[1:], steps[:-1])[0, 1] < -0.2


@pytest.mark.parametrize(("phases", "least", "most"), [(2, 1500, 1500), (6, 400, 590)])
def test_a_simulated_socket_keeps_only_the_samples_that_fit(phases, least, most):
    edges = np.arange(1501) * 80
    seconds = np.tile(edges[1:, None], phases)
    times = np.concatenate([rank_files.list_times(rank, seconds, 12) for rank in range(64)])
    kept = rank_files.thin(rank_files.Series(edges[:-1], edges[1:], [edges[1:]], times), 64)
    assert least <= len(kept.starts) <= most
    assert len(kept.times) == len(kept.starts) * 64 * phases
    assert (kept.times["seconds"] == kept.ends[kept.times["row"]]).all()
    assert (kept.values[0] == kept.ends).all()


@pytest.mark.parametrize(
    ("name", "most_error"), [("usual", 0.04), ("smt", 0.04), ("turbo", 0.04), ("short", 0.03)]
)
def test_a_simulated_job_is_attributed_well_and_within_its_bars(sandbox, name, most_error):
    score = scoring.score(sandbox.build, name, 1, 8, sandbox.folder / "run")
    assert score.error < min(most_error, score.cpu_time_error / 3)
    assert score.covered > 0.85 and score.bars < 0.12


@pytest.mark.parametrize("name", ["mesh", "programs"])
def test_ranks_of_different_roles_get_their_own_watts_and_honest_bars(sandbox, name):
    score = scoring.score(sandbox.build, name, 3, 10, sandbox.folder / "run")
    assert score.error < min(0.05, score.cpu_time_error / 3) and score.covered > 0.9


def test_a_step_that_a_rank_does_not_take_has_none_of_its_time_or_calls():
    own = dataclasses.replace(program.wait("MPI_Recv", program.Work(1), 5), is_taken_by=bool)
    loop = [program.compute("work", program.Work(3), 10), own]
    job = program.unroll(loop, 2, 1, 1, np.random.default_rng(1))
    call = job.phases.index(own.phase)
    assert job.calls[0, call] == (job.phase_at[0] == call).sum() == 0
    assert (job.phase_at[1] == call).sum() * TICK == pytest.approx(
        job.calls[1, call] * 0.005, rel=0.05
    )


def test_the_command_prints_a_table_and_refuses_an_unknown_job(sandbox):
    sandbox.env["PYTHONPATH"] = str(sandbox.source / "bench")
    command = [sys.executable, "-m", "accuracy", sandbox.build]
    table = sandbox.run(*command, "imbalance", "--seconds", 1).stdout.splitlines()
    assert len(table) == 4 and {line.count("|") for line in table} == {9}
    assert "no job is called nonesuch" in sandbox.run(*command, "nonesuch", check=False).stderr


def test_a_lower_clock_stretches_arithmetic_but_not_an_exhausted_memory():
    processor = clock_physics.Processor(physics.Machine(32, 60), 64e9, 0.5, 0.7, 0.2, 0)
    dense, stream = clock_physics.Code(1e6, 0, 4), clock_physics.Code(4, 0, 4, written_share=0)
    for hz, volts in ((2.2e9, 1), (1.1e9, 0.75)):
        assert processor.seconds_per_line(dense, hz, 32) == pytest.approx(1e6 / hz, rel=1e-3)
        assert processor.seconds_per_line(stream, hz, 32) == pytest.approx(32e-9, rel=1e-3)
        watts = 4 * volts**2 * hz / 2.2e9
        assert processor.work(dense, hz, 32).watts == pytest.approx(watts, rel=1e-3)


@pytest.mark.parametrize("name", ["mixed", "gpu-stream"])
def test_other_clocks_of_a_simulated_job_are_predicted_and_fitted(sandbox, name):
    score = clock_scoring.score_clocks(sandbox.build, name, 1, 4, sandbox.folder / "runs")
    for errors in (score.near, score.fitted):
        assert errors.time < 0.02 and errors.energy < 0.03
    assert score.covered > 0.85


def test_caps_are_predicted_from_the_loop_and_not_from_the_start_of_mpi(sandbox):
    folder = sandbox.folder / "runs"
    score = clock_scoring.score_clocks(sandbox.build, "dense", 2, 4, folder, is_usual=True)
    assert score.near_caps.time < 0.02 and score.near_caps.energy < 0.03


def test_one_run_cannot_show_the_voltage_curve():
    joules = []
    for slope in (0.3, 0.6):
        player = clock_scoring.Player("dense", 1, 1)
        player.processor = dataclasses.replace(player.processor, voltage_slope=slope)
        joules.append([player.play(speed).joules for speed in (1, 0.8)])
    assert joules[0][0] == joules[1][0]
    assert joules[0][1] > 1.06 * joules[1][1]
