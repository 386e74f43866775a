"""The text report, the JSON's totals, and pwrwrap-report's command line."""

import contextlib
import fcntl
import json
import os
import pty
import re
import shutil
import struct
import sys
import termios
import unicodedata

import pytest
from pytest import approx
from support.job_builder import ODD_TEXTS, Job, Rank, gpu_job, odd_job, rich_job
from support.prepared_runs import make_run, strict_json

VIEWS = [
    "phase",
    "call",
    "region",
    "function",
    "line",
    "thread",
    "rank",
    "node",
    "domain",
    "level",
    "gauge",
    "counter",
    "finding",
]
FORMATS = ["text", "json", "html", "csv", "prometheus", "folded"]
TARIFF = ["--carbon-intensity", "400", "--pue", "1.5", "--price", "0.2", "--currency", "EUR"]


def text(sandbox, *options):
    return sandbox.run("pwrwrap-report", *options, "run").stdout


def width(line):
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in line)


def crowded_job():
    """It has every line of the heading, and more of everything than a screen holds."""
    phases = {f"region-{n}/{'long-' * 20}": (1, 1e9) for n in range(60)}
    loop = {"iterations": 10**12, "joules_per_iteration": 1.0, "binding": "0,2,4,6,8,10,12"}
    ranks = [Rank(phases | {"MPI_Wait": (40, 1e9)}, f"node-{n:030}", loop) for n in range(40)]
    job = Job([*ranks, Rank({"": (1e6, 1e6)})]).spend("idle_joules", 1e13).spend("other_joules", 1)
    job.root |= {"command": "app " * 900, "outside_joules": 5.0, "energy_kind": "mixed"}
    job.root |= {"complete": 0, "id": "9" * 60}
    job.tables["tags"] = [{"key": f"key{n}", "value": "value"} for n in range(30)]
    job.tables["warnings"] = [{"topic": "", "text": "many words " * 30}] * 30
    job.tables["events"] = [{"name": f"event-{n}", "counted": 1} for n in range(20)]
    for phase in job.phases.values():
        phase |= {"calls": 2**62, "unseparated_joules": phase["joules"]}
    job.domains[0] |= {"integrated": 1, "shared": 1, "limit_watts": 1.0, "share_at_limit": 1.0}
    return job


@pytest.mark.parametrize("job", [Job, rich_job, crowded_job])
def test_it_fits_80_columns_and_one_screen(sandbox, job):
    job().write(sandbox.folder / "run")
    for view in [[], ["--all"], *(["--by", name] for name in VIEWS)]:
        lines = text(sandbox, *TARIFF, *view).splitlines()
        assert [line for line in lines if width(line) > 80] == [], view
        assert len(lines) <= 24 or view in (["--all"], ["--by", "finding"]), view
        assert any("pwrwrap used" in line for line in lines)


def test_the_overview_says_what_it_leaves_out(sandbox):
    crowded_job().write(sandbox.folder / "run")
    assert re.search(r"--all .*\(\d+ more warnings\)", text(sandbox))
    assert text(sandbox, "--all").count("Warning:") == 30


def test_the_heading(sandbox):
    rich_job().write(sandbox.folder / "run")
    heading = text(sandbox, *TARIFF)
    for line in (
        "Energy   2.00 kJ measured, mean 20.0 W over 100 s",
        "the job's part of 3.60 kJ on a shared node",
        "0.000556 kWh, peak 46.0 W with others, energy-delay product 200 kJ s",
        "Bill     833 mWh at PUE 1.5, 333 mg CO2e, cost 0.000167 EUR",
        "Outside  4.00 kJ, for comparison; the total here is 90.0% of that",
        "Main loop of 40 iterations, 40.0 J each",
        "Overhead pwrwrap used 300 ms of CPU time, 0.15% of the ranks' time",
    ):
        assert line in heading
    assert "Bill" not in text(sandbox)


def test_scaled_estimates_say_so(sandbox):
    job = Job()
    job.root |= {"energy_kind": "estimated", "model": "estimate"}
    job.root |= {"outside_joules": 4000.0, "outside_scale": 2.5}
    job.write(sandbox.folder / "run")
    assert "4.00 kJ; the estimates were scaled to it, by a factor of 2.5" in text(sandbox)
    assert sandbox.report()["job"]["outside_scale"] == 2.5


