"""Energy per unit of work: declared in C, Fortran and Python, given to a report, and compared."""

import csv
import io
import json
import os
import random
import sys

import pytest
from pytest import approx
from support.harness import set_counters_command, warnings_with
from support.job_builder import ODD_TEXTS, Job, Rank


@pytest.fixture
def program(sandbox):
    return sandbox.compile("regions/work.c", None, compiler="cc")


def amounts(owner):
    return {work["unit"]: work["amount"] for work in owner["work"]}


def by_region(report):
    return {"/".join(region["path"]): amounts(region) for region in report["regions"]}


def job_with(sandbox, name, watts, *work, tags=None):
    """Two ranks for 100 s, 60 of them in "solve". Work is (region's row, unit, amount)."""
    job = Job([Rank({"solve": (60, watts), "": (40, watts)}) for _ in range(2)], name=name)
    job.tables["work"] = [{"region": r, "unit": u, "amount": float(a)} for r, u, a in work]
    job.tables["tags"] = [{"key": key, "value": value} for key, value in (tags or {}).items()]
    return job.write(sandbox.folder / name)


def compare(sandbox, *arguments):
    return json.loads(sandbox.run("pwrwrap-compare", "--format=json", *arguments).stdout)


def test_work_adds_up_over_ranks_and_in_the_regions_around_it(sandbox, program):
    sandbox.env |= {"HWLOC_SYNTHETIC": f"pack:1 pu:{os.cpu_count()}", "HWLOC_THISSYSTEM": "1"}
    counter = sandbox.zone("intel-rapl:0", "package-0", 0)
    script = f"{set_counters_command({counter: 10**7})}; exec {program} nested"
    report = sandbox.profile("sh", "-c", script)
    assert amounts(report["job"]) == {"ns": 500, "step": 30}
    assert by_region(report) == {
        "outer": {"ns": 500, "step": 12},
        "outer/inner": {"ns": 500, "step": 8},
        "(paused)": {"step": 16},
    }
    assert report["job"]["joules"] == approx(10)
    assert report["job"]["work"][0]["joules_each"] == approx(report["job"]["own_joules"] / 500)
    sandbox.run("pwrwrap-merge", "--prune", "run")
    assert by_region(sandbox.report("run", "--model=cpu-time")) == by_region(report)


def test_threads_work_in_the_main_threads_region_and_lose_nothing(sandbox, program):
    report = sandbox.profile(program, "threads", mpi=None)
    assert by_region(report) == {"team": {"cell": 200_000}}


def test_forked_workers_add_only_their_own(sandbox, program):
    assert amounts(sandbox.profile(program, "forked", mpi=None)["job"]) == {"cell": 6005}


def test_mistakes_are_ignored_with_a_warning(sandbox, program):
    report = sandbox.profile(program, "mistaken", mpi=None)
    assert amounts(report["job"]) == {str(unit): 1 for unit in range(64)}
    assert warnings_with(report, "negative or not finite") and warnings_with(report, "first 64")


def test_the_jobs_total_is_whole_however_many_regions_have_work(sandbox, program):
    report = sandbox.profile(program, "crowded", mpi=None)
    assert amounts(report["job"]) == {str(unit): 300 for unit in range(64)}
    assert warnings_with(report, "but for no region")


def test_without_pwrwrap_it_does_nothing(sandbox, program):
    assert sandbox.run(program, "mistaken").stderr == ""


def test_fortran_declares_reals_and_integers(sandbox):
    report = sandbox.profile(sandbox.compile("regions/work.F90"), mpi=None)
    assert amounts(report["job"]) == {"cell": 5e9, "step": 7.5}


def test_python_declares_any_kind_of_number(sandbox):
    sandbox.env["PYTHONPATH"] = str(sandbox.source / "api/python")
    script = """import fractions, pwrwrap
with pwrwrap.region("train"):
    pwrwrap.work("\u00b5s", 3), pwrwrap.work("\u00b5s", fractions.Fraction(1, 2))
pwrwrap.work("epoch")"""
    sandbox.run(sys.executable, "-c", script)
    report = sandbox.profile(sys.executable, "-c", script, mpi=None)
    assert amounts(report["job"]) == {"epoch": 1, "\u00b5s": 3.5}
    assert by_region(report) == {"train": {"\u00b5s": 3.5}}


