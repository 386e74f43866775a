"""Time and energy at other clocks and caps: predicted from one job, and fitted to a sweep."""

import csv
import io
import json
import math
import random

import pytest
from pytest import approx
from support.browser import browser, show  # noqa: F401
from support.job_builder import Rank
from support.roofline_jobs import WorkingJob, ceilings_option, job_of

# ruff: noqa: F811

EVENTS = ["cycles", "memory-stalls"]


def stalling(share, ranks=None, watts=10):
    """100 s at 2 GHz, in which "loop" waits for memory for that share of its time."""
    job = WorkingJob(ranks or [Rank({"loop": (100, watts)}) for _ in range(4)])
    cycles = 2e9 * job.phases["loop"]["seconds"]
    return job.count(EVENTS, {"loop": [cycles, share * cycles]})


def report_of(sandbox, job, *options):
    return sandbox.report(job.write(sandbox.folder / "run"), *options)


def at(prediction, mhz):
    (setting,) = [each for each in prediction["frequencies"] if each["mhz"] == approx(mhz)]
    return setting


def kinds(report):
    return {finding["kind"]: finding for finding in report["findings"]}


def test_for_arithmetic_racing_to_the_end_is_cheapest(sandbox):
    report = report_of(sandbox, stalling(0))
    cpu, half = report["clock"]["cpu"], at(report["clock"]["cpu"], 1000)
    # The square of the voltage falls to (1.3 / 2) ** 0.75. The 1,740 J of dynamic energy follow it,
    # and so does a fifth of the static energy. That includes the step out of idle, and is 4,520 J.
    assert (half["seconds"], half["joules"]) == approx((200, 1259.6 + 3616 + 654.4), rel=1e-4)
    assert (cpu["advice"], cpu["best"]) == ("race", None) and not kinds(report)
    assert at(cpu, 2000) == cpu["present"]
    text = sandbox.run("pwrwrap-report", "--slowdown=5", "run").stdout
    assert "racing to the end is cheapest" in text


def test_the_finding_names_the_best_clock_in_the_time_allowed(sandbox):
    """The time is sqrt(0.91 + 0.09 / speed ** 2): 1.1% more at 1.8 GHz, and 2.5% at 1.6 GHz."""
    report = report_of(sandbox, stalling(0.91, watts=20))
    best = report["clock"]["cpu"]["best"]
    assert (best["mhz"], best["seconds"]) == (approx(1600), approx(102.5, rel=1e-4))
    finding = kinds(report)["lower-clock"]
    assert finding["joules"] == approx(8000 - best["joules"])
    assert "srun --cpu-freq=1600000" in finding["remedy"] and "1.60 GHz" in finding["evidence"]
    for text, mhz in (("1.5", 1800), (" 2.0% ", 1700)):
        assert sandbox.report("run", "--slowdown", text)["clock"]["cpu"]["best"]["mhz"] == approx(
            mhz
        )
    none = sandbox.report("run", "--slowdown=0")
    assert none["clock"]["cpu"]["advice"] == "too-slow" and "lower-clock" not in kinds(none)


def test_one_run_advises_no_clock_below_80_percent_unless_its_time_is_sure(sandbox):
    report = report_of(sandbox, stalling(0.91, watts=20), "--slowdown=10")
    cpu = report["clock"]["cpu"]
    assert at(cpu, 1100)["seconds"] < 110 and at(cpu, 1100)["joules"] < cpu["best"]["joules"]
    assert cpu["best"]["mhz"] == approx(1400)
    latest = [at(cpu, mhz)["seconds"] + at(cpu, mhz)["seconds_error"] for mhz in (1400, 1300)]
    assert latest[0] <= 110 < latest[1]
    assert "a sweep" in cpu["text"] and "a sweep" in kinds(report)["lower-clock"]["remedy"]
    assert "sweep" not in sandbox.report("run", "--slowdown=2")["clock"]["cpu"]["text"]


@pytest.mark.parametrize("command", ["pwrwrap-report", "pwrwrap-compare"])
@pytest.mark.parametrize("text", ["-1", "2,5", "much", ""])
def test_a_doubtful_slowdown_is_refused(sandbox, command, text):
    done = sandbox.run(command, f"--slowdown={text}", "a", "b", check=False)
    assert done.returncode == 2 and "--slowdown" in done.stderr


