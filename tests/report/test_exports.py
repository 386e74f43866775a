"""CSV and Prometheus."""

import csv
import io
import re
import subprocess

import pytest
from pytest import approx
from support.harness import TIMEOUT_SECONDS, need
from support.job_builder import ODD_TEXTS, SOLVER, Job, odd_job, rich_job
from support.prepared_runs import make_run

VIEWS = ["job", "phase", "call", "region", "function", "rank", "node", "domain", "time"]
TARIFF = ["--carbon-intensity", "400", "--pue", "1.5", "--price", "0.2"]


def rows_of(sandbox, *options, run="run"):
    text = sandbox.run("pwrwrap-report", "--format", "csv", *options, run).stdout
    names, *rows = csv.reader(io.StringIO(text, newline=""), strict=True)
    assert len(set(names)) == len(names)
    return [dict(zip(names, row, strict=True)) for row in rows]


def total(rows, column="joules"):
    return sum(float(row[column]) for row in rows)


def test_csv_has_a_row_for_each_rank_and_phase(sandbox):
    report = sandbox.report(make_run(sandbox))
    phases = [(rank, phase) for rank in report["ranks"] for phase in rank["phases"]]
    for row, (rank, phase) in zip(rows_of(sandbox), phases, strict=True):
        assert (int(row["rank"]), row["node"]) == (rank["rank"], rank["node"])
        assert (row["path"].split(" > "), row["call"]) == (phase["path"], phase["call"] or "")
        for key in ("calls", "seconds", "joules", "joules_error"):
            assert float(row[key]) == phase[key]
        assert float(row["dram_joules"]) == phase["joules_by_kind"]["dram"]
        assert row["gpu_joules"] == row["cost"] == "" and row["energy_kind"] == "measured"


def test_every_csv_view_adds_up(sandbox):
    job = sandbox.report(make_run(sandbox))["job"]
    for view in ("job", "node", "domain", "time"):
        assert total(rows_of(sandbox, "--by", view)) == approx(job["joules"])
    for view in ("phase", "call", "rank"):
        assert total(rows_of(sandbox, "--by", view)) == approx(job["rank_joules"])
    step = rows_of(sandbox, "--by", "region")[0]
    assert step["path"] == "step" and total([step]) == approx(job["rank_joules"])


def test_csv_has_the_bill_and_the_context(sandbox):
    rich_job().write(sandbox.folder / "run")
    solve = rows_of(sandbox, *TARIFF)[0]
    expected = {"kwh": 0.0002, "co2e_grams": 0.12, "cost": 0.00006, "gpu_joules": 180}
    expected |= {"mean_frequency_MHz": 2400, "mean_gpu-compute_percent": 80}
    expected |= {"job_overhead_share": 0.0015, "job_energy_delay_joule_seconds": 360000}
    assert {key: float(solve[key]) for key in expected} == approx(expected)
    (job,) = rows_of(sandbox, "--by", "job")
    assert (job["peak_watts"], job["outside_joules"]) == ("46", "4000")
    functions = rows_of(sandbox, "--by", "function")
    assert [(row["function"], row["joules"]) for row in functions] == [
        (SOLVER, "1500"),
        ("main", "500"),
    ]


def test_a_csv_view_without_rows_still_has_its_names(sandbox):
    Job().write(sandbox.folder / "run")
    assert rows_of(sandbox, "--by", "region") == rows_of(sandbox, "--by", "time") == []


@pytest.mark.parametrize("odd", ODD_TEXTS, ids=range(len(ODD_TEXTS)))
def test_no_text_becomes_a_formula(sandbox, odd):
    odd_job(odd).write(sandbox.folder / "run")
    for view in [[], *(["--by", name] for name in VIEWS)]:
        for row in rows_of(sandbox, *view):
            assert not any(re.match(r"\s*[=+@-]", text) or "\x1b" in text for text in row.values())
            assert row["job"] == "'=HYPERLINK(1)" or odd != "=HYPERLINK(1)"


def metrics_of(sandbox, *options, run="run"):
    """Every export that a test reads must please promtool, and have no series twice."""
    text = sandbox.run("pwrwrap-report", "--format", "prometheus", *options, run).stdout
    check = [need("promtool"), "check", "metrics"]
    done = subprocess.run(
        check, input=text, text=True, capture_output=True, timeout=TIMEOUT_SECONDS
    )
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
    series = [line.rsplit(" ", 1) for line in text.split("\n")[:-1] if not line.startswith("#")]
    assert len(dict(series)) == len(series)
    return {name: float(value) for name, value in series}


def metric_sum(metrics, name, *labels):
    chosen = [key for key in metrics if key.startswith(f"pwrwrap_{name}{{")]
    assert chosen
    return sum(metrics[key] for key in chosen if all(label in key for label in labels))


def test_prometheus_has_the_jsons_figures(sandbox):
    report = sandbox.report(make_run(sandbox, ranks=24), *TARIFF)
    metrics, job = metrics_of(sandbox, *TARIFF), report["job"]
    for name, value in {
        "job_energy_joules": job["joules"],
        "job_split_joules": job["joules"],
        "node_energy_joules": job["joules"],
        "domain_energy_joules": job["joules"],
        "rank_energy_joules": job["rank_joules"],
        "phase_energy_joules": job["rank_joules"],
        "job_energy_kwh": job["kwh"],
        "job_energy_delay_joule_seconds": job["energy_delay_joule_seconds"],
        "job_peak_power_watts": job["peak_watts"],
        "job_co2e_grams": job["co2e_grams"],
        "job_cost": job["cost"],
        "finding_joules": sum(finding["joules"] for finding in report["findings"]),
    }.items():
        assert metric_sum(metrics, name) == approx(value), name
    assert not any("co2e" in name or "cost" in name for name in metrics_of(sandbox))
    costly = metrics_of(sandbox, run=rich_job().write(sandbox.folder / "rich"))
    assert metric_sum(costly, "job_overhead_cpu_seconds") == approx(0.3)


@pytest.mark.parametrize("odd", ODD_TEXTS, ids=range(len(ODD_TEXTS)))
def test_any_text_makes_a_valid_label(sandbox, odd):
    job = odd_job(odd)
    metrics = metrics_of(sandbox, run=job.write(sandbox.folder / "run"))
    assert metric_sum(metrics, "phase_energy_joules") == approx(job.root["joules"], rel=1e-12)
