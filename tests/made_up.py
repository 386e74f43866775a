"""Simulated runs of several nodes, from bench/many-nodes."""

import json


def make_run(bench, name="run", *options, ranks=12, per_node=4, seconds=4):
    shape = ["--ranks", ranks, "--ranks-per-node", per_node, "--seconds", seconds]
    bench.run(bench.build / "bench/many-nodes", *shape, *options, name)
    return bench.folder / name


def strict_json(text):
    def refuse(constant):
        raise ValueError(constant)

    return json.loads(text, parse_constant=refuse)