def test_a_rank_with_slack_is_stretched_for_free_until_it_has_none(sandbox):
    ranks = [Rank({"loop": (100, 10)}), Rank({"dense": (60, 10), "MPI_Wait": (40, 8)})]
    job = WorkingJob(ranks).count(EVENTS, {"loop": [2e11, 2e11], "dense": [1.2e11, 0]})
    cpu = report_of(sandbox, job)["clock"]["cpu"]
    assert [at(cpu, mhz)["seconds"] for mhz in (1200, 1000)] == approx([100, 120])
    assert cpu["waiting_joules"] == approx(40 * (3 - 0.65) * (1 - 0.5 * 0.65**0.75))


@pytest.mark.parametrize(
    ("waiting", "seconds", "error"), [(None, 200, 20), (160, 200, 0), (0, 180, 20), (80, 190, 10)]
)
def test_measured_waiting_tells_transfer_apart(sandbox, waiting, seconds, error):
    """Of 40 s in MPI, waits double as the work does, and transfers grow by 50% +- 50 points."""
    job = job_of({"loop": (60, 10), "MPI_Wait": (40, 8)}).count(EVENTS, {"loop": [4.8e11, 0]})
    site = {"call": "MPI_Wait", "function": "main", "calls": 4, "seconds": 160.0, "rank_count": 4}
    site |= {"has_wait": int(waiting is not None), "wait_seconds": float(waiting or 0)}
    job.tables["sites"] = [site]
    half = at(report_of(sandbox, job)["clock"]["cpu"], 1000)
    assert half["seconds"] == approx(seconds)
    # If a tenth of the cycles were stalls after all, work and waits would grow by sqrt(3.7).
    of_stalls = (2 - 3.7**0.5) * (100 - (0 if waiting is None else 40 - waiting / 4))
    assert half["seconds_error"] == approx(math.hypot(error, of_stalls))


def test_time_asleep_does_not_stretch(sandbox):
    job = job_of({"loop": (50, 10), "write": (50, 5)}).count(
        EVENTS, {"loop": [4e11, 0], "write": [0, 0]}
    )
    job.phases["write"]["cpu_seconds"] = 0.0
    assert at(report_of(sandbox, job)["clock"]["cpu"], 1000)["seconds"] == approx(150)


def test_a_cap_is_kept_and_slows_only_the_long_phases_that_pass_it(sandbox):
    job = job_of({"hot": (50, 25), "cool": (50, 10)}).count(
        EVENTS, dict.fromkeys(["hot", "cool"], (4e11, 0))
    )
    for cap in report_of(sandbox, job)["clock"]["cpu"]["caps"]:
        assert cap["joules"] / cap["seconds"] == approx(cap["cap_watts"], rel=1e-3)
    job.phases["hot"]["calls"] = job.phases["cool"]["calls"] = 4
    caps = {cap["cap_watts"]: cap for cap in report_of(sandbox, job)["clock"]["cpu"]["caps"]}
    speed = 50 / (caps[60]["seconds"] - 50)
    assert 18.08 + 4.52 * speed**0.75 + 77.4 * speed**1.75 == approx(60, rel=1e-3)


def test_a_fixed_clock_below_the_highest_may_be_raised(sandbox):
    job = stalling(0, watts=6)
    gauge = {"node": "n0", "name": "package-0-frequency", "kind": "frequency", "unit": "MHz"}
    gauge |= dict.fromkeys(("mean", "lowest", "highest"), 2000.0) | {"limit": 2400.0}
    job.tables["gauges"] = [gauge]
    assert "--cpu-freq=2400000" in kinds(report_of(sandbox, job))["higher-clock"]["remedy"]
    gauge["lowest"] = 1200.0
    assert not kinds(report_of(sandbox, job))


def test_declared_bytes_and_ceilings_are_enough(sandbox):
    job = job_of({"loop": (100, 10)}).declare("loop", flop=1e11, byte=1.6e12)
    cpu = report_of(sandbox, job)["clock"]["cpu"]
    assert cpu["frequencies"] == [] and "pwrwrap-doctor --ceilings" in cpu["missing"]
    assert report_of(sandbox, job, ceilings_option(sandbox))["clock"]["cpu"]["advice"] == "lower"
    cpu = report_of(sandbox, job, ceilings_option(sandbox, mhz=None))["clock"]["cpu"]
    assert cpu["best"]["slurm_option"] is None and "% of the clock would save" in cpu["text"]


