"""pwrwrap.load, the plots, and the package as pip installs it."""

import html
import importlib
import os
import pickle
import re
import shutil
import sys

import pytest
from pytest import approx
from support.job_builder import ODD_TEXTS, SOLVER, Job, Rank, gpu_job, odd_job, rich_job
from support.prepared_runs import make_run
from support.requirements import need_feature


@pytest.fixture
def pwrwrap(sandbox, monkeypatch):
    need_feature(sandbox, "HAVE_SQLITE")
    pytest.importorskip("pandas", reason="pandas is not installed")
    monkeypatch.syspath_prepend(sandbox.source / "api/python")
    monkeypatch.setenv("PATH", sandbox.env["PATH"])
    monkeypatch.chdir(sandbox.folder)
    return importlib.import_module("pwrwrap")


@pytest.fixture
def plot(pwrwrap):
    pytest.importorskip("matplotlib", reason="matplotlib is not installed").use("agg")
    module = importlib.import_module("pwrwrap.plot")
    yield module
    module.pyplot.close("all")


def test_the_frames_have_the_figures_of_the_report(sandbox, pwrwrap):
    report = sandbox.report(make_run(sandbox))
    run = pwrwrap.load("run", carbon_intensity=400)
    assert list(run.ranks["joules"]) == approx([rank["joules"] for rank in report["ranks"]])
    assert run.power["joules"].sum() == approx(report["job"]["joules"])
    assert run.job["own_joules"] == approx(report["job"]["own_joules"])
    assert run.job["co2e_grams"] == approx(400 * report["job"]["kwh"])
    assert run.kernels.empty and run.kernels["joules"].dtype == "float64"
    types = run.ranks.dtypes
    assert [types[name].kind for name in ("rank", "node", "complete", "joules")] == list("iObf")
    assert "phases" in dir(run) and pickle.loads(pickle.dumps(run)).ranks.equals(run.ranks)


@pytest.mark.parametrize("job", [Job, rich_job, gpu_job])
def test_no_grouping_loses_energy_even_after_a_csv_file(sandbox, pwrwrap, job):
    import pandas

    run = pwrwrap.load(job().write(sandbox.folder / "run"))
    for name, frame in run.tables.items():
        keys = [key for key in frame if frame[key].dtype == object or key in ("rank", "line")]
        for key in keys if "joules" in frame else []:
            assert frame.groupby(key)["joules"].sum().sum() == approx(frame["joules"].sum()), name
    run.rank_phases.to_csv("again.csv")
    for key in ("phase", "call", "region", "path"):
        sums = pandas.read_csv("again.csv").groupby(key)["joules"].sum()
        assert sums.sum() == approx(run.job["rank_joules"])


def test_a_real_run_has_sites_and_no_key_is_missing(sandbox, pwrwrap):
    job = sandbox.profile(sandbox.compile("app.c"))["job"]
    run = pwrwrap.load("run")
    assert run.sites.groupby(["call", "file", "line"])["joules"].sum().sum() == approx(
        job["mpi_joules"]
    )
    for name, frame in run.tables.items():
        keys = [key for key in frame if re.search("(^|_)(rank|line|sender|receiver|loop)$", key)]
        assert all(frame[key].dtype == "int64" for key in keys), name


def test_names_stay_what_they_were(sandbox, pwrwrap):
    phases = {"": (1, 1), "NA": (1, 2), "=1/MPI_Wait": (1, 3)}
    run = pwrwrap.load(Job([Rank(phases, "007")]).write(sandbox.folder / "-run"))
    assert list(run.phases["phase"]) == ["(computation)", "NA", "=1 > MPI_Wait"]
    assert list(run.phases["call"]) == ["(computation)", "(computation)", "MPI_Wait"]
    assert (run.ranks["node"][0], run.job["job"]) == ("007", "7.0")
    assert len(pwrwrap.load("-run").ranks) == 1


def test_an_exported_file_needs_no_command(sandbox, pwrwrap, monkeypatch):
    rich_job().write(sandbox.folder / "run")
    sandbox.run("pwrwrap-report", "--format=sqlite", "-o", "a #?.db", "run")
    monkeypatch.setenv("PATH", "")
    assert list(pwrwrap.load("a #?.db").functions["function"]) == [SOLVER, "main"]
    with pytest.raises(pwrwrap.LoadError, match="not on the PATH"):
        pwrwrap.load("run")
    with pytest.raises(pwrwrap.LoadError, match="price cannot apply"):
        pwrwrap.load("a #?.db", price=1)


