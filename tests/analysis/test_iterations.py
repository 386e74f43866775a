"""The main loop, found from the MPI calls alone."""

import pytest
from support.harness import calls_of


def test_a_loop_with_an_extra_every_20th_step(sandbox, mpi):
    for rank in sandbox.profile(sandbox.compile("mpi/calls.c", mpi), "steps", mpi=mpi)["ranks"]:
        loop = rank["main_loop"]
        assert rank["iterations"] == 200 and loop["exact"]
        stages = [loop[stage] for stage in ("setup", "loop", "teardown")]
        for key in ("seconds", "joules"):
            assert sum(stage[key] for stage in stages) == pytest.approx(rank[key])
        assert (
            stages[0]["seconds"] > 0.19
            and stages[1]["seconds"] > 0.95
            and stages[2]["seconds"] > 0.09
        )
        assert 200 * loop["joules_per_iteration"] == pytest.approx(stages[1]["joules"], rel=0.1)
        assert loop["drift"] > 0.5  # the steps grow from 2 to 8 ms
        assert calls_of(rank)[loop["call"]] >= 200
    assert f"each, at {loop['call']}" in sandbox.run("pwrwrap-report", "run").stdout


def test_a_program_without_a_loop_has_null(sandbox):
    for rank in sandbox.profile(sandbox.compile("mpi/calls.c"), "families")["ranks"]:
        assert rank["iterations"] is None and rank["main_loop"] is None


def test_more_calls_than_can_be_traced_give_an_estimate(sandbox):
    (rank,) = sandbox.profile(sandbox.compile("mpi/calls.c"), "flood", ranks=1)["ranks"]
    assert calls_of(rank)["MPI_Barrier"] == 3000000 and not rank["main_loop"]["exact"]
    assert rank["iterations"] == pytest.approx(3000000, rel=0.01)
