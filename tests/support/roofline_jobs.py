"""Jobs with flops and bytes, and ceilings in round numbers to set them against."""

import json

from support.job_builder import Job, Rank

# Of a node with four cores, two of which exhaust its memory.
CEILINGS = {
    "cpu_model": "model",
    "cpu_count": 4,
    "core_count": 4,
    "mhz": 2000,
    "flops_per_second": 40e9,
    "single_flops_per_second": 80e9,
    "bytes_per_second": {"l1": 400e9, "l2": 200e9, "memory": 20e9},
    "slowest_bytes_per_second": 16e9,
    "one_core": {
        "flops_per_second": 10e9,
        "single_flops_per_second": 20e9,
        "bytes_per_second": {"l1": 100e9, "l2": 50e9, "memory": 10e9},
        "slowest_bytes_per_second": 8e9,
    },
    "idle_watts": 20,
    "joules_per_flop": 1e-9,
    "joules_per_byte": {"memory": 1.5e-9},
}


def ceilings_option(sandbox, **changes):
    (sandbox.folder / "ceilings.json").write_text(json.dumps(CEILINGS | changes))
    return "--ceilings=ceilings.json"


class WorkingJob(Job):
    """Each rank has a core, which is always busy and draws 5 W of static power."""

    def __init__(self, ranks):
        super().__init__(ranks)
        for phase in [*self.phases.values(), *self.rank_phases]:
            phase |= {"cpu_seconds": phase["seconds"], "calls": 10_000}
        for node, domain in zip(self.nodes, self.domains):
            node |= {"cpu_count": 4, "core_count": 4}
            domain |= {"intervals": 100, "static_watts": 5.0 * domain["rank_count"]}

    def declare(self, path, **amounts):
        """Over all ranks."""
        region = self.regions[tuple(path.split("/"))][0] if path else -1
        rows = [{"region": region, "unit": u, "amount": float(a)} for u, a in amounts.items()]
        self.tables.setdefault("work", []).extend(rows)
        return self

    def count(self, events, counts):
        """counts is {phase: a count for each event}, over all ranks."""
        self.tables["events"] = [{"name": name, "counted": 1} for name in events]
        rows = self.tables["counts"] = []
        for name, values in counts.items():
            self.phases[name] |= {"first_count": len(rows), "count_count": len(events)}
            rows += [{"event": i, "count": float(value)} for i, value in enumerate(values)]
        return self


def job_of(phases, ranks=4):
    return WorkingJob([Rank(phases) for _ in range(ranks)])


def three_loops():
    """For 30 s each, a node moves 15 GB/s, does 30 Gflop/s, and does little of either."""
    phases = {"step/stream": (30, 10), "step/dense": (30, 10), "step/chase": (30, 10)}
    job = job_of(phases | {"step/stream/MPI_Wait": (10, 8)})
    job.declare("step/stream", flop=45e9, byte=450e9).declare("step/dense", flop=900e9, byte=30e9)
    return job.declare("step/chase", flop=3e9, byte=30e9)