def test_mistakes_are_named(sandbox, pwrwrap):
    with pytest.raises(pwrwrap.LoadError, match="is not a pwrwrap run"):
        pwrwrap.load("root")
    run = pwrwrap.load(Job().write(sandbox.folder / "run") / "job.h5")
    with pytest.raises(AttributeError, match="no table 'rank', but job, phases"):
        _ = run.rank


def bars_of(axes):
    names = [label.get_text() for label in axes.get_yticklabels()]
    return dict(zip(names, (bar.get_width() for bar in axes.patches), strict=True))


def test_the_plots_add_up(sandbox, pwrwrap, plot):
    run = pwrwrap.load(rich_job().write(sandbox.folder / "run"))
    axes = plot.phases(run, top=1)
    assert bars_of(axes) == approx({"solve": 1.44, "(2 more)": 0.56, "(other processes)": 1.6})
    (whisker,) = axes.collections[0].get_segments()
    assert list(whisker[:, 0]) == approx([1.44 - 0.072, 1.44 + 0.072])
    assert axes.get_xlabel() == "Energy (kJ)"
    assert list(plot.power(run).patches[-1].get_data().values) == approx([26, 46, 900])
    assert list(plot.ranks(run, top=1).patches[-1].get_data().values) == approx([1, 1])
    functions = bars_of(plot.largest(run, "functions"))
    assert functions == approx({"physics::Solver::relax": 1.5, "main": 0.5})
    with pytest.raises(ValueError, match="has no kernels"):
        plot.largest(run, "kernels")

    other = Job()
    other.root["energy_kind"] = "estimated"
    axes = plot.compare({"a": run, "b": pwrwrap.load(other.write(sandbox.folder / "other"))})
    assert [bar.get_y() + bar.get_height() for bar in axes.patches[-2:]] == approx([3.6, 4])
    assert axes.get_ylabel() == "Energy (kJ, partly estimated)"


@pytest.mark.parametrize("odd", [r"_$\frac$", ODD_TEXTS[2]], ids=["tex", "controls"])
def test_any_name_can_be_drawn(sandbox, pwrwrap, plot, odd):
    run = pwrwrap.load(odd_job(odd).write(sandbox.folder / "run"))
    plot.largest(run, "kernels").figure.savefig(os.devnull, format="svg")
    axes = plot.power(run)
    axes.figure.savefig(os.devnull, format="svg")
    assert len(axes.get_legend().get_texts()) == 1


def test_the_example_plots_a_job(sandbox, plot):
    make_run(sandbox)
    sandbox.env["PYTHONPATH"] = str(sandbox.source / "api/python")
    sandbox.run(sys.executable, sandbox.source / "examples/plot_job.py", "run", "job.svg")
    drawing = html.unescape((sandbox.folder / "job.svg").read_text())
    assert re.search(r"Power \(k?W\)", drawing) and "step > halo > MPI_Waitall" in drawing


def test_pip_installs_a_package_whose_regions_need_nothing_else(sandbox):
    for tool in ("pip", "setuptools", "wheel"):
        if not importlib.util.find_spec(tool):
            pytest.skip(f"{tool} is not installed")
    shutil.copytree(sandbox.source / "api/python", sandbox.folder / "source")
    sandbox.run("chmod", "-R", "u+w", "source")
    offline = ["--no-index", "--no-build-isolation", "--no-cache-dir", "--target=site"]
    sandbox.run(sys.executable, "-m", "pip", "--isolated", "install", *offline, "./source")
    version = sandbox.run("pwrwrap", "--version").stdout.split()[-1]
    assert (sandbox.folder / f"site/pwrwrap-{version}.dist-info").is_dir()

    sandbox.env["PYTHONPATH"] = "site"
    bare_python = [sys.executable, "-S", "-c"]
    program = "import pwrwrap, pwrwrap.meter\nwith pwrwrap.region('solve'): pass"
    report = sandbox.profile(*bare_python, program, mpi=None)
    assert [region["region"] for region in report["regions"]] == ["solve"]
    done = sandbox.run(*bare_python, "import pwrwrap; pwrwrap.load('run')", check=False)
    assert "needs pandas" in done.stderr
