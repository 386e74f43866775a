"""In a polling loop most calls go untimed. All are counted, and a long one is still seen."""

import shutil
import signal

import pytest
from support.harness import calls_of, phases_of, warnings_with

SLEEP_SECONDS, SLACK_SECONDS = 0.3, 0.05


@pytest.mark.parametrize("kinds", [[], ["two-kinds"]], ids=["one kind", "two kinds"])
def test_one_long_call_among_millions_gets_its_time_and_a_sleep_does_not(sandbox, mpi, kinds):
    done = sandbox.wrap(sandbox.compile("mpi/polling.c", mpi), *kinds, 500, mpi=mpi, ranks=1)
    calls, waiting, polling = map(float, done.stdout.split()[-3:])
    phases = phases_of(sandbox.report()["ranks"][0])
    inside, between = phases["polling", "MPI_Wait"], phases["polling", None]
    assert inside["calls"] == calls
    assert not kinds or phases["polling", "MPI_Test"]["calls"] == calls
    assert waiting + polling / 50 <= inside["seconds"] <= waiting + polling + SLACK_SECONDS
    assert SLEEP_SECONDS - 0.01 <= between["seconds"] <= SLEEP_SECONDS + polling + SLACK_SECONDS


def test_calls_of_some_microseconds_among_quick_ones_keep_their_time(sandbox):
    done = sandbox.wrap(sandbox.compile("mpi/uneven_polling.c"), ranks=1)
    long_seconds, loop_seconds, work_seconds = map(float, done.stdout.split())
    phase = phases_of(sandbox.report()["ranks"][0])[("MPI_Allreduce",)]
    assert phase["calls"] == 6_000_000
    assert 0.7 * long_seconds <= phase["seconds"] < loop_seconds - work_seconds / 4


def test_a_rank_that_is_killed_in_an_untimed_call_was_last_seen_there(sandbox):
    program = sandbox.compile("mpi/polling.c")
    job = sandbox.start("pwrwrap", "-o", "run", program, 60000)
    assert job.stdout.readline() == "waiting\n"
    job.send_signal(signal.SIGKILL)
    sandbox.finish(job, check=False)
    assert warnings_with(sandbox.report(), 'last seen in MPI_Wait in region "polling"')


def test_an_untimed_call_is_reckoned_cheaper_than_a_timed_one(sandbox):
    program = sandbox.compile("mpi/polling.c")
    nanoseconds = []
    for options in ([], ["--sample-source"]):
        shutil.rmtree(sandbox.folder / "run", ignore_errors=True)
        rank = sandbox.profile(*options, program, 1, ranks=1)["ranks"][0]
        nanoseconds.append(1e9 * rank["interposer_seconds"] / sum(calls_of(rank).values()))
    assert 0 < nanoseconds[0] < nanoseconds[1]