@pytest.mark.parametrize(
    "view,row",
    [
        ("phase", "solve > halo 2 70.0 s 490 J 24.5 J 24.5%"),
        ("call", "MPI_Wait 2 10.0 s 70.0 J 3.50 J 3.5%"),
        ("call", "(outside MPI) 190 s 1.93 kJ 96.5 J 96.5%"),
        ("region", "halo 80.0 s 560 J 0 J 28.0%"),
        ("rank", "1 n0 1 40 100 s 1.00 kJ 50.0 J 3.5%"),
        ("node", "n0 2 100 s 3.60 kJ 0 J 1.60 kJ 36.0 W -"),
        ("function", "physics::Solver::relax 150 s 1.50 kJ 10.0 J 75.0%"),
        ("line", "main:1 main 50.0 s 500 J 25.0%"),
        ("thread", "0 2 app 48.0 s 0 s 2.00 s 500 J 20.0 J"),
        ("domain", "from power readings, shared"),
        ("domain", "10% of the time at its limit of 200 W"),
        ("level", "solve 2.40 GHz 80%"),
        ("gauge", "n0 package-0-temperature 61 C 40 C 70 C -"),
    ],
)
def test_a_table_by_itself_and_among_all(sandbox, view, row):
    rich_job().write(sandbox.folder / "run")
    for options in (["--by", view], ["--all"]):
        assert row in [" ".join(line.split()) for line in text(sandbox, *options).splitlines()]


def test_top_keeps_the_largest_and_pools_the_rest(sandbox):
    Job([Rank({f"r{n}": (1, n + 1) for n in range(50)})]).write(sandbox.folder / "run")
    for options in (["--top", "40"], ["--top=40", "--by= Phases "]):
        assert re.findall(r"^r(\d+)", text(sandbox, *options), re.M)[:40] == list(
            map(str, range(49, 9, -1))
        )
        assert re.search(r"^\(10 more\) +10 +10.0 s +55.0 J", text(sandbox, *options), re.M)
    Job([Rank({"": (1, n)}) for n in (3, 9, 1, 5)]).write(sandbox.folder / "run")
    assert re.findall(r"^(\d) ", text(sandbox, "--by", "rank", "--top", "2"), re.M) == ["1", "3"]


def on_a_terminal(sandbox, rows, *options, **env):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", rows, 80, 0, 0))
    env = sandbox.env | {"TERM": "xterm", "NO_COLOR": ""} | env
    process = sandbox.start("pwrwrap-report", *options, "run", stdout=theirs, env=env)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):  # how a terminal says that the other side has gone
        while more := os.read(ours, 4096):
            shown += more
    os.close(ours)
    sandbox.finish(process)
    return shown.decode()


def test_colour_only_on_a_terminal_that_wants_it(sandbox):
    crowded_job().write(sandbox.folder / "run")
    coloured, plain = on_a_terminal(sandbox, 24), on_a_terminal(sandbox, 24, NO_COLOR="1")
    assert "\x1b[1" in coloured and re.sub("\x1b\\[[0-9;]+m", "", coloured) == plain
    assert "\x1b" not in plain + on_a_terminal(sandbox, 24, TERM="dumb") + text(sandbox)
    on_a_terminal(sandbox, 24, "-o", "saved")
    assert (sandbox.folder / "saved").read_text() == text(sandbox)


def test_a_taller_terminal_shows_more(sandbox):
    crowded_job().write(sandbox.folder / "run")
    assert (
        on_a_terminal(sandbox, 24).count("\n")
        < 24
        < 40
        < on_a_terminal(sandbox, 50).count("\n")
        < 50
    )


def test_the_totals_in_json(sandbox):
    rich_job().write(sandbox.folder / "run")
    job = sandbox.report("run", *TARIFF)["job"]
    expected = {"mean_watts": 36, "peak_watts": 46, "kwh": 0.001, "facility_kwh": 0.0015}
    expected |= {"energy_delay_joule_seconds": 360000, "co2e_grams": 0.6, "cost": 0.0003}
    assert {key: job[key] for key in expected} == approx(expected) and job["currency"] == "EUR"
    cost = {"cpu_seconds": 0.3, "recorder_cpu_seconds": 0.2, "interposer_seconds": 0.1}
    assert job["overhead"] == approx(cost | {"share": 0.0015})
    plain = sandbox.report()["job"]
    assert plain["co2e_grams"] is plain["cost"] is plain["pue"] is plain["outside_scale"] is None
    sandbox.env |= {"PWRWRAP_PRICE": " 2 ", "PWRWRAP_PUE": "", "PWRWRAP_CARBON_INTENSITY": "100"}
    job = sandbox.report("run", "--carbon-intensity", "50")["job"]
    assert [job["cost"], job["co2e_grams"]] == approx([0.002, 0.05])


