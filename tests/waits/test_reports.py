"""Waiting, file I/O and sleep in findings and the page, from chosen figures."""

import pytest
from support.browser import browser, show  # noqa: F401
from support.job_builder import ODD_TEXTS, Job, Rank
from support.waiting import findings_of

# ruff: noqa: F811

WATTS = 10


def job_with(*waits, calls=100, io_seconds=(), name="exchange"):
    """Four ranks that compute for 60 s and are in one site for 40 s. Each wait is a dictionary."""
    job = Job([Rank({"": (60, WATTS), "MPI_Recv": (40, WATTS)}) for _ in range(4)])
    place = {"function": name, "file": f"/src/{name}.c", "module": "app"}
    rows = [
        {"rank": 0, "site": 0, "kind": "late-sender", "cause_rank": 1, "cause_phase": 0}
        | {"cause_io_site": -1, "cause_next_site": -1, "joules": wait["seconds"] * WATTS}
        | wait
        for wait in waits
    ]
    seconds = sum(row["seconds"] for row in rows)
    site = {"call": "MPI_Recv", "line": 41, "rank_count": 4, "calls": 4 * calls, "has_wait": 1}
    site |= {"seconds": 160.0, "joules": 160.0 * WATTS}
    site |= {"wait_seconds": seconds, "wait_joules": seconds * WATTS}
    job.tables |= {"sites": [place | site], "waits": rows}
    job.tables["rank_waits"] = [{"rank": 1, "caused_seconds": seconds, "caused_joules": 1.0}]
    job.tables["io_sites"] = [
        place | {"kind": "file-io", "call": "fwrite", "line": 7},
        place | {"kind": "sleep", "call": "usleep", "line": 9},
    ]
    if io_seconds:
        job.tables["rank_io"] = [
            {"rank": rank, "region": -1, "site": 0, "calls": 1, "bytes_written": 10**9}
            | {"seconds": own, "joules": own * WATTS}
            for rank, own in enumerate(io_seconds)
        ]
    return job


def report_of(sandbox, job):
    return sandbox.report(job.write(sandbox.folder / "run"))


@pytest.mark.parametrize(
    "seconds, calls, count",
    [
        (19.0, 100, 0),
        (21.0, 100, 1),
        (59.0, 1, 0),
        (61.0, 1, 1),
        (59.0, 10**5, 0),
        (61.0, 10**5, 1),
    ],
)
def test_lateness_needs_5_percent_or_15_if_it_is_rare_or_brief(sandbox, seconds, calls, count):
    report = report_of(sandbox, job_with({"seconds": seconds}, calls=calls))
    found = findings_of(report, "late-sender")
    assert [(f["line"], f["ranks"], f["joules"]) for f in found] == [(41, [1], seconds * WATTS)][
        :count
    ]


@pytest.mark.parametrize(
    "cause, remedy",
    [
        ({}, "Send earlier"),
        ({"cause_io_site": 1}, "Remove the sleep"),
        ({"cause_phase": 1}, "same order"),
        ({"cause_rank": -1}, "work of each step"),
    ],
)
def test_the_remedy_follows_the_cause_and_mpi_wait_shares_it(sandbox, cause, remedy):
    report = report_of(sandbox, job_with({"seconds": 100.0} | cause))
    (late,), (twin,) = findings_of(report, "late-sender"), findings_of(report, "mpi-wait")
    assert remedy in late["remedy"]
    assert (twin["covered_by"], twin["remedy"]) == ("late-sender", late["remedy"])


def test_uneven_parallel_io_is_lateness_and_not_serial(sandbox):
    wait = {"seconds": 30.0, "cause_io_site": 0, "cause_rank": 0}
    (serial,) = findings_of(report_of(sandbox, job_with(wait, io_seconds=[10.0])), "serial-io")
    assert (serial["line"], serial["ranks"], serial["joules"]) == (7, [0], 40 * WATTS)
    job = job_with(wait, io_seconds=[30.0, 20.0, 20.0, 20.0])
    report = sandbox.report(job.write(sandbox.folder / "parallel"))
    assert not findings_of(report, "serial-io")
    assert "that I/O" in findings_of(report, "late-sender")[0]["remedy"]


def test_the_page_has_causes_and_io_and_shows_a_twin_once(sandbox, show):
    waits = [{"seconds": 100.0}, {"seconds": 5.0, "cause_rank": 2, "cause_io_site": 1}]
    page = show(job_with(*waits, io_seconds=[10.0], name=ODD_TEXTS[0]))
    assert [row["Late rank"] for row in page.table("#waits")] == ["1", "2"]
    assert page.table("#io")[0]["Written"] == "1.00 GB"
    assert len(page.texts("#findings .finding")) == 1
    page.visit_every_view()
