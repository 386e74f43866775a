"""pwrwrap-merge --power-log."""

import json
import random
import shutil
from datetime import datetime, timedelta, timezone

import h5py
import pytest
from support.harness import Sandbox, set_counters_command, warnings_with

NODES = ("n1", "n2")


@pytest.fixture(scope="module")
def recorded(request, tmp_path_factory):
    """A run on two nodes without sensors, and one on a node whose package has counted 10 J."""
    build = request.config.getoption("build").resolve()
    sandbox = Sandbox(request.path.parents[2], build, tmp_path_factory.mktemp("recorded"))
    step = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2"}
    ranks = [
        sandbox.start(
            *("pwrwrap", "-o", "two", "sh", "-c", "awk 'BEGIN { while (i++ < 1e6); }'; sleep 1"),
            env=sandbox.env
            | step
            | {"SLURM_PROCID": str(rank), "SLURMD_NODENAME": node}
            | {"SLURM_STEP_TASKS_PER_NODE": "1(x2)", "SLURM_NODEID": str(rank)},
        )
        for rank, node in enumerate(NODES)
    ]
    for rank in ranks:
        sandbox.finish(rank)
    move = set_counters_command({sandbox.zone("intel-rapl:0", "package-0", 0): 10**7})
    sandbox.run("pwrwrap", "-o", "one", "sh", "-c", f"sleep 0.3; {move}; sleep 0.3")
    return sandbox.folder


class Run:
    def __init__(self, sandbox, folder):
        self.sandbox, self.spans = sandbox, {}
        for path in sorted(shutil.copytree(folder, sandbox.folder / "run").glob("rank-*.h5")):
            with h5py.File(path) as file:
                node = file["node"].attrs
                name = node["name"] if isinstance(node["name"], str) else node["name"].decode()
                self.spans[name] = (node["started_unix_ns"] / 1e9, node["duration_ns"] / 1e9)
        self.origin = int(min(start for start, _ in self.spans.values()))
        self.times = [self.origin + tenth / 10 for tenth in range(-20, 200)]

    def merge(self, text, *options, check=True):
        (self.sandbox.folder / "log").write_bytes(text.encode())
        command = ["pwrwrap-merge", "--power-log", "log", *options, "run"]
        return self.sandbox.run(*command, check=check)

    def table(self, watts=lambda *_: 300, times=None, nodes=None):
        rows = [
            f"{t:.1f},{n},{watts(t, n)}" for t in times or self.times for n in nodes or self.spans
        ]
        return "\n".join(["time,node,watts", *rows, ""])

    def joules(self):
        return {node["name"]: node["joules"] for node in self.sandbox.report()["nodes"]}

    def at(self, watts):
        return {name: pytest.approx(watts * seconds) for name, (_, seconds) in self.spans.items()}


@pytest.fixture
def run(sandbox, recorded):
    return Run(sandbox, recorded / "two")


def test_a_log_is_the_meter_until_it_is_taken_away(sandbox, run):
    estimate = run.joules()
    run.merge(run.table(lambda time, node: (time - run.origin + 5) * 10 * int(node[1])))
    middles = {
        name: start - run.origin + seconds / 2 for name, (start, seconds) in run.spans.items()
    }
    expected = {
        n: pytest.approx((middles[n] + 5) * 10 * int(n[1]) * run.spans[n][1]) for n in NODES
    }
    report = sandbox.report()
    assert run.joules() == expected and report["job"]["energy_kind"] == "measured"
    assert {domain["source"] for domain in report["domains"]} == {"power-log"}
    assert not warnings_with(report, "estimated") and report["job"]["rank_joules"] > 0
    (sandbox.folder / "log").unlink()
    sandbox.run(*sandbox.launcher(), "pwrwrap-merge", "--prune", "run")
    assert run.joules() == expected
    sandbox.run("pwrwrap-merge", "--power-log", "none", "run")
    assert run.joules() == estimate


def test_the_nodes_own_meters_become_parts_of_it(sandbox, recorded):
    run = Run(sandbox, recorded / "one")
    run.merge("time,watts\n" + "".join(f"{time},300\n" for time in run.times))
    joules = {d["name"]: d["joules"] for d in sandbox.report()["domains"] if d["in_total"]}
    assert run.joules() == run.at(300) and joules["package-0"] == pytest.approx(10)


