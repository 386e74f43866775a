"""Whose job a run is, which program it ran, and how that ended."""

import os
import pwd

import pytest

OF_A_BATCH_JOB = ("account", "name", "partition", "qos", "cluster", "batch_id", "restart_count")


def test_outside_a_batch_job_only_the_user_is_known(sandbox):
    job = sandbox.profile("true", mpi=None)["job"]
    assert job["user"] == pwd.getpwuid(os.getuid()).pw_name and not job["is_allocation"]
    assert [job[key] for key in OF_A_BATCH_JOB] == [None] * len(OF_A_BATCH_JOB)


def test_a_requeued_task_of_an_array(sandbox):
    names = {"USER": "ada", "ACCOUNT": "physics", "NAME": "=a; 'b'", "PARTITION": "cpu"}
    names |= {"QOS": "long", "ID": "15", "NODELIST": "a,n[08-10]", "CPUS_PER_NODE": "1(x2),7,2"}
    sandbox.env |= {f"SLURM_JOB_{key}": value for key, value in names.items()}
    sandbox.env |= {"SLURM_ARRAY_JOB_ID": "12", "SLURM_ARRAY_TASK_ID": "3", "SLURM_STEP_ID": "0"}
    sandbox.env |= {"SLURM_RESTART_COUNT": "2", "SLURM_CLUSTER_NAME": "c", "SLURM_PROCID": "0"}
    sandbox.env |= {"SLURMD_NODENAME": "n09", "SLURM_STEP_NUM_TASKS": "1"}
    report = sandbox.profile("true", mpi=None)
    job = report["job"]
    assert [job[key] for key in OF_A_BATCH_JOB] == [
        *("physics", "=a; 'b'", "cpu", "long", "c", "12_3", 2)
    ]
    assert (job["user"], job["array_id"], job["array_task"]) == ("ada", 12, 3)
    assert report["nodes"][0]["held_cpu_count"] == 7


@pytest.mark.parametrize(
    ("script", "status"),
    [("true", 0), ("exit $((3 * OMPI_COMM_WORLD_RANK))", 3), ("exit 259", 3)],
)
def test_the_exit_status_is_that_of_a_rank_that_failed(sandbox, script, status):
    assert sandbox.profile("sh", "-c", script, check=False)["job"]["exit_status"] == status


def test_a_killed_rank_gives_its_signal_and_a_childs_status_is_not_the_ranks(sandbox):
    script = "sh -c 'exit 4'; kill -SEGV $$"
    process = sandbox.start("pwrwrap", "-o", "run", "sh", "-c", script)
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # the kernel keeps its status
    assert sandbox.report()["job"]["exit_status"] == 128 + 11
    sandbox.finish(process, check=False)


@pytest.mark.parametrize(
    ("command", "program"),
    [("env A=1 /bin/true x", "true"), ("sh -e ./job.sh x", "job.sh"), ("sh -c true", "sh")],
)
def test_the_program_is_named_as_its_user_would(sandbox, command, program):
    (sandbox.folder / "job.sh").touch()
    assert sandbox.profile(*command.split(), mpi=None)["job"]["program"] == program


def test_the_program_inside_a_script_is_the_one_that_started_mpi(sandbox):
    program = sandbox.compile("mpi/calls.c")
    assert sandbox.profile("sh", "-c", f"{program} barriers; true")["job"]["program"] == "calls"
