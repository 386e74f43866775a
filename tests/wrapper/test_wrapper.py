"""The command line, the run's folder and the summary."""

import os

import pytest
from support.harness import calls_of, set_counters_command, warnings_with
from support.requirements import need_feature


def own_lines(done):
    return [line for line in done.stderr.splitlines() if line.startswith("pwrwrap:")]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--bogus", "touch", "ran"], 125, "unknown option '--bogus'"),
        (["-o", "/proc/none", "touch", "ran"], 125, "cannot write to /proc/none"),
        (["--require-sensors", "touch", "ran"], 125, "has no RAPL zone"),
        (["--events", "cycles,bogus", "touch", "ran"], 125, "unknown event 'bogus'"),
        ([], 125, "no program to run"),
        (["./missing"], 127, "cannot run ./missing"),
        (["/etc/passwd"], 126, "cannot run /etc/passwd"),
    ],
)
def test_a_mistake_gives_one_message_before_the_program_starts(
    sandbox, mpi, arguments, status, message
):
    done = sandbox.run(*sandbox.launcher(mpi, 4), "pwrwrap", *arguments, check=False)
    assert done.returncode == status
    assert len(own_lines(done)) == 1 and message in own_lines(done)[0]
    assert [path.name for path in sandbox.folder.iterdir()] == ["root"]


def test_pwrwrap_in_front_of_the_launcher_is_explained(sandbox):
    done = sandbox.run("pwrwrap", "mpirun", "-n", "2", "true", check=False)
    assert done.returncode == 125 and "goes after the launcher" in done.stderr


def test_the_summary_is_printed_once_and_quiet_drops_it(sandbox, mpi):
    counter = sandbox.zone("intel-rapl:0", "package-0", 0)
    program = sandbox.compile("mpi/calls.c", mpi)
    script = f"{set_counters_command({counter: 10**7})}; exec {program} barriers"
    lines = own_lines(sandbox.wrap("sh", "-c", script, mpi=mpi))
    summary = [
        line.split()[1] for line in lines if not line.startswith(("pwrwrap: warning", "pwrwrap:  "))
    ]
    assert summary == ["Total", "Split", "Phases", "MPI", "Ranks", "Cost", "Next"]
    assert any("10.0 J measured, mean" in line or "part of 10.0 J" in line for line in lines)
    assert lines[-1].endswith("pwrwrap-report run")
    assert sandbox.run(*sandbox.launcher(mpi), "pwrwrap", "--quiet", "true").stderr == ""


def test_without_sensors_the_job_runs_and_says_why_once(sandbox, mpi):
    done = sandbox.wrap(
        "--watts-per-cpu", "7", sandbox.compile("mpi/endings.c", mpi), "normal", mpi=mpi
    )
    assert done.stderr.count("has no RAPL zone") == 1 and "estimated, mean" in done.stderr
    report = sandbox.report()
    assert report["job"]["energy_kind"] == "estimated"
    assert "has no RAPL zone" in warnings_with(report, "CPU time x 7 W")[0]
    assert all(0 < rank["joules"] <= rank["joules_error"] * 1.001 for rank in report["ranks"])
    assert "estimated" in sandbox.run("pwrwrap-report", "run").stdout


def test_a_program_without_mpi(sandbox):
    report = sandbox.profile("sleep", "0.1", mpi=None)
    assert report["job"]["complete"] and report["job"]["mpi_joules"] is None
    assert report["ranks"][0]["iterations"] is None and report["ranks"][0]["seconds"] >= 0.1
    assert "no MPI seen" in sandbox.run("pwrwrap-report", "run").stdout


def test_a_static_program(sandbox):
    report = sandbox.profile(sandbox.compile("plain.c", None, "-static", compiler="cc"), mpi=None)
    assert report["job"]["complete"] and warnings_with(report, "static or setuid")


def test_a_script_and_its_children_are_one_rank(sandbox, mpi):
    sandbox.env["PWRWRAP_WATTS_PER_CPU"] = "5"
    program = sandbox.compile("mpi/calls.c", mpi)
    busy = "awk 'BEGIN { for (i = 0; i < 1e7; i++); }'"
    done = sandbox.wrap("sh", "-c", f"{busy}; {program} barriers; times", mpi=mpi, ranks=1)
    cpu_seconds = sum(float(word[2:-1]) for word in done.stdout.split())
    (rank,) = sandbox.report()["ranks"]
    assert rank["complete"] and calls_of(rank)["MPI_Barrier"] == 3
    assert rank["joules"] == pytest.approx(5 * cpu_seconds, abs=5 * 0.06)


