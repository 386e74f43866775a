"""pwrwrap in batch scripts, on a real cluster of two nodes."""

import json

import pytest
from support.cluster import MPI_TYPES, cluster, login  # noqa: F401
from support.harness import calls_of, need, wait_until, warnings_with

# ruff: noqa: F811


def placement(report):
    return [rank["node"] for rank in report["ranks"]]


def test_srun_records_one_run_on_two_nodes(login, mpi):
    program = login.compile("mpi/calls.c", mpi)
    done = login.run("srun", MPI_TYPES[mpi], "-N2", "-n4", "pwrwrap", program, "barriers")
    ((name, report),) = login.runs(".").items()
    assert name == f"pwrwrap-{report['job']['id']}" and name.endswith(".0")
    assert report["job"]["complete"] and report["job"]["nodes"] == 2
    assert sorted(set(placement(report))) == ["n1", "n2"]
    assert [calls_of(rank)["MPI_Barrier"] for rank in report["ranks"]] == [3] * 4
    assert done.stderr.count("4 ranks on 2 nodes") == done.stderr.count("will be estimated") == 1


def test_mpirun_in_an_allocation_takes_slurms_names(login, mpi):
    command = f"{need(f'mpirun.{mpi}')} -n 4 pwrwrap {login.compile('mpi/calls.c', mpi)} barriers"
    job = login.batch(command, "-N2", "--ntasks-per-node=2")
    ((name, report),) = login.runs(".").items()
    assert name == f"pwrwrap-{report['job']['id']}" and name.startswith(f"pwrwrap-{job}.mpirun-")
    assert report["job"]["complete"] and placement(report) == ["n1", "n1", "n2", "n2"]


def test_each_step_has_its_own_run(login):
    script = """export PWRWRAP_STEPS=energy
        srun pwrwrap echo first
        srun sh -c 'pwrwrap echo second; pwrwrap echo third'
        srun pwrwrap -o own echo fourth"""
    job = login.batch(script, "-N2")
    commands = {name: report["job"]["command"] for name, report in login.runs("energy").items()}
    assert commands == {
        f"{job}.0": "echo first",
        f"{job}.1": "echo second",
        f"{job}.1.2": "echo third",
    }
    assert login.report("own")["job"]["id"] == f"{job}.2"


def test_each_task_of_an_array_has_its_own_run(login):
    job = login.run("sbatch", "--parsable", login.source / "slurm/array.sbatch", "true").stdout
    login.wait_for_jobs()
    tags = {name: run["job"]["tags"] for name, run in login.runs(f"energy/{int(job)}").items()}
    assert tags == {f"{int(job)}_{task}.0": {"repeat": str(task)} for task in (1, 2, 3)}


def test_each_component_of_a_heterogeneous_job_has_its_own_run(login):
    program = login.compile("mpi/calls.c")
    script = f"""#SBATCH -n2 -w n1\n#SBATCH hetjob\n#SBATCH -n1 -w n2
        export PWRWRAP_STEPS=energy
        srun --het-group=0 pwrwrap true
        srun --het-group=1 pwrwrap true
        srun --mpi=pmix pwrwrap {program} barriers : pwrwrap {program} barriers"""
    job = login.batch(script)
    runs = login.runs("energy")
    assert {name: placement(report) for name, report in runs.items()} == {
        f"{job}+0.0": ["n1", "n1"],
        f"{job}+1.1": ["n2"],
        f"{job}.2": ["n1", "n1", "n2"],  # one MPI_COMM_WORLD
    }
    assert all(report["job"]["complete"] for report in runs.values())


