"""pwrwrap-doctor."""

import json
import re
import shutil
from pathlib import Path

import pytest
from support.cluster import NODES, cluster, login  # noqa: F401
from support.harness import set_counters_command, wait_until
from support.machines import Machine
from support.monitoring import by, running, stand_in_counters
from support.requirements import need_perf
from support.sensor_driver import as_user

# ruff: noqa: F811


def doctor(sandbox, *options):
    report = json.loads(sandbox.run("pwrwrap-doctor", "--format", "json", *options).stdout)
    return report | {key: by("name", report[key]) for key in ("sources", "checks")}


def counting(sandbox, counter):
    script = f"i=0; while sleep 0.02; do printf '%020d\\n' $((i += 1000000)) 1<>'{counter}'; done"
    return running(sandbox, "sh", "-c", script)


def statuses(report):
    return {domain["name"]: domain["status"] for domain in report["domains"]}


def test_a_sound_node(sandbox):
    Machine(sandbox).add_gpu().draw(250)
    package = sandbox.zone("intel-rapl:0", "package-0", 0)
    sandbox.zone("intel-rapl:0:0", "uncore")
    with counting(sandbox, package):
        report = doctor(sandbox, "--require-sensors")
    assert statuses(report) == {"package-0": "ok", "uncore-0": "resting", "gpu-0": "ok"}
    assert (report["energy_kind"], report["trustworthy"]) == ("measured", True)
    assert by("name", report["domains"])["gpu-0"]["watts"] == pytest.approx(250, rel=0.3)
    assert [report["sources"][name]["status"] for name in ("powercap", "nvml")] == ["ok", "ok"]
    assert report["checks"]["preload"]["status"] == "ok"
    assert {"launcher", "mpi", "pmix", "clock", "virtualisation"} <= set(report["checks"])


def test_it_says_what_an_estimate_would_go_by(sandbox):
    sandbox.env.pop("PWRWRAP_WATTS_PER_CPU", None)
    check = doctor(sandbox)["checks"]["estimate"]
    assert check["status"] == "ok"
    assert re.search(r"W \+- [\d.]+ W at full load, from published curves, for ", check["detail"])
    sandbox.env["PWRWRAP_WATTS_PER_CPU"] = "7 W"
    assert "from CPU time x 7 W" in doctor(sandbox)["checks"]["estimate"]["detail"]


def test_meters_that_open_but_do_not_count_are_flagged(sandbox):
    moving = sandbox.zone("intel-rapl:0", "package-0", 0)
    sandbox.zone("intel-rapl:0:0", "dram", 0)
    sandbox.zone("intel-rapl:1", "package-1", 123456)
    with counting(sandbox, moving):
        done = sandbox.run("pwrwrap-doctor", "--require-sensors", check=False)
    assert done.returncode == 1
    assert re.search(r"powercap +faulty .* dram-0 frozen, package-1 frozen", done.stdout)
    assert "Measured: package-0. Not to be trusted: dram-0, package-1." in done.stdout


def test_meters_that_hang_fail_or_jump_are_told_apart(sandbox):
    gpu = Machine(sandbox).add_gpu()
    failing, jumping = (sandbox.zone(f"intel-rapl:{n}", f"package-{n}", 10**10) for n in (0, 1))
    with running(sandbox, "pwrwrap-doctor", "--format", "json") as process:
        status = Path(f"/proc/{process.pid}/status")
        wait_until(lambda: int(re.search(r"RssAnon:\s*(\d+)", status.read_text())[1]) > 60_000)
        gpu.set(energy_mj="hang")  # the load has begun, since it has filled its buffer
        failing.write_text("rubbish\n")
        sandbox.run("sh", "-c", set_counters_command({jumping: 0}))
        report = json.loads(sandbox.finish(process).stdout)
    assert statuses(report) == {"package-0": "fails", "package-1": "erratic", "gpu-0": "hangs"}


def test_a_source_that_is_not_needed_is_tried_too_and_a_rest_follows_its_whole(sandbox):
    Machine(sandbox, "cray-ex")
    report = doctor(sandbox)
    assert (statuses(report)["accel-0"], statuses(report)["rest"]) == ("frozen", "frozen")
    assert (report["sources"]["cray"]["status"], report["trustworthy"]) == ("faulty", False)


def test_a_socket_without_a_meter_fails_a_health_check(sandbox):
    Machine(sandbox).add_sockets(2)
    with counting(sandbox, sandbox.zone("intel-rapl:0", "package-0", 0)):
        done = sandbox.run("pwrwrap-doctor", "--require-sensors", check=False)
    assert done.returncode == 1
    assert re.search(r"No sensor covers package-1, .*\. Measured: package-0\.$", done.stdout)


def test_a_node_whose_only_meter_is_its_own_is_measured(sandbox):
    Machine(sandbox).unpack(
        "[sys/class/hwmon/hwmon0]\nname = power_meter\npower1_average = 420000000\n"
    )
    assert sandbox.run("pwrwrap-doctor", "--require-sensors").stdout.endswith("\nMeasured: node.\n")


