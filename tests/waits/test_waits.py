"""Waiting is told from transfer, and traced to its cause, against what the program itself timed."""

import os

import pytest
from support.waiting import findings_of, line_of, site_at

# By pattern: the call that waits, the kind of wait, and whether the ranks take turns.
PATTERNS = {
    "sender": ("MPI_Recv", "late-sender", False),
    "anyone": ("MPI_Recv", "late-sender", False),
    "receiver": ("MPI_Ssend", "late-receiver", False),
    "halo": ("MPI_Waitall", "late-sender", True),
    "turns": ("MPI_Allreduce", "late-arrival", True),
    "barrier": ("MPI_Barrier", "late-arrival", False),
    "root": ("MPI_Bcast", "late-arrival", False),
}


def planted(done):
    return {name: float(seconds) for name, seconds in map(str.split, done.stdout.splitlines())}


def waiting_site(report, pattern, call):
    sites = [s for s in report["sites"] if (s["function"], s["call"]) == (pattern, call)]
    return max(sites, key=lambda site: site["wait_seconds"])


def share_of(site, **wanted):
    causes = [cause for cause in site["waits_for"] if wanted.items() <= cause.items()]
    return sum(cause["seconds"] for cause in causes) / site["wait_seconds"]


def assert_found(report, truth):
    for pattern, seconds in truth.items():
        call, kind, takes_turns = PATTERNS[pattern]
        site = waiting_site(report, pattern, call)
        assert site["wait_seconds"] == pytest.approx(seconds, rel=0.1), pattern
        assert share_of(site) == pytest.approx(1)
        assert sum(cause["joules"] for cause in site["waits_for"]) == pytest.approx(
            site["wait_joules"]
        )
        assert share_of(site, kind=kind, phase="extra") > 0.75, pattern
        assert share_of(site, rank=1) == pytest.approx(0.5 if takes_turns else 1, abs=0.25), pattern


def on_two_nodes(sandbox, *patterns, shift_ms=0):
    """Each rank has a recorder of its own, and the second node's clock is ahead."""
    program = sandbox.compile("waits/late.c", "mpich")
    clock = sandbox.compile("waits/shifted_clock.c", None, "-shared", "-fPIC", compiler="cc")
    variables = f"SLURMD_NODENAME=n$PMI_RANK CLOCK_SHIFT_MS=$((PMI_RANK * {shift_ms}))"
    task = f"LD_PRELOAD={clock} pwrwrap -o run {program} {' '.join(patterns)}; true"
    script = f"{variables} sh -c '{task}'"
    hosts = ["-launcher", "fork", "-hosts", "localhost,127.0.0.1"]
    env = sandbox.env | {"SLURM_JOB_ID": str(os.getpid())}
    done = sandbox.run(*sandbox.launcher("mpich"), *hosts, "sh", "-c", script, env=env)
    report = sandbox.report()
    assert report["job"]["nodes"] == 2
    return report, planted(done)


def test_each_kind_of_wait_is_found_with_its_cause(sandbox, mpi):
    done = sandbox.wrap(sandbox.compile("waits/late.c", mpi), *PATTERNS, mpi=mpi)
    report = sandbox.report()
    assert_found(report, planted(done))
    for key in ("seconds", "joules"):
        total = pytest.approx(report["waiting"][key])
        assert sum(site[f"wait_{key}"] for site in report["sites"]) == total
        assert sum(rank[f"wait_{key}"] for rank in report["ranks"]) == total
        assert sum(rank[f"caused_wait_{key}"] for rank in report["ranks"]) == total


def test_across_two_nodes(sandbox):
    report, truth = on_two_nodes(sandbox, "sender", "turns")
    assert_found(report, truth)
    assert report["waiting"]["clock_offset_seconds"] < 0.005


def test_a_clock_that_is_off_by_more_than_a_wait_is_corrected(sandbox):
    report, truth = on_two_nodes(sandbox, "sender", "turns", shift_ms=40)
    assert report["waiting"]["clock_offset_seconds"] == pytest.approx(0.04, abs=0.005)
    assert_found(report, truth)
    assert "clocks differ by up to" in " ".join(
        sandbox.run("pwrwrap-report", "--by", "wait", "run").stdout.split()
    )


