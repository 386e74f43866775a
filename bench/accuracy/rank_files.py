"""Stores samples as the rank files of a run. docs/reference/files.md describes them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from .physics import Machine
from .program import TICK_SECONDS, Array, Program
from .recording import (
    CPU_CLOCK_SECONDS,
    FEW_RANKS,
    METER_SECONDS,
    Samples,
    by_rank,
    sibling_seconds,
)

TICK_NS = round(TICK_SECONDS * 1e9)
TEXT = h5py.string_dtype("utf-8", 32)
CPU_TIME = -2  # in place of a phase; -1 is the pool
PHASES_PER_BIN, PHASES_PER_RANK_INTERVAL, TIMES_PER_SAMPLE = 24, 32, 2048
FIRST_EVENT, SOCKET_LEVELS = 2, 2  # of a socket's columns
BLOCK_SECONDS = 0.5  # a socket's samples are kept or dropped in such stretches


@dataclass
class Series:
    starts: Array  # in ticks
    ends: Array
    values: list[Array]  # columns
    times: Array  # records of row, member, phase and seconds


class GpuReadings(NamedTuple):
    """Of one GPU, which the ranks share evenly."""

    joules: float
    limit_watts: float
    mhz: float
    most_mhz: float
    busy_percent: float
    memory_percent: float


def ratio(amounts: Array, bases: Array) -> Array:
    return np.asarray(amounts / np.maximum(bases, 1e-12))


def list_times(member: int, seconds: Array, limit: int, cpu_seconds: Array | None = None) -> Array:
    """From seconds by row and phase. The shortest phases of a row, beyond the limit, are pooled."""
    is_kept = np.argsort(np.argsort(-seconds, axis=1), axis=1) < limit
    table = np.column_stack([0 * seconds[:, 0], (seconds * ~is_kept).sum(1), seconds * is_kept])
    is_listed = table > 0
    if cpu_seconds is not None:
        table[:, 0], is_listed[:, 0] = cpu_seconds, True
    rows, columns = np.nonzero(is_listed)
    fields = [rows, np.full(len(rows), member), columns + CPU_TIME, table[is_listed]]
    return np.rec.fromarrays(
        fields, [("row", "i4"), ("member", "i4"), ("phase", "i4"), ("seconds", "f4")]
    )


def thin(series: Series, ranks: int) -> Series:
    """Keeps as many of a socket's samples as the recorder has room for."""
    most_bytes = 4 << 20 if ranks < 64 else min(ranks * (42 << 10), 16 << 20)
    rows = series.times["row"]
    sizes = 24 + 8 * len(series.values) + 12 * np.bincount(rows, minlength=len(series.starts))
    blocks = (series.starts * TICK_SECONDS / BLOCK_SECONDS).astype(int)
    draws, share = np.random.default_rng(0).random(blocks.max() + 1)[blocks], 1.0
    while sizes[draws <= share].sum() > most_bytes:
        share *= 0.75
    is_kept = draws <= share
    times = series.times[is_kept[rows]]
    times["row"] = (np.cumsum(is_kept) - 1)[times["row"]]
    values = [column[is_kept] for column in series.values]
    return Series(series.starts[is_kept], series.ends[is_kept], values, times)


def set_attributes(group: h5py.Group, **values: Any) -> h5py.Group:
    for name, value in values.items():
        group.attrs[name] = np.bytes_(value) if isinstance(value, str) else value
    return group


def write_table(group: h5py.Group, table_name: str, **columns: Any) -> None:
    """The first column gives the length. A later one may be a single value for all rows."""
    arrays = {name: np.asarray(column) for name, column in columns.items()}
    types = [(name, TEXT if own.dtype.kind == "U" else own.dtype) for name, own in arrays.items()]
    table = np.empty(len(next(iter(arrays.values()))), types)
    for name, own in arrays.items():
        table[name] = own
    if len(table):
        group[table_name] = table


def write_series(group: h5py.Group, series: Series) -> None:
    times = series.times[np.argsort(series.times["row"], kind="stable")]
    counts = np.bincount(times["row"], minlength=len(series.starts))
    write_table(
        group,
        "spans",
        start_ns=series.starts * TICK_NS,
        end_ns=series.ends * TICK_NS,
        first_time=np.cumsum(counts) - counts,
        time_count=counts,
    )
    write_table(group, "times", **{name: times[name] for name in ("member", "phase", "seconds")})
    if len(series.starts):
        group["values"] = np.column_stack(series.values).astype(float)


