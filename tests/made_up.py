"""Runs that need no launch: simulated ones from bench/many-nodes, and stored ones."""

import json
import os
import shutil


def make_run(bench, name="run", *options, ranks=12, per_node=4, seconds=4):
    shape = ["--ranks", ranks, "--ranks-per-node", per_node, "--seconds", seconds]
    bench.run(bench.build / "bench/many-nodes", *shape, *options, name)
    return bench.folder / name


def stored_run(bench, kept, name="run"):
    """A copy that can be written to, and is too old for a merge to wait for its recorder."""
    run = bench.folder / name
    run.mkdir()
    for path in (bench.source / "tests/data/format-1" / kept).iterdir():
        os.utime(shutil.copyfile(path, run / path.name), (0, 0))
    return run


def strict_json(text):
    def refuse(constant):
        raise ValueError(constant)

    return json.loads(text, parse_constant=refuse)
