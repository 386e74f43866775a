"""--files node: every reader takes a node's file as it takes its ranks' files."""

import json
import os
import shutil
import signal

import h5py
import numpy
import pytest
from support.harness import WaitingJob, calls_of, need, wait_for_save, wait_until, warnings_with
from support.ledger import site  # noqa: F401
from support.prepared_runs import make_run, stored_run


def data_names(run):
    return sorted(path.name for path in run.iterdir() if path.suffix in (".h5", ".spool"))


def finish(sandbox, name, *files):
    """The files that the finisher makes of a stored spool."""
    run = stored_run(sandbox, "killed", name)
    sandbox.run("pwrwrap-finisher", name, f"{name}/node-node1.spool", "unheard", *files)
    return run


def contents(group):
    found = {}

    def note(name, item):
        found[name] = {key: numpy.asarray(value).tobytes() for key, value in item.attrs.items()}
        if isinstance(item, h5py.Dataset):
            found[name][""] = item[:].tobytes()

    note("", group)
    group.visititems(note)
    return found


def to_node_files(run, nodes):
    """Moves some nodes' rank files into node files, as docs/reference/files.md describes them."""
    for node in nodes:
        with h5py.File(run / f"node-n{node}.h5", "w") as joined:
            joined.attrs["format"] = numpy.bytes_("pwrwrap node")
            joined.attrs["format_version"] = numpy.int32(1)
            for rank in range(4 * node, 4 * node + 4):
                with h5py.File(run / f"rank-{rank}.h5") as file:
                    for name in {"run", "node"} - set(joined):
                        file.copy(name, joined)
                    file.copy("rank", joined, f"rank-{rank}")
                (run / f"rank-{rank}.h5").unlink()
    return run


@pytest.fixture
def run(sandbox):
    return to_node_files(make_run(sandbox, seconds=1), [0, 1, 2])


def ranks_of(report):
    return [entry["rank"] for entry in report["ranks"]]


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_a_job_leaves_one_file_and_prints_its_summary(sandbox, mpi):
    program = sandbox.compile("mpi/calls.c", mpi)
    done = sandbox.wrap("--files", "node", program, "barriers", mpi=mpi)
    (name,) = data_names(sandbox.folder / "run")
    assert name.startswith("node-") and name.endswith(".h5")
    assert done.stderr.count("pwrwrap-report") == 1
    report = sandbox.report(f"run/{name}")
    assert report["job"]["complete"] and ranks_of(report) == [0, 1]
    assert all(calls_of(rank)["MPI_Barrier"] > 0 for rank in report["ranks"])


def test_the_option_beats_the_variable_and_a_wrong_word_is_named(sandbox):
    sandbox.env["PWRWRAP_FILES"] = "Node"
    sandbox.run("pwrwrap", "-o", "a", "true")
    sandbox.run("pwrwrap", "-o", "b", "--files=rank", "true")
    assert data_names(sandbox.folder / "a")[0].startswith("node-")
    assert data_names(sandbox.folder / "b") == ["rank-0.h5"]
    done = sandbox.run("pwrwrap", "--files", "socket", "true", check=False)
    assert done.returncode != 0 and "--files: 'socket' is neither rank nor node" in done.stderr


@pytest.mark.parametrize("second", ["rank", "node"])
def test_a_second_command_of_one_launch_gets_a_folder_of_its_own(sandbox, second):
    script = f"pwrwrap -o run --files node true; pwrwrap -o run --files {second} true"
    sandbox.run(*sandbox.launcher(ranks=1), "sh", "-c", script)
    assert [len(data_names(run)) for run in sandbox.folder.glob("run*")] == [1, 1]


def test_a_node_file_holds_what_the_rank_files_hold(sandbox):
    by_rank, by_node = finish(sandbox, "by-rank"), finish(sandbox, "by-node", "node")
    assert data_names(by_node) == ["node-node1.h5"]
    with h5py.File(by_node / "node-node1.h5") as joined:
        assert sorted(joined) == ["node", "rank-0", "rank-1", "run"]
        assert sorted(joined["node/ranks"]["rank"]) == [0, 1]
        for rank in (1, 0):
            with h5py.File(by_rank / f"rank-{rank}.h5") as file:
                assert contents(file["rank"]) == contents(joined[f"rank-{rank}"])
                assert contents(file["run"]) == contents(joined["run"])
                assert rank > 0 or contents(file["node"]) == contents(joined["node"])
    sandbox.run(need("h5dump"), by_node / "node-node1.h5")
    assert sandbox.report(by_node) == sandbox.report(by_rank)


