"""Slurm's own accounting, on a real cluster whose energy plugin reads made-up files."""

import json
import shutil

import pytest
from support.cluster import NODES, cluster, login  # noqa: F401
from support.harness import need, warnings_with

# ruff: noqa: F811

SLURM_SETTINGS = {
    "AcctGatherEnergyType": "acct_gather_energy/pm_counters",
    "JobAcctGatherType": "jobacct_gather/linux",
    "PrologFlags": None,
}


@pytest.fixture
def spend(login):
    """A command that makes its node draw so many joules."""
    script = login.folder / "spend"
    script.write_text(
        f"#!/bin/sh\nfile={login.cluster.folder}/$SLURMD_NODENAME/energy\n"
        "awk 'BEGIN { while (i++ < 1e6); }'\n"
        'printf "%012d J\\n" $(expr $(cut -d" " -f1 $file) + $1) 1<>$file\n'
        # No node ends before all have drawn theirs.
        "touch $2.$SLURMD_NODENAME; until [ $(ls $2.* | wc -l) -ge $3 ]; do sleep 0.02; done\n"
    )
    script.chmod(0o755)
    return lambda joules, name, nodes=1: f"./spend {joules} spent-{name} {nodes}"


def watch(login, command, body=None):
    """Logs the command's calls to COMMAND.calls."""
    script = login.folder / "bin" / command
    script.parent.mkdir(exist_ok=True)
    body = body or f'exec {shutil.which(command)} "$@"'
    script.write_text(f'#!/bin/sh\necho "$*" >>{login.folder}/{command}.calls\n{body}\n')
    script.chmod(0o755)
    login.env["PATH"] = f"{script.parent}:{login.env['PATH']}"
    (login.folder / f"{command}.calls").touch()
    return lambda: (login.folder / f"{command}.calls").read_text().splitlines()


def test_a_steps_total_anchors_its_estimate_unasked_and_with_few_calls(login, spend):
    calls = watch(login, "sstat")
    command = ["srun", "-N2", "--exclusive", "pwrwrap", "-o", "run", *spend(700, "a", 2).split()]
    login.run(*command)
    report = login.report()
    job = report["job"]
    assert (job["energy_kind"], job["outside_source"]) == ("estimated", "slurm")
    (row,) = [r for r in (login.folder / "run/slurm-end.txt").read_text().split() if "n[1-2]" in r]
    assert row.endswith("|1400") and 1400 <= job["joules"] * (1 + 1e-9) < 2800
    assert warnings_with(report, "Slurm's accounting, by pm_counters") and len(calls()) <= 2
    for total, joules in (("2K", 2000), ("none", None)):
        login.run("pwrwrap-merge", "--total-joules", total, "run")
        login.run("pwrwrap-merge", "run")
        assert login.report()["job"]["outside_joules"] == joules


def test_a_node_whose_first_task_ends_early_is_still_counted(login, spend):
    script = f"""[ $SLURM_LOCALID = 1 ] || exec {spend(700, "a", 2)}
        until grep -q ^end run/slurm-end.txt; do sleep 0.02; done"""
    login.run("srun", "-N2", "-n4", "--exclusive", "pwrwrap", "-o", "run", "sh", "-c", script)
    assert "|n[1-2]|1400\n" in (login.folder / "run/slurm-end.txt").read_text()


def test_a_launch_inside_a_step_gets_only_what_was_drawn_meanwhile(login, spend):
    script = f"""{spend(9000, "before")}
        {need("mpirun.openmpi")} -n 1 pwrwrap -o mpirun {spend(300, "a")}
        srun -n1 sh -c '{spend(9000, "b")}; sleep 1; pwrwrap -o inside {spend(50, "c")}'"""
    login.batch(script, "--exclusive")
    joules = [login.report(run)["job"]["joules"] for run in ("mpirun", "inside")]
    assert joules == [pytest.approx(300), pytest.approx(50)]


def test_it_is_not_asked_where_nodes_are_shared_or_have_a_meter(login, spend):
    calls = watch(login, "sstat")
    login.run("srun", "-n1", "pwrwrap", "-o", "run", *spend(700, "a").split())
    report = login.report()
    assert report["job"]["outside_joules"] is None and warnings_with(report, "--exclusive")
    login.zone("intel-rapl:0", "package-0")
    login.run("srun", "-n1", "--exclusive", "pwrwrap", "true")
    assert not calls()


def test_a_partition_that_oversubscribes_is_shared_even_with_exclusive(login, spend):
    calls = watch(login, "sstat")
    login.run("scontrol", "update", "PartitionName=green", "OverSubscribe=FORCE:2")
    login.run("srun", "-pgreen", "--exclusive", "pwrwrap", "-o", "run", *spend(700, "a").split())
    report = login.report()
    assert report["job"]["outside_joules"] is None and not calls()
    assert warnings_with(report, "other jobs may be given the same CPUs")


@pytest.mark.parametrize("answer", ["NO NO", "NO USER", "OK NODE", "NO NODE"])
def test_since_slurm_26_another_field_says_who_has_whole_nodes(login, spend, answer):
    fields = "OverSubscribe={} Exclusive={}".format(*answer.split())
    calls = watch(login, "sstat")
    watch(login, "scontrol", f"echo JobId=1 {fields} Contiguous=0")
    login.run("srun", "-n1", "pwrwrap", "-o", "run", *spend(700, "a").split())
    assert bool(calls()) == (answer == "NO NODE")


def test_sacct_is_asked_once_for_a_step_that_was_killed(login, spend):
    script = f"{spend(700, 'a')}; kill -9 $$"
    login.run(
        "srun", "-wn1", "--exclusive", "pwrwrap", "-o", "run", "sh", "-c", script, check=False
    )
    calls = watch(login, "sacct", 'echo "$4|n1|1234|1"')
    assert [login.report()["job"]["joules"] for _ in range(2)] == [pytest.approx(1234)] * 2
    assert len(calls()) == 1 and not warnings_with(login.report(), "is not used")
    watch(login, "sacct", "exit 1")
    (login.folder / "run/job.h5").unlink()
    assert warnings_with(login.report(), "not used, since the run did not finish")


def test_the_doctor_lists_it(login):
    sources = json.loads(login.run("pwrwrap-doctor", "--format", "json").stdout)["sources"]
    assert [source["status"] for source in sources if source["name"] == "slurm"] == ["ok"]


def test_without_prologs_at_allocation_an_unused_node_is_estimated(login):
    login.cluster.plug()
    job = login.batch("sleep 0.5", "-N2", "--pwrwrap=energy")
    report = login.report(f"energy/{job}.allocation")
    assert [node["name"] for node in report["nodes"]] == list(NODES) and report["job"]["nodes"] == 2
    assert report["nodes"][1]["seconds"] == pytest.approx(report["job"]["seconds"])
    assert warnings_with(report, "PrologFlags=Alloc")
