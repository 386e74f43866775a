"""What makes the end of a job short: several writers, an early finisher, and whole chunks."""

import shutil

import h5py
import numpy
import pytest
from support.harness import need, warnings_with
from support.prepared_runs import make_run


def test_several_writers_leave_every_ranks_file_and_one_summary(sandbox):
    done = sandbox.wrap("true", mpi="mpich", ranks=17)
    assert done.stderr.count("pwrwrap-report") == 1
    assert len(list(sandbox.folder.glob("run/rank-*.h5"))) == 17
    report = sandbox.report()
    assert report["job"]["complete"] and len(report["ranks"]) == 17


def with_finisher(sandbox, script):
    """A copy of pwrwrap whose finisher is a script around the real one."""
    for name in ("pwrwrap", "pwrwrap-recorder"):
        shutil.copy(sandbox.build / name, sandbox.folder)
    (sandbox.folder / ".libs").symlink_to(sandbox.build / ".libs")
    finisher = sandbox.folder / "pwrwrap-finisher"
    real = sandbox.build / finisher.name
    finisher.write_text(f'#!/bin/sh\necho $3 >>starts\n{script}\nexec {real} "$@"\n')
    finisher.chmod(0o755)
    return sandbox.folder / "pwrwrap"


@pytest.mark.parametrize(
    ("script", "starts"), [("", ["later"]), ("[ $3 = later ] && exit", ["later", "heard"])]
)
def test_the_finisher_starts_in_mpi_finalize_and_again_if_it_has_died(sandbox, script, starts):
    command = [with_finisher(sandbox, script), "-o", "run", sandbox.compile("mpi/calls.c")]
    done = sandbox.run(*sandbox.launcher(), *command, "barriers")
    assert (sandbox.folder / "starts").read_text().split() == starts
    assert done.stderr.count("pwrwrap-report") == 1
    assert not list(sandbox.folder.glob("run/*.spool")) and sandbox.report()["job"]["complete"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "gzip"},
        {"compression": "gzip", "shuffle": True, "fletcher32": True},
        {"compression": "gzip", "shuffle": True, "chunks": 3},
    ],
)
def test_tables_that_h5py_has_stored_in_another_way_give_the_same(sandbox, options):
    run = make_run(sandbox, ranks=2, seconds=3)
    expected = sandbox.report()
    (run / "job.h5").unlink()
    with h5py.File(run / "rank-0.h5", "r+") as file:
        names = []
        file.visit(names.append)
        for name in (name for name in names if isinstance(file[name], h5py.Dataset)):
            rows, own = file[name][:], dict(options)
            if "chunks" in own:
                own["chunks"] = (min(own["chunks"], len(rows)), *rows.shape[1:])
            del file[name]
            file.create_dataset(name, data=rows, **own)
    assert sandbox.report() == expected


def test_a_table_of_several_chunks_is_the_same_to_hdf5_itself(sandbox):
    run = make_run(sandbox, ranks=48, per_node=48, seconds=50)
    with h5py.File(run / "rank-0.h5") as file:
        times = file["node/socket-0/intervals/times"]
        assert len(times) > times.chunks[0] and len(times) % times.chunks[0]
        assert len(times) == file["node/socket-0/intervals/spans"]["time_count"].sum()
        assert numpy.all(times["seconds"] >= 0) and times["seconds"][-50:].sum() > 0
    expected = sandbox.report()
    assert expected["job"]["complete"]
    (run / "job.h5").unlink()
    sandbox.run(need("h5repack"), "-l", "CONTI", run / "rank-0.h5", "plain.h5")
    (sandbox.folder / "plain.h5").replace(run / "rank-0.h5")
    assert sandbox.report() == expected


def test_a_file_that_its_nodes_first_file_spoke_for_is_checked_when_it_is_read(sandbox):
    run, other = make_run(sandbox, seconds=1), make_run(sandbox, "other", "--seed", 2, seconds=1)
    (run / "run-id").write_text("simulated-1\n")
    shutil.copy(other / "rank-2.h5", run)
    shutil.copy(run / "rank-5.h5", run / "rank-6.h5")
    report = sandbox.report()
    assert warnings_with(report, "rank-2.h5 is left out: it is from another run")
    assert warnings_with(report, "rank-6.h5 is left out: it holds rank 5")
    assert len(report["ranks"]) == 10
