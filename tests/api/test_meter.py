"""libpwrwrap's meter, from C, Fortran and Python."""

import errno
import json
import re
import sys

import pytest
from support.harness import need, set_counters_command
from support.machines import Machine
from support.requirements import need_perf
from support.sensor_driver import count_by_clock

IN_TOTAL, ESTIMATED, INTEGRATED, TOO_SHORT, TOO_LONG, GAP = (1 << bit for bit in range(6))
JOULE = 1_000_000


def meter(sandbox, *steps, events="none"):
    done = sandbox.run(sandbox.compile("meter/metering.c", compiler="cc"), events, *steps)
    return [json.loads(line) for line in done.stdout.splitlines()]


def values(entries):
    return {name: entry["value"] for name, entry in entries.items()}


@pytest.fixture
def package(sandbox):
    return sandbox.zone("intel-rapl:0", "package-0", 0)


@pytest.fixture
def ten_joules(sandbox, package):
    """A command during which the package draws 8 J, 5 of them in its cores, and the DRAM 2 J."""
    core = sandbox.zone("intel-rapl:0:0", "core", 0)
    dram = sandbox.zone("intel-rapl:0:1", "dram", 0)
    return (
        set_counters_command({package: 8 * JOULE, core: 5 * JOULE, dram: 2 * JOULE})
        + "; sleep 0.02"
    )


def test_each_domain_is_given_and_none_is_counted_twice(sandbox, ten_joules):
    (reading,) = meter(sandbox, "start", ten_joules, "stop", "read")
    assert values(reading["domains"]) == {"package-0": 8, "core-0": 5, "dram-0": 2}
    assert [domain["flags"] for domain in reading["domains"].values()] == [IN_TOTAL, 0, IN_TOTAL]
    assert (reading["joules"], reading["flags"]) == (10, 0)
    assert reading["seconds"] >= 0.02


def test_a_span_holds_all_between_start_and_stop_and_nothing_else(sandbox, package):
    to = [set_counters_command({package: microjoules}) for microjoules in (100, 107, 200, 203)]
    steps = [to[0], "start", to[1], "stop", to[2], "read", "start", to[3], "read", "stop", "read"]
    assert [reading["joules"] for reading in meter(sandbox, *steps)] == [7e-6, 3e-6, 3e-6]


def test_a_span_shorter_than_the_sensor_can_resolve_says_so(sandbox, package):
    readings = meter(sandbox, *["start", "stop", "read"] * 5)
    assert any(reading["flags"] & TOO_SHORT for reading in readings)


def test_a_wrap_is_counted_and_a_span_that_could_hide_one_says_so(sandbox):
    package = sandbox.zone("intel-rapl:0", "package-0", 9 * JOULE, range_uj=10 * JOULE)
    (reading,) = meter(
        sandbox, "start", set_counters_command({package: 2 * JOULE}), "sleep 0.2", "stop", "read"
    )
    assert (reading["joules"], reading["flags"]) == (3, TOO_LONG)


def test_reading_while_running_sees_every_wrap(sandbox):
    package = sandbox.zone("intel-rapl:0", "package-0", 0, range_uj=10 * JOULE)
    steps = [
        step for j in (6, 2, 8, 4) for step in (set_counters_command({package: j * JOULE}), "read")
    ]
    assert [reading["joules"] for reading in meter(sandbox, "start", *steps)] == [6, 12, 18, 24]


def test_a_sensor_that_fails_costs_that_span_of_that_sensor(sandbox, package):
    other = sandbox.zone("intel-rapl:1", "package-1", 0)
    spoil, mend = f"echo rubbish > '{package}'", set_counters_command({package: 50 * JOULE})
    steps = ["start", spoil, set_counters_command({other: 4 * JOULE}), "stop", "read"]
    steps += ["start", mend, "read", set_counters_command({package: 51 * JOULE}), "stop", "read"]
    steps += ["start", set_counters_command({package: 53 * JOULE}), "stop", "read"]
    failed, _, partial, sound = meter(sandbox, *steps)
    assert values(failed["domains"]) == {"package-0": None, "package-1": 4}
    assert [(r["joules"], r["flags"] & GAP) for r in (failed, partial, sound)] == [
        (4, GAP),
        (1, GAP),
        (2, 0),
    ]


def test_without_sensors_the_energy_is_an_estimate_with_the_reason(sandbox):
    sandbox.env["PWRWRAP_WATTS_PER_CPU"] = "20.5"
    done = sandbox.run(
        sandbox.compile("meter/metering.c", compiler="cc"), "", "start", "work", "read"
    )
    reading = json.loads(done.stdout)
    assert reading["flags"] == ESTIMATED
    assert reading["joules"] == pytest.approx(2.05, rel=0.1)
    assert "powercap: unavailable because" in done.stderr


def test_a_socket_without_a_meter_is_missing_and_not_zero(sandbox, package):
    Machine(sandbox).add_sockets(2)
    (reading,) = meter(sandbox, "start", set_counters_command({package: 4 * JOULE}), "stop", "read")
    assert values(reading["domains"]) == {"package-0": 4, "package-1": None}
    assert (reading["joules"], reading["flags"] & GAP) == (4, GAP)


