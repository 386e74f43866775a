"""pwrwrap-ledger top: findings, nodes and programs that stand out."""

import csv
import io
import random

from pytest import approx
from support.job_builder import Job, Rank
from support.ledger import DAY, FEBRUARY, job_of, site  # noqa: F401

# ruff: noqa: F811


def waiting_job(name, start, wait_seconds, command):
    phases = {"": (100 - wait_seconds, 10), "MPI_Allreduce": (wait_seconds, 10)}
    job = Job([Rank(phases), Rank(phases)], start, name)
    job.root["command"] = command
    return job


def rows_of(site, kind, *words):
    return [row for row in site.json("top", *words)["rows"] if row["kind"] == kind]


def test_jobs_users_and_programs_are_ranked_by_what_is_at_stake(site, sandbox):
    jobs = [("a", 30, "x"), ("b", 50, "y"), ("c", 40, "x"), ("sound", 1, "z")]
    site.add(*(waiting_job(name, 200 * n, *rest) for n, (name, *rest) in enumerate(jobs)))
    stakes = {name: sandbox.report(f"energy/{name}")["findings"][0] for name in "bca"}
    assert [(r["job"], r["at_stake_joules"], r["finding"]) for r in rows_of(site, "job")] == [
        (name, approx(finding["joules"]), finding["kind"]) for name, finding in stakes.items()
    ]
    assert [(r["program"], r["jobs"]) for r in rows_of(site, "program")] == [("x", 2), ("y", 1)]
    (user,) = rows_of(site, "user")
    assert (user["jobs"], user["share"]) == (4, approx(user["at_stake_joules"] / 8000))
    only = site.json("top", "--by=jobs", "--top=1", "--program=x")["rows"]
    assert [row["job"] for row in only] == ["c"]
    table = list(csv.DictReader(io.StringIO(site.run("top", "--format=csv").stdout)))
    assert [row["kind"] for row in table] == ["job"] * 3 + ["user"] + ["program"] * 2
    text = site.run("top").stdout
    assert "Jobs by the energy at stake\n" in text and "than their peers: none" in text


def test_a_node_that_draws_more_than_its_peers_in_a_run(site):
    watts = {"n0": 100, "n1": 102, "n2": 98, "hot": 130}
    site.add(Job([Rank({"": (100, own)}, node) for node, own in watts.items()]))
    (row,) = rows_of(site, "node")
    assert (row["node"], row["watts"], row["peer_watts"]) == ("hot", 130, 100)
    assert row["at_stake_joules"] == approx(3000)


def test_a_node_that_always_draws_a_little_more_for_the_same_command(site):
    for day in range(6):
        for node, watts in {"n0": 100, "n1": 99, "n2": 101, "warm": 107}.items():
            site.put(job_of(f"{node}-{day}", day * DAY, 100, watts, node))
    site.add(job_of("other-work", 0, 100, 300, "busy", command="./app large"))
    assert [(row["node"], row["runs"]) for row in rows_of(site, "node")] == [("warm", 6)]
    assert rows_of(site, "node", "--to=2026-01-03") == []


def test_a_program_that_has_grown_costlier_but_not_one_that_scatters(site):
    dice = random.Random(3)
    levels = {
        "grown": lambda day: 130 if day >= 31 else 100,
        "cheaper": lambda day: 70 if day >= 31 else 100,
        "one-bad-run": lambda day: 300 if day == 33 else 100,
        "scatters": lambda day: dice.uniform(50, 150),
    }
    for program, level in levels.items():
        for day in range(25, 34):
            watts = level(day) + dice.uniform(-1, 1)
            site.put(job_of(f"{program}{day}", day * DAY, 100, watts, program, command=program))
    site.add(job_of("larger", FEBRUARY, 100, 900, "n9", command="scatters large.in"))
    (row,) = rows_of(site, "growth", "--month=2026-02")
    assert (row["program"], row["since"], row["runs"]) == ("grown", "2026-02-01", 3)
    assert (row["share"], row["at_stake_joules"]) == approx((0.3, 9000), rel=0.06)
    assert rows_of(site, "growth", "--month=2026-01") == []


def test_declared_work_makes_runs_of_any_size_comparable(site):
    for day, (steps, watts) in enumerate([(1, 100), (9, 100), (3, 100), (2, 150), (1, 150)]):
        job = job_of(str(day), day * DAY, 10 * steps, watts, command=f"./app {steps}")
        job.tables["work"] = [{"region": -1, "unit": "step", "amount": float(steps)}]
        site.put(job)
    site.add()
    (row,) = rows_of(site, "growth")
    assert (row["unit"], row["before_joules"], row["after_joules"]) == ("step", 1000, 1500)
