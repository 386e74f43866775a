"""Sockets with more ranks than can be measured at every sample."""

import os
import time

import pytest
from support.harness import phases_of, wait_for_save, wait_until
from support.launching import wrapper_with_stand_in
from support.machines import Machine
from support.requirements import need_perf

h5py = pytest.importorskip("h5py")
np = pytest.importorskip("numpy")

CPU_TIME = -2


@pytest.fixture
def crowd(sandbox):
    """Runs that many ranks, where a cycle is a nanosecond and an instruction a page fault."""
    need_perf(sandbox)
    sandbox.env |= {"HWLOC_SYNTHETIC": f"pack:1 pu:{os.cpu_count()}", "HWLOC_THISSYSTEM": "1"}
    program = sandbox.compile("regions/crowd.c", None, "-D_GNU_SOURCE", compiler="cc")
    pwrwrap = [wrapper_with_stand_in(sandbox, "soft_counters.c"), "-o", "run", "--interval", "25"]

    def run(ranks):
        script = f"touch ready.$OMPI_COMM_WORLD_RANK; exec {program}"
        job = sandbox.start(*sandbox.launcher(ranks=ranks), *pwrwrap, "sh", "-c", script)
        wait_until(lambda: len(list(sandbox.folder.glob("ready.*"))) == ranks)
        wait_for_save(sandbox)
        (sandbox.folder / "go").touch()
        lines = sandbox.finish(job).stdout.splitlines()
        return sorted(tuple(map(float, line.split())) for line in lines)

    return run


def rows_of(series):
    times = series.get("times", [])[:]
    for span, values in zip(series["spans"][:], series["values"][:], strict=True):
        own = times[span["first_time"] : span["first_time"] + span["time_count"]]
        named = dict(zip(np.char.decode(series["values"].attrs["columns"]), values, strict=True))
        yield (span["end_ns"] - span["start_ns"]) * 1e-9, own, named


def test_many_ranks_stay_apart_and_keep_their_times_and_counts(sandbox, crowd):
    truths = crowd(48)
    for rank, (_, cpu_seconds, pages, seconds) in zip(
        sandbox.report()["ranks"], truths, strict=True
    ):
        assert cpu_seconds <= rank["cpu_seconds"] < cpu_seconds + 0.1
        assert phases_of(rank)["touch", None]["seconds"] == pytest.approx(seconds, rel=0.05)
        assert sum(phase["seconds"] for phase in rank["phases"]) == pytest.approx(
            rank["seconds"], rel=0.01
        )
        assert pages <= sum(p["counters"]["instructions"] for p in rank["phases"]) < pages + 3000

    with h5py.File(sandbox.folder / "run/rank-0.h5") as file:
        rows = list(rows_of(file["node/socket-0/intervals"]))
    full = [row for row in rows if len(set(row[1]["member"])) == 48]
    assert all(times["member"].min(initial=0) >= 0 for _, times, _ in rows)
    assert max(len(times) for _, times, _ in full) > 256
    assert not any(CPU_TIME in times["phase"] for _, times, _ in full)
    assert np.median(
        [times["seconds"].sum() / length for length, times, _ in full]
    ) == pytest.approx(48, rel=0.01)
    megahertz = [values["frequency"] / length for length, _, values in full if values["frequency"]]
    assert np.median(megahertz) == pytest.approx(1000, rel=0.05)

    fine_rows = []
    for path in sandbox.folder.glob("run/rank-*.h5"):
        with h5py.File(path) as file:
            fine_rows.append(len(file["rank/intervals"].get("spans", [])))
    assert (
        2 * len(full) * 0.8 < sum(fine_rows) <= 2 * len(full) + 8 * (len(rows) - len(full)) + 8 * 50
    )


def test_time_that_samples_leave_for_later_reaches_its_phase(sandbox):
    program = sandbox.compile("regions/slivers.c")
    done = sandbox.run(*sandbox.launcher(ranks=12), "pwrwrap", "-o", "run", program)
    truths = sorted(tuple(map(float, line.split())) for line in done.stdout.splitlines())
    for rank, (_, inside_seconds, around_seconds) in zip(
        sandbox.report()["ranks"], truths, strict=True
    ):
        sliver = phases_of(rank)["sliver", None]
        assert sliver["calls"] == 60
        assert 0.98 * inside_seconds <= sliver["seconds"] <= 1.02 * around_seconds
        assert sum(phase["seconds"] for phase in rank["phases"]) == pytest.approx(
            rank["seconds"], rel=0.01
        )


def test_a_gauge_reaches_the_right_phases_although_they_are_shorter_than_a_window(sandbox):
    gpu = Machine(sandbox).add_gpu()
    sandbox.env["CUDA_VISIBLE_DEVICES"] = "0"
    program, turn_seconds = sandbox.compile("regions/by_clock.c", compiler="cc"), 0.7
    script = f"touch ready.$OMPI_COMM_WORLD_RANK; exec {program} {turn_seconds}"
    pwrwrap = ["pwrwrap", "-o", "run", "--interval", "25"]
    job = sandbox.start(*sandbox.launcher(ranks=64), *pwrwrap, "sh", "-c", script)
    wait_until(lambda: len(list(sandbox.folder.glob("ready.*"))) == 64)
    first_turn = int(time.monotonic() / turn_seconds) + 1
    for turn in range(first_turn, first_turn + 12):
        time.sleep(max(turn * turn_seconds - time.monotonic(), 0))
        gpu.set(mhz=2000 if turn % 2 else 1000)
    (sandbox.folder / "go").touch()
    sandbox.finish(job)
    phases = phases_of(sandbox.report()["ranks"][-1])
    even, odd = (phases[name, None]["levels"]["gpu-frequency"]["mean"] for name in ("even", "odd"))
    assert odd - even > 250  # of 1000: a reading stands for all the time since the last


def test_few_ranks_are_measured_at_every_sample(sandbox, crowd):
    crowd(3)
    with h5py.File(sandbox.folder / "run/rank-0.h5") as file:
        rows = list(rows_of(file["node/socket-0/intervals"]))
        timeline = [values for _, _, values in rows_of(file["node/socket-0/timeline"])]
    for _, times, _ in rows:
        assert sorted(times["member"][times["phase"] == CPU_TIME]) == sorted(set(times["member"]))
    assert sum(values["instructions"] for _, _, values in rows) == pytest.approx(
        sum(values["instructions"] for values in timeline)
    )


def test_many_ranks_share_one_allowance_of_traced_calls_and_still_count_their_loops(sandbox):
    report = sandbox.profile(sandbox.compile("mpi/calls.c"), "flood", ranks=12)
    traced = 0
    for rank in report["ranks"]:
        assert rank["iterations"] == pytest.approx(3000000, rel=0.01)
        with h5py.File(sandbox.folder / f"run/rank-{rank['rank']}.h5") as file:
            traced += file["rank"].attrs["calls_traced"]
    assert traced <= 4e6 + 40e3 * report["job"]["seconds"] + 12 * 2048
