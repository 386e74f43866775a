#!/usr/bin/env python3
"""Time pwrwrap-ledger on a simulated site, beside pwrwrap-report and sqlite3. Fails on a miss."""

import argparse
import json
import random
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

from merge import ONE_CORE, Cost, cost_of, judge

NODES, USERS, ACCOUNTS = 100, 500, 50
YEAR_SECONDS = 365 * 86400
SUMS = "count(DISTINCT job), total(node_seconds), total(joules), total(estimated_joules)"
HOURLY_SUMS = "count(DISTINCT job), total(node_hours), total(joules), total(estimated_joules)"
# The keys of a sum, and the bare query that gives the same figures.
QUERIES = {
    "user": f"SELECT user, {SUMS} FROM runs GROUP BY 1",
    "account,month": f"SELECT account, month, {HOURLY_SUMS} FROM hourly GROUP BY 1, 2",
    "node": f"SELECT node, {HOURLY_SUMS} FROM hourly GROUP BY 1",
}


def make_runs(build: Path, folder: Path, count: int) -> None:
    """Merged runs of 30 s and 8 ranks, of which none overlaps another."""
    import h5py

    first = folder.with_name("first")
    cost_of([build / "bench/many-nodes", "--ranks=8", "--ranks-per-node=8", first])
    cost_of([build / "pwrwrap-merge", first])
    with h5py.File(first / "job.h5", "r+") as file:
        tables = {name: file[name][:] for name in ("nodes", "domains", "ranks")}
        start_ns = int(tables["nodes"]["started_unix_ns"][0])
        for number in range(count):
            tables["nodes"]["started_unix_ns"] = start_ns + number // NODES * 600 * 10**9
            for name, rows in tables.items():
                rows["name" if name == "nodes" else "node"] = f"n{number % NODES}"
                file[name][:] = rows
            file.attrs.create("run_id", b"%08d" % number, dtype="S9")
            file.flush()
            (folder / str(number)).mkdir(parents=True)
            shutil.copyfile(first / "job.h5", folder / str(number) / "job.h5")


def measure_adding(build: Path, ledger: Path, count: int, rounds: int) -> bool:
    runs = ledger.with_name("runs")
    # A command's peak memory starts from that of its parent, which must therefore stay small.
    with ProcessPoolExecutor(1) as helper:
        helper.submit(make_runs, build, runs, count).result()
    add: Sequence[str | Path] = [*ONE_CORE, build / "pwrwrap-ledger", "add", ledger, runs]
    output = ledger.with_name("output.json")
    as_json = ["--format=json", f"--output={output}"]
    reports, firsts, seconds = [], [], []
    for _ in range(rounds):
        for path in ledger.parent.glob(f"{ledger.name}*"):
            path.unlink()
        reports.append(cost_of([*ONE_CORE, build / "pwrwrap-report", *as_json, runs]).seconds)
        firsts.append(cost_of(add).seconds)
        seconds.append(cost_of(add).seconds)
    first, again = min(firsts) / min(reports), min(seconds) / min(reports)
    reported = json.loads(output.read_text())["job"]["joules"]
    cost_of([build / "pwrwrap-ledger", "sum", ledger, *as_json])
    error = abs(json.loads(output.read_text())["total"]["joules"] / reported - 1)
    print(f"{count} runs on one core: pwrwrap-report takes {min(reports):.1f} s")
    verdicts = [
        judge(f"adding them: {first:.2f} x that (limit 1)", first <= 1),
        judge(f"adding them again: {again:.3f} x that (limit 0.1)", again <= 0.1),
        judge(f"the two totals differ by {error:.1g} (limit 1e-9)", error <= 1e-9),
    ]
    return all(verdicts)


def multiply(ledger: Path, count: int) -> None:
    """Fills a year with copies of the first run, each a job of its own."""
    dice = random.Random(19)
    shift = f"(n * {YEAR_SECONDS // 3600} / {count} * 3600)"
    changes = {name: "n" for name in ("id", "job", "run", "run_id", "batch_id")}
    changes |= {name: f"{name} + {shift}" for name in ("start_unix", "end_unix", "hour_unix")}
    changes |= {"user": "'user' || u", "account": f"'account' || (u % {ACCOUNTS})"}
    changes |= {"node": "'n' || (n % 1000)"}
    with closing(sqlite3.connect(ledger)) as database, database:
        database.execute("UPDATE runs SET run_id = 'first' WHERE id = 1")
        database.execute("CREATE TEMP TABLE numbers (n INTEGER PRIMARY KEY, u)")
        numbers = ((n, dice.randrange(USERS)) for n in range(2, count + 1))
        database.executemany("INSERT INTO numbers VALUES (?, ?)", numbers)
        for table, key in (("runs", "id"), ("charges", "run")):
            names = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            columns = ", ".join(changes.get(name, name) for name in names)
            database.execute(f"DELETE FROM {table} WHERE {key} > 1")
            database.execute(f"CREATE TEMP TABLE first_{table} AS SELECT * FROM {table}")
            database.execute(f"INSERT INTO {table} SELECT {columns} FROM numbers, first_{table}")


def best_of(rounds: int, *commands: Sequence[str | Path]) -> list[Cost]:
    turns = [[cost_of([*ONE_CORE, *command]) for command in commands] for _ in range(rounds)]
    return [min(costs) for costs in zip(*turns)]


def measure_sums(build: Path, ledger: Path, count: int, rounds: int) -> bool:
    multiply(ledger, count)
    print(f"{count} jobs, in a file of {ledger.stat().st_size / 1e6:.0f} MB:")
    verdicts = []
    for keys, query in QUERIES.items():
        own, bare = best_of(
            rounds,
            [build / "pwrwrap-ledger", "sum", ledger, "--by", keys, "--price=0.3"],
            ["sqlite3", ledger, query],
        )
        ratio = own.seconds / bare.seconds
        text = f"--by {keys}: {own.seconds:.2f} s, {ratio:.2f} x sqlite3 (limit 2), "
        text += f"{own.megabytes:.0f} MB (limit 100)"
        verdicts.append(judge(text, ratio <= 2 and own.megabytes <= 100))
    (top,) = best_of(1, [build / "pwrwrap-ledger", "top", ledger])
    print(f"top: {top.seconds:.1f} s, {top.megabytes:.0f} MB")
    return all(verdicts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--runs", type=int, default=10_000, help="to add")
    parser.add_argument("--jobs", type=int, default=1_000_000, help="to sum")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        build, ledger = options.build.resolve(), Path(scratch, "site.db")
        print(f"simulated; the best of {options.rounds} rounds")
        verdicts = [
            measure_adding(build, ledger, options.runs, options.rounds),
            measure_sums(build, ledger, options.jobs, options.rounds),
        ]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
