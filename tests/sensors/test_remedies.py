"""A remedy is offered only where it can work."""

import json

import pytest
from support.machines import Machine
from support.sensor_driver import EVERY, as_user, open_sensors_fixture  # noqa: F401


@pytest.fixture
def xeon(sandbox):
    machine = Machine(sandbox)
    machine.set("proc/cpuinfo", "vendor_id : GenuineIntel\nflags : fpu")
    machine.set("proc/sys/kernel/osrelease", "6.1")
    for name, value in (("class", "0x030000"), ("vendor", "0x1a03")):
        machine.set(f"sys/bus/pci/devices/0000:02:00.0/{name}", value)
    return machine


def commands(sensors):
    return {
        name: source["command"] for name, source in sensors.sources.items() if source["command"]
    }


def test_only_drivers_for_the_nodes_hardware_are_named(xeon, open_sensors):
    assert list(commands(open_sensors(EVERY))) == ["powercap", "perf", "msr", "acpi"]
    xeon.set("proc/cpuinfo", "vendor_id : AuthenticAMD\nflags : fpu")
    xeon.set("sys/bus/pci/devices/0000:02:00.0/vendor", "0x1002")
    assert {"hsmp", "amdgpu"} <= set(commands(open_sensors(EVERY)))
    xeon.set("proc/cpuinfo", "CPU implementer : 0x41")
    assert list(commands(open_sensors(EVERY))) == ["grace", "acpi", "amdgpu"]


def test_a_driver_that_is_loaded_or_not_installed_is_not_to_be_loaded(xeon, open_sensors):
    xeon.set("sys/module/intel_rapl_msr/refcnt", 0)
    xeon.set("lib/modules/6.1/modules.dep", "kernel/drivers/hwmon/acpi_power_meter.ko.xz:")
    xeon.set("lib/modules/6.1/modules.builtin", "kernel/arch/x86/events/rapl.ko")
    sensors = open_sensors(EVERY)
    assert commands(sensors) == {"acpi": "modprobe acpi_power_meter"}
    assert all("is loaded" in sensors.sources[name]["remedy"] for name in ("powercap", "perf"))
    assert "msr_safe, which this kernel does not come with" in sensors.sources["msr"]["remedy"]


@pytest.mark.parametrize(
    ("path", "text", "remedy"),
    [
        ("proc/cpuinfo", "vendor_id : GenuineIntel\nflags : fpu hypervisor", "virtual machine"),
        (".dockerenv", "", "the host needs intel_rapl_msr"),
    ],
)
def test_a_guest_is_never_told_to_load_a_driver(sandbox, xeon, path, text, remedy):
    xeon.set(path, text)
    told = [
        sandbox.wrap("--events", "bandwidth", "true", mpi=None).stderr,
        sandbox.run("pwrwrap-report", "run").stdout,
        json.dumps(sandbox.report()),
        sandbox.run("pwrwrap-doctor").stdout,
    ]
    assert all(remedy in " ".join(text.split()) and "modprobe" not in text for text in told)


def test_in_a_container_a_file_is_opened_on_the_host(sandbox, xeon, open_sensors):
    xeon.set(".dockerenv", "")
    sandbox.zone("intel-rapl:0", "package-0").chmod(0)
    source = open_sensors(prefix=as_user()).sources["powercap"]
    assert source["command"].startswith("chmod") and "on the host" in source["remedy"]


def test_no_sysctl_is_offered_for_counters_that_a_guest_does_not_have(sandbox, xeon):
    denier = sandbox.compile("stand_ins/deny_perf.c", None, compiler="cc")
    xeon.set("proc/cpuinfo", "vendor_id : GenuineIntel\nflags : fpu hypervisor")
    xeon.set("sys/bus/event_source/devices/software/type", 1)
    sandbox.run(denier, "pwrwrap", "-o", "run", "--events", "cycles,task-clock", "true")
    reasons = {event["name"]: event["reason"] for event in sandbox.report()["events"]}
    assert "does not offer it" in reasons["cycles"] and "sysctl" in reasons["task-clock"]