def test_a_cost_that_was_not_recorded_is_not_zero(sandbox):
    job = Job([Rank(more={"interposer_seconds": 0.0})])
    job.nodes[0]["recorder_cpu_seconds"] = 0.0
    assert set(sandbox.report(job.write(sandbox.folder / "run"))["job"]["overhead"].values()) == {
        None
    }
    assert "cost was not recorded" in text(sandbox)


def keys_in(value):
    """All but those that are a run's own words."""
    if isinstance(value, list):
        return set().union(*map(keys_in, value))
    if not isinstance(value, dict):
        return set()
    own = {"tags": {}, "counters": {}, "levels": list(value.get("levels", {}).values())}
    return set(value) | keys_in([own.get(key, inner) for key, inner in value.items()])


def test_the_manual_names_every_key_column_and_metric(sandbox):
    rich_job().write(sandbox.folder / "job/run")
    pages = [sandbox.manual_page(f"{name}.md") for name in ("json", "functions", "exports")]
    named = set(re.findall(r"`(?:\w+\[\]\.)?(\w+)", "".join(pages)))
    named |= {f"{name}_error" for name in named} | {
        name.replace("job_", "steps_") for name in named
    }
    named |= {
        f"{task}_{unit}" for task in ("work", "mpi", "spin") for unit in ("seconds", "joules")
    }
    for run in ("job/run", "job", gpu_job().write(sandbox.folder / "gpus"), make_run(sandbox)):
        keys = keys_in(json.loads(sandbox.run("pwrwrap-report", "-f", "json", run).stdout))
        metrics = sandbox.run("pwrwrap-report", "-f", "prometheus", *TARIFF, run).stdout
        assert (keys | set(re.findall(r"TYPE pwrwrap_(\w+)", metrics))) - named == set()
    views = ("job", "phase", "call", "region", "kernel", "launch", "function", "rank", "node")
    for view in (*views, "domain", "time"):
        assert set(text(sandbox, "-f", "csv", "--by", view).split("\n")[0].split(",")) <= named


def test_the_details_in_json(sandbox):
    report = sandbox.report(rich_job().write(sandbox.folder / "run"))
    solve, (package, gpu) = report["phases"][0], report["domains"]
    assert solve["joules_by_kind"] == {"package": 720, "gpu": 360, "rest": 360}
    assert solve["levels"]["frequency"] == {"mean": 2400, "unit": "MHz"}
    assert gpu["integrated"] and gpu["shared"] and gpu["rank_count"] == 2
    assert (package["limit_watts"], package["share_at_limit"], gpu["limit_watts"]) == (
        200,
        0.1,
        None,
    )
    assert report["gauges"][0]["highest"] == 70 and report["gauges"][0]["limit"] is None
    assert report["power"][0] == {
        "kind": "package",
        "start_seconds": 0,
        "seconds": 50,
        "joules": 500,
    }
    assert report["nodes"][0]["cpu_count"] == 2 and report["ranks"][0]["cpu_seconds"] == 100


def test_the_timeline_of_a_merged_run_adds_up(sandbox):
    report = sandbox.report(make_run(sandbox))
    job = report["job"]
    assert sum(row["joules"] for row in report["power"]) == approx(job["joules"])
    assert job["mean_watts"] < job["peak_watts"] < 2 * job["mean_watts"]


@pytest.mark.parametrize("name", FORMATS)
def test_a_job_from_before_the_timeline_still_reports(sandbox, name):
    shutil.copytree(sandbox.source / "tests/data/format-1/merged", sandbox.folder / "run")
    shown = text(sandbox, "--format", name)
    assert "MPI_Init" in shown and not re.search(r"\b(nan|inf)\b", shown)
    assert sandbox.report()["job"]["peak_watts"] is None


@pytest.mark.parametrize(
    "options,cause",
    [
        ("--format pdf", "the formats are text, html, json, csv"),
        ("--by socket", "--by takes phase, call, site"),
        ("--by rank --format json", "takes no --by"),
        ("--by rank --all", "not both"),
        ("--top 0", "at least 1"),
        ("--top ten", "not 'ten'"),
        ("--top 3 --format csv", "--top is for text"),
        ("--price 0,25", "a decimal point and no comma"),
        ("--price $0.25", "as a plain number"),
        ("--price nan", "as a plain number"),
        ("--pue 0.8", "from 1 to 10"),
        ("--carbon-intensity 400g", "grams of CO2e per kWh"),
    ],
)
def test_a_mistake_on_the_command_line_is_named(sandbox, options, cause):
    done = sandbox.run("pwrwrap-report", *options.split(), "absent", check=False)
    assert done.returncode == 2 and cause in done.stderr and not done.stdout


