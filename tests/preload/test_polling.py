"""In a polling loop most calls go untimed. All are counted, and a long one is still seen."""

import shutil
import signal
from collections import Counter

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


def profile_repeats(sandbox, scenario, mpi):
    sandbox.wrap(sandbox.compile("mpi/repeats.c", mpi), scenario, mpi=mpi, ranks=1)
    return sandbox.report()


def test_one_place_that_polls_with_two_functions_in_two_regions_keeps_them_apart(sandbox, mpi):
    report = profile_repeats(sandbox, "polls", mpi)
    phases = phases_of(report["ranks"][0])
    keys = [("MPI_Testany",), ("MPI_Testsome",), ("inner", "MPI_Testsome")]
    assert [phases[key]["calls"] for key in keys] == [302700, 2 * 302700, 3 * 302700]
    assert calls_by_site(report) == {"MPI_Testany": 302700, "MPI_Testsome": 5 * 302700}


def calls_by_site(report, key="calls"):
    found = Counter()
    for site in report["sites"]:
        found[site["call"]] += site[key]
    return {call: n for call, n in found.items() if n and call not in ("MPI_Init", "MPI_Finalize")}


def test_a_long_poll_among_its_repeats_gets_its_time(sandbox, mpi):
    report = profile_repeats(sandbox, "long_poll", mpi)
    assert 0.4 <= phases_of(report["ranks"][0])[("MPI_Testany",)]["seconds"] < 0.55
    assert 0.4 <= calls_by_site(report, "seconds")["MPI_Testany"] < 0.55


def test_a_repeat_that_fails_has_no_bytes(sandbox, mpi):
    report = profile_repeats(sandbox, "truncated", mpi)
    assert calls_by_site(report)["MPI_Recv"] == 10090
    assert calls_by_site(report, "received_bytes") == {"MPI_Recv": 8 * 10080}
    assert calls_by_site(report, "sent_bytes") == {"MPI_Isend": 8 * 10080 + 16 * 10}


def test_calls_that_coroutines_make_inside_other_calls_keep_their_sites(sandbox, mpi):
    report = profile_repeats(sandbox, "coroutines", mpi)
    assert calls_by_site(report) == {"MPI_Wait": 1009, "MPI_Allreduce": 1009}
    assert calls_by_site(report, "sent_bytes") == {"MPI_Allreduce": 8 * 1009}
    assert sum(calls_by_site(report, "seconds").values()) < report["job"]["seconds"] / 2
