"""A rank is a tree of processes, and none of its messages is lost."""

import fcntl
import signal
import sys

import pytest
from support.harness import calls_of, need, phases_of, wait_until, warnings_with
from support.launching import NEW_USER, compile_tree, entries, losses, need_to_run, sampled_share
from support.processes import kill
from support.requirements import need_perf

WATTS_PER_CPU = 5

POOL = """
import multiprocessing, sys, pwrwrap

def work(_):
    with pwrwrap.region("work"):
        sum(range(100000))

if __name__ == "__main__":
    with pwrwrap.region("setup"):
        pool = multiprocessing.get_context(sys.argv[1]).Pool(2)
    with pool:
        pool.map(work, range(8))
"""


@pytest.fixture(autouse=True)
def energy_is_cpu_time(sandbox):
    sandbox.env["PWRWRAP_WATTS_PER_CPU"] = str(WATTS_PER_CPU)


def cpu_seconds(report):
    return sum(rank["joules"] for rank in report["ranks"]) / WATTS_PER_CPU


def assert_time_adds_up(rank):
    assert sum(phase["seconds"] for phase in rank["phases"]) == pytest.approx(
        rank["seconds"], rel=0.1, abs=0.02
    )


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_the_workers_of_a_pool_are_counted_under_the_rank(sandbox, method):
    sandbox.env["PYTHONPATH"] = str(sandbox.source / "api/python")
    (sandbox.folder / "pool.py").write_text(POOL)
    report = sandbox.profile(sys.executable, "pool.py", method, mpi=None)
    assert entries(report) == {"setup": 1, "work": 8}
    assert report["job"]["complete"] and not losses(report)


def test_thousands_of_short_workers(sandbox):
    done = sandbox.wrap(compile_tree(sandbox), "many", 2000, mpi=None)
    report = sandbox.report()
    assert entries(report) == {"parent": 1, "work": 2000} and not losses(report)
    assert cpu_seconds(report) == pytest.approx(float(done.stdout), rel=0.05)
    assert phases_of(report["ranks"][0])["work", None]["seconds"] >= 2000 * 0.0002 / 8
    assert_time_adds_up(report["ranks"][0])


def test_the_time_of_workers_that_nobody_waits_for(sandbox):
    done = sandbox.wrap(compile_tree(sandbox), "unreaped", 100, mpi=None)
    assert 0.2 <= cpu_seconds(sandbox.report()) - float(done.stdout) < 0.39


def test_a_killed_worker_keeps_its_regions_and_they_end_with_it(sandbox):
    done = sandbox.wrap(compile_tree(sandbox), "killed", mpi=None)
    report = sandbox.report()
    assert entries(report) == {"work": 3, "cut short": 3, "afterwards": 1}
    phases = phases_of(report["ranks"][0])
    assert phases["afterwards", None]["seconds"] > 0.8 and report["job"]["complete"]
    assert cpu_seconds(report) == pytest.approx(float(done.stdout), abs=0.025)


def test_a_child_starts_outside_its_parents_regions_and_may_end_them(sandbox):
    report = sandbox.profile(compile_tree(sandbox), "nested", mpi=None)
    assert entries(report) == {"first": 2, "outer": 1, "grandchild": 1} and not losses(report)


def test_a_child_inherits_a_pause(sandbox):
    assert entries(sandbox.profile(compile_tree(sandbox), "paused", mpi=None)) == {"(paused)": 1}


def test_a_worker_resumes_with_its_parent(sandbox):
    report = sandbox.profile("--start-paused", compile_tree(sandbox), "resumes", mpi=None)
    assert entries(report)["work"] == 3


def test_a_static_child_has_its_time_counted_even_if_nobody_waits_for_it(sandbox):
    (sandbox.folder / "spin.c").write_text(
        "#include <stdio.h>\n#include <time.h>\n"
        'int main(void) { while (clock() < CLOCKS_PER_SEC / 2) {} puts("spun"); }'
    )
    sandbox.run(need("cc"), "-static", "spin.c", "-o", "spin")
    code = "import os, subprocess; p = subprocess.Popen('./spin', stdout=-1); p.stdout.read()"
    code += "; os._exit(0)"
    assert cpu_seconds(sandbox.profile(sys.executable, "-c", code, mpi=None)) >= 0.5


def test_a_worker_that_outlives_its_rank_is_named(sandbox):
    report = sandbox.profile(compile_tree(sandbox), "leaves_worker", mpi=None)
    assert entries(report) == {"work": 1} and warnings_with(report, "were still running")


