"""The SPANK plugin, on a real cluster of two nodes."""

import pytest
from support.cluster import CPUS, MPI_TYPES, as_user, cluster, login  # noqa: F401
from support.cuda import Cuda
from support.harness import calls_of, need, wait_until, warnings_with

# ruff: noqa: F811


@pytest.fixture(autouse=True)
def plugged(login):
    login.cluster.plug()


def test_srun_profiles_an_unchanged_command(login, mpi):
    program = login.compile("mpi/calls.c", mpi)
    done = login.run("srun", MPI_TYPES[mpi], "-N2", "-n4", "--pwrwrap=run", program, "barriers")
    report = login.report()
    assert report["job"]["complete"] and report["job"]["command"] == f"{program} barriers"
    assert [calls_of(rank)["MPI_Barrier"] for rank in report["ranks"]] == [3] * 4
    assert done.stderr.count("4 ranks on 2 nodes") == 1


def test_a_script_without_mpi_is_one_rank_and_keeps_its_status(login):
    script = "awk 'BEGIN { for (i = 0; i < 5e6; i++); }'; echo done; exit 3"
    done = login.run("srun", "--pwrwrap", "bash", "-c", script, check=False)
    assert (done.returncode, done.stdout) == (3, "done\n")
    ((name, report),) = login.runs(".").items()
    assert name == f"pwrwrap-{report['job']['id']}" and report["job"]["complete"]
    assert len(report["ranks"]) == 1 and report["ranks"][0]["cpu_seconds"] > 0.02
    assert report["ranks"][0]["joules"] > 0.02


def test_sbatch_puts_every_launch_below_the_folder(login, mpi):
    program = login.compile("mpi/calls.c", mpi)
    script = f"""mkdir elsewhere; cd elsewhere; ls
        srun {MPI_TYPES[mpi]} {program} barriers
        {need(f"mpirun.{mpi}")} -n 2 {program} barriers
        srun pwrwrap --tag own=yes true
        srun --no-pwrwrap sh -c 'echo "preloaded [$LD_PRELOAD]"'
        srun --pwrwrap=apart true"""
    job = login.batch(script, "-N2", "--pwrwrap=energy/%j")
    runs = login.runs(f"energy/{job}").values()
    srun, wrapped, mpirun = runs
    assert srun["job"]["id"] == f"{job}.0" and wrapped["job"]["tags"] == {"own": "yes"}
    assert mpirun["job"]["id"].startswith(f"{job}.mpirun-")
    for report in (srun, mpirun):
        assert [calls_of(rank)["MPI_Barrier"] for rank in report["ranks"]] == [3, 3]
    assert all(run["job"]["complete"] and run["job"]["nodes"] == 2 for run in runs)
    assert login.out.count("preloaded []") == 2
    assert list(login.runs("elsewhere")) == ["apart"]


@pytest.mark.parametrize("has_ranges", [True, False])
def test_variables_choose_gpu_kernels_and_ranges(login, has_ranges):
    cuda = Cuda(login)
    login.env |= {"PWRWRAP_GPU_KERNELS": "1", "PWRWRAP_NO_GPU_RANGES": str(int(not has_ranges))}
    login.run("srun", "--pwrwrap=run", *cuda.command("init push=a kernel=k,1 sync pop"))
    (kernel,) = login.report()["ranks"][0]["kernels"]
    assert (kernel["name"], kernel["path"]) == ("k", ["a"] * has_ranges)


def test_a_directive_is_enough_even_when_nothing_is_exported(login):
    job = login.batch("#SBATCH --pwrwrap --export=NONE\nsrun /bin/true")
    assert list(login.runs(f"pwrwrap-{job}")) == [f"{job}.0"]


def test_salloc_passes_the_folder_on(login):
    login.run("salloc", "--pwrwrap=energy", "sh", "-c", "srun true; srun true")
    assert [name.split(".")[1] for name in login.runs("energy")] == ["0", "1"]


def test_each_program_of_a_multi_prog_step_is_a_rank(login):
    (login.folder / "programs").write_text("0 echo zero\n1 sleep 0.1\n")
    login.run("srun", "-n2", "--pwrwrap=run", "--multi-prog", "programs")
    report = login.report()
    assert report["job"]["complete"] and report["ranks"][1]["seconds"] >= 0.1


def test_pwrwrap_inside_a_profiled_script_takes_over_with_its_options(login):
    script = "pwrwrap --tag own=yes true; true"
    done = login.run("srun", "-N2", "--pwrwrap=outer", "sh", "-c", script)
    outer, inner = (report["job"] for report in login.runs(".").values())
    assert outer["complete"] and inner["complete"] and inner["tags"] == {"own": "yes"}
    assert "did not answer" not in done.stderr


def test_a_task_that_becomes_mpirun_leaves_the_ranks_to_it(login):
    script = f"exec {need('mpirun.openmpi')} -n 2 {login.compile('mpi/calls.c')} barriers"
    login.env["SLURM_OVERLAP"] = "1"  # mpirun starts a step of its own
    login.run("salloc", "-n2", "--pwrwrap=energy", "srun", "-n1", "bash", "-c", script)
    task, launch = login.runs("energy").values()
    assert task["job"]["complete"] and launch["job"]["complete"] and launch["job"]["ranks"] == 2


def test_a_static_program_runs_and_is_told_what_it_needs(login):
    program = login.compile("plain.c", None, "-static", compiler="cc")
    done = login.run("srun", "-N2", "--pwrwrap", program)
    assert done.stderr.count("is static, and needs pwrwrap in front of it") == 1