def test_a_bare_node_gets_every_source_with_its_reason(sandbox):
    report = doctor(sandbox)
    assert (report["energy_kind"], report["domains"]) == ("estimated", [])
    assert len(report["sources"]) > 1
    assert all(
        not source["available"] and source["reason"] for source in report["sources"].values()
    )


def test_the_line_for_a_root_only_counter_mends_it(sandbox):
    counter = sandbox.zone("intel-rapl:0", "package-0")
    counter.chmod(0)
    text = sandbox.run(*as_user(), "pwrwrap-doctor").stdout
    command = re.search(r"powercap +blocked .*energy_uj.*\n(?:.*\n)?? +as root: (.*)", text)[1]
    assert re.fullmatch(r"chmod \S+ /sys/\S+", command) and text.count(command) == 1
    sandbox.run("sh", "-c", command.replace(" /sys/", f" {sandbox.root}/sys/"))
    with counting(sandbox, counter):
        assert re.search(r"powercap +ok", sandbox.run(*as_user(), "pwrwrap-doctor").stdout)


def test_counters_that_stay_at_zero_are_flagged(sandbox):
    need_perf(sandbox)
    stand_in_counters(sandbox)
    cycles = doctor(sandbox)["checks"]["cycles"]
    assert cycles["status"] == "ok"
    sandbox.env["COUNTERS"] = "zero"
    cycles = doctor(sandbox)["checks"]["cycles"]
    assert (cycles["status"], "stays at zero" in cycles["detail"]) == ("faulty", True)


def test_a_guest_in_a_container_with_a_slow_clock(sandbox):
    machine, clocks = Machine(sandbox), "sys/devices/system/clocksource/clocksource0"
    machine.set("proc/cpuinfo", "flags\t: tsc constant_tsc nonstop_tsc hypervisor")
    machine.set("sys/class/dmi/id/sys_vendor", "QEMU\033[2J")
    machine.set(f"{clocks}/current_clocksource", "hpet")
    machine.set(f"{clocks}/available_clocksource", "tsc hpet")
    machine.set(".dockerenv", "")
    text = sandbox.run("pwrwrap-doctor").stdout
    assert re.search(r"virtualisation +warning +a virtual machine \(QEMU\?\[2J", text)
    assert re.search(r"container +warning +Docker", text)
    assert f"as root: echo tsc > /{clocks}/current_clocksource\n" in text


def copy_with_broken_preload(sandbox):
    for name in ("pwrwrap", "pwrwrap-doctor", "pwrwrap-recorder", "pwrwrap-finisher"):
        shutil.copy(sandbox.build / name, sandbox.folder)
    (sandbox.folder / ".libs").mkdir()
    (sandbox.folder / ".libs/libpwrwrap-preload.so").write_text("not a library")
    sandbox.env |= {"PATH": f"{sandbox.folder}:{sandbox.env['PATH']}", "TMPDIR": str(sandbox.root)}


def test_a_preload_that_cannot_be_loaded_is_found(sandbox):
    copy_with_broken_preload(sandbox)
    preload = doctor(sandbox)["checks"]["preload"]
    assert (preload["status"], "ignored the preload" in preload["detail"]) == ("faulty", True)
    assert list(sandbox.root.iterdir()) == []


def test_a_trial_run_that_is_still_being_written_leaves_nothing(sandbox):
    copy_with_broken_preload(sandbox)
    (sandbox.folder / "pwrwrap").write_text("""#!/bin/sh
        mkdir "$3" && cd "$3" || exit
        for n in $(seq 5000); do : >"$n"; done >/dev/null 2>&1 &
        until [ -e 1000 ]; do :; done""")
    assert "ignored the preload" in doctor(sandbox)["checks"]["preload"]["detail"]
    assert list(sandbox.root.iterdir()) == []


def test_under_a_launcher_a_node_reports_once(sandbox, mpi):
    done = sandbox.run(*sandbox.launcher(mpi, 3), "pwrwrap-doctor", "--format", "json")
    checks = by("name", json.loads(done.stdout)["checks"])
    assert {"openmpi": "open-mpi", "mpich": "hydra"}[mpi] in checks["launcher"]["detail"]
    assert {"openmpi": "Open MPI", "mpich": "MPICH"}[mpi] in checks["mpi"]["detail"]
    assert checks["preload"]["status"] == "ok"


def test_under_srun_each_node_reports_once_and_names_itself(login):
    command = ["srun", "-N2", "-n4", "pwrwrap-doctor"]
    reports = map(json.loads, login.run(*command, "--format", "json").stdout.splitlines())
    assert sorted(report["node"] for report in reports) == list(NODES)
    lines = login.run(*command).stdout.splitlines()
    assert {line.split(":")[0] for line in lines} == set(NODES)
    assert len([line for line in lines if re.search(r"preload +ok", line)]) == 2