def test_counters_cover_the_span_and_threads_older_than_the_meter(sandbox):
    need_perf(sandbox)
    steps = ["work", "start", "work", "thread", "stop", "work", "read"]
    (reading,) = meter(sandbox, *steps, events="page-faults")
    assert reading["counters"]["page-faults"]["value"] == pytest.approx(2000, abs=50)


def test_a_gpu_gives_energy_and_engine_use_over_the_same_span(sandbox, package):
    machine = Machine(sandbox)
    machine.add_gpu().draw(200).run({1: 40})
    machine.add_gpu(energy_mj=None, power_mw=100_000)
    (reading,) = meter(sandbox, "start", "sleep 0.5", "stop", "read")
    gpus = [reading["domains"][name] for name in ("gpu-0", "gpu-1")]
    assert [gpu["value"] / reading["seconds"] for gpu in gpus] == pytest.approx([200, 100], rel=0.2)
    assert [gpu["flags"] & INTEGRATED for gpu in gpus] == [0, INTEGRATED]
    assert reading["engines"]["gpu-0-compute"]["value"] == pytest.approx(0.4, rel=0.2)


def test_engine_use_that_a_driver_only_samples_says_when_it_is_a_guess(sandbox):
    Machine(sandbox).add_gpu().run({1: 40})
    steps = ["start", "read", "sleep 1.05", "read"]
    short, long = (r["engines"]["gpu-0-compute"]["flags"] for r in meter(sandbox, *steps))
    assert (short, long) == (TOO_SHORT, TOO_LONG)


def test_a_whole_node_meter_is_the_total(sandbox):
    Machine(sandbox, "cray-ex")
    folder = sandbox.root / "sys/cray/pm_counters"
    draw = f"cd '{folder}'; echo 12044825201 J > energy; echo 1744825131 J > cpu_energy"
    (reading,) = meter(sandbox, "start", draw, "stop", "read")
    assert (reading["joules"], values(reading["domains"])["rest"]) == (100, 70)


def test_uncore_events_are_counted(sandbox):
    count_by_clock(Machine(sandbox, "intel-two-socket"), "uncore_*")
    (reading,) = meter(sandbox, "start", "true", "stop", "read", events="bandwidth")
    traffic = reading["counters"]["dram-read@package-0"]
    assert traffic["kind"] == "uncore" and traffic["value"] > 0


def test_a_meter_starts_no_thread(sandbox, package):
    program = sandbox.compile("meter/metering.c", compiler="cc")
    done = sandbox.run(program, "", "start", "ls /proc/$PPID/task", "stop")
    assert len(done.stdout.split()) == 2  # the program's own


def test_misuse_is_refused(sandbox):
    assert meter(sandbox, "read") == [{"errno": errno.EINVAL}]
    assert sandbox.run("./metering", "", "stop", check=False).returncode == 1
    assert "no-such-event" in sandbox.run("./metering", "no-such-event", check=False).stderr
    sandbox.env["PWRWRAP_WATTS_PER_CPU"] = "2,5"
    assert "'2,5' is not a number" in sandbox.run("./metering", "", check=False).stderr


def test_fortran(sandbox, ten_joules):
    lines = sandbox.run(
        sandbox.compile("meter/metered.F90", compiler="gfortran"), ten_joules
    ).stdout
    refusal, *rest = lines.splitlines()
    assert refusal.startswith("T ") and "no-such-event" in refusal
    assert rest == ["10.000 F", "package-0 8.000 T", "core-0 5.000 F", "dram-0 2.000 T"]


PYTHON = """
import os, sys
import pytest
from pwrwrap.meter import Flag, Meter, MeterError

with Meter("none") as meter:
    os.system(sys.argv[1])
reading = meter.read()
assert (reading.joules, reading.flags, reading.counters) == (10, 0, {})
assert (reading.domains["dram-0"].value, reading.domains["dram-0"].flags) == (2, Flag.IN_TOTAL)
with meter:
    pass
assert meter.read().joules == 0 and reading.joules == 10
meter.close()
for mistake in (meter.start, meter.stop, meter.read, lambda: Meter("no-such-event")):
    pytest.raises(MeterError, mistake)
"""


def test_python(sandbox, ten_joules):
    sandbox.env["PYTHONPATH"] = str(sandbox.source / "api/python")
    sandbox.env["LD_LIBRARY_PATH"] = str(sandbox.build / ".libs")
    sandbox.run(sys.executable, "-c", PYTHON, ten_joules)


def test_the_example_runs(sandbox):
    lines = sandbox.run(sandbox.build / "examples/meter").stdout
    assert re.search(r"by columns: \d+\.\d+ J estimated", lines)


def test_the_library_exports_its_own_names_and_loads_only_libc(sandbox):
    library = sandbox.build / ".libs/libpwrwrap.so"
    names = sandbox.run(need("nm"), "-D", "--defined-only", library).stdout.split()[2::3]
    assert "pwrwrap_meter_open" in names
    assert [name for name in names if not name.startswith("pwrwrap_")] == []
    needed = re.findall(r"NEEDED.*\[(.*?)[.-]", sandbox.run("readelf", "-d", library).stdout)
    assert set(needed) <= {"libc", "libm", "libdl", "libpthread", "ld"}
