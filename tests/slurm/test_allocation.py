"""The plugin's record of a whole allocation, on a real cluster with two users."""

import json
import os
import stat
import threading
import time
from contextlib import suppress
from pathlib import Path

import h5py
import pytest
from support.cluster import NODES, as_user, cluster, login  # noqa: F401
from support.harness import wait_until

# ruff: noqa: F811

SLURM_SETTINGS = {"SelectTypeParameters": "CR_CPU"}  # so that jobs can share a node
USERS = ("nobody", "daemon")
WAIT = "touch up.$SLURM_JOB_ID; until [ -e go ]; do sleep 0.05; done"
BURN = "awk 'BEGIN { while (i++ < 1e7); }'"


@pytest.fixture
def site(login):
    """Every job is recorded, and the nodes have a counter that only root may read."""
    (login.folder / "energy").mkdir()
    (login.folder / "energy").chmod(0o1777)
    counter = login.zone("intel-rapl:0", "package-0", 0)
    counter.chmod(0o400)
    login.cluster.plug("default=on", f"output={login.folder}/energy/%u/%j", f"sysroot={login.root}")
    return counter


def spend_while_waiting(login, counter, jobs, joules):
    wait_until(lambda: all((login.folder / f"up.{job}").exists() for job in jobs))
    with counter.open("r+") as file:
        file.write(f"{joules * 10**6:020}\n")
    (login.folder / "go").touch()
    login.wait_for_jobs()


@pytest.fixture
def steady_watts(site):
    """The counter rises evenly, so that any stretch of time has a known energy."""
    watts, done, start = 100, threading.Event(), time.monotonic()

    def count():
        with site.open("r+b", buffering=0) as file:
            while not done.wait(0.005):
                os.pwrite(file.fileno(), b"%020d" % ((time.monotonic() - start) * watts * 1e6), 0)

    thread = threading.Thread(target=count)
    thread.start()
    yield watts
    done.set()
    thread.join()


