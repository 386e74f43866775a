"""pwrwrap-ledger add: finding runs, whose they are, and what may go wrong meanwhile."""

import os
import pwd
import re
import shutil
import signal
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import h5py
import pytest
from pytest import approx
from support.harness import wait_until
from support.job_builder import Job, Rank, stored
from support.ledger import DAY, give_to, job_of, site  # noqa: F401
from support.prepared_runs import make_run, stored_run

# ruff: noqa: F811

ANN, BOB = 54321, 54322  # who have no name


def counts(report):
    return tuple(report[key] for key in ("added", "replaced", "unchanged", "skipped"))


def reasons(report):
    return {Path(row["folder"]).name: row["reason"] for row in report["rows"] if row["reason"]}


def files_below(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


def test_real_and_stored_runs_are_merged_without_a_trace_and_equal_their_reports(site, sandbox):
    sandbox.run("pwrwrap", "-o", "energy/a/deep/run", "--tag", "k=v", "true")
    runs = [site.energy / "a/deep/run", make_run(sandbox, "energy/simulated")]
    for folder, kept in [("format-1", "killed"), ("format-1-gpus-source", "finished")]:
        runs.append(stored_run(sandbox, kept, f"energy/{folder}", folder))
    before = files_below(site.energy)
    assert counts(site.add()) == (4, 0, 0, 0) and files_below(site.energy) == before
    reports = [sandbox.report(run)["job"] for run in runs]
    for key in ("joules", "own_joules"):
        assert site.total()[key] == approx(sum(job[key] for job in reports), rel=1e-9)
    assert site.total()["estimated_joules"] == approx(reports[0]["joules"], rel=1e-9)
    assert site.sums("user", figure="jobs") == {pwd.getpwuid(os.geteuid()).pw_name: 4}
    assert site.sums("program", "--tag", "k=v", figure="jobs") == {"true": 1}
    assert counts(site.add()) == (0, 0, 4, 0)  # although the reports have left job.h5


def test_adding_again_moving_copying_and_deleting_change_nothing(site, sandbox):
    site.add(job_of("a", 0, 10), job_of("b", 20, 10))
    before = site.sql("SELECT * FROM runs")
    assert "0 added, 0 replaced, 2 unchanged" in site.run("add", "energy/a", "./energy/b/").stdout
    shutil.copytree(site.energy / "a", site.energy / "copy")
    (site.energy / "b").rename(site.energy / "moved")
    assert counts(site.add()) == (0, 0, 3, 0)
    shutil.rmtree(site.energy / "a")
    assert site.run("add", "--quiet", "energy").stdout == ""
    assert site.sql("SELECT * FROM runs") == before


def test_a_run_that_has_grown_is_replaced_and_one_that_has_shrunk_is_kept(site):
    site.add(job_of("a", 0, 10))
    assert counts(site.add(job_of("a", 0, 2 * DAY))) == (0, 1, 0, 0)
    assert (site.total()["jobs"], site.total()["joules"]) == (1, approx(200 * DAY))
    assert "keeps that" in reasons(site.add(job_of("a", 0, 5)))["a"]
    site.put(job_of("new", 3 * DAY, 10), "a")
    assert counts(site.add()) == (1, 0, 0, 0)
    assert site.total()["joules"] == approx(200 * DAY + 1000)


def test_a_run_can_be_added_while_it_is_going(site, sandbox):
    wait = "touch begun; until test -e ended; do sleep 0.02; done"
    job = sandbox.start("pwrwrap", "-o", "energy/run", "sh", "-c", wait)
    wait_until(lambda: (sandbox.folder / "begun").exists() and site.add()["added"])
    (sandbox.folder / "ended").touch()
    sandbox.finish(job)
    assert counts(site.add()) == (0, 1, 0, 0)
    assert site.total()["joules"] == approx(sandbox.report("energy/run")["job"]["joules"], rel=1e-9)


def test_damaged_runs_are_named_and_skipped(site):
    for name in ("cut", "pipe"):
        file = site.put(job_of(name, 0, 10)) / "job.h5"
        file.write_bytes(file.read_bytes()[:900])
    file.unlink()
    os.mkfifo(file)
    site.put(job_of("endless", 0, 1e12))
    site.put(job_of("vast", 0, 10, 1e300))
    site.put(job_of("forged", 0, 10, joules=1.0))
    site.put(Job([Rank({"": (2e9, 1)}, f"n{n}") for n in range(10)], name="long"))
    site.put(job_of("sound", 0, 10))
    done = site.run("add", "energy")
    said = dict(re.findall(r"/(\w+) is skipped: (.*)", done.stderr))
    expected = {"cut": "damaged", "pipe": "not a plain file", "endless": "1970 and 2100"}
    expected |= {"vast": "out of range", "forged": "do not add up", "long": "5000000 hours"}
    assert said.keys() == expected.keys() and all(expected[k] in said[k] for k in said), said
    assert site.total()["joules"] == 1000
    assert site.add(job_of("cut", 20, 10))["added"] == 1


def test_links_are_not_followed(site, sandbox):
    elsewhere = job_of("a", 0, 10).write(sandbox.folder / "elsewhere/a")
    (site.energy / "to-run").symlink_to(elsewhere)
    (site.energy / "to-tree").symlink_to(elsewhere.parent)
    (site.energy / "inside").mkdir()
    (site.energy / "inside/job.h5").symlink_to(elsewhere / "job.h5")
    report = site.add()
    assert counts(report) == (0, 0, 0, 1) and "is a link" in reasons(report)["inside"]
    assert site.json("add", "energy/to-tree")["added"] == 1  # one that the caller names


def test_the_owner_of_the_files_decides_and_is_who_reads_them(site, sandbox):
    give_to(site.put(job_of("a", 0, 10, user="root")), ANN).chmod(0o700)
    merged_by_root = give_to(make_run(sandbox, "energy/b"), BOB)
    joules = sandbox.report(merged_by_root)["job"]["joules"]
    (give_to(site.put(job_of("locked", 50, 10)), ANN) / "job.h5").chmod(0)
    report = site.add()
    assert "Permission denied" in reasons(report)["locked"]
    assert site.sums("user") == approx({str(ANN): 1000, str(BOB): joules})


def test_raw_data_of_another_user_charges_nobody(site, sandbox):
    mixed = give_to(make_run(sandbox, "energy/mixed"), ANN)
    os.chown(mixed / "rank-0.h5", BOB, BOB)
    borrowed = give_to(site.put(job_of("borrowed", 0, 10)), BOB)
    os.link(mixed / "rank-1.h5", borrowed / "rank-1.h5")
    said = reasons(site.add())
    assert len(said) == 2 and all("belong to both" in reason for reason in said.values())


@pytest.mark.parametrize("first", ["original", "copy"])
def test_a_colleagues_copy_stays_its_authors_run(site, first):
    for folder, uid in [("original", ANN), ("copy", BOB)]:
        give_to(site.put(job_of("a", 0, 10, user=str(ANN)), folder), uid)
    site.run("add", f"energy/{first}")
    site.add()
    assert site.sums("user") == {str(ANN): 1000}


def test_a_user_who_may_not_write_can_read(site, sandbox):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        give_to(site.put(job_of("a", 0, 10)), ANN)
        site.add(db=f"{folder}/site.db")
        command = [shutil.copy(sandbox.build / "pwrwrap-ledger", folder), "sum"]
        become = {"preexec_fn": lambda: os.setuid(BOB)}
        assert "1.00 kJ" in sandbox.run(*command, f"{folder}/site.db", **become).stdout
        alone = shutil.copy(f"{folder}/site.db", f"{folder}/alone.db")
        assert "-wal and -shm" in sandbox.run(*command, alone, check=False, **become).stderr


def many_runs(site, count):
    """Of 1,000 J each, one after the other."""
    first = site.put(job_of("0", 0, 10))
    for number in range(1, count):
        with h5py.File(shutil.copytree(first, site.energy / str(number)) / "job.h5", "r+") as file:
            file.attrs["run_id"] = stored(str(number))
            file["nodes"]["started_unix_ns"] = file["nodes"]["started_unix_ns"] + number * 10**10


def test_it_may_be_killed_or_run_twice_while_others_read(site, sandbox):
    many_runs(site, 80)
    site.run("add", "energy/0")
    with closing(sqlite3.connect(sandbox.folder / "site.db", timeout=0)) as reader:
        reader.execute("BEGIN")
        assert reader.execute("SELECT count(*) FROM jobs").fetchone() == (1,)
        victim = sandbox.start("pwrwrap-ledger", "add", "site.db", "energy")
        log = sandbox.folder / "site.db-wal"
        wait_until(lambda: log.stat().st_size > 0 or victim.poll() is not None)
        victim.send_signal(signal.SIGKILL)
        sandbox.finish(victim, check=False)
        total = site.total()
        assert total["joules"] == approx(1000 * total["jobs"])
        assert reader.execute("SELECT count(*) FROM jobs").fetchone() == (1,)
    for db in ("site.db", "new.db"):
        for rival in [sandbox.start("pwrwrap-ledger", "add", db, "energy") for _ in range(2)]:
            sandbox.finish(rival)
        assert site.sql("PRAGMA integrity_check", db) == [("ok",)]
        assert (site.total(db=db)["jobs"], site.total(db=db)["joules"]) == (80, approx(80000))


def test_a_reader_that_dies_costs_one_run_until_the_next_add(site, sandbox):
    many_runs(site, 60)
    adder = sandbox.start("pwrwrap-ledger", "add", "site.db", "energy")
    children = Path(f"/proc/{adder.pid}/task/{adder.pid}/children")
    readers = []
    while not readers and adder.poll() is None:
        readers = children.read_text().split()
    with suppress(ProcessLookupError, IndexError):
        os.kill(int(readers[0]), signal.SIGKILL)
    lost = sandbox.finish(adder).stderr.count("its reader has died")
    assert lost <= 1 and site.total()["jobs"] == 60 - lost
    assert counts(site.add()) == (lost, 0, 60 - lost, 0)


def test_only_a_ledger_of_a_known_version_is_touched(site, sandbox):
    site.put(job_of("a", 0, 10))
    site.sql("CREATE TABLE mine (x)", "other.db")
    (sandbox.folder / "notes.db").write_text("not a database\n" * 100)
    site.add(db="newer.db")
    site.sql("PRAGMA user_version = 99", "newer.db")
    for db, cause in [("other", "something else"), ("notes", "not a data"), ("newer", "newer")]:
        before = (sandbox.folder / f"{db}.db").read_bytes()
        for words in (["add", "energy"], ["sum"]):
            done = site.run(*words, db=f"{db}.db", check=False)
            assert done.returncode == 1 and cause in done.stderr.split(".db:")[1]
        assert (sandbox.folder / f"{db}.db").read_bytes() == before
    assert "No such file" in site.run("sum", db="typo.db", check=False).stderr
    assert "No such file" in site.run("add", "typo", db="typo.db", check=False).stderr
    assert not (sandbox.folder / "typo.db").exists()
    (sandbox.folder / "file:empty").touch()
    assert site.total(db="file:empty")["jobs"] == 0 and site.add(db="file:empty")["added"] == 1


def test_no_report_replaces_a_ledger(site, sandbox):
    site.add(job_of("a", 0, 10))
    for command in (["pwrwrap-ledger", "sum", "site.db"], ["pwrwrap-report", "energy/a"]):
        assert sandbox.run(*command, "-o", "./site.db", check=False).returncode == 2
    assert site.total()["jobs"] == 1


def test_every_column_is_documented(site, sandbox):
    site.add()
    page = sandbox.manual_page("ledger.md")
    named = site.sql("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
    for (table,) in named:
        columns = [name for (name,) in site.sql(f"SELECT name FROM pragma_table_info('{table}')")]
        assert [name for name in (table, *columns) if f"`{name}`" not in page] == []
    assert f"version, now {site.sql('PRAGMA user_version')[0][0]}," in page