def test_a_site_makes_node_files_its_default_and_users_can_choose(login):
    login.cluster.plug("files=node")
    login.run("srun", "-N2", "-n4", "--pwrwrap=site", "true")
    login.run("srun", "-N2", "--pwrwrap=own", "true", env=login.env | {"PWRWRAP_FILES": "rank"})
    assert len(list(login.folder.glob("site/node-*.h5"))) == 2
    assert not list(login.folder.glob("site/rank-*"))
    assert (login.folder / "site/.summary-printed").exists()
    assert len(list(login.folder.glob("own/rank-*.h5"))) == 2


def test_a_site_profiles_chosen_partitions_in_silence_and_users_can_opt_out(login):
    login.cluster.plug("default=on", "partitions=blue,green", f"output={login.folder}/site/%u")
    done = login.run("srun", "-N2", "-p", "green", "echo", "profiled")
    assert (done.stdout, done.stderr) == ("profiled\n" * 2, "")
    login.run("srun", "-p", "main", "true")
    login.run("srun", "-p", "green", "--no-pwrwrap", "true")
    login.run("srun", "-p", "green", "true", env=login.env | {"SLURM_PWRWRAP": "off"})
    login.batch("srun true; srun --pwrwrap echo asked", "-p", "green", "--no-pwrwrap")
    commands = [run["job"]["command"].split()[-1] for run in login.runs("site/root").values()]
    assert sorted(commands) == ["asked", "profiled"]


@pytest.mark.parametrize("fault", ["folder", "variable", "argument", "interposer"])
def test_no_fault_fails_the_job_or_drains_a_node(login, fault):
    interposer = login.cluster.parts / ".libs/libpwrwrap-preload.so"
    if fault == "variable":
        login.env["PWRWRAP_INTERVAL"] = "often"
    elif fault == "argument":
        login.cluster.plug("rapl=perhaps")
    elif fault == "interposer":
        interposer.chmod(0o600)
    folder = "/proc/none" if fault == "folder" else "energy"
    try:
        login.batch("srun echo ran", "-N2", f"--pwrwrap={folder}", **as_user("nobody"))
    finally:
        interposer.chmod(0o755)
    assert login.out.count("ran\n") == 2
    told = {"folder": "cannot write to", "variable": "'often'", "interposer": "cannot read"}
    assert login.out.count(told.get(fault, "2 ranks on 2 nodes")) == 1 + (fault == "interposer")


def test_scancel_of_a_profiled_job(login):
    job = login.submit(
        f"srun --mpi=pmix {login.compile('mpi/endings.c')} hang", "-N2", "--pwrwrap=e"
    )
    wait_until((login.folder / "hanging").exists)
    login.run("scancel", job)
    login.wait_for_jobs()
    report = login.report(f"e/{job}.0")
    assert len(warnings_with(report, "did not finish")) == 2 and not report["job"]["complete"]


@pytest.fixture
def metered(login):
    """Runs a launch as nobody, during which a root-only counter gains 10 J."""
    counter = login.zone("intel-rapl:0", "package-0", 0)
    counter.chmod(0o400)

    def run(launch, *options):
        wait = "sh -c 'touch up; until [ -e go ]; do sleep 0.05; done'"
        login.submit(f"{launch} {wait}", *options, **as_user("nobody"))
        wait_until((login.folder / "up").exists)
        with counter.open("r+") as file:
            file.write(f"{10**7:020}\n")
        (login.folder / "go").touch()
        login.wait_for_jobs()
        return login.report()["job"]

    return run


@pytest.mark.parametrize(
    "launch",
    ["srun -n1 pwrwrap -o run", "srun -n1 --pwrwrap=run", "mpirun.openmpi -n 1 pwrwrap -o run"],
)
def test_a_user_who_holds_the_node_reads_a_root_only_counter(login, metered, launch):
    need(launch.split()[0])
    login.cluster.plug("rapl=exclusive", f"sysroot={login.root}")
    job = metered(launch, "--exclusive")
    assert job["energy_kind"] == "measured" and job["joules"] == pytest.approx(10)


@pytest.mark.parametrize(
    ("arguments", "allocation", "kind"),
    [
        ([], "--exclusive", "estimated"),
        (["rapl=exclusive"], f"-c{CPUS - 1}", "estimated"),
        (["rapl=exclusive", f"cpus={CPUS - 1}"], f"-c{CPUS - 1}", "measured"),
        (["rapl=all"], "-c1", "measured"),
        (["rapl=all", "mistyped=1"], "-c1", "estimated"),
    ],
)
def test_counters_go_only_where_the_site_allows(login, metered, arguments, allocation, kind):
    login.cluster.plug(*arguments, f"sysroot={login.root}")
    assert metered("srun pwrwrap -o run", "-n1", allocation)["energy_kind"] == kind


def test_only_counters_of_the_sites_root_are_handed_over_and_only_to_read(login):
    counter = login.zone("intel-rapl:0", "package-0")
    listing = ["srun", "ls", "-l", "/proc/self/fd"]
    login.cluster.plug("rapl=all")
    assert str(login.root) not in login.run(*listing, **as_user("nobody")).stdout  # PWRWRAP_SYSROOT
    login.cluster.plug("rapl=all", f"sysroot={login.root}")
    lines = login.run(*listing, **as_user("nobody")).stdout.splitlines()
    (handed,) = [line for line in lines if str(login.root) in line]
    assert handed.startswith("lr-x") and handed.endswith(str(counter))
