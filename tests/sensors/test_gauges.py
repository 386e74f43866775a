"""Frequency, P-state, temperature and engines, on made-up machines."""

import pytest
from pytest import approx
from support.machines import Machine
from support.sensor_driver import open_sensors_fixture  # noqa: F401

CPUFREQ = "sys/devices/system/cpu/cpu{}/cpufreq/scaling_cur_freq".format


def levels(owner, frequency=None, pstate=None, temperature=None):
    given = {"frequency": frequency, "pstate": pstate, "temperature": temperature}
    return {f"{owner}-{name}": value for name, value in given.items() if value is not None}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("intel-two-socket", levels("package-0", 2600, 9, 55) | levels("package-1", 2800, 7, 61)),
        (
            "epyc",
            levels("package-0", 3690, 0, 58.25)
            | levels("package-1", 1500, 2, 59.25)
            | levels("gpu-0", 800, 1, 41)
            | levels("gpu-1", 800, 1, 41),
        ),
        (
            "grace-hopper",
            levels("package-36", 3105, 3, 52)
            | levels("package-2364", 3105, 3, 53.5)
            | levels("gpu-0", 1980, 0, 38)
            | levels("gpu-1", 1980, 0, 38),
        ),
        (
            "laptop",
            levels("package-0", 1200, 35, 47) | levels("gpu-0", 2050) | levels("gpu-1", 300),
        ),
        ("vm", {}),
    ],
)
def test_a_machine_shows_the_levels_that_it_has(sandbox, open_sensors, name, expected):
    Machine(sandbox, name)
    assert open_sensors().gauges() == approx(expected)


def test_limits_are_known_where_the_driver_gives_them(sandbox, open_sensors):
    Machine(sandbox, "intel-two-socket").add_gpu(most_mhz=1410, limit_celsius=89)
    sensors = open_sensors()
    sensors.gauges()
    packages = levels("package-0", 3500, None, 98) | levels("package-1", 3500, None, 98)
    assert sensors.limits == approx(packages | levels("gpu-0", 1410, None, 89))


def test_a_large_package_is_sampled_evenly(sandbox, open_sensors):
    Machine(sandbox).unpack(
        "[sys/devices/system/cpu/cpu{n}] n=0..95\n"
        "topology/physical_package_id = 0\ntopology/core_siblings_list = 0-95\n"
        "cpufreq/scaling_cur_freq = {1000000 if n < 24 else 3000000}\n"
    )
    assert open_sensors().gauges() == approx({"package-0-frequency": 2500})


def test_a_level_that_fails_is_missing_and_the_others_go_on(sandbox, open_sensors):
    machine = Machine(sandbox, "intel-two-socket")
    gpu = machine.add_gpu()
    sensors = open_sensors()
    sensors.gauges()
    machine.set(CPUFREQ(0), "<unknown>")
    machine.set("sys/class/hwmon/hwmon1/temp1_input", 511000)
    machine.set("sys/class/hwmon/hwmon2/temp1_input", -5000)
    gpu.set(mhz="error 15", pstate=32)
    assert sensors.gauges(5)["gpu-0-frequency"] == 1410  # too soon to be read again
    found = sensors.gauges()
    assert found["package-0-frequency"] == 2800 and found["package-0-temperature"] == -5
    missing = {name for name, value in found.items() if value is None}
    assert missing == {"package-1-temperature", "gpu-0-frequency", "gpu-0-pstate"}


def test_only_the_engines_that_a_driver_reports_have_a_gauge(sandbox, open_sensors):
    Machine(sandbox).add_gpu(busy_percent=70, encoder_percent=None, decoder_percent=5)
    sensors = open_sensors()
    sensors.watch(), sensors.watch()
    engines = {"gpu-0-compute": 70, "gpu-0-decode": 5}
    assert sensors.gauges() == approx(levels("gpu-0", 1410, 0, 35) | engines)


def test_a_gpu_tells_how_busy_its_memory_is(sandbox, open_sensors):
    gpu = Machine(sandbox).add_gpu(busy_percent=90, memory_percent=60)
    sensors = open_sensors()
    sensors.watch(), sensors.watch()
    assert sensors.gauges()["gpu-0-memory"] == 60
    gpu.set(memory_percent=5)
    assert sensors.gauges()["gpu-0-memory"] == 5
