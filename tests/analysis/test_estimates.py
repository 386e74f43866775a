"""Estimates by the CPU's model and by a node's profile, and what a run records of its program."""

import json
import os
import re

import pytest
from support.harness import need, warnings_with
from support.job_builder import Job, Rank

MILAN = "AMD EPYC 7763 64-Core Processor"
CPUS = os.cpu_count()
SPIN = ["sh", "-c", "timeout 0.3 sh -c 'while :; do :; done'; true"]
STEADY = f"""cpu_model = {MILAN}
cpus = {CPUS}
load = 1
package_idle_watts = 100
package_watts = 100
"""


@pytest.fixture(autouse=True)
def node(sandbox):
    (sandbox.root / "proc").mkdir()
    (sandbox.root / "proc/cpuinfo").write_text(
        f"vendor_id\t: AuthenticAMD\nmodel name\t: {MILAN}\n"
    )
    (sandbox.root / "proc/meminfo").write_text("MemTotal:        4194304 kB\n")


def install(sandbox, text, name="cn.profile"):
    folder = sandbox.root / "etc/pwrwrap/profiles"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def watts(report, kind):
    joules = sum(domain["joules"] for domain in report["domains"] if domain["kind"] == kind)
    return joules / report["job"]["seconds"]


def test_an_estimate_goes_by_the_model_and_has_the_bar_of_its_family(sandbox):
    report = sandbox.profile(*SPIN, mpi=None)
    job, rated_watts = report["job"], 280 * report["nodes"][0]["core_count"] / 64
    assert (job["energy_kind"], job["covers"]) == ("estimated", ["package", "dram"])
    assert 0.1 * rated_watts < watts(report, "package") < 0.75 * rated_watts
    assert 0.2 < watts(report, "dram") < 0.9
    assert 0.3 < job["joules_error"] / job["joules"] < 0.9
    assert "Milan processors of 64 cores and 280 W" in report["domains"][0]["basis"]


def test_watts_per_cpu_wins_over_model_and_profile(sandbox):
    install(sandbox, STEADY)
    report = sandbox.profile("--watts-per-cpu", 7, *SPIN, mpi=None)
    job = report["job"]
    assert (job["idle_joules"], job["covers"]) == (0, ["package"])
    assert job["rank_joules"] == pytest.approx(7 * report["ranks"][0]["cpu_seconds"], rel=0.02)
    assert job["rank_joules_error"] == pytest.approx(job["rank_joules"])


def test_a_profile_is_used_on_like_nodes_and_stays_with_the_run(sandbox):
    install(sandbox, STEADY.replace(f"= {CPUS}\n", "= 9999\n").replace("100", "7"), "a.profile")
    install(sandbox, STEADY.replace("100", "9") + "memory_gib = 512", "b.profile")
    install(sandbox, STEADY + "memory_gib = 4\nrest_idle_watts = 50\nrest_watts = 50")
    sandbox.wrap("sleep", "0.2", mpi=None)
    install(sandbox, "")
    report = sandbox.report("run", "--model", "cpu-time")
    assert (watts(report, "package"), watts(report, "rest")) == pytest.approx((100, 50), rel=0.02)
    assert report["job"]["covers_text"] == "the whole node"
    assert report["job"]["energy_kind"] == "estimated" and warnings_with(report, "cn.profile")


def test_a_users_own_profile_as_an_editor_saves_it_comes_first(sandbox):
    install(sandbox, STEADY)
    text = "\ufeff# mine\n\n" + STEADY.replace("100", "40 W  # measured").replace("cpus", " CPUs")
    (sandbox.folder / "my file").write_bytes(text.replace("\n", "\r\n").encode())
    sandbox.env["PWRWRAP_PROFILES"] = str(sandbox.folder / "my file")
    report = sandbox.profile("sleep", "0.2", mpi=None)
    assert watts(report, "package") == pytest.approx(40, rel=0.02)


@pytest.mark.parametrize(
    "text, cause",
    [
        (STEADY + "dram_watts = 1,5", "line 6: '1,5'"),
        (STEADY + "load = 0.5", "line 6: load is given twice"),
        (STEADY + "wats = 5", "no key 'wats'"),
        (STEADY + "dram_watts = 5", "needs dram_idle_watts"),
        (STEADY.encode("utf-16"), "not text in UTF-8"),
        (STEADY + "#" * 5000, "less than 4096 bytes"),
    ],
    ids=range(6),
)
def test_a_faulty_profile_is_named_and_the_model_is_used(sandbox, text, cause):
    install(sandbox, text)
    report = sandbox.profile("true", mpi=None)
    assert cause in warnings_with(report, "cn.profile is not used")[0]
    assert "Milan" in report["domains"][0]["basis"]


def test_the_monitor_estimates_alike(sandbox):
    install(sandbox, STEADY + "dram_idle_watts = 20\ndram_watts = 20")
    done = sandbox.run("pwrwrap-monitor", "--format", "json", "--duration", "0.2")
    assert json.loads(done.stdout.splitlines()[0])["watts"] == pytest.approx(120, rel=0.01)


def metered_job():
    job = Job([Rank({"": (100, 150)}, node) for node in ("n0", "n1")])
    for node, domain in zip(job.nodes, job.domains, strict=True):
        node |= {"cpu_model": MILAN, "cpu_id": "x", "cpu_count": CPUS, "load": 0.5}
        domain |= {"intervals": 100, "static_watts": 140.0}
    return job


def test_a_metered_run_becomes_a_profile(sandbox):
    metered_job().write(sandbox.folder / "metered")
    profile = sandbox.run("pwrwrap-report", "--format", "profile", "metered").stdout
    assert "load = 0.500\n" in profile
    assert profile.endswith("package_idle_watts = 140.00\npackage_watts = 150.00\n")
    install(sandbox, profile)
    assert 135 < watts(sandbox.profile(*SPIN, mpi=None), "package") < 165


@pytest.mark.parametrize(
    "table, change, cause",
    [
        ("domains", {"source": "estimate"}, "needs a run with meters"),
        ("nodes", {"load": 0.05}, "the load of n1 was 5%"),
        ("nodes", {"cpu_model": "other"}, "n0 and n1 differ"),
    ],
)
def test_a_run_that_says_too_little_makes_no_profile(sandbox, table, change, cause):
    job = metered_job()
    getattr(job, table)[1].update(change)
    job.write(sandbox.folder / "run")
    done = sandbox.run("pwrwrap-report", "--format", "profile", "run", check=False)
    assert done.returncode == 1 and cause in done.stderr and done.stdout == ""


THREADS = """
import hashlib, threading, time
def work():
    while time.thread_time() < 1.5:  # or Python's own start looks like a fourth
        hashlib.sha256(bytes(100000))
threading.Thread(target=time.sleep, args=[60], daemon=True).start()
for _ in range(3):
    threading.Thread(target=work).start()
time.sleep(0.1)
"""


def test_threads_that_work_the_build_and_the_modules_are_recorded(sandbox):
    notes = sandbox.run(need("readelf"), "-n", need("/usr/bin/python3")).stdout
    sandbox.env["LOADEDMODULES"] = "gcc/13.2:openmpi/4.1"
    job = sandbox.profile("/usr/bin/python3", "-S", "-c", THREADS, mpi=None)["job"]
    assert job["threads_per_rank"] == 3 and job["loaded_modules"] == ["gcc/13.2", "openmpi/4.1"]
    assert job["build_id"] == re.search(r"Build ID: (\w+)", notes)[1]