def test_arithmetic_that_memory_hides_comes_out_at_a_lower_clock(sandbox):
    """Memory is exhausted, but the cores work for 70 of the 100 s, and would need 140 s."""
    job = stalling(0.3).declare("loop", byte=1.6e12)
    cpu = report_of(sandbox, job, ceilings_option(sandbox))["clock"]["cpu"]
    assert 140 < at(cpu, 1000)["seconds"] < 145


def test_memory_that_is_far_from_exhausted_hides_no_work(sandbox):
    """At 60% of its bandwidth, the time follows the stalls: sqrt(0.2 + 0.8 / 0.8 ** 2)."""
    job = stalling(0.2).declare("loop", byte=0.6 * 1.6e12)
    cpu = report_of(sandbox, job, ceilings_option(sandbox))["clock"]["cpu"]
    assert at(cpu, 1600)["seconds"] == approx(120.4, rel=0.005)


def test_what_is_missing_is_named_and_nothing_is_advised(sandbox):
    cpu = report_of(sandbox, job_of({"loop": (100, 10)}))["clock"]["cpu"]
    assert cpu["advice"] is None and "--events roofline" in cpu["missing"]
    assert "meter" not in cpu["missing"]
    bare = job_of({"loop": (100, 10)})
    bare.domains[0]["intervals"] = 0
    assert "also takes a meter" in report_of(sandbox, bare)["clock"]["cpu"]["missing"]
    unfitted = stalling(0.9)
    unfitted.domains[0]["intervals"] = 0
    report = report_of(sandbox, unfitted)
    cpu = report["clock"]["cpu"]
    assert "a meter" in cpu["missing"] and not kinds(report) and report["clock"]["gpu"] is None
    assert at(cpu, 1000)["joules"] is None and at(cpu, 1000)["seconds"] > 100


def test_time_only_rises_as_the_clock_falls_and_bars_widen(sandbox):
    numbers = random.Random(18)
    for _ in range(5):
        phases = {f"r{i}": (numbers.uniform(1, 30), numbers.uniform(5, 20)) for i in range(6)}
        counts = {name: [8e9 * s, 8e9 * s * numbers.random()] for name, (s, _) in phases.items()}
        job = job_of(phases | {"MPI_Wait": (numbers.uniform(0, 30), 8)}).count(EVENTS, counts)
        settings = report_of(sandbox, job)["clock"]["cpu"]["frequencies"]
        for key in ("seconds", "seconds_error", "joules_error"):
            assert [s[key] for s in settings] == sorted(s[key] for s in settings)
        assert all(s["seconds"] * s["speed"] <= settings[0]["seconds"] * 1.000001 for s in settings)


def with_gpu(memory_percent, mhz=1440):
    job = job_of({"train/cudaStreamSynchronize": (100, 10)}, 1)
    gpu = {"name": "gpu-0", "kind": "gpu", "source": "nvml", "rank_count": 1, "intervals": 50}
    job.spend("rank_joules", 30_000, domain=gpu | {"static_watts": 60.0})
    for row in (*job.phases.values(), *job.rank_phases, *job.ranks):
        row |= {"joules": 31_000.0, "gpu_joules": 30_000.0}
    means = {"frequency": mhz, "compute": 100, "memory": memory_percent}
    job.tables["gauges"] = [
        {"node": "n0", "name": f"gpu-0-{kind}", "kind": f"gpu-{kind}", "mean": float(mean)}
        for kind, mean in means.items()
        if mean is not None
    ]
    return job


def test_a_gpus_clock_goes_by_how_busy_its_memory_is(sandbox):
    finding = kinds(report_of(sandbox, with_gpu(100)))["lower-gpu-clock"]
    assert "srun --gpu-freq=1200, or a cap of" in finding["remedy"]
    assert at(report_of(sandbox, with_gpu(0))["clock"]["gpu"], 720)["seconds"] == approx(200)
    assert "their memory" in report_of(sandbox, with_gpu(None))["clock"]["gpu"]["missing"]


def test_text_csv_and_the_page_mark_the_best(sandbox, show):
    run = stalling(0.91, watts=20).write(sandbox.folder / "run")
    lines = sandbox.run("pwrwrap-report", "--by=clock", run).stdout.splitlines()
    assert max(map(len, lines)) <= 80 and len(lines) <= 24
    assert [line[:8] for line in lines if line.endswith(" best")] == ["1.60 GHz", "a cap of"]
    table = sandbox.run("pwrwrap-report", "--by=clock", "--format=csv", run).stdout
    best = [row for row in csv.DictReader(io.StringIO(table)) if row["best"] == "true"]
    assert [row["slurm_command"] for row in best] == ["srun --cpu-freq=1600000", ""]
    page = show(run)
    assert [row["Setting"] for row in page.table("#clock") if row["Remarks"]] == ["1.60 GHz"]
    page.visit_every_view()


