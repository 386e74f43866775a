"""A program with planted faults draws a finding for each, and without them it draws none."""

import csv
import io
import json

import pytest
from support.waiting import findings_of, line_of, site_at

KINDS = {"late-sender", "late-receiver", "late-arrival", "serial-io", "small-messages"}


def test_each_fault_is_named_with_its_line_and_cause(sandbox):
    def line(remark):
        return line_of(sandbox, "faults.c", remark)

    program = sandbox.compile("waits/faults.c")
    written = int(sandbox.wrap(program).stdout)
    report = sandbox.report()

    (late,) = findings_of(report, "late-sender")
    second = site_at(report, line("second"))
    assert (late["line"], late["function"], late["ranks"]) == (line("second"), "exchange", [1])
    assert late["joules"] == pytest.approx(second["wait_joules"], rel=0.05)
    assert f"faults.c:{line('late send')}" in late["evidence"] and "Send earlier" in late["remedy"]
    assert second["wait_seconds"] == pytest.approx(0.6, rel=0.1)
    assert second["waits_for"][0]["next_call"]["line"] == line("late send")
    assert site_at(report, line("third"))["wait_seconds"] < 0.1 * second["wait_seconds"]

    (serial,) = findings_of(report, "serial-io")
    assert (serial["line"], serial["ranks"]) == (line("output"), [0])
    assert f"faults.c:{line('after output')}" in serial["evidence"] and "MPI-IO" in serial["remedy"]
    cause = site_at(report, line("after output"))["waits_for"][0]
    assert (cause["rank"], cause["part"], cause["function"]) == (0, "file-io", "save")
    assert [row["bytes"] for row in report["io"] if row["line"] == line("output")] == [written]

    assert findings_of(report, "small-messages")
    assert not findings_of(report, "late-arrival") and not findings_of(report, "late-receiver")
    assert "Post receives early" not in sandbox.run("pwrwrap-report", "--all", "run").stdout

    text = sandbox.run("pwrwrap-report", "--by", "wait", "run").stdout
    assert f"MPI_Recv at faults.c:{line('second')} in exchange" in text
    assert "late sender: rank 1 in (computation)" in text
    assert max(map(len, text.splitlines())) <= 80
    text = sandbox.run("pwrwrap-report", "--format", "csv", "--by", "wait", "run").stdout
    rows = [row for row in csv.DictReader(io.StringIO(text)) if row["line"] == str(line("second"))]
    assert sum(float(row["seconds"]) for row in rows) == pytest.approx(second["wait_seconds"])

    sandbox.run(*sandbox.launcher(), "pwrwrap", "-o", "sound", program, "sound")
    assert not KINDS & {finding["kind"] for finding in sandbox.report("sound")["findings"]}
    text = sandbox.run("pwrwrap-compare", "--format", "json", "run", "sound").stdout
    waits = json.loads(text)["comparisons"][0]["waits"]
    (gone,) = [row for row in waits if f"faults.c:{line('second')}" in row["name"]]
    assert gone["seconds"]["after"] < 0.2 * gone["seconds"]["before"]


def test_a_fortran_write_on_rank_0_is_named_by_its_line(sandbox):
    def line(remark):
        return line_of(sandbox, "output.F90", remark)

    done = sandbox.wrap(sandbox.compile("waits/output.F90"))
    report = sandbox.report()
    (serial,) = findings_of(report, "serial-io")
    assert (serial["call"], serial["line"], serial["ranks"]) == ("write", line("output"), [0])
    assert f"write at output.F90:{line('output')}" in serial["evidence"]
    rows = {row["line"]: row for row in report["io"] if row["module"] == "output"}
    assert rows[line("output")]["seconds"] > 0.5  # of 0.7 s, nearly all in formatting
    assert rows[line("input")]["bytes_read"] > 0 and line("string") not in rows
    written = (sandbox.folder / "field.txt").stat().st_size + len(done.stdout)
    assert sum(row["bytes_written"] for row in rows.values()) == written