def test_a_file_named_like_another_format_gets_a_warning(sandbox):
    run = Job().write(sandbox.folder / "run")
    assert "add --format html" in sandbox.run("pwrwrap-report", "-o", "run.HTML", run).stderr
    assert not sandbox.run("pwrwrap-report", "-f", "text", "-o", "run.html", run).stderr


@pytest.mark.parametrize(
    "name,shown",
    [
        ("solver::relax(double)", "solver::relax(double)"),
        ("a_long_namespace::and_another::Stencil<int>::apply(int)", "and_another::Stencil::apply"),
        (
            "update_all_boundaries (OpenMP region at line 27)",
            "update_all_boundaries (OpenMP line 27)",
        ),
        (f"(rest of {'x' * 40})", f"...{'x' * 39})"),
    ],
)
def test_a_long_function_keeps_what_tells_most(sandbox, name, shown):
    Job().sample({name: 1}).write(sandbox.folder / "run")
    assert f"\n{shown} " in text(sandbox, "--by", "function")


def test_an_intensity_that_looks_like_kilograms_gets_a_warning(sandbox):
    run = Job().write(sandbox.folder / "run")
    assert "not kg" in sandbox.run("pwrwrap-report", "--carbon-intensity", "0.4", run).stderr


@pytest.mark.parametrize("name", [*FORMATS, "trace"])
def test_a_refusal_leaves_an_earlier_report_alone(sandbox, name):
    (sandbox.folder / "kept").write_text("earlier")
    done = sandbox.run("pwrwrap-report", "-f", name, "-o", "kept", "root", check=False)
    assert done.returncode == 1 and "not a pwrwrap run" in done.stderr
    assert (sandbox.folder / "kept").read_text() == "earlier"


@pytest.mark.parametrize("odd", ODD_TEXTS, ids=range(len(ODD_TEXTS)))
def test_users_text_stays_text(sandbox, odd):
    odd_job(odd).write(sandbox.folder / "run")
    for view in ([], ["--all"]):
        lines = text(sandbox, *view).split("\n")
        assert all(line.isprintable() and width(line) <= 80 for line in lines)
    assert all(line.isprintable() for line in text(sandbox, "--format", "folded").split("\n"))
    report = strict_json(text(sandbox, "--format", "json"))
    valid = odd.encode(errors="surrogateescape").decode(errors="replace")
    assert report["job"]["tags"] == {valid: valid} and valid in report["findings"][0]["evidence"]


@pytest.mark.parametrize("number", [float("nan"), float("inf"), -1.0, 0.0, 1e308])
def test_absurd_figures_give_a_report_or_a_refusal(sandbox, number):
    job = rich_job()
    tables = [job.ranks, job.nodes, job.domains, job.rank_phases, job.phases.values()]
    for rows in [[job.root], *tables, *job.tables.values()]:
        for row in list(rows)[:1]:
            row |= {key: number for key, value in row.items() if isinstance(value, float)}
    job.root["rank_count"] = 2**31 - 1
    job.write(sandbox.folder / "run")
    for options in [["--all"], *(["--format", name] for name in FORMATS)]:
        done = sandbox.run("pwrwrap-report", *options, "run", check=False)
        assert done.returncode == 0 or (done.returncode == 1 and "damaged" in done.stderr)
        if options[-1] == "json" and done.returncode == 0:
            assert strict_json(done.stdout)["job"]["id"] == "7.0"


def test_json_is_not_held_in_memory(sandbox):
    phases = {f"outer/inner-{n}": (1, 1) for n in range(20)}
    Job([Rank(phases) for _ in range(2000)]).write(sandbox.folder / "run")

    def peak_kb(name):
        """From a small parent, since a child's peak starts at its parent's size."""
        code = "import os, sys; print(os.wait4(os.spawnvp(1, sys.argv[1], sys.argv[1:]), 0)[2][2])"
        command = ["pwrwrap-report", "-f", name, "-o", name, "run"]
        return int(sandbox.run(sys.executable, "-S", "-c", code, *command).stdout)

    extra_kb = peak_kb("json") - peak_kb("text")
    assert len(json.loads((sandbox.folder / "json").read_text())["ranks"]) == 2000
    assert extra_kb * 1024 < (sandbox.folder / "json").stat().st_size / 4
