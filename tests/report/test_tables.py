"""Every table as CSV, and all of them as one SQLite file."""

import re
import sqlite3
from contextlib import closing

import pytest
from pytest import approx
from support.job_builder import ODD_TEXTS, SOLVER, Job, gpu_job, odd_job, rich_job
from support.requirements import need_feature
from test_exports import rows_of

TABLE_NAMES = {"job": "job", "time": "power", "launch": "launches"}


def views_of(sandbox, form):
    said = sandbox.run("pwrwrap-report", "--format", form, "--by", "?", "run", check=False).stderr
    return re.search(r"--by takes (.*), not", said)[1].split(", ")


def exported(sandbox, *options):
    need_feature(sandbox, "HAVE_SQLITE")
    sandbox.run("pwrwrap-report", "--format", "sqlite", "-o", "run.sqlite", *options, "run")
    with closing(sqlite3.connect(sandbox.folder / "run.sqlite")) as database:
        database.row_factory = sqlite3.Row
        names = [row["name"] for row in database.execute("SELECT name FROM sqlite_master")]
        return {n: [dict(row) for row in database.execute(f"SELECT * FROM {n}")] for n in names}


def test_every_table_of_the_text_report_has_a_csv(sandbox):
    text_views = views_of(sandbox, "text")
    assert "finding" in text_views and set(text_views) <= set(views_of(sandbox, "csv"))


def test_lines_threads_levels_and_gauges(sandbox):
    rich_job().write(sandbox.folder / "run")

    def columns(view, *names):
        return [tuple(row[name] for name in names) for row in rows_of(sandbox, "--by", view)]

    assert columns("line", "function", "line", "joules") == [
        (SOLVER, "1", "1500"),
        ("main", "1", "500"),
    ]
    assert columns("thread", "tid", "work_seconds", "spin_joules") == [
        ("1", "50", "0"),
        ("2", "48", "20"),
    ]
    assert columns("level", "path", "kind", "mean")[0] == ("solve", "frequency", "2400")
    assert columns("gauge", "mean", "highest", "limit", "kwh") == [("61", "70", "", "")]


def test_findings_are_those_of_the_report(sandbox):
    findings = sandbox.report(gpu_job(200).write(sandbox.folder / "run"))["findings"]
    rows = rows_of(sandbox, "--by", "finding")
    assert findings and [(row["kind"], float(row["joules"])) for row in rows] == [
        (finding["kind"], approx(finding["joules"])) for finding in findings
    ]


def test_the_database_has_what_each_csv_has(sandbox):
    rich_job().write(sandbox.folder / "run")
    tables = exported(sandbox, "--price", "0.2")
    views = views_of(sandbox, "csv")
    assert len(tables) == len(views) + 1
    for view in [None, *views]:
        name = TABLE_NAMES.get(view, f"{view}s") if view else "rank_phases"
        rows = rows_of(sandbox, "--price", "0.2", *(["--by", view] if view else []))
        for row, stored in zip(rows, tables[name if name in tables else view], strict=True):
            assert list(row) == list(stored)
            for text, value in zip(row.values(), stored.values()):
                if isinstance(value, str) or value is None:
                    assert text == (value or "")
                else:
                    assert float({"true": 1, "false": 0}.get(text, text)) == approx(value)
    first = tables["rank_phases"][0]
    assert [type(first[key]) for key in ("rank", "joules", "job")] == [int, float, str]


@pytest.mark.parametrize("odd", [*ODD_TEXTS[:4], '"); DROP TABLE job; --'], ids=range(5))
def test_any_text_is_stored_as_it_is(sandbox, odd):
    odd_job(odd).write(sandbox.folder / "run")
    tables, valid = exported(sandbox), odd.replace("\udcff", "\ufffd")
    assert (tables["tags"][0]["value"], tables["counters"][0]["event"]) == (valid, valid)
    assert tables["counters"][0]["count"] == tables["phases"][0][f"count_{valid}"] == 5


def test_counters_may_differ_in_case_alone(sandbox):
    job = Job()
    job.tables["events"] = [{"name": name, "counted": 1} for name in ("cycles", "CYCLES")]
    job.write(sandbox.folder / "run")
    assert {"count_cycles", "count_CYCLES_"} <= set(exported(sandbox)["phases"][0])
