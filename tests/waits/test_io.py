"""File I/O and sleep are parts of phases, with exact bytes, and their wrappers change nothing."""

import csv
import io
import json
import sys

import pytest
from support.harness import need, phases_of
from support.waiting import line_of

PRINTED = len("12345 text\n") + 3000 * 4 + len("line\nx\n") + 100000
BUILDS = {
    "plain": ["-U_FORTIFY_SOURCE"],
    "fortified": ["-O2", "-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64"],
}


def build(sandbox, *flags):
    return sandbox.compile("waits/io.c", None, "-D_GNU_SOURCE", *flags, compiler="cc")


def parts_of(report, *path):
    phase = phases_of(report["ranks"][0])[(*path, None)]
    return {part["kind"]: part for part in phase["parts"]}


def moved(report, *path):
    part = parts_of(report, *path)["file-io"]
    assert part["bytes"] == part["bytes_read"] + part["bytes_written"]
    return part["bytes_read"], part["bytes_written"]


def assert_parts_fit(report):
    for phase in report["phases"] + [p for rank in report["ranks"] for p in rank["phases"]]:
        for key in ("seconds", "joules"):
            assert sum(part[key] for part in phase["parts"]) <= phase[key] * (1 + 1e-9)


@pytest.mark.parametrize("flags", BUILDS)
def test_bytes_are_exact_and_the_program_sees_no_change(sandbox, flags):
    program = build(sandbox, *BUILDS[flags])
    done = sandbox.wrap(program, mpi=None)
    assert done.stdout == sandbox.run(program).stdout
    report = sandbox.report()
    assert moved(report, "write") == (0, 1230) and moved(report, "read") == (100 + 50 + 30, 0)
    assert moved(report, "print") == (0, PRINTED)
    assert moved(report, "scan") == (PRINTED, 0)
    assert parts_of(report, "write")["file-io"]["calls"] == 3
    assert parts_of(report, "sync")["file-io"]["calls"] == 1
    assert parts_of(report, "socket") == {}
    assert moved(report, "memory") == (0, len("errno 33\n"))
    assert_parts_fit(report)

    sleep, phase = parts_of(report, "doze")["sleep"], phases_of(report["ranks"][0])["doze", None]
    slept = float(done.stderr.split("slept ")[1].split()[0])
    assert sleep["calls"] == 4 and sleep["seconds"] == pytest.approx(slept, rel=0.1)
    assert sleep["joules"] < 0.1 * phase["joules"]  # an estimate goes by CPU time
    (place,) = [row for row in report["io"] if row["call"] == "fwrite" and row["bytes"] == 100000]
    assert (place["function"], place["file"][-5:]) == ("write_stream", "/io.c")


def test_every_format_shows_them_and_no_io_turns_them_off(sandbox):
    program = build(sandbox)
    report = sandbox.profile(program, mpi=None)
    assert "doze > (sleep)" in sandbox.run("pwrwrap-report", "--all", "run").stdout
    assert (
        "usleep at io.c:" in sandbox.run("pwrwrap-report", "--by", "io", "--top=50", "run").stdout
    )
    text = sandbox.run("pwrwrap-report", "--format", "csv", "--by", "phase", "run").stdout
    rows = {row["path"]: row for row in csv.DictReader(io.StringIO(text))}
    assert int(rows["print"]["io_bytes_written"]) == PRINTED
    assert float(rows["doze"]["sleep_seconds"]) > 0.15
    text = sandbox.run("pwrwrap-report", "--format", "csv", "--by", "io", "run").stdout
    total = sum(int(row["bytes_read"]) for row in csv.DictReader(io.StringIO(text)))
    assert total == sum(row["bytes_read"] for row in report["io"])

    text = sandbox.run("pwrwrap-compare", "--format", "json", "--top=99", "run", "run").stdout
    assert "doze > (sleep)" in [row["name"] for row in json.loads(text)["comparisons"][0]["parts"]]

    sandbox.run("pwrwrap", "--no-io", "-o", "without", program)
    without = sandbox.report("without")
    assert without["io"] == [] and not any(phase["parts"] for phase in without["phases"])
    assert phases_of(without).keys() == phases_of(report).keys()


def test_a_signal_handler_loses_no_byte_and_may_jump_out(sandbox):
    report = sandbox.profile(build(sandbox), "signals", mpi=None)
    written = sum(row["bytes_written"] for row in report["io"])
    assert written == (sandbox.folder / "log").stat().st_size
    assert parts_of(report, "after")["sleep"]["seconds"] > 0.015
    assert_parts_fit(report)


def test_a_thread_can_be_cancelled_and_one_beside_the_phases_has_only_bytes(sandbox):
    assert sandbox.wrap(build(sandbox), "threads", mpi=None).stdout == "1 1\n"
    report = sandbox.report()
    (beside,) = [row for row in report["io"] if row["function"] == "write_beside"]
    assert (beside["call"], beside["bytes"], beside["seconds"]) == ("write", 5000, 0)


def test_a_program_without_mpi_or_regions(sandbox):
    command = [need("dd"), "if=/dev/zero", "of=zeros", "bs=1000", "count=70", "status=none"]
    read, written = moved(sandbox.profile(*command, mpi=None))
    assert read >= 70000 and written == 70000


def test_inside_mpi_the_time_stays_the_calls(sandbox, mpi):
    report = sandbox.profile(sandbox.compile("mpi/calls.c", mpi), "families", mpi=mpi)
    assert not any(phase["parts"] for phase in report["phases"] if phase["call"])
    assert not [row for row in report["io"] if row["call"] in ("pwrite", "pwritev", "write")]


def test_python_writes_and_sleeps_before_its_first_region(sandbox):
    code = (
        "import time, pwrwrap; open('f', 'wb').write(bytes(54321)); time.sleep(0.1)\n"
        "with pwrwrap.region('r'): time.sleep(0.05)"
    )
    sandbox.env["PYTHONPATH"] = str(sandbox.source / "api/python")
    report = sandbox.profile(sys.executable, "-c", code, mpi=None)
    assert moved(report)[1] == 54321 and parts_of(report)["sleep"]["seconds"] >= 0.09
    assert parts_of(report, "r")["sleep"]["seconds"] >= 0.045


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_cxx_streams_are_placed_at_the_programs_line(sandbox, level):
    def at(remark, key):
        line = line_of(sandbox, "streams.cpp", remark)
        return sum(row[key] for row in own if row["line"] == line)

    program = sandbox.compile("waits/streams.cpp", None, level, compiler="c++")
    expected = sandbox.run(program).stdout, (sandbox.folder / "field.txt").read_text()
    output = sandbox.wrap(program, mpi=None).stdout
    assert (output, (sandbox.folder / "field.txt").read_text()) == expected
    own = [row for row in sandbox.report()["io"] if row["module"] == "streams"]
    size = len(expected[1])
    assert sum(row["bytes_written"] for row in own) == size + len(output)
    assert at("block", "bytes_written") == 100000 and at("input", "bytes_read") == size
    assert at("text", "calls") >= 40000 and at("string", "calls") == 0
