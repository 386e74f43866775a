"""--rank narrows a report's tables to some ranks."""

import csv
import io
import json

import pytest
from support.harness import Sandbox, phases_of


@pytest.fixture(scope="module")
def run(request, tmp_path_factory):
    build = request.config.getoption("--build").resolve()
    sandbox = Sandbox(request.path.parents[2], build, tmp_path_factory.mktemp("ranks"))
    sandbox.wrap(sandbox.compile("waits/late.c"), "sender", ranks=4)
    return sandbox


def narrowed(run, ranks):
    return json.loads(run.run("pwrwrap-report", "--format=json", "--rank", ranks, "run").stdout)


def test_tables_have_only_those_ranks_and_the_totals_stay(run):
    whole, part = run.report(), narrowed(run, "0,2")
    ranks = [whole["ranks"][0], whole["ranks"][2]]
    joules = sum(rank["joules"] for rank in ranks)
    assert [rank["rank"] for rank in part["ranks"]] == [0, 2]
    assert part["selection"] == {"ranks": "0,2", "rank_count": 2, "joules": pytest.approx(joules)}
    for key in ("job", "nodes", "findings"):
        assert part[key] == whole[key]
    assert sum(phase["joules"] for phase in part["phases"]) == pytest.approx(joules)
    assert phases_of(part).keys() == phases_of(ranks[0]).keys()
    sites = {site["call"]: site for site in part["sites"]}
    assert "MPI_Send" not in sites and sites["MPI_Barrier"]["calls"] == 16
    cause = sites["MPI_Recv"]["waits_for"][0]
    assert (cause["rank"], cause["phase"], cause["next_call"]["call"]) == (3, "extra", "MPI_Send")


def test_all_ranks_give_the_whole_jobs_figures(run):
    whole, part = run.report(), narrowed(run, "0-3")
    for table, keys in (
        ("phases", ["calls"]),
        ("regions", []),
        ("sites", ["wait_seconds", "bytes"]),
    ):
        for key in ("seconds", "joules", *keys):
            expected = sorted(row[key] for row in whole[table])
            assert sorted(row[key] for row in part[table]) == pytest.approx(expected)


@pytest.mark.parametrize("typed", ["1-3", " 3, 1 - 2 ,", "[1-3]", "1 2 3", "1\u20133", "01-2,2-3"])
def test_a_list_as_users_type_it(run, typed):
    assert narrowed(run, typed)["selection"]["ranks"] == "1-3"


@pytest.mark.parametrize(
    "words, message",
    [
        (["--rank", ""], "such as 0-3,8"),
        (["--rank=-1"], "such as 0-3,8"),
        (["--rank", "1-"], "such as 0-3,8"),
        (["--rank", "1.5"], "such as 0-3,8"),
        (["--rank", "3-1"], "lower end first"),
        (["--rank", "2-99999999999999999999"], "last rank, which is 3"),
        (["--rank", "0", "--format", "folded"], "takes no --rank"),
    ],
)
def test_a_mistake_is_named(run, words, message):
    done = run.run("pwrwrap-report", *words, "run", check=False)
    assert done.returncode != 0 and message in done.stderr and not done.stdout


def test_text_csv_and_trace(run):
    text = run.run("pwrwrap-report", "--rank", "3", "--all", "run").stdout
    assert "Showing  rank 3" in text and "(other ranks)" in text and "over all ranks" not in text
    text = run.run("pwrwrap-report", "--rank", "3", "--rank", "1", "-f", "csv", "run").stdout
    assert {row["rank"] for row in csv.DictReader(io.StringIO(text))} == {"1", "3"}
    text = run.run("pwrwrap-report", "--rank", "3", "-f", "trace", "run").stdout
    assert "rank 3" in text and "rank 0" not in text