def test_every_reader_gives_the_same_for_either_kind_and_for_a_mixture(sandbox):
    def readings(run):
        trace = sandbox.run("pwrwrap-report", "--format", "trace", run).stdout
        return sandbox.report(run), json.loads(trace)

    by_rank = make_run(sandbox, "by-rank", seconds=1)
    mixed = to_node_files(shutil.copytree(by_rank, sandbox.folder / "mixed"), [1])
    by_node = to_node_files(shutil.copytree(mixed, sandbox.folder / "by-node"), [0, 2])
    assert readings(by_node) == readings(mixed) == readings(by_rank)
    assert "by-node" in sandbox.run("pwrwrap-compare", "by-rank", "by-node").stdout


def test_a_tree_of_runs_and_the_ledger_find_node_files(sandbox, site):  # noqa: F811
    run = to_node_files(make_run(sandbox, "energy/12/12.0", seconds=1), [0, 1, 2])
    site.add()
    assert site.total()["joules"] == pytest.approx(sandbox.report(run)["job"]["joules"])
    (run / "job.h5").unlink()
    assert "12.0" in sandbox.run("pwrwrap-report", "energy/12").stdout


def test_pruning_moves_node_files_into_the_job_file(sandbox, run):
    whole = sandbox.report()
    assert "removed 3 node files" in sandbox.run("pwrwrap-merge", "--prune", run).stdout
    assert data_names(run) == ["job.h5"]
    sandbox.run("pwrwrap-merge", run)
    assert sandbox.report() == whole


def damage_rank(path, rank):
    with h5py.File(path, "r+") as file:
        rows = file[f"rank-{rank}/phases"][:]
        rows["region"] = 5000
        file[f"rank-{rank}/phases"][:] = rows


def test_a_damaged_rank_costs_only_itself_and_its_file_is_not_pruned(sandbox, run):
    joules = sandbox.report()["job"]["joules"]
    damage_rank(run / "node-n1.h5", 4)
    sandbox.run("pwrwrap-merge", "--prune", run)
    assert data_names(run) == ["job.h5", "node-n1.h5"]
    report = sandbox.report()
    assert warnings_with(report, "a part of node-n1.h5 is left out: the group of rank 4 is damaged")
    assert ranks_of(report) == [0, 1, 2, 3, *range(5, 12)] and not report["job"]["complete"]
    assert report["job"]["joules"] == pytest.approx(joules)


def test_a_damaged_copy_takes_no_rank_from_a_pruned_run(sandbox, run):
    copy = shutil.copy(run / "node-n1.h5", sandbox.folder)
    sandbox.run("pwrwrap-merge", "--prune", run)
    damage_rank(shutil.copy(copy, run), 5)
    sandbox.run("pwrwrap-merge", run)
    (run / "node-n1.h5").unlink()
    sandbox.run("pwrwrap-merge", run)
    assert ranks_of(sandbox.report()) == list(range(12))


def cut_short(path):
    path.write_bytes(path.read_bytes()[:5000])


def from_another_run(path):
    with h5py.File(path, "r+") as file:
        file["run"].attrs["run_id"] = numpy.bytes_("other")


def a_pipe(path):
    path.unlink()
    os.mkfifo(path)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [(cut_short, "truncated"), (from_another_run, "another run"), (a_pipe, "not a file")],
)
def test_a_bad_node_file_is_named_and_the_other_nodes_are_used(sandbox, run, spoil, reason):
    spoil(run / "node-n2.h5")
    report = sandbox.report()
    assert any(reason in text for text in warnings_with(report, "node-n2.h5 is left out"))
    assert ranks_of(report) == list(range(8))
    assert warnings_with(report, "ranks 8 to 11 have no data") and not warnings_with(
        report, "rank-"
    )


def test_a_spool_beside_its_node_file_counts_once(sandbox):
    run = finish(sandbox, "run", "node")
    alone = sandbox.report()
    shutil.copy2(stored_run(sandbox, "killed", "again") / "node-node1.spool", run)
    assert sandbox.report()["ranks"] == alone["ranks"]


def test_a_killed_job_is_recovered(sandbox):
    job = WaitingJob(sandbox, "--files", "node")
    wait_for_save(sandbox)
    os.kill(job.pids[1], signal.SIGKILL)
    sandbox.finish(job.process, check=False)
    wait_until(lambda: not list(sandbox.folder.glob("run/*.spool")))
    report = sandbox.report()
    assert ranks_of(report) == [0, 1] and not report["job"]["complete"]
    assert len(list(sandbox.folder.glob("run/node-*.h5"))) == 1