def test_what_it_does_not_cover_is_estimated_and_said(sandbox, run):
    start, seconds = run.spans["n1"]
    times = [time for time in run.times if time < start + seconds / 2]
    assert (
        "misses 1 of the 2 nodes: it has no reading of n2"
        in run.merge(run.table(times=times, nodes=["n1"])).stderr
    )
    report = sandbox.report()
    assert report["job"]["energy_kind"] == "mixed" and warnings_with(
        report, "on n1 has no readings"
    )
    (rest,) = [domain for domain in report["domains"] if domain["kind"] == "rest"]
    assert rest["lost_seconds"] == pytest.approx(start + seconds - times[-1], abs=1e-3)
    assert rest["joules"] == pytest.approx(300 * seconds, rel=0.05)
    run.merge(run.table(nodes=["n2"]))
    assert run.joules() == {"n1": report["nodes"][0]["joules"], "n2": run.at(300)["n2"]}


@pytest.mark.parametrize("miss", ["time", "nodes", "spacing"])
def test_a_log_that_misses_the_run_changes_nothing_and_says_so(sandbox, run, miss):
    before = sandbox.report()
    how, told = {
        "time": ({"times": [time - 3600 for time in run.times]}, "its readings go from"),
        "nodes": ({"nodes": ["gpu7"]}, "other nodes such as gpu7"),
        "spacing": ({"times": [run.origin - 86400, run.origin + 86400]}, "too far apart"),
    }[miss]
    stderr = run.merge(run.table(**how)).stderr
    assert "misses the run" in stderr and told in stderr and sandbox.report() == before


def iso(time, hours=0):
    return datetime.fromtimestamp(time, timezone(timedelta(hours=hours)))


def answer(run, name="ipmi_dcmi_power_consumption_watts", value="1500.5", labels=({},)):
    series = [
        {
            "metric": {"__name__": name, "instance": f"{node}:9290"} | more,
            "values": [[t, value] for t in run.times],
        }
        for node in NODES
        for more in labels
    ]
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": series}})


def rows(run, header, row):
    lines = [row(time, node) for time in run.times for node in NODES]
    random.Random(1).shuffle(lines)
    return "\r\n".join([header, *lines])


FORMS = {
    "iso": lambda run: rows(
        run, "node,watts,time", lambda t, n: f"{n},1500.5,{iso(t, -5).isoformat()}"
    ),
    "german": lambda run: rows(
        run,
        "\ufeffExport\r\n\r\nDate;Time;Host;Power [kW]",
        lambda t, n: f"{iso(t, 1):%d.%m.%Y;%H:%M:%S,%f};{n.upper()}.example.org;1,5005",
    ),
    "grafana": lambda run: (
        '"Time","n1:9100","n2:9100","n3:9100"\n'
        + "".join(f"{round(t * 1000)},1.5005 kW,1500.5 W,\n" for t in run.times)
    ),
    "holes": lambda run: run.table(lambda t, _: "NaN" if round(t * 10) % 7 == 0 else 1500.5),
    "prometheus": answer,
    "milliwatts": lambda run: answer(run, "node_power_milliwatts", "1500500"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_log_is_taken_as_people_export_it(run, form):
    run.merge(FORMS[form](run), "--time-zone", "+01:00")
    assert run.joules() == run.at(1500.5)


def test_what_is_ambiguous_is_refused_with_its_line_and_nothing_is_lost(sandbox, run):
    run.merge(run.table())
    head, now = "time,node,watts\n", run.origin
    refused = {
        f"{head}2026-03-01 12:00,n1,5": "line 2: '2026-03-01 12:00' names no time zone",
        f"{head}\n01/02/2026 12:00Z,n1,5": "line 3: '01/02/2026 12:00Z' could have the day",
        f'{head}{now},n1,"1,234"': "line 2: the comma in '1,234'",
        f"{head}{now},n1,1,5": "line 2: it has 4 cells",
        f"{head}{now},n1,-5": "line 2: -5 W",
        f"{head}{now},,5": "line 2: it names no node",
        f"{head}{now},n1,5\n{now},n1,6": "line 3: n1 has 6 W",
        f"time,watts\n{now},5": "line 1: there is no column node",
        "time,node,cpu_power,gpu_power": "line 1: both 'cpu_power' and 'gpu_power'",
        "time,node,kWh": "no line names the columns time, node and watts",
        answer(run, "rapl_joules_total"): "series 1: rapl_joules_total is an energy",
        '{"status": "error", "error": "bad step"}': "bad step",
        '{"data": {"result": [{"value": [1, "2"]}]}}': "ask query_range",
        '{"data":\n[': "line 2",
    }
    for text, told in refused.items():
        done = run.merge(text, check=False)
        assert done.returncode == 1 and told in done.stderr
    assert run.joules() == run.at(300)