def test_a_transfer_is_not_waiting(sandbox):
    sandbox.env["OMPI_MCA_btl_vader_single_copy_mechanism"] = "none"
    done = sandbox.wrap(sandbox.compile("waits/late.c"), "transfer")
    site = site_at(sandbox.report(), line_of(sandbox, "late.c", "transfer"))
    error = site["wait_seconds"] - planted(done)["transfer"]
    assert abs(error) < min(2 * site["wait_seconds_error"], site["seconds"] / 4)
    assert site["wait_seconds"] < 0.9 * site["seconds"]


def test_polling_is_waiting(sandbox):
    sandbox.wrap(sandbox.compile("waits/late.c"), "polling")
    site = waiting_site(sandbox.report(), "polling", "MPI_Test")
    assert site["wait_seconds"] == pytest.approx(site["seconds"], rel=0.1)
    text = " ".join(sandbox.run("pwrwrap-report", "--by", "wait", "run").stdout.split())
    assert "A loop that polls also waits between its calls" in text
    assert share_of(site, rank=1, phase="extra") > 0.75


def test_the_cause_is_the_end_of_a_chain_and_a_member_of_the_group(sandbox):
    sandbox.wrap(sandbox.compile("waits/late.c"), "chain", "group", ranks=3)
    report = sandbox.report()
    assert share_of(waiting_site(report, "chain", "MPI_Recv"), rank=2, phase="extra") > 0.6
    site = waiting_site(report, "group", "MPI_Allreduce")
    assert share_of(site, rank=2) > 0.6 and share_of(site, rank=0) < 0.2


def test_ranks_that_take_turns_are_a_finding(sandbox):
    report = sandbox.profile(sandbox.compile("waits/late.c"), "turns")
    (finding,) = findings_of(report, "late-arrival")
    assert finding["line"] == line_of(sandbox, "late.c", "turns")
    assert sorted(finding["ranks"]) == [0, 1] and "take turns" in finding["evidence"]
    assert "each step" in finding["remedy"] and not findings_of(report, "imbalance")


def test_a_late_receiver_is_a_finding(sandbox):
    report = sandbox.profile(sandbox.compile("waits/late.c"), "receiver")
    (finding,) = findings_of(report, "late-receiver")
    assert (finding["line"], finding["ranks"]) == (line_of(sandbox, "late.c", "receiver"), [1])
    assert "MPI_Irecv" in finding["remedy"] and not findings_of(report, "late-sender")


def test_an_imbalance_is_told_once_and_keeps_its_kind(sandbox):
    report = sandbox.profile(sandbox.compile("waits/late.c"), "barrier")
    (finding,) = findings_of(report, "late-arrival")
    (twin,) = findings_of(report, "imbalance")
    assert (finding["covered_by"], twin["covered_by"]) == (None, "late-arrival")
    text = " ".join(sandbox.run("pwrwrap-report", "--by", "finding", "run").stdout.split())
    assert f"late.c:{line_of(sandbox, 'late.c', 'barrier')}" in text
    assert "Imbalance: rank 1" in text and twin["title"] not in text


def test_with_samples_the_cause_has_its_function(sandbox):
    report = sandbox.profile("--sample-source", sandbox.compile("waits/late.c"), "sender")
    if not report.get("sampling", {}).get("samples"):
        pytest.skip("code cannot be sampled here")
    cause = waiting_site(report, "sender", "MPI_Recv")["waits_for"][0]
    assert cause["next_call"]["function"] == "send_late"
    own = [row for row in report["ranks"][1]["functions"] if row["region"] == "extra"]
    assert cause["function"] in {row["function"] for row in own}


def test_ranks_that_share_a_cpu_get_wider_bars_and_a_note(sandbox):
    cpu = str(min(os.sched_getaffinity(0)))
    sandbox.wrap("taskset", "-c", cpu, sandbox.compile("waits/late.c"), "turns", ranks=3)
    site = waiting_site(sandbox.report(), "turns", "MPI_Allreduce")
    unexplained = site["seconds"] - site["wait_seconds"]
    assert site["wait_seconds_error"] >= min(unexplained, site["seconds"] / 2) > 0
    text = " ".join(sandbox.run("pwrwrap-report", "--by", "wait", "run").stdout.split())
    assert int(text.split("Ranks were off their CPUs for ")[1].split("%")[0]) >= 50
