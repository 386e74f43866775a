"""pwrwrap-merge at scale: under a launcher, pruning, outside totals and absurd files."""

import os
import pty
import resource
import shutil
import signal
import zlib

import h5py
import numpy
import pytest
from support.cluster import MPI_TYPES, cluster, login  # noqa: F401
from support.harness import need, warnings_with
from support.prepared_runs import make_run, stored_run
from support.requirements import mpi_of_merge

GIB = 1 << 30


@pytest.fixture
def run(sandbox):
    return make_run(sandbox)


@pytest.fixture
def mpi_build(sandbox):
    return mpi_of_merge(sandbox)


def names(run):
    return sorted(path.name for path in run.iterdir())


def contents(run):
    return {path.name: path.read_bytes() for path in run.iterdir()}


def tables(path):
    """Every figure of a job file, to the last bit."""
    with h5py.File(path) as file:
        found = {k: v[:].tobytes() for k, v in file.items() if isinstance(v, h5py.Dataset)}
        return found | {key: value for key, value in file.attrs.items() if key != "inputs"}


def merged(sandbox, run, *command):
    (run / "job.h5").unlink(missing_ok=True)
    return sandbox.run(*command or ["pwrwrap-merge"], run), tables(run / "job.h5")


def limited(kind, most):
    def apply():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(kind, (most, most))

    return apply


def test_nodes_are_joined_and_the_outlier_shows(sandbox):
    make_run(sandbox, ranks=18)
    report = sandbox.report()
    assert [rank["rank"] for rank in report["ranks"]] == list(range(18))
    assert report["job"]["complete"] and report["job"]["nodes"] == 5
    joules = [node["joules"] for node in report["nodes"]]
    assert joules[3] / joules[0] == pytest.approx(1.2, abs=0.06)


def test_the_plain_merge_needs_no_mpi(sandbox):
    assert "libmpi" not in sandbox.run("ldd", sandbox.build / "pwrwrap-merge").stdout


@pytest.mark.parametrize("processes", [2, 7])
def test_processes_give_the_same_result_as_one(sandbox, processes):
    run = make_run(sandbox, "run", "--sites")
    (run / "rank-5.h5").write_text("damaged")
    alone, _ = merged(sandbox, run, "pwrwrap-merge", "--processes=1")
    expected = contents(run)
    together, _ = merged(sandbox, run, "pwrwrap-merge", f"--processes={processes}")
    assert contents(run) == expected
    assert (together.stdout, together.stderr) == (alone.stdout, alone.stderr)


@pytest.mark.parametrize("command", ["pwrwrap-merge", "pwrwrap-report"])
def test_a_merge_uses_the_cores_and_the_memory_that_it_may(sandbox, run, command):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")

    def processes(*before):
        (run / "job.h5").unlink(missing_ok=True)
        trace = [need("strace"), "-f", "-o", "calls", "-e", "trace=openat"]
        sandbox.run("taskset", "-c", f"{cpus[0]},{cpus[1]}", *trace, *before, command, run)
        lines = (sandbox.folder / "calls").read_text().splitlines()
        return len({line.split()[0] for line in lines if "/rank-" in line})

    assert processes() == 2
    assert processes("taskset", "-c", cpus[0]) == 1
    assert processes("env", "PWRWRAP_MERGE_PROCESSES=3") == 3
    (sandbox.folder / "small/proc").mkdir(parents=True)
    (sandbox.folder / "small/proc/meminfo").write_text("MemAvailable: 100000 kB\n")
    assert processes("env", "PWRWRAP_SYSROOT=small") == 1


@pytest.mark.parametrize("count", ["0", "-1", "2.5", "all", "100000"])
def test_a_mistaken_number_of_processes_is_refused(sandbox, count):
    done = sandbox.run("pwrwrap-merge", f"--processes={count}", "root", check=False)
    assert done.returncode == 2 and "--processes takes a number" in done.stderr
    done = sandbox.run(
        "env", f"PWRWRAP_MERGE_PROCESSES={count}", "pwrwrap-merge", "root", check=False
    )
    assert done.returncode == 2 and "PWRWRAP_MERGE_PROCESSES takes a number" in done.stderr