def test_a_requeued_job_keeps_both_attempts(login):
    # A shell whose child is signalled first could exit by itself, and so be complete.
    script = """export PWRWRAP_STEPS=energy
        srun pwrwrap sh -c 'test -n "$SLURM_RESTART_COUNT" || { touch up; exec sleep 60; }'"""
    job = login.submit(script, "--requeue")
    wait_until((login.folder / "up").exists)
    login.run("scontrol", "requeue", job)
    wait_until(lambda: login.cluster.ask("squeue", "-h", "-o", "%T") == "PENDING")
    login.run("scontrol", "update", f"JobId={job}", "StartTime=now+2")  # past its revocation
    login.wait_for_jobs()
    first, second = login.runs("energy").values()
    assert first["job"]["id"] == f"{job}.0" and not first["job"]["complete"]
    assert second["job"]["id"].endswith(".r1") and second["job"]["complete"]


def test_scancel_leaves_a_run_that_a_dependent_job_reports(login):
    login.env["SLURM_MPI_TYPE"] = "pmix"
    sacct = login.folder / "sacct"  # this cluster keeps no accounts
    sacct.write_text("#!/bin/sh\necho 1234\n")
    sacct.chmod(0o755)
    login.env["PATH"] = f"{login.folder}:{login.env['PATH']}"
    script = login.source / "slurm/merge-later.sbatch"
    job = int(
        login.run("sbatch", "--parsable", script, login.compile("mpi/endings.c"), "hang").stdout
    )
    wait_until((login.folder / "hanging").exists)
    login.run("scancel", job)
    login.wait_for_jobs()
    assert f"{job}.0" in (login.folder / f"energy/{job}/report.txt").read_text()
    report = login.report(f"energy/{job}/{job}.0")
    assert [rank["complete"] for rank in report["ranks"]] == [False] * 4
    assert report["job"]["joules"] == pytest.approx(1234)
    assert warnings_with(report, "rank 1 did not finish; it was last seen in unmarked code")


def test_the_example_of_steps_prints_a_row_for_each(login):
    script = login.source / "slurm/steps.sbatch"
    job = int(login.run("sbatch", "--parsable", "-o", "out", script, "true").stdout)
    login.wait_for_jobs()
    assert [run["job"]["ranks"] for run in login.runs(f"energy/{job}").values()] == [2, 4]
    assert f"{job}.0" in login.out and f"{job}.1" in login.out
    total = sum(run["job"]["joules"] for run in login.runs(f"energy/{job}").values())
    text = login.run("pwrwrap-report", "--format=json", f"energy/{job}").stdout
    assert json.loads(text)["job"]["joules"] == pytest.approx(total)


@pytest.mark.parametrize("ending", ["failure", "mpi_abort", "crash"])
def test_sruns_status_is_as_without_pwrwrap(login, ending):
    srun = ["srun", "--mpi=pmix", "--kill-on-bad-exit", "-N2"]
    program = login.compile("mpi/endings.c")
    bare = login.run(*srun, program, ending, check=False)
    wrapped = login.run(*srun, "pwrwrap", "-o", "run", program, ending, check=False)
    assert wrapped.returncode == bare.returncode != 0
    report = login.report()
    assert report["job"]["complete"] == (ending == "failure") and len(report["ranks"]) == 2


@pytest.mark.parametrize(
    ("arguments", "status"),
    [(["./missing"], 127), (["-o", "/proc/none", "true"], 125), (["--bogus", "true"], 125)],
)
def test_a_mistake_gives_one_message_for_all_nodes(login, arguments, status):
    done = login.run("srun", "-N2", "-n4", "pwrwrap", *arguments, check=False)
    assert done.returncode == status and done.stderr.count("pwrwrap:") == 1
    assert [path.name for path in login.folder.iterdir()] == ["root"]


def test_a_fault_of_a_later_node_alone_is_still_told(login):
    (login.folder / "only-n1").symlink_to(need("true"))
    script = "exec pwrwrap ./only-$SLURMD_NODENAME"
    done = login.run("srun", "-N2", "sh", "-c", script, check=False)
    assert done.returncode == 127 and done.stderr.count("cannot run ./only-n2") == 1
