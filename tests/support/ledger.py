"""A site's runs and their ledger. Import the fixture `site`."""

import os
import sqlite3
from contextlib import closing

import pytest

from support.job_builder import Job, Rank
from support.prepared_runs import strict_json
from support.requirements import need_feature

HOUR, DAY = 3600, 86400
FEBRUARY = 31 * DAY  # in seconds from the start of 2026, as all starts here are


def job_of(name, start, seconds, watts=100, node="n0", idle=0, other=0, **root):
    """One rank of so many watts, on a node that also draws `idle` and `other` watts."""
    job = Job([Rank({"": (seconds, watts)}, node)], start, name)
    job.root |= root
    return job.spend("idle_joules", idle * seconds).spend("other_joules", other * seconds)


def give_to(folder, uid):
    if os.geteuid() != 0:
        pytest.skip("only root can give files to other users")
    for path in (folder, *folder.rglob("*")):
        os.chown(path, uid, uid, follow_symlinks=False)
    return folder


class Site:
    def __init__(self, sandbox):
        self.sandbox, self.energy = sandbox, sandbox.folder / "energy"
        self.energy.mkdir()
        sandbox.env["TZ"] = "UTC"

    def put(self, job, folder=None):
        return job.write(self.energy / (folder or job.root["run_id"]))

    def run(self, action, *words, db="site.db", check=True):
        return self.sandbox.run("pwrwrap-ledger", action, db, *words, check=check)

    def json(self, action, *words, **options):
        return strict_json(self.run(action, "--format=json", *words, **options).stdout)

    def add(self, *jobs, **options):
        for job in jobs:
            self.put(job)
        return self.json("add", "energy", **options)

    def sums(self, by, *words, figure="joules", **options):
        rows = self.json("sum", "--by", by, *words, **options)["rows"]
        keys = by.split(",")
        return {tuple(row[k] for k in keys) if keys[1:] else row[by]: row[figure] for row in rows}

    def total(self, *words, **options):
        return self.json("sum", *words, **options)["total"]

    def sql(self, query, db="site.db"):
        with closing(sqlite3.connect(self.sandbox.folder / db)) as ledger, ledger:
            return ledger.execute(query).fetchall()


@pytest.fixture
def site(sandbox):
    need_feature(sandbox, "HAVE_SQLITE")
    return Site(sandbox)