def recorders_of(job):
    """Their folders in /proc."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += [path.parent] * (f"\0{job}.allocation\0".encode() in path.read_bytes())
    return found


def ledger_by_user(login):
    login.run("pwrwrap-ledger", "add", "ledger.db", "energy")
    text = login.run(
        "pwrwrap-ledger", "sum", "ledger.db", "--by", "user", "--format", "json"
    ).stdout
    return {row["user"]: row for row in json.loads(text)["rows"]}


def test_a_job_without_srun_is_counted_on_all_its_nodes_and_as_its_user(login, site):
    script = f"""awk 'BEGIN {{ while (i++ < 2e7); system("{WAIT}") }}'; exit 3"""
    job = login.submit(
        script, "-N2", "-J", "a b", "-A", "physics", umask=0o027, **as_user("nobody")
    )
    folder = login.folder / f"energy/nobody/{job}"
    wait_until(lambda: any(b"awk" in spool.read_bytes() for spool in folder.glob("*/*.spool")))
    recorders = recorders_of(job)
    assert len(recorders) == len(NODES)
    for recorder in recorders:  # the kernel gives root the files of one that cannot be traced
        assert (recorder.owner(), (recorder / "fd").owner()) == ("nobody", "root")
    spend_while_waiting(login, site, [job], 50)
    wait_until(lambda: not recorders_of(job))
    made = [folder.parent, folder, *folder.rglob("*")]
    assert {path.owner() for path in made} == {"nobody"}
    assert not any(path.stat().st_mode & stat.S_IRWXO for path in made)
    report = login.report(folder / f"{job}.allocation")
    facts = report["job"]
    assert [facts[key] for key in ("user", "account", "name", "partition", "batch_id")] == [
        *("nobody", "physics", "a b", "main", job)
    ]
    assert (facts["exit_status"], facts["program"], facts["is_allocation"]) == (3, "awk", True)
    assert facts["complete"] and facts["energy_kind"] == "measured"
    assert [(n["name"], n["joules"]) for n in report["nodes"]] == [
        (n, pytest.approx(50)) for n in NODES
    ]
    used, unused = (rank["cpu_seconds"] or 0 for rank in report["ranks"])
    assert used > 0.1 and unused < used / 2
    assert not [w for w in report["warnings"] if "MPI" in w or "not recorded" in w]


def test_steps_are_a_part_of_the_allocation_and_may_not_read_its_counters(login, site):
    script = f"srun -N1 sh -c '{WAIT}'; srun true"
    job = login.submit(script, "-N2", "--exclusive", **as_user("daemon"))
    spend_while_waiting(login, site, [job], 50)
    runs = {name: run["job"] for name, run in login.runs(f"energy/daemon/{job}", True).items()}
    assert list(runs) == [f"{job}.0", f"{job}.1", f"{job}.allocation"]
    assert [run["energy_kind"] for run in runs.values()] == ["estimated", "estimated", "measured"]
    assert {(run["user"], run["batch_id"], run["exit_status"]) for run in runs.values()} == {
        ("daemon", job, 0)
    }
    whole = json.loads(login.run("pwrwrap-report", "--format", "json", "energy").stdout)
    assert whole["job"]["joules"] == runs[f"{job}.allocation"]["own_joules"] == pytest.approx(100)
    (row,) = ledger_by_user(login).values()
    assert (row["user"], row["jobs"], row["joules"]) == ("daemon", 1, pytest.approx(100))
    seconds = runs[f"{job}.allocation"]["seconds"]
    assert row["node_hours"] * 3600 == pytest.approx(2 * seconds, abs=seconds / 2)


def test_two_users_who_share_a_node_pay_for_it_once(login, steady_watts):
    jobs = [
        login.submit(
            f"{work}; srun sh -c '{WAIT}'",
            "-w",
            "n1",
            "-c1",
            f"--output={user}.out",
            **as_user(user),
        )
        for user, work in zip(USERS, (BURN, "true"))
    ]
    wait_until(lambda: all((login.folder / f"up.{job}").exists() for job in jobs))
    (login.folder / "go").touch()
    login.wait_for_jobs()
    busy, idle = (login.report(f"energy/{u}/{j}/{j}.allocation") for u, j in zip(USERS, jobs))
    assert [run["job"]["mean_watts"] for run in (busy, idle)] == [
        pytest.approx(steady_watts, rel=0.2)
    ] * 2
    assert [run["nodes"][0]["held_cpu_count"] for run in (busy, idle)] == [1, 1]
    assert busy["ranks"][0]["cpu_seconds"] > idle["ranks"][0]["cpu_seconds"]
    rows = ledger_by_user(login)
    assert {user: row["jobs"] for user, row in rows.items()} == dict.fromkeys(USERS, 1)
    starts = [
        h5py.File(path)["node"].attrs["started_unix_ns"] / 1e9
        for job in jobs
        for path in login.folder.glob(f"energy/*/*/{job}.allocation/rank-0.h5")
    ]
    ends = [start + run["job"]["seconds"] for start, run in zip(starts, (busy, idle))]
    drawn = steady_watts * (max(ends) - min(starts))
    assert sum(row["joules"] for row in rows.values()) == pytest.approx(drawn, rel=0.2)
    assert (
        sum(row["joules"] for row in rows.values()) < busy["job"]["joules"] + idle["job"]["joules"]
    )


def test_arrays_heterogeneous_jobs_and_requeues(login):
    login.cluster.plug("default=on", f"output={login.folder}/%x/%A")
    array = login.submit("srun true", "-J", "array", "--array=3,4")
    components = "#SBATCH -J parts -w n1\n#SBATCH hetjob\n#SBATCH -J parts -w n2 -p green"
    parts = login.submit(f"{components}\nsrun --het-group=1 true")
    again = login.submit("touch up; [ -e go ] || sleep 80", "-J", "again", "--requeue", "-wn1")
    wait_until((login.folder / "up").exists)
    login.run("scontrol", "requeue", again)
    wait_until(lambda: login.cluster.ask("squeue", "-h", "-o", "%A %T") == f"{again} PENDING")
    (login.folder / "go").touch()
    login.cluster.restart_now(again)
    login.wait_for_jobs()

    def facts(folder, *keys):
        return {
            n: tuple(run["job"][key] for key in keys) for n, run in login.runs(folder, True).items()
        }

    assert facts(f"array/{array}", "batch_id", "array_id", "array_task") == {
        f"{array}_{task}.{run}": (f"{array}_{task}", int(array), task)
        for task in (3, 4)
        for run in ("0", "allocation")
    }
    assert facts(f"parts/{parts}", "batch_id", "component", "partition") == {
        f"{parts}+0.allocation": (parts, 0, "main"),
        f"{parts}+1.0": (parts, 1, "green"),
        f"{parts}+1.allocation": (parts, 1, "green"),
    }
    assert facts(f"again/{again}", "batch_id", "restart_count", "exit_status") == {
        f"{again}.allocation": (again, 0, 143),
        f"{again}.allocation.r1": (again, 1, 0),
    }


def test_a_lone_srun_has_its_status_and_a_site_or_a_user_can_opt_out(login, site):
    login.run("srun", "sh", "-c", "exit 5", check=False)
    login.run("srun", "--no-pwrwrap", "true")
    login.wait_for_jobs()
    login.cluster.plug("default=on", "allocations=off", f"output={login.folder}/energy/%u/%j")
    login.run("srun", "true")
    login.wait_for_jobs()
    (folder,) = login.folder.glob("energy/*/*/*.allocation")
    assert login.report(folder)["job"]["exit_status"] == 5


@pytest.mark.parametrize("fault", ["folder of root's", "no program"])
def test_no_fault_fails_the_job_or_drains_a_node(login, fault):
    program = login.cluster.parts / "pwrwrap-allocation"
    (login.folder / "closed").mkdir()
    login.cluster.plug()
    program.chmod(0o644 if fault == "no program" else 0o755)
    try:
        login.batch("echo ran", "-N2", "--pwrwrap=closed", **as_user("nobody"))
    finally:
        program.chmod(0o755)
    assert login.out == "ran\n" and not list((login.folder / "closed").iterdir())