@pytest.mark.parametrize("joint", ["&", ";"])
def test_programs_side_by_side_and_in_turn(sandbox, joint):
    tree = compile_tree(sandbox)
    script = f"{tree} regions 20 {joint} {tree} regions 30 {joint} {tree} regions 10; wait"
    done = sandbox.wrap("sh", "-c", script)
    report = sandbox.report()
    assert entries(report) == {"work": 2 * 60} and not losses(report)
    assert cpu_seconds(report) == pytest.approx(sum(map(float, done.stdout.split())), rel=0.1)
    assert_time_adds_up(report["ranks"][0])


def test_a_helper_beside_the_mpi_program(sandbox, mpi):
    tree, program = compile_tree(sandbox), sandbox.compile("mpi/calls.c", mpi)
    report = sandbox.profile("sh", "-c", f"{tree} regions 30 & {program} barriers; wait", mpi=mpi)
    assert entries(report) == {"work": 60} and report["job"]["complete"]
    assert [calls_of(rank)["MPI_Barrier"] for rank in report["ranks"]] == [3, 3]


def test_a_launch_inside_one_wrapper_has_all_its_calls_counted(sandbox, mpi):
    launch = " ".join(map(str, sandbox.launcher(mpi, 3)))
    program = sandbox.compile("mpi/calls.c", mpi)
    report = sandbox.profile("sh", "-c", f"{launch} {program} barriers; true", mpi=None)
    assert calls_of(report["ranks"][0])["MPI_Barrier"] == 9
    assert warnings_with(report, "put pwrwrap after their launcher")


def test_samples_of_code_go_to_the_regions_of_their_own_process(sandbox):
    need_perf(sandbox)
    tree = compile_tree(sandbox)
    script = f"{tree} killed 0 & sleep 0.1; {tree} regions 30; wait"
    sandbox.wrap("--sample-source", "sh", "-c", script, mpi=None)
    assert sampled_share(sandbox, "work") > 0.4


def test_a_process_that_cannot_share_memory_is_named(sandbox):
    script = f"ulimit -f 1; {compile_tree(sandbox)} regions; true"
    done = sandbox.wrap("sh", "-c", script, mpi=None)
    assert "tree are not recorded" in done.stderr
    assert warnings_with(sandbox.report(), "cannot share memory with the recorder (File too large)")


class HeldUp:
    """Ranks that enter their first region at once, while the recorder is stopped."""

    def __init__(self, sandbox, ranks, backlog):
        need_to_run(sandbox, [*NEW_USER, "--net"])
        self.sandbox, self.ranks = sandbox, ranks
        variables = f"PMIX_NAMESPACE=job OMPI_COMM_WORLD_SIZE={ranks}"
        variables += f" OMPI_COMM_WORLD_LOCAL_SIZE={ranks}"
        variables += " OMPI_COMM_WORLD_RANK=$i OMPI_COMM_WORLD_LOCAL_RANK=$i"
        script = f"""echo {backlog} >/proc/sys/net/core/somaxconn || exit
            for i in $(seq 0 {ranks - 1}); do
                {variables} pwrwrap -o run {compile_tree(sandbox)} gated &
            done; wait"""
        with (sandbox.folder / "gate").open("w") as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)
            self.job = sandbox.start(*NEW_USER, "--net", need("sh"), "-c", script)
            self.wait_for("up")
            assert kill(sandbox.folder, "pwrwrap-recorder", number=signal.SIGSTOP) == 1

    def wait_for(self, mark):
        wait_until(lambda: len(list(self.sandbox.folder.glob(f"{mark}-*"))) == self.ranks)

    def finish_after(self, mark):
        try:
            self.wait_for(mark)
        finally:
            kill(self.sandbox.folder, "pwrwrap-recorder", number=signal.SIGCONT)
        self.sandbox.finish(self.job)
        return self.sandbox.report()


def test_a_full_backlog_loses_nothing_of_256_ranks(sandbox):
    report = HeldUp(sandbox, 256, backlog=128).finish_after("through")
    assert entries(report) == {"work": 256} and not losses(report) and report["job"]["complete"]


def test_a_recorder_that_stays_held_up_delays_no_rank_for_good_and_the_loss_is_named(sandbox):
    report = HeldUp(sandbox, 6, backlog=1).finish_after("done")
    (warning,) = warnings_with(report, "the recorder was held up")
    missing = 6 - entries(report).get("work", 0)
    assert missing > 1 and f"and {missing - 1} more rank" in warning
