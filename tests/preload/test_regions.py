"""Regions, from C, Fortran, Python and Kokkos."""

import os
import sys

import pytest
from support.harness import calls_of, phases_of, set_counters_command, warnings_with


@pytest.fixture
def regions(sandbox):
    return sandbox.compile("regions/regions.c", None, "-D_GNU_SOURCE", compiler="cc")


@pytest.fixture
def profile(sandbox, regions):
    """Whatever the regions do, the total must be the 10 J that the meter counted."""
    sandbox.env |= {"HWLOC_SYNTHETIC": f"pack:1 pu:{os.cpu_count()}", "HWLOC_THISSYSTEM": "1"}
    counter = sandbox.zone("intel-rapl:0", "package-0", 0)

    def run(scenario, *options):
        script = f"{set_counters_command({counter: 10**7})}; exec {regions} {scenario}"
        done = sandbox.wrap(*options, "sh", "-c", script, mpi=None)
        report = sandbox.report()
        assert report["job"]["complete"] and report["job"]["joules"] == pytest.approx(10)
        return report, done

    return run


def entries(report):
    return {tuple(region["path"]): region["calls"] for region in report["regions"]}


def test_phases_are_exclusive_and_the_tree_is_inclusive(sandbox, profile):
    report, done = profile("nested")
    outer_seconds, inner_seconds = map(float, done.stdout.split())
    assert entries(report) == {("outer",): 1, ("outer", "inner"): 2, ("inner",): 1}
    phases = phases_of(report["ranks"][0])
    outer, inner = phases["outer", None], phases["outer", "inner", None]
    assert inner["region"] == "inner"
    assert [outer["seconds"], inner["seconds"]] == pytest.approx(
        [outer_seconds, inner_seconds], abs=0.03
    )
    assert report["regions"][0]["joules"] == pytest.approx(outer["joules"] + inner["joules"])
    assert "\n  inner " in sandbox.run("pwrwrap-report", "--by", "region", "run").stdout


def test_a_region_is_known_by_its_name_and_not_by_its_address(profile):
    names = ("step", "step2", "ste")
    expected = {(outer,): 300 for outer in names}
    expected |= {(outer, inner): 100 for outer in names for inner in names}
    assert entries(profile("one_buffer")[0]) == expected


def test_without_pwrwrap_they_do_nothing(sandbox, regions):
    assert sandbox.run(regions, "unbalanced").stderr == ""
    assert sorted(path.name for path in sandbox.folder.iterdir()) == ["regions", "root"]


def test_paused_time_is_a_region_of_its_own(profile):
    phases = phases_of(profile("paused")[0]["ranks"][0])
    assert ("open", "hidden", None) not in phases
    assert phases["(paused)", None]["seconds"] > 0.099 and phases["open", None]["seconds"] > 0.049


def test_start_paused_hides_all_before_the_first_resume(profile):
    phases = phases_of(profile("paused", "--start-paused")[0]["ranks"][0])
    assert ("first", None) not in phases and phases["(paused)", None]["seconds"] > 0.149


def test_mpi_pcontrol_pauses_and_calls_are_still_counted(sandbox, mpi):
    rank = sandbox.profile(sandbox.compile("mpi/calls.c", mpi), "control", mpi=mpi)["ranks"][0]
    assert phases_of(rank)["(paused)", "MPI_Barrier"]["calls"] == 3
    assert calls_of(rank)["MPI_Barrier"] == 5


def test_threads_share_the_ranks_time(profile):
    report, _ = profile("threads")
    rank = report["ranks"][0]
    assert entries(report) == {("even",): 400, ("odd",): 400}
    assert sum(phase["seconds"] for phase in rank["phases"]) == pytest.approx(
        rank["seconds"], rel=0.05
    )


def test_threads_may_come_and_go_without_end(profile):
    assert entries(profile("short_threads")[0]) == {("visit",): 3000}


def test_each_kind_of_fault_warns_once_with_the_names(profile):
    report, done = profile("unbalanced")
    assert entries(report) == {("A",): 100, ("A", "B"): 100, ("after",): 1, ("left open",): 1}
    for text in ('ended too: "A"', 'not open: "B", "C"', "NULL", 'end: "left open"'):
        assert len(warnings_with(report, text)) == done.stderr.count(text) == 1


def test_a_name_that_is_too_long_overflows(profile):
    report, _ = profile("too_long")
    assert entries(report) == {("x" * 255,): 1, ("(overflow)",): 1}
    assert warnings_with(report, 'over 255 bytes count as (overflow): "xxx')


def test_nesting_that_is_too_deep_overflows(profile):
    report, _ = profile("too_deep")
    found = entries(report)
    assert (found[("level",) * 64], found[("(overflow)",)], found[("after",)]) == (1, 36, 1)
    assert warnings_with(report, 'more than 64 deep count as (overflow): "level"')


def test_too_many_regions_overflow_and_counts_stay_exact(sandbox, profile):
    report, _ = profile("too_many")
    found = entries(report)
    assert (len(found), found[("name 0",)], found[("(overflow)",)]) == (
        4097,
        1000001,
        100000 - 4096,
    )
    assert len(warnings_with(report, '"name 4096"')) == 1
    assert (sandbox.folder / "run/rank-0.h5").stat().st_size < 10**6


def test_odd_names_stay_distinct_and_stay_text(sandbox, profile):
    report, done = profile("odd_names")
    names = ['a"b\\c', "x/y", "L\u00f6ser", "two\nlines\x1b[2J", "byte\ufffd"]
    assert list(entries(report)) == [(name,) for name in names]
    assert "\x1b" not in done.stderr + sandbox.run("pwrwrap-report", "run").stdout


def test_fortran(sandbox):
    report = sandbox.profile(
        sandbox.compile("regions/marked.F90", None, compiler="gfortran"), mpi=None
    )
    assert entries(report) == {("outer",): 1, ("outer", "inner"): 1, ("(paused)",): 1}


PYTHON = """
import pwrwrap

@pwrwrap.region("fails")
def fail():
    raise KeyError

with pwrwrap.region("outer"):
    for _ in range(2):
        try:
            fail()
        except KeyError:
            pass
    with pwrwrap.paused():
        pwrwrap.region_begin("hidden")
        pwrwrap.region_end("hidden")
"""


def test_python(sandbox):
    sandbox.env["PYTHONPATH"] = str(sandbox.source / "api/python")
    sandbox.run(sys.executable, "-c", PYTHON)
    report = sandbox.profile(sys.executable, "-c", PYTHON, mpi=None)
    assert entries(report) == {("outer",): 1, ("outer", "fails"): 2, ("(paused)",): 1}
    assert not warnings_with(report, "regions")


def test_kokkos_regions_and_kernels_become_regions(sandbox):
    if not os.path.exists("/usr/include/trilinos/Kokkos_Core.hpp"):
        pytest.skip("Kokkos is not installed")
    flags = ["-I/usr/include/trilinos", "-fopenmp", "-ltrilinos_kokkoscore"]
    program = sandbox.compile("regions/kokkos.cpp", None, *flags, compiler="c++")
    assert sandbox.wrap(program, mpi=None).stdout == sandbox.run(program).stdout
    assert entries(sandbox.report()) == {("solve",): 1, ("solve", "fill"): 5, ("solve", "sum"): 5}
    sandbox.run("pwrwrap", "-o", "off", "--no-kokkos", program)
    assert entries(sandbox.report("off")) == {}