@pytest.mark.parametrize("ranks", [2, 5])
def test_mpi_ranks_give_the_same_result_as_one_process(sandbox, run, mpi_build, ranks):
    (run / "rank-5.h5").write_text("damaged")
    alone, _ = merged(sandbox, run)
    expected = contents(run)
    together, _ = merged(sandbox, run, *sandbox.launcher(mpi_build, ranks), "pwrwrap-merge")
    assert contents(run) == expected
    assert (together.stdout, together.stderr) == (alone.stdout, alone.stderr)


def test_mpi_ranks_share_the_nodes(sandbox, run, mpi_build):
    trace = [need("strace"), "-ff", "-o", "calls", "-e", "trace=openat"]
    sandbox.run(*trace, *sandbox.launcher(mpi_build), "pwrwrap-merge", run)
    calls = [path.read_text() for path in sandbox.folder.glob("calls.*")]
    readers = [text for text in calls if "rank-5.h5" in text]
    assert sorted("rank-0.h5" in text for text in readers) == [False, True]


def test_under_another_mpis_launcher_one_rank_merges_and_says_so(sandbox, run, mpi_build):
    _, expected = merged(sandbox, run)
    other = "mpich" if mpi_build == "openmpi" else "openmpi"
    done, found = merged(sandbox, run, *sandbox.launcher(other), "pwrwrap-merge")
    assert found == expected and done.stdout.count("job.h5") == 1
    assert done.stderr.count("one rank merges alone") == 1


def test_without_the_mpi_build_one_rank_merges(sandbox, run):
    shutil.copy(sandbox.build / "pwrwrap-merge", sandbox.folder)
    done = sandbox.run(*sandbox.launcher(), "./pwrwrap-merge", run)
    assert done.stdout.count("job.h5") == 1 and "pwrwrap-merge-mpi cannot be run" in done.stderr


def test_a_merge_in_one_ranks_script_does_not_wait_for_the_others(sandbox, run):
    script = 'if [ "$OMPI_COMM_WORLD_RANK" = 1 ]; then pwrwrap-merge run; fi; true'
    assert "job.h5" in sandbox.run(*sandbox.launcher(), "sh", "-c", script).stdout


def test_ranks_that_are_given_different_runs_each_merge_their_own(sandbox, run, mpi_build):
    make_run(sandbox, "second", ranks=2)
    launcher = sandbox.launcher(mpi_build, 1)
    sandbox.run(*launcher, "pwrwrap-merge", "run", ":", "-n", 1, "pwrwrap-merge", "second")
    counts = [tables(sandbox.folder / name / "job.h5")["rank_count"] for name in ("run", "second")]
    assert counts == [12, 2]


def test_srun_shares_a_merge_between_nodes_and_a_batch_script_merges_alone(login, mpi_build):  # noqa: F811
    run = make_run(login)
    _, expected = merged(login, run)
    for mpi_type, is_shared in ((MPI_TYPES[mpi_build], True), ("--mpi=none", False)):
        done, found = merged(login, run, "srun", "-N2", "-n2", mpi_type, "pwrwrap-merge")
        assert found == expected and done.stdout.count("job.h5") == 1
        assert ("merges alone" not in done.stderr) == is_shared
    login.batch("exec pwrwrap-merge run", "-n2")
    assert login.out.startswith("run/job.h5: ")


def test_a_failure_under_mpi_is_told_once_and_ends_all_ranks(sandbox, mpi_build):
    done = sandbox.run(*sandbox.launcher(mpi_build), "pwrwrap-merge", "root", check=False)
    assert done.returncode == 1 and done.stderr.count("not a pwrwrap run") == 1