def test_every_format_has_the_energy_of_each_unit(sandbox):
    run = job_with(sandbox, "run", 10, (0, "cell", 4e12), (-1, "ns", 100))
    options = ["--work", "NS=2.5", run]
    job = sandbox.report(run, *options[:2])["job"]
    assert [(w["unit"], w["amount"], w["joules_each"], w["seconds_each"]) for w in job["work"]] == [
        ("NS", 2.5, 800, 40),
        ("cell", 4e12, approx(5e-10), approx(2.5e-11)),
    ]
    text = sandbox.run("pwrwrap-report", *options).stdout
    assert "Work     800 J per NS (2.5 in all); 500 pJ per cell (4e+12 in all)" in text
    table = sandbox.run("pwrwrap-report", "--by=work", *options).stdout
    assert table.splitlines()[-1].split()[:7] == ["solve", "cell", "4e+12", "30", "ps", "300", "pJ"]
    rows = sandbox.run("pwrwrap-report", "--by=work", "--format=csv", *options).stdout
    assert [(r["path"], float(r["joules_each"])) for r in csv.DictReader(io.StringIO(rows))] == [
        ("", 800),
        ("", approx(5e-10)),
        ("solve", approx(3e-10)),
    ]
    metrics = sandbox.run("pwrwrap-report", "--format=prometheus", *options).stdout
    assert 'job_work_energy_joules{job_id="run",unit="NS"} 800' in metrics


def test_on_a_shared_node_it_goes_by_the_jobs_own_energy(sandbox):
    run = Job().spend("other_joules", 6000).write(sandbox.folder / "run")
    assert sandbox.report(run, "--work=ns=4")["job"]["work"][0]["joules_each"] == approx(1000)


def test_an_amount_may_be_typed_in_any_plain_way(sandbox):
    run, numbers = job_with(sandbox, "run", 10), random.Random(16)
    for form in ("ns={!r}", " ns = {:.17e} ", "ns={:.17E}", "ns=+{!r} ns"):
        amount = numbers.lognormvariate(0, 10)
        job = sandbox.report(run, "--work", form.format(amount))["job"]
        assert amounts(job) == {"ns": approx(amount)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ns", "UNIT=AMOUNT"),
        ("=3", "has no unit"),
        ("ns=2,5", "has a comma"),
        ("ns=0", "above 0"),
        ("ns=-1", "above 0"),
        ("ns=nan", "above 0"),
        ("ns=2.5 ps", "above 0"),
        ("ns=", "above 0"),
    ],
)
def test_a_doubtful_amount_is_refused(sandbox, text, cause):
    done = sandbox.run("pwrwrap-report", "--work", text, "run", check=False)
    assert done.returncode == 2 and cause in done.stderr


def test_a_unit_stays_text(sandbox):
    run = job_with(sandbox, "run", 10, *[(0, text, 1) for text in ODD_TEXTS])
    assert "\x1b" not in sandbox.run("pwrwrap-report", "--all", run).stdout
    assert "'=HYPERLINK" in sandbox.run("pwrwrap-report", "--by=work", "-f", "csv", run).stdout


def test_a_comparison_by_work_prefers_the_run_that_did_more(sandbox):
    short = job_with(sandbox, "short", 10, (-1, "ns", 2))
    long = job_with(sandbox, "long", 15, tags={"ns": "4"})
    result = compare(sandbox, "--work=ns", "--fail-above=0", short, long)
    assert result["work_unit"] == "ns" and [r["work_amount"] for r in result["runs"]] == [2, 4]
    assert [(g["joules"], g["seconds"]) for g in result["groups"]] == [(1000, 50), (750, 25)]
    solve = next(p for p in result["comparisons"][0]["phases"] if p["name"] == "solve")
    assert (solve["joules"]["before"], solve["joules"]["after"]) == (600, 450)
    assert "are per ns" in sandbox.run("pwrwrap-compare", "--work=ns", short, long).stdout


def test_a_comparison_says_what_work_it_lacks_or_ignores(sandbox):
    runs = [job_with(sandbox, name, 10, (-1, "ns", ns)) for name, ns in (("a", 2), ("b", 4))]
    assert "--work compares them by the unit" in compare(sandbox, *runs)["warnings"][-1]
    done = sandbox.run("pwrwrap-compare", "--work=step", *runs, check=False)
    assert done.returncode == 2 and "has no work in 'step', only in ns" in done.stderr
    assert compare(sandbox, "--work=step=10", *runs)["groups"][0]["joules"] == 200