def test_wrapping_twice_records_once(sandbox, mpi):
    report = sandbox.profile("pwrwrap", sandbox.compile("mpi/calls.c", mpi), "barriers", mpi=mpi)
    assert calls_of(report["ranks"][1])["MPI_Barrier"] == 3
    assert not list(sandbox.folder.glob("pwrwrap-*"))


def test_a_second_run_never_overwrites_the_first(sandbox, mpi):
    sandbox.wrap("echo", "first", mpi=mpi)
    done = sandbox.wrap("echo", "second", mpi=mpi)
    (other,) = sandbox.folder.glob("run.*")
    assert done.stderr.count(f"holds another run, so this one goes to {other.name}") == 1
    assert [sandbox.report(run)["job"]["command"] for run in ("run", other)] == [
        "echo first",
        "echo second",
    ]


def test_two_commands_in_one_launch_are_two_runs(sandbox):
    script = "pwrwrap -o run sleep 0.$OMPI_COMM_WORLD_RANK; pwrwrap -o run sleep 0.3"
    sandbox.run(*sandbox.launcher(), "sh", "-c", script)
    reports = [sandbox.report(run) for run in sorted(sandbox.folder.glob("run*"))]
    assert [(r["job"]["command"], r["job"]["complete"]) for r in reports] == [
        ("sleep 0.0", True),
        ("sleep 0.3", True),
    ]


def test_a_late_rank_joins_the_same_recording(sandbox):
    sandbox.run(
        *sandbox.launcher(), "sh", "-c", "sleep $OMPI_COMM_WORLD_RANK; exec pwrwrap -o run true"
    )
    report = sandbox.report()
    assert report["job"]["complete"] and len(report["nodes"]) == 1 and len(report["ranks"]) == 2


def test_the_default_folder_is_named_after_the_launch(sandbox):
    sandbox.run(*sandbox.launcher(), "pwrwrap", "true")
    (run,) = sandbox.folder.glob("pwrwrap-*")
    assert run.name == f"pwrwrap-{sandbox.report(run)['job']['id']}"


def slurm_rank(sandbox, rank, size, node):
    step = {
        "JOB_ID": os.getpid(),
        "STEP_ID": 0,
        "PROCID": rank,
        "STEP_NUM_TASKS": size,
        "NODEID": rank,
    }
    variables = {f"SLURM_{name}": str(value) for name, value in step.items()}
    return (
        sandbox.env
        | variables
        | {"SLURMD_NODENAME": node, "SLURM_STEP_TASKS_PER_NODE": f"1(x{size})"}
    )


def test_nodes_claim_one_folder_and_one_of_them_speaks(sandbox):
    command = ["pwrwrap", "-o", "run", "sleep", "0.2"]
    jobs = [
        sandbox.start(*command, env=slurm_rank(sandbox, rank, 3, f"n{rank}")) for rank in range(3)
    ]
    said = "".join(sandbox.finish(job).stderr for job in jobs)
    assert said.count("will be estimated") == 1 and said.count("3 ranks on 3 nodes") == 1
    assert [rank["node"] for rank in sandbox.report()["ranks"]] == ["n0", "n1", "n2"]


def test_a_large_job_prints_only_the_next_command(sandbox):
    sandbox.zone("intel-rapl:0", "package-0")
    said = [
        sandbox.run(
            "pwrwrap", "-o", "my run", "true", env=slurm_rank(sandbox, rank, 10000, f"n{rank}")
        ).stderr
        for rank in (0, 1)
    ]
    assert said == ["pwrwrap: Next    pwrwrap-report 'my run'\n", ""]
    assert warnings_with(sandbox.report("my run"), "ranks 2 to 9999 have no data")


def test_pmix_corrects_what_the_variables_do_not_say(sandbox):
    need_feature(sandbox, "HAVE_PMIX")
    hide = ["env", "-u", "OMPI_COMM_WORLD_SIZE", "pwrwrap", "-o", "run"]
    sandbox.run(*sandbox.launcher(), *hide, sandbox.compile("mpi/calls.c"), "barriers")
    (sandbox.folder / "run/rank-1.h5").unlink()
    assert sandbox.report()["job"]["ranks"] == 2