def true_seconds(ghz):
    return 90 + 24 / ghz


def true_joules(ghz):
    return true_seconds(ghz) * 4 * (6 + ghz**2)


def run_at(sandbox, ghz, tags, name=None, ranks=4, noise=1):
    seconds = true_seconds(ghz) * noise
    job = job_of({"loop": (seconds, 6 + ghz**2)}, ranks)
    job.count(["cycles"], {"loop": [ranks * seconds * ghz * 1e9]})
    job.tables["tags"] = [{"key": key, "value": value} for key, value in tags.items()]
    return job.write(sandbox.folder / (name or f"at-{ghz}"))


def fit_of(sandbox, *arguments):
    return json.loads(sandbox.run("pwrwrap-compare", "-f", "json", *arguments).stdout)["fit"]


@pytest.mark.parametrize(
    ("key", "values"),
    [
        ("cpu-freq", ["2400000", "1200000", "1800000"]),
        ("Frequency", ["2.4 GHz", "1.2GHz", "1800 MHz"]),
        ("cpu-freq", ["high", "low", "medium"]),
        ("output-freq", ["1000", "2000", "3000"]),
    ],
)
def test_three_clocks_give_the_curve_between_them(sandbox, key, values):
    runs = [run_at(sandbox, ghz, {key: value}) for ghz, value in zip((2.4, 1.2, 1.8), values)]
    fit = fit_of(sandbox, *runs)
    assert [each["mhz"] for each in fit["frequencies"]] == approx(list(range(2400, 1100, -100)))
    for each in fit["frequencies"]:
        ghz = each["mhz"] / 1000
        assert (each["seconds"], each["joules"]) == approx((true_seconds(ghz), true_joules(ghz)))
    assert fit["best"]["slurm_option"] == "--cpu-freq=1600000"
    assert fit_of(sandbox, "--slowdown=20", *runs)["best"]["mhz"] == approx(1200)
    assert fit_of(sandbox, *runs[:2]) is None


def test_repeats_widen_the_bars_and_other_sizes_stay_out(sandbox):
    numbers = random.Random(3)
    runs = [
        run_at(sandbox, ghz, {"mhz": str(1000 * ghz)}, f"{ghz}-{i}", noise=numbers.gauss(1, 0.03))
        for ghz in (2.4, 1.8, 1.2)
        for i in range(3)
    ]
    runs.append(run_at(sandbox, 2, {"mhz": "2000"}, ranks=16))
    for each in fit_of(sandbox, "--group-by=mhz,ranks", *runs)["frequencies"]:
        assert each["seconds_error"] > 0.015 * each["seconds"]
        assert abs(each["joules"] - true_joules(each["mhz"] / 1000)) < each["joules_error"]


def test_a_comparison_shows_picojoules_and_picoseconds_a_unit(sandbox, browser):
    """The runs take 4,704 J in 100 s, and 3,819 J in 103 s."""
    runs = [run_at(sandbox, ghz, {}) for ghz in (2.4, 1.8)]
    sandbox.run("pwrwrap-compare", "--work=flop=1e14", "-f", "html", "-o", "page.html", *runs)
    page = "".join(browser.open(sandbox.folder / "page.html").texts("main"))
    for text in (page, sandbox.run("pwrwrap-compare", "--work=flop=1e14", *runs).stdout):
        assert "38.2 pJ" in text and "1.03 ps" in text and "18.8%" in text


def test_a_sweep_of_caps_is_fitted_and_shown(sandbox, browser):
    settings = {2.4: "200 W", 1.8: "150", 1.2: "100w"}
    runs = [run_at(sandbox, ghz, {"power_cap": cap}) for ghz, cap in settings.items()]
    fit = fit_of(sandbox, "--slowdown=20", *runs)
    assert (fit["frequencies"], fit["best"]["cap_watts"]) == ([], 100)
    assert "a cap of 135 W would save" in sandbox.run("pwrwrap-compare", *runs).stdout
    sandbox.run("pwrwrap-compare", "--format=html", "-o", "page.html", *runs)
    page = browser.open(sandbox.folder / "page.html")
    assert page.table("#fit")[0]["Setting"] == "Cap of 200 W"
    page.visit_every_view()