class Run:
    def __init__(self, machine: Machine, program: Program, samples: Samples) -> None:
        self.machine, self.program, self.samples = machine, program, samples
        self.ranks = len(program.phase_at)
        self.window_edges = np.append(samples.edges[samples.window_starts], samples.edges[-1])
        self.window_seconds = np.diff(self.window_edges) * TICK_SECONDS
        self.idle_seconds = samples.by_window(samples.idle_seconds)
        self.sibling_seconds = sibling_seconds(machine, samples)
        self.timeline = self.socket_timeline()
        self.gpu: GpuReadings | None = None
        self.declares_work = False
        self.programs = 1
        self.tags: dict[str, str] = {}

    def mhz(self, is_counted: Array | float, *, by_window: bool) -> Array:
        samples = self.samples
        cycles = (samples.counts.get("cycles", 0 * samples.cpu_seconds) * is_counted).sum(axis=0)
        seconds = (samples.cycling_seconds * is_counted).sum(axis=0)
        if by_window:
            cycles, seconds = samples.by_window(cycles), samples.by_window(seconds)
        return ratio(cycles * 1e-6, seconds)

    def socket_timeline(self) -> Series:
        samples = self.samples
        busy = self.machine.cpus * self.window_seconds - self.idle_seconds.sum(axis=0)
        values = [busy, busy - samples.by_window(samples.cpu_seconds.sum(axis=0))]
        values += [samples.by_window(counts.sum(axis=0)) for counts in samples.counts.values()]
        values += [self.sibling_seconds.sum(0), self.mhz(1, by_window=True) * self.window_seconds]
        values += [samples.by_window(energy) for energy in samples.microjoules.values()]
        no_times = list_times(0, np.zeros((1, 1)), 1)
        return Series(self.window_edges[:-1], self.window_edges[1:], values, no_times)

    def socket_intervals(self) -> Series:
        samples, has_few = self.samples, self.ranks <= FEW_RANKS
        seconds = np.diff(samples.edges) * TICK_SECONDS
        window = np.searchsorted(samples.window_starts, np.arange(len(seconds)), "right") - 1
        busy, other, sibling = (
            (self.timeline.values[column] / self.window_seconds)[window] * seconds
            for column in (0, 1, FIRST_EVENT + len(samples.counts))
        )
        counts = [each.sum(axis=0) * (1 if has_few else np.nan) for each in samples.counts.values()]
        scale = ratio(self.mhz(1, by_window=True), self.mhz(samples.in_focus, by_window=True))
        mhz = self.mhz(samples.in_focus, by_window=False) * scale[window]
        limit = int(np.clip(TIMES_PER_SAMPLE // self.ranks, 12, 160))
        times = [
            list_times(rank, own, limit, samples.cpu_seconds[rank] if has_few else None)
            for rank, own in enumerate(samples.metered_seconds)
        ]
        values = [busy, other, *counts, sibling, mhz * seconds, *samples.microjoules.values()]
        return Series(samples.edges[:-1], samples.edges[1:], values, np.concatenate(times))

    def rank_timeline(self, rank: int) -> Series:
        samples = self.samples
        values = [samples.by_window(samples.cpu_seconds[rank])]
        values += [by_rank(self.program, self.idle_seconds)[rank]]
        values += [samples.by_window(counts[rank]) for counts in samples.counts.values()]
        times = list_times(rank, samples.by_window(samples.seconds[rank], 0), PHASES_PER_BIN)
        return Series(self.window_edges[:-1], self.window_edges[1:], values, times)

    def rank_intervals(self, rank: int) -> Series:
        samples, rows = self.samples, np.flatnonzero(self.samples.in_focus[rank])
        values = [samples.cpu_seconds[rank, rows], np.zeros(len(rows))]
        values += [counts[rank, rows] for counts in samples.counts.values()]
        times = list_times(rank, samples.seconds[rank, rows], PHASES_PER_RANK_INTERVAL)
        return Series(samples.edges[rows], samples.edges[rows + 1], values, times)

    def write_domains(self, node: h5py.Group, first_column: int) -> None:
        gpu = self.gpu or GpuReadings(0, 0, 0, 0, 0, 0)
        count = 3 if self.gpu else 2
        kinds = [*self.samples.microjoules, "gpu"][:count]
        write_table(
            node,
            "domains",
            name=[f"{kind}-0" for kind in kinds],
            kind=kinds,
            source="simulated",
            socket=[0, 0, -1][:count],
            column=[first_column, first_column + 1, -1][:count],
            in_total=1,
            update_ns=round(METER_SECONDS * 1e9),
            limit_watts=[float(self.machine.limit_watts), 0, gpu.limit_watts][:count],
            joules=[0.0, 0, gpu.joules][:count],
        )
        kinds = ["frequency", "compute", "memory"]
        means = [gpu.mhz, gpu.busy_percent, gpu.memory_percent]
        if self.gpu:
            write_table(
                node,
                "gauges",
                name=[f"gpu-0-{kind}" for kind in kinds],
                kind=[f"gpu-{kind}" for kind in kinds],
                unit=["MHz", "%", "%"],
                column=-1,
                seconds=self.window_seconds.sum(),
                limit=[float(gpu.most_mhz), 0, 0],
                **dict.fromkeys(("mean", "lowest", "highest"), means),
            )

    def write_work(self, group: h5py.Group, rank: int) -> None:
        """Flops, and the bytes that are read, as the rank's first thread has done them."""
        program = self.program
        units = {"flop": "flops_per_second", "byte": "read_bytes_per_second"}
        phases = [i for i, phase in enumerate(program.phases) if phase.region]
        work_at = program.work_at[rank * len(program.work_at) // self.ranks]
        amounts = [
            np.bincount(program.phase_at[rank], rates[work_at] * TICK_SECONDS)[phases]
            for rates in (
                np.array([getattr(w, rate) for w in program.works]) for rate in units.values()
            )
        ]
        unit = np.repeat(list(units), len(phases))
        write_table(group, "work", phase=phases * 2, unit=unit, amount=np.concatenate(amounts))

    def write_node(self, file: h5py.File, *, with_intervals: bool) -> None:
        cpus, events = self.machine.cpus, list(self.samples.counts)
        set_attributes(file, format="pwrwrap rank", format_version=1)
        run = set_attributes(file.create_group("run"), run_id="simulated", id="1", ranks=self.ranks)
        write_table(run, "tags", key=list(self.tags), value=list(self.tags.values()))
        node = set_attributes(
            file.create_group("node"),
            name="simulated",
            duration_ns=self.window_edges[-1] * TICK_NS,
            cpu_tick_ns=round(CPU_CLOCK_SECONDS * 1e9),
            socket_count=1,
            member_count=self.ranks,
            core_count=cpus if self.machine.second_thread is None else cpus // 2,
            has_socket_levels=1,
        )
        write_table(node, "events", name=events, counted=1)
        self.write_domains(node, FIRST_EVENT + len(events) + SOCKET_LEVELS)
        socket = set_attributes(node.create_group("socket-0"), cpu_count=cpus, cpus=f"0-{cpus - 1}")
        write_series(socket.create_group("timeline"), self.timeline)
        if with_intervals:
            write_series(
                socket.create_group("intervals"), thin(self.socket_intervals(), self.ranks)
            )

    def write_rank(self, file: h5py.File, rank: int) -> None:
        phases, threads = self.program.phases, len(self.program.work_at) // self.ranks
        cpus = slice(rank * threads, (rank + 1) * threads)
        sibling_share = self.sibling_seconds[cpus].sum() / self.samples.cpu_seconds[rank].sum()
        group = set_attributes(
            file.create_group("rank"),
            rank=rank,
            member=rank,
            command=f"simulated-{rank * self.programs // self.ranks}",
            binding=f"{cpus.start}-{cpus.stop - 1}",
            end_ns=self.window_edges[-1] * TICK_NS,
            complete=1,
            interposed=1,
            mpi_seen=1,
            last_phase=-1,
            sibling_share=min(sibling_share, 1.0),
            small_core_share=self.machine.is_small[cpus].mean(),
        )
        regions = list(dict.fromkeys(phase.region for phase in phases if phase.region))
        write_table(group, "regions", name=regions, parent=-1)
        write_table(
            group,
            "phases",
            region=[regions.index(phase.region) if phase.region else -1 for phase in phases],
            call=[phase.call or "" for phase in phases],
            key=np.arange(len(phases)),
            calls=self.program.calls[rank] * [any(phase) for phase in phases],
            seconds=self.samples.seconds[rank].sum(axis=0, dtype=float),
        )
        if self.declares_work:
            self.write_work(group, rank)
        if self.gpu:
            launching, joules = regions.index("gpu") + 1, self.gpu.joules / self.ranks
            write_table(group, "charges", domain=[2], phase=launching, seen=1, joules=joules)
        write_series(group.create_group("socket-0"), self.rank_timeline(rank))
        write_series(group.create_group("intervals"), self.rank_intervals(rank))

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        for rank in range(self.ranks):
            with h5py.File(folder / f"rank-{rank}.h5", "w") as file:
                self.write_node(file, with_intervals=rank == 0)
                self.write_rank(file, rank)
