"""pwrwrap-doctor --ceilings. How high they are is for bench/ceilings.py to judge."""

import json
import os
import platform
import threading
import time

import pytest
from pytest import approx
from support.harness import need
from support.machines import Machine

pytestmark = pytest.mark.skipif(
    platform.machine() not in ("x86_64", "aarch64"), reason="it has no loops for this processor"
)


def build_checker(sandbox, compiler, *flags):
    sources = [sandbox.source / "tests/programs/ceiling_kernels.c"]
    sources += sorted(sandbox.source.glob("tools/ceilings/kernels_*.c"))
    sandbox.run(need(compiler), *flags, f"-I{sandbox.source}", *sources, "-o", "check")
    return sandbox.folder / "check"


def test_each_loop_does_the_work_that_is_counted_for_it(sandbox):
    lines = sandbox.run(build_checker(sandbox, "cc", "-O2")).stdout.splitlines()
    assert lines and all(line.endswith(" right") for line in lines)


def test_arm_takes_sve_where_it_is_wider_than_neon(sandbox):
    checker = build_checker(sandbox, "aarch64-linux-gnu-gcc", "-static")
    wider = {"cortex-a72": "", "max,sve128=on": ""}
    wider |= {"max,sve256=on": "SVE 32 right\n", "a64fx": "SVE 64 right\n"}
    for cpu, line in wider.items():
        output = sandbox.run(need("qemu-aarch64"), "-cpu", cpu, checker).stdout
        assert output == f"{line}NEON 16 right\n"


@pytest.fixture
def steady_meter(sandbox):
    """A package that draws 50 W."""
    counter = sandbox.zone("intel-rapl:0", "package-0").relative_to(sandbox.root)
    machine, done = Machine(sandbox), threading.Event()

    def draw():
        last = time.monotonic()
        while not done.wait(0.005):
            last, before = time.monotonic(), last
            machine.add(counter, round(50e6 * (last - before)))

    thread = threading.Thread(target=draw)
    thread.start()
    yield
    done.set()
    thread.join()


def test_a_triad_is_bound_by_memory_and_divisions_are_not(sandbox, steady_meter):
    """With one CPU, as a job may have of a shared node."""
    confined = [need("taskset"), "-c", max(os.sched_getaffinity(0))]
    table = sandbox.run(*confined, "pwrwrap-doctor", "--ceilings", "node.json").stdout
    ceilings = json.loads((sandbox.folder / "node.json").read_text())
    assert ceilings["cpu_count"] == 1 and " on 1 of the " in table and "pJ/flop" in table
    rates = ceilings["bytes_per_second"]
    assert rates.get("l1", 1e18) > rates["memory"] >= ceilings["slowest_bytes_per_second"]
    assert ceilings["single_flops_per_second"] > ceilings["flops_per_second"]
    # Energy goes by the mean rate, which is below the best.
    assert 35 < ceilings["joules_per_flop"] * ceilings["flops_per_second"] < 500
    assert 35 < ceilings["joules_per_byte"]["memory"] * rates["memory"] < 500
    assert ceilings["idle_watts"] == approx(50, rel=0.3)

    program = sandbox.compile("regions/bounds.c", None, "-O3", compiler="cc")
    sandbox.run(*confined, "pwrwrap", "-o", "run", program)
    triad, divide = sandbox.report("run", "--ceilings=node.json")["regions"]
    assert (triad["bound"], divide["bound"]) == ("memory", "neither")
    assert triad["roofline"]["flops_per_byte"] == approx(1 / 12)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["no/such/folder/file"], "cannot write no/such/folder/file"),
        (["."], "is no plain file"),
        ([""], "takes the name of a file"),
        (["file", "--require-sensors"], "goes with neither"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_measured(sandbox, arguments, cause):
    done = sandbox.run("pwrwrap-doctor", "--ceilings", *arguments, check=False)
    assert done.returncode != 0 and cause in done.stderr and done.stdout == ""