def test_progress_shows_on_a_terminal_only(sandbox, run):
    assert sandbox.run("pwrwrap-merge", run).stderr == ""
    screen, terminal = pty.openpty()
    sandbox.run("pwrwrap-merge", run, stderr=terminal)
    os.write(terminal, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    *bars, erased, _ = shown.decode().split("\r")
    assert "Merging     0% [..." in bars[1] and "Merging   100% [###" in bars[-1]
    assert erased.isspace() and len(erased) >= len(bars[-1])


@pytest.mark.parametrize(
    "option", ["--debug-dir=absent", "--source-map=/old", "--source-map==/new"]
)
def test_a_mistaken_path_for_symbols_is_refused(sandbox, option):
    done = sandbox.run("pwrwrap-merge", option, "root", check=False)
    assert done.returncode == 2 and option.split("=")[0] in done.stderr


# Pruning.


def test_a_pruned_run_reports_and_refits_as_before(sandbox, run):
    fitted, by_time = sandbox.report(), sandbox.report("run", "--model", "cpu-time")
    assert fitted["phases"] != by_time["phases"]
    size = sum(path.stat().st_size for path in run.iterdir())
    assert "removed 12 rank files" in sandbox.run("pwrwrap-merge", "--prune", run).stdout
    assert names(run) == ["job.h5"] and (run / "job.h5").stat().st_size < size
    assert sandbox.report() == fitted and sandbox.report("run", "--model", "cpu-time") == by_time
    for options in (["--model=cpu-time"], ["--prune"], []):
        sandbox.run("pwrwrap-merge", *options, run)
        assert sandbox.report("run", "--model", "cpu-time") == by_time
        assert sandbox.report("run", "--model", "fitted") == fitted and names(run) == ["job.h5"]
        assert (
            sandbox.report()["ranks"]
            == (by_time if "--model=cpu-time" in options else fitted)["ranks"]
        )


def test_pruning_keeps_every_dataset_of_a_rank(sandbox, run):
    def datasets(group):
        found = {}
        group.visititems(
            lambda name, item: (
                found.update({name: item[:].tobytes()}) if isinstance(item, h5py.Dataset) else None
            )
        )
        return found

    with h5py.File(run / "rank-4.h5", "r+") as file:
        file["rank/of_a_later_release"] = [1, 2, 3]
        expected = datasets(file["node"]), datasets(file["rank"])
    sandbox.run("pwrwrap-merge", "--prune", run)
    with h5py.File(run / "job.h5") as file:
        node = file["records/node-1"]
        assert (datasets(node["node"]), datasets(node["rank-4"])) == expected


def test_mpi_ranks_prune_too(sandbox, run, mpi_build):
    whole = sandbox.report("run", "--model", "cpu-time")
    sandbox.run(*sandbox.launcher(mpi_build), "pwrwrap-merge", "--prune", run)
    assert names(run) == ["job.h5"] and sandbox.report("run", "--model", "cpu-time") == whole


def test_pruning_leaves_what_it_could_not_use(sandbox, run):
    (run / "rank-5.h5").write_text("damaged")
    (run / "notes.txt").write_text("mine")
    shutil.move(make_run(sandbox, "other", "--seed", 2) / "rank-6.h5", run / "rank-6.h5")
    before = sandbox.report()
    sandbox.run("pwrwrap-merge", "--prune", run)
    assert names(run) == ["job.h5", "notes.txt", "rank-5.h5", "rank-6.h5"]
    written = (run / "job.h5").stat().st_mtime_ns
    assert sandbox.report() == before and (run / "job.h5").stat().st_mtime_ns == written


@pytest.mark.parametrize("rank", [4, 5])
def test_a_file_that_comes_late_or_stays_behind_joins_a_pruned_run(sandbox, run, rank):
    whole = sandbox.report()
    kept = contents(run)
    (run / f"rank-{rank}.h5").unlink()
    sandbox.run("pwrwrap-merge", "--prune", run)
    for name in (f"rank-{rank}.h5", "rank-1.h5"):
        (run / name).write_bytes(kept[name])
    assert sandbox.report() == whole
    sandbox.run("pwrwrap-merge", "--prune", run)
    sandbox.run("pwrwrap-merge", run)
    assert names(run) == ["job.h5"] and sandbox.report() == whole


@pytest.mark.parametrize("kept", ["finished", "killed"])
def test_a_pruned_job_file_stands_alone_even_for_a_killed_run(sandbox, kept):
    run = stored_run(sandbox, kept)
    before = sandbox.report("run", "--model", "cpu-time")
    sandbox.run("pwrwrap-merge", "--prune", run)
    assert ("node-node1.spool" in names(run)) == (kept == "killed")
    (sandbox.folder / "copy").mkdir()
    shutil.copy(run / "job.h5", sandbox.folder / "copy")
    assert sandbox.report("copy", "--model", "cpu-time") == before


@pytest.mark.parametrize("room", [1000, 300_000])
def test_a_full_disk_prunes_nothing(sandbox, run, room):
    sandbox.run("pwrwrap-merge", run)
    before = contents(run)
    cap = limited(resource.RLIMIT_FSIZE, room)
    done = sandbox.run("pwrwrap-merge", "--prune", run, check=False, preexec_fn=cap)
    assert done.returncode == 1 and "File too large" in done.stderr
    assert contents(run) == before


def test_nothing_is_pruned_if_the_copy_gives_another_result(sandbox, run):
    """The library changes a rank file's figures at the moment that job.h5 is written."""
    shutil.copy(run / "rank-1.h5", sandbox.folder / "changed.h5")
    with h5py.File(sandbox.folder / "changed.h5", "r+") as file:
        rows = file["rank/phases"][:]
        rows["calls"] += 1
        file["rank/phases"][:] = rows
    library = sandbox.compile("stand_ins/swap_on_rename.c", None, "-shared", "-fPIC", compiler="cc")
    sandbox.env |= {
        "LD_PRELOAD": str(library),
        "SWAP_FROM": "changed.h5",
        "SWAP_TO": "run/rank-1.h5",
    }
    done = sandbox.run("pwrwrap-merge", "--prune", run, check=False)
    assert done.returncode == 1 and "nothing is removed" in done.stderr
    assert len(list(run.glob("rank-*.h5"))) == 12


def test_merges_at_the_same_time_lose_nothing(sandbox, run):
    whole = sandbox.report()
    commands = [["--prune"], [], ["--prune"], []]
    for process in [sandbox.start("pwrwrap-merge", *options, run) for options in commands]:
        done = sandbox.finish(process, check=False)
        assert done.returncode in (0, 1)
    sandbox.run("pwrwrap-merge", run)
    assert sandbox.report() == whole


def test_a_damaged_record_is_named_and_its_file_is_not_replaced(sandbox, run):
    sandbox.run("pwrwrap-merge", "--prune", run)
    with h5py.File(run / "job.h5", "r+") as file:
        del file["records/node-1/rank-5/intervals"]
    before = contents(run)
    done = sandbox.run("pwrwrap-merge", run, check=False)
    assert done.returncode == 1 and "rank 5 in job.h5" in done.stderr and contents(run) == before
    assert len(sandbox.report("run", "--model", "cpu-time")["ranks"]) == 11


def test_a_job_file_without_raw_data_says_why_it_cannot_be_refitted(sandbox, run):
    sandbox.run("pwrwrap-merge", run)
    for path in run.glob("rank-*"):
        path.unlink()
    for command in (["pwrwrap-merge", "--prune"], ["pwrwrap-report", "--model", "cpu-time"]):
        assert "rank files are gone" in sandbox.run(*command, run, check=False).stderr


# Outside totals.


def joules_of(path):
    with h5py.File(path) as file:
        found = {key: file.attrs[key] for key in file.attrs if "joules" in key}
        for name, table in file.items():
            for column, unit in zip(table.dtype.names, table.attrs["units"], strict=True):
                if unit == b"J":
                    found[name, column] = table[column]
    return found


def test_estimates_are_scaled_to_an_outside_total_in_every_table(sandbox):
    run = make_run(sandbox, "run", "--unmetered")
    sandbox.run("pwrwrap-merge", run)
    before = joules_of(run / "job.h5")
    assert "scaled" in sandbox.run("pwrwrap-merge", "--total-joules", 9000, run).stderr
    after = joules_of(run / "job.h5")
    assert (before.pop("outside_joules"), after.pop("outside_joules")) == (0, 9000)
    for key, joules in before.items():
        assert after[key] == pytest.approx(joules * 9000 / before["joules"]), key
    report = sandbox.report()
    assert report["job"]["joules"] == pytest.approx(9000)
    assert report["job"]["energy_kind"] == "estimated" and warnings_with(report, "scaled by")


def test_an_outside_total_stays_until_it_is_replaced_or_removed(sandbox):
    run = make_run(sandbox, "run", "--unmetered")
    plain = sandbox.report()
    sandbox.run("pwrwrap-merge", "--total-joules=9000", run)
    assert sandbox.report("run", "--model", "cpu-time")["job"]["joules"] == pytest.approx(9000)
    (run / "rank-12.h5").write_text("makes the report merge")
    assert sandbox.report()["job"]["joules"] == pytest.approx(9000)
    (run / "rank-12.h5").unlink()
    for options, joules in (([], 9000), (["--prune"], 9000), (["--total-joules=50"], 50), ([], 50)):
        sandbox.run("pwrwrap-merge", *options, run)
        assert sandbox.report()["job"]["joules"] == pytest.approx(joules)
    sandbox.run("pwrwrap-merge", "--total-joules=none", run)
    assert sandbox.report() == plain


def test_a_job_file_alone_takes_an_outside_total(sandbox):
    run = make_run(sandbox, "run", "--unmetered")
    estimate = sandbox.report()["job"]["joules"]
    for path in run.glob("rank-*"):
        path.unlink()
    for given, joules, notes in ((700, 700, 1), (800, 800, 1), ("none", estimate, 0)):
        sandbox.run("pwrwrap-merge", "--total-joules", given, run)
        report = sandbox.report()
        assert report["job"]["joules"] == pytest.approx(joules)
        assert len(warnings_with(report, "scaled by")) == notes


@pytest.mark.parametrize("estimated_too", [False, True])
def test_measured_energy_is_only_compared_with_an_outside_total(sandbox, run, estimated_too):
    if estimated_too:
        for path in make_run(sandbox, "bare", "--unmetered", ranks=4).iterdir():
            path.replace(run / path.name)
    before = sandbox.report()
    said = sandbox.run("pwrwrap-merge", "--total-joules", 2 * before["job"]["joules"], run).stdout
    assert "50.0% of the outside total" in said
    assert sandbox.report()["phases"] == before["phases"]
    assert tables(run / "job.h5")["outside_scale"] == 0


def test_a_total_is_taken_as_sacct_prints_it(sandbox):
    run = make_run(sandbox, ranks=1, seconds=0.2)
    for text, joules in {
        "1234567": 1234567,
        "          1234567 \n": 1234567,
        "1234567|": 1234567,
        "ConsumedEnergyRaw \n----------------- \n          1234567 \n": 1234567,
        "ConsumedEnergy|\r\n12.34K|\r\n": 12340,
        "1.23M": 1.23e6,
        "2G": 2e9,
        "1.5 kJ": 1500,
        "2e3": 2000,
    }.items():
        sandbox.run("pwrwrap-merge", "--total-joules", text, run)
        assert tables(run / "job.h5")["outside_joules"] == pytest.approx(joules), text


def test_a_total_that_is_none_or_unclear_is_refused_with_the_cause(sandbox):
    for text, cause in {
        "0": "gathers no energy",
        "18446744073709551614": "gathers no energy",
        "  \n": "empty",
        "100\n90\n": "several values",
        "42.0|100": "several values",
        "1,234": "comma",
        **dict.fromkeys(["-5", "nan", "inf", "0x10", "5m", "3 kWh", "1 234", "12+"], "not joules"),
    }.items():
        done = sandbox.run("pwrwrap-merge", f"--total-joules={text}", "root", check=False)
        assert done.returncode == 2 and cause in done.stderr, text


# Absurd files.


def replace(group, name, **options):
    row = group[name].dtype
    del group[name]
    return group.create_dataset(name, dtype=row, **options)


def fill_with_zeros(group, name, chunks, rows=100_000):
    table = replace(group, name, shape=(chunks * rows,), chunks=(rows,), compression="gzip")
    zeros = zlib.compress(bytes(rows * table.dtype.itemsize))
    for chunk in range(chunks):
        table.id.write_direct_chunk((chunk * rows,), zeros)


def countless_rows(group):
    replace(group, "phases", shape=(10**12,), chunks=(100,))


def a_bomb(group):
    fill_with_zeros(group, "phases", 6 * 10**8 // (100_000 * group["phases"].dtype.itemsize))


def a_huge_chunk(group):
    rows = 3 * GIB // group["phases"].dtype.itemsize
    table = replace(
        group, "phases", shape=(2,), maxshape=(None,), chunks=(rows,), compression="gzip"
    )
    table.id.write_direct_chunk((0,), zlib.compress(bytes(1000)))


def data_in_a_pipe(group):
    os.mkfifo(f"{group.file.filename}.pipe")
    replace(group, "phases", shape=(2,), external=f"{group.file.filename}.pipe")


def a_link_to_a_pipe(group):
    os.mkfifo(f"{group.file.filename}.pipe")
    del group["phases"]
    group["phases"] = h5py.ExternalLink(f"{group.file.filename}.pipe", "/")


@pytest.mark.parametrize("name", ["rank-0.h5", "job.h5"])
@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (countless_rows, "the limit is 1 GiB"),
        (a_bomb, "cannot hold that"),
        (a_huge_chunk, "the limit is 1 GiB"),
        (data_in_a_pipe, "damaged"),
        (a_link_to_a_pipe, "damaged"),
    ],
)
def test_an_absurd_file_is_refused_under_a_memory_cap(sandbox, name, spoil, reason):
    run = make_run(sandbox, ranks=1, seconds=0.2)
    if name == "job.h5":
        sandbox.run("pwrwrap-merge", run)
        (run / "rank-0.h5").unlink()
    with h5py.File(run / name, "r+") as file:
        spoil(file.get("rank", file))
    sandbox.env["OPENBLAS_NUM_THREADS"] = "1"  # it reserves address space for each core
    for command in ("pwrwrap-merge", "pwrwrap-report"):
        done = sandbox.run(command, run, check=False, preexec_fn=limited(resource.RLIMIT_AS, GIB))
        assert done.returncode == 1 and name in done.stderr and reason in done.stderr


@pytest.mark.parametrize(
    ("group", "fact"),
    [("run", "ranks"), ("node", "socket_count"), ("node", "member_count"), ("rank", "member")],
)
def test_an_absurd_count_is_refused(sandbox, group, fact):
    run = make_run(sandbox, ranks=1, seconds=0.2)
    with h5py.File(run / "rank-0.h5", "r+") as file:
        file[group].attrs[fact] = numpy.int32(2**31 - 1)
    done = sandbox.run("pwrwrap-merge", run, check=False)
    assert done.returncode == 1 and "rank-0.h5 is left out: it is damaged" in done.stderr
