"""Containers, namespaces, and whatever else stands between the launcher, pwrwrap and a program."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from support.harness import (
    WaitingJob,
    calls_of,
    need,
    set_counters_command,
    wait_until,
    warnings_with,
)
from support.launching import (
    BUBBLEWRAP,
    FIRST_PROCESS,
    NEW_USER,
    compile_tree,
    entries,
    losses,
    need_to_run,
    sampled_share,
)
from support.processes import processes_in
from support.requirements import need_perf

BLOCK_SIGCHLD = "import ctypes, os, signal, sys; signal.pthread_sigmask(0, [signal.SIGCHLD]); "
EXEC = "os.execvp(sys.argv[1], sys.argv[1:])"
REAPERS = {
    "first process": [*FIRST_PROCESS, sys.executable, "-c", BLOCK_SIGCHLD + EXEC],
    "with the host's /proc": [*FIRST_PROCESS[:-1], sys.executable, "-c", BLOCK_SIGCHLD + EXEC],
    "subreaper": [sys.executable, "-c", f"{BLOCK_SIGCHLD}ctypes.CDLL(None).prctl(36, 1); {EXEC}"],
}

CLOSE_ALL = [sys.executable, "-c", f"import os, sys; os.closerange(3, 65536); {EXEC}"]
ALL_NEW = [*FIRST_PROCESS, "--net", "--ipc", "--uts"]
BETWEEN = {
    "pid": FIRST_PROCESS,
    "net": [*NEW_USER, "--net"],
    "user": ["unshare", "--user"],
    "mount and ipc": [*NEW_USER, "--mount", "--ipc"],
    "time": [*NEW_USER, "--time", "--fork", "--monotonic", "86400"],
    "all": ALL_NEW,
    "bubblewrap": [*BUBBLEWRAP, "--die-with-parent", "--new-session"],
    "closed descriptors": CLOSE_ALL,
    "closed descriptors around bubblewrap": [*CLOSE_ALL, *BUBBLEWRAP, *CLOSE_ALL],
    "bubblewrap inside unshare": [*ALL_NEW, *BUBBLEWRAP],
}


def own_warnings(done):
    lines = done.stderr.splitlines()
    return [line for line in lines if "pwrwrap: warning" in line and "estimated" not in line]


def compile_podman(sandbox):
    """A stand-in. Podman itself is often static, and its containers are not its children."""
    sandbox.run(need("cc"), "-static", sandbox.source / "tests/programs/plain.c", "-o", "podman")


def assert_whole(report, expected):
    assert entries(report) == expected and not losses(report) and report["job"]["complete"]


@pytest.mark.parametrize("is_wrapped", [True, False])
@pytest.mark.parametrize("reaper", REAPERS)
def test_a_program_that_waits_for_all_its_children_sees_none_of_ours(sandbox, reaper, is_wrapped):
    sandbox.env["PWRWRAP_WATTS_PER_CPU"] = "5"
    need_to_run(sandbox, REAPERS[reaper])
    wrapper = ["env", f"LD_PRELOAD={sandbox.preload}", "PWRWRAP_OUTPUT=run"]
    wrapper = ["pwrwrap", "-o", "run"] if is_wrapped else wrapper
    done = sandbox.run(*REAPERS[reaper], *wrapper, compile_tree(sandbox), "childless", 10)
    assert (sandbox.folder / "run/rank-0.h5").exists() and "pwrwrap-report run" in done.stderr
    report = sandbox.report()
    assert_whole(report, {"work": 10})
    assert report["job"]["command"].endswith("tree childless 10")
    assert report["ranks"][0]["joules"] == pytest.approx(5 * 0.1, rel=0.3)
    wait_until(lambda: not processes_in(sandbox.folder))


def test_a_first_process_that_leaves_without_a_word_keeps_what_was_saved(sandbox):
    need_to_run(sandbox, FIRST_PROCESS)
    script = f"""{compile_tree(sandbox)} regions
        for save in 1 2; do
            size=$(cat run/*.spool | wc -c)
            while [ $(cat run/*.spool | wc -c) = $size ]; do sleep 0.02; done
        done; exec env -i true"""
    sandbox.run(*FIRST_PROCESS, "pwrwrap", "-o", "run", "sh", "-c", script)
    assert entries(sandbox.report()) == {"work": 3}


def test_a_pid_namespace_without_a_first_process_is_left_to_the_program(sandbox):
    need_to_run(sandbox, [*NEW_USER, "--pid"])
    done = sandbox.run(*NEW_USER, "--pid", "pwrwrap", "sh", "-c", "sh -c 'echo $$'; true")
    assert done.stdout == "1\n" and "give unshare --fork" in done.stderr


@pytest.mark.parametrize("between", BETWEEN)
def test_a_program_is_recorded_through_new_namespaces(sandbox, between):
    need_to_run(sandbox, BETWEEN[between])
    done = sandbox.wrap(*BETWEEN[between], compile_tree(sandbox), "regions", 10)
    report = sandbox.report()
    assert_whole(report, {"work": 20})
    assert report["regions"][0]["seconds"] >= 0.2 and not own_warnings(done)
    assert done.stderr.count("pwrwrap-report run") == 1


def test_mpi_calls_are_counted_in_a_container(sandbox, mpi):
    container = ["bwrap", "--dev-bind", "/", "/", "--unshare-uts", "--tmpfs", "/var/tmp"]
    need_to_run(sandbox, container)
    report = sandbox.profile(*container, sandbox.compile("mpi/calls.c", mpi), "barriers", mpi=mpi)
    assert [calls_of(rank)["MPI_Barrier"] for rank in report["ranks"]] == [3, 3]


@pytest.mark.parametrize("scenario", ["unshares", "clones"])
def test_a_program_that_leaves_the_network_by_itself(sandbox, scenario):
    need_to_run(sandbox, [*NEW_USER, "--net"])
    assert_whole(sandbox.profile(compile_tree(sandbox), scenario, mpi=None), {"work": 3})


def test_one_that_does_so_behind_the_c_librarys_back_is_told(sandbox):
    need_to_run(sandbox, [*NEW_USER, "--net"])
    job = sandbox.start("pwrwrap", "-o", "run", compile_tree(sandbox), "unshares_unseen")
    wait_until((sandbox.folder / "run/rank-0.h5").exists)  # while it is still a zombie
    assert "it is in another network namespace than the recorder" in sandbox.finish(job).stderr
    assert warnings_with(sandbox.report(), "its last program never reached the recorder")


def test_a_container_gets_no_descriptor_of_ours(sandbox):
    need_to_run(sandbox, BUBBLEWRAP)
    command = [*BUBBLEWRAP, "ls", "/proc/self/fd"]
    assert sandbox.wrap(*command, mpi=None).stdout == sandbox.run(*command).stdout


@pytest.mark.parametrize("is_wrapper_inside", [False, True])
def test_samples_of_code_find_their_regions_in_a_time_namespace(sandbox, is_wrapper_inside):
    need_perf(sandbox)
    need_to_run(sandbox, BETWEEN["time"])
    words = [BETWEEN["time"], ["pwrwrap", "-o", "run", "--sample-source"]]
    first, second = words if is_wrapper_inside else words[::-1]
    sandbox.run(*first, *second, compile_tree(sandbox), "regions", 30)
    assert sampled_share(sandbox, "work") > 0.8


def test_a_program_that_runs_as_another_user(sandbox):
    if os.geteuid() != 0:
        pytest.skip("only root can change its user")
    nobody = [need("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"]
    if sandbox.run(*nobody, "cat", sandbox.preload, check=False).returncode:
        pytest.skip("other users cannot read the build")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        program = shutil.copy(compile_tree(sandbox), folder)
        done = sandbox.wrap(*nobody, program, "regions")
    assert_whole(sandbox.report(), {"work": 6})
    assert done.stderr.count("pwrwrap-report run") == 1


@pytest.mark.parametrize("before", [[], ["env"]])
def test_a_setuid_program_is_named(sandbox, before):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    program = sandbox.compile("plain.c", None, compiler="cc")
    os.chown(program, 65534, 65534)
    program.chmod(0o4755)
    (said,) = own_warnings(sandbox.wrap(*before, program))
    assert "plain are not recorded: it runs as another user or group" in said
    report = sandbox.report()
    assert warnings_with(report, "the loader ignores LD_PRELOAD") and report["job"]["complete"]


@pytest.mark.parametrize(
    "command",
    ["exec env -i {}", "env -i {}; true", "exec env -u LD_PRELOAD {}", "unset PWRWRAP_LINK; {}"],
)
def test_a_cleared_environment_stays_clear_and_is_named_once(sandbox, command):
    sandbox.env["PWRWRAP_WATTS_PER_CPU"] = "5"
    done = sandbox.wrap("sh", "-c", command.format(f"{compile_tree(sandbox)} regions 10"))
    report = sandbox.report()
    (said,) = own_warnings(done)
    assert "tree are not recorded: its environment lacks LD_PRELOAD" in said
    assert warnings_with(report, "its environment lacks") and report["job"]["complete"]
    assert all(rank["joules"] > 5 * 0.07 for rank in report["ranks"])
    assert sandbox.run("pwrwrap", "env", "-i", "env").stdout == ""


@pytest.mark.parametrize("command", ["env -i ./podman; true", "exec ./podman"])
def test_a_loss_is_named_even_without_a_summary(sandbox, command):
    compile_podman(sandbox)
    (said,) = own_warnings(sandbox.wrap("--quiet", "sh", "-c", command))
    assert "podman are not recorded" in said


def test_a_library_that_runs_ldconfig_draws_no_warning(sandbox):
    code = "import ctypes.util; ctypes.util.find_library('m')"
    assert not losses(sandbox.profile(sys.executable, "-c", code, mpi=None))


def test_a_container_without_the_interposer_is_named_and_its_loader_stays_silent(sandbox):
    container = [*BUBBLEWRAP, "--tmpfs", sandbox.preload.parent]
    need_to_run(sandbox, container)
    sandbox.env["LD_PRELOAD"] = "libm.so.6"
    done = sandbox.wrap(*container, "printenv", "LD_PRELOAD")
    assert done.stdout == "libm.so.6\n" * 2 and "ld.so" not in done.stderr
    (said,) = own_warnings(done)
    assert "printenv are not recorded: it cannot read libpwrwrap-preload.so" in said
    assert warnings_with(sandbox.report(), "make pwrwrap's prefix readable there")


def test_a_runtime_that_passes_nothing_on_is_named(sandbox):
    compile_podman(sandbox)
    done = sandbox.wrap("./podman", "run", "image")
    (said,) = own_warnings(done)
    assert "inside podman are not recorded" in said and "pwrwrap-report run" in done.stderr
    assert warnings_with(sandbox.report(), "pass on LD_PRELOAD and PWRWRAP_LINK")


def test_apptainer(sandbox, monkeypatch):
    own = f":{sandbox.build}/apptainer/bin"  # where scripts/test installs it
    monkeypatch.setenv("PATH", os.environ["PATH"] + own)
    sandbox.env["PATH"] += own
    image = sandbox.folder / "image"
    for folder in ("usr", "etc", "dev", "proc", "sys", "tmp", "var/tmp"):
        (image / folder).mkdir(parents=True)
    for name in ("bin", "lib", "lib64"):
        (image / name).symlink_to(f"usr/{name}")
    binds = f"/usr,{sandbox.build},{sandbox.folder}"
    apptainer = ["apptainer", "--silent", "exec", "--userns", "--bind", binds]
    need_to_run(sandbox, [*apptainer, image])
    tree = compile_tree(sandbox)

    def record(run, *options):
        done = sandbox.run(
            *sandbox.launcher(), "pwrwrap", "-o", run, *options, image, tree, "regions"
        )
        assert done.stderr.count(f"pwrwrap-report {run}") == 1
        return sandbox.report(run)

    assert_whole(record("usual", *apptainer), {"work": 6})
    assert_whole(record("apart", *apptainer, "--pid", "--net", "--network=none"), {"work": 6})
    assert warnings_with(record("clean", *apptainer, "--cleanenv"), "inside apptainer are not")


def test_only_the_processes_of_the_job_are_heard(sandbox):
    tree, job = compile_tree(sandbox), WaitingJob(sandbox, mpi=None)
    variables = Path(f"/proc/{job.pids[0]}/environ").read_text().split("\0")
    link = dict(entry.split("=", 1) for entry in variables if entry)["PWRWRAP_LINK"].split(":")
    wrong = [*link[:4], f"{int(link[4], 16) ^ 1:x}", *link[5:]]
    for fields, count in ((link, 2), (wrong, 5)):
        own = {"LD_PRELOAD": str(sandbox.preload), "PWRWRAP_LINK": ":".join(fields)}
        sandbox.run(tree, "regions", count, env=sandbox.env | own)
    assert entries(job.finish()) == {"work": 2}


OWN_CONTAINERS = {
    name: BETWEEN[name] for name in ("pid", "net", "mount and ipc", "all", "bubblewrap")
}


@pytest.mark.parametrize("container", OWN_CONTAINERS)
def test_ranks_in_containers_of_their_own_count_the_node_once(sandbox, mpi, container):
    """Rank 0 starts the recorder, and ends first."""
    need_to_run(sandbox, OWN_CONTAINERS[container])
    counter = sandbox.zone("intel-rapl:0", "package-0", 0)
    rank = "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}"
    turn = f'until [ {rank} = 0 ] || [ -e up-0 ]; do sleep 0.02; done; exec "$@"'
    script = f"""touch up-{rank}
        until [ -e up-1 ] && [ -e up-2 ]; do sleep 0.02; done
        {compile_tree(sandbox)} regions $((1 + 10 * {rank}))
        [ {rank} != 2 ] || {set_counters_command({counter: 10**7})}"""
    command = [*OWN_CONTAINERS[container], "pwrwrap", "-o", "run", "sh", "-c", script]
    done = sandbox.run(*sandbox.launcher(mpi, 3), "sh", "-c", turn, "sh", *command)
    assert [path.name for path in sandbox.folder.glob("run*")] == ["run"]
    assert not list(sandbox.folder.glob("run/.pwrwrap-*"))
    report = sandbox.report()
    assert report["job"]["joules"] == pytest.approx(10) and len(report["nodes"]) == 1
    assert entries(report) == {"work": 33} and report["job"]["complete"]
    assert report["ranks"][2]["joules"] > 0 and done.stderr.count("pwrwrap-report run") == 1


def test_ranks_that_start_at_once_in_containers_agree_on_one_recorder(sandbox):
    need_to_run(sandbox, ALL_NEW)
    script = f"hostname node-$OMPI_COMM_WORLD_RANK; exec pwrwrap {compile_tree(sandbox)} regions"
    unnamed = ["env", "-u", "PMIX_HOSTNAME"]
    sandbox.run(*sandbox.launcher(ranks=8), *unnamed, *ALL_NEW, "sh", "-c", script)
    (run,) = sandbox.folder.glob("pwrwrap-*")
    report = sandbox.report(run)
    assert entries(report) == {"work": 24} and len(report["nodes"]) == 1
    assert report["job"]["complete"] and not list(sandbox.folder.glob(".pwrwrap-*"))


def start_hydra_rank(sandbox, folder, rank, size, script):
    """The first two are on this node."""
    numbers = {"PMI_RANK": rank, "PMI_SIZE": size, "MPI_LOCALRANKID": rank, "MPI_LOCALNRANKS": 2}
    variables = [f"{name}={value}" for name, value in numbers.items()]
    inside = f'hostname {folder}-{rank}; exec pwrwrap -o run sh -c "$0"'
    container = [*FIRST_PROCESS, "--uts", "sh", "-c", inside, script]
    (sandbox.folder / folder).mkdir(exist_ok=True)
    return sandbox.start("env", f"--chdir={folder}", *variables, *container)


def test_one_node_of_several_is_known_under_any_host_name(sandbox):
    need_to_run(sandbox, ALL_NEW)
    for job in [start_hydra_rank(sandbox, "a", rank, 4, "true") for rank in (0, 1)]:
        sandbox.finish(job)
    report = sandbox.report("a/run")
    assert len(report["nodes"]) == 1 and len(report["ranks"]) == 2


def test_two_launches_that_look_alike_from_inside_never_mix(sandbox):
    need_to_run(sandbox, ALL_NEW)
    jobs = []
    for folder, rank in (("a", 0), ("b", 1), ("a", 1), ("b", 0)):
        script = f"touch up-{rank}; until [ -e ../go ]; do sleep 0.02; done # {folder}"
        jobs.append(start_hydra_rank(sandbox, folder, rank, 2, script))
        wait_until((sandbox.folder / folder / f"up-{rank}").exists)
    (sandbox.folder / "go").touch()
    for job in jobs:
        sandbox.finish(job)
    for folder in "ab":
        job = sandbox.report(f"{folder}/run")["job"]
        assert job["complete"] and job["command"].endswith(f"# {folder}'")


def test_a_failing_rank_that_holds_the_recorder_still_ends_the_job(sandbox):
    need_to_run(sandbox, FIRST_PROCESS)
    turn = 'until [ $OMPI_COMM_WORLD_RANK = 0 ] || [ -e up-0 ]; do sleep 0.02; done; exec "$@"'
    script = """touch up-$OMPI_COMM_WORLD_RANK; until [ -e up-1 ]; do sleep 0.02; done
        [ $OMPI_COMM_WORLD_RANK = 0 ] && exit 3; exec sleep 600"""
    command = [*FIRST_PROCESS, "--kill-child", "pwrwrap", "-o", "run", "sh", "-c", script]
    done = sandbox.run(*sandbox.launcher(), "sh", "-c", turn, "sh", *command, check=False)
    report = sandbox.report()
    assert done.returncode == 3 and len(report["ranks"]) == 2 and not report["job"]["complete"]
