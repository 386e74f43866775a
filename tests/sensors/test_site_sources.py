"""Sources that sites offer to users without root: /dev/hsmp and LIKWID."""

import json
import os

import pytest
from support.harness import need, wait_until, warnings_with
from support.machines import Machine
from support.sensor_driver import EVERY, as_user, open_sensors_fixture  # noqa: F401

COMMANDS = 4

# Prints as likwid-perfctr 5 does with -t, for two sockets of 100 and 50 W with 10 W of DRAM each.
LIKWID = r"""#!/bin/bash
echo "$*" >>"$0.calls"
printf 'CPU name:\tXeon\n-----\n# HWThreads: 0|1\n'
echo '# GID|EventCount|CpuCount|Total runtime [s]|PWR_PKG_ENERGY|PWR_DRAM_ENERGY|INSTR_RETIRED_ANY'
last=${EPOCHREALTIME/./}
while read -rt 0.1; [ $? -gt 128 ]; do
    now=${EPOCHREALTIME/./}; us=$((now - last)); last=$now
    echo "1 3 2 0.1 ${us}e-4 $((5 * us))e-5 ${us}e-5 ${us}e-5 4711.0 -" >&2
done
touch "$0.ended"
"""


def machine_of(sandbox, vendor):
    machine = Machine(sandbox)
    machine.add_sockets(2)
    machine.set("proc/cpuinfo", f"vendor_id : {vendor}\nflags : fpu")
    return machine


def doctor_on(sandbox, name):
    sources = json.loads(sandbox.run("pwrwrap-doctor", "--format", "json").stdout)["sources"]
    return next(source for source in sources if source["name"] == name)


@pytest.fixture
def epyc(sandbox):
    library = sandbox.compile(
        "stand_ins/hsmp.c", None, "-shared", "-fPIC", "-D_GNU_SOURCE", compiler="cc"
    )
    sandbox.env |= {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    return machine_of(sandbox, "AuthenticAMD")


def test_hsmp_gives_each_sockets_power(epyc, open_sensors):
    epyc.set("dev/hsmp", "200000\n120500")
    sensors = open_sensors()
    assert sensors.step(after_ms=500) == {"package-0": 100, "package-1": 60.25}
    assert sensors.sources["hsmp"]["status"] == "used"


def test_hsmp_says_which_socket_is_silent_and_who_may_open_it(epyc, open_sensors):
    epyc.set("dev/hsmp", "200000")
    assert "socket 1" in open_sensors().sources["hsmp"]["reason"]
    epyc.path("dev/hsmp").chmod(0)
    assert open_sensors(prefix=as_user()).sources["hsmp"]["command"] == "chmod a+r /dev/hsmp"


@pytest.fixture
def likwid(sandbox):
    machine_of(sandbox, "GenuineIntel")
    command = sandbox.folder / "bin/likwid-perfctr"
    command.parent.mkdir()
    command.write_text(LIKWID)
    command.chmod(0o755)
    sandbox.env["PATH"] = f"{command.parent}:{sandbox.env['PATH']}"
    return command


def test_one_likwid_meters_a_node_and_ends_with_the_run(sandbox, likwid):
    report = sandbox.profile("sleep", "1")
    joules = {domain["name"]: domain["joules"] for domain in report["domains"]}
    assert {domain["source"] for domain in report["domains"]} == {"likwid"}
    assert report["job"]["energy_kind"] == "measured" and sorted(joules) == [
        *("dram-0", "dram-1", "package-0", "package-1")
    ]
    assert joules["package-0"] == pytest.approx(100 * report["job"]["seconds"], rel=0.35)
    assert joules["package-1"] == pytest.approx(5 * joules["dram-1"], rel=0.25)
    (call,) = likwid.with_suffix(".calls").read_text().splitlines()
    assert call.startswith("-c S0:0@S1:0 -g PWR_PKG_ENERGY:PWR0,")
    wait_until(likwid.with_suffix(".ended").exists)


def test_likwid_is_a_last_resort_and_never_runs_in_a_users_process(sandbox, likwid, open_sensors):
    assert not open_sensors(EVERY).meters
    sandbox.env["PWRWRAP_NO_LIKWID"] = "1"
    assert not open_sensors(COMMANDS).meters
    del sandbox.env["PWRWRAP_NO_LIKWID"]
    sandbox.zone("intel-rapl:0", "package-0")
    assert "likwid" not in open_sensors(COMMANDS).sources
    assert not likwid.with_suffix(".calls").exists()


def test_a_likwid_that_refuses_is_quoted(sandbox, likwid):
    likwid.write_text("#!/bin/sh\necho 'Access to performance counters is locked' >&2; exit 1")
    (warning,) = warnings_with(sandbox.profile("true", mpi=None), "counters is locked")
    assert "lock file" in warning and doctor_on(sandbox, "likwid")["status"] == "blocked"


def test_the_real_likwid_takes_our_arguments_or_says_why_it_cannot_measure(sandbox):
    need("likwid-perfctr")
    assert doctor_on(sandbox, "likwid")["status"] == "absent"  # it lacks the msr driver
    if not os.path.exists("/dev/cpu/0/msr"):  # else it would take the host's counters
        Machine(sandbox).path("dev/cpu/0/msr").touch()
        source = doctor_on(sandbox, "likwid")
        assert source["status"] == "blocked" and "commandline" not in source["reason"]
