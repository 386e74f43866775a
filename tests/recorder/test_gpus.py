"""Whose a GPU's energy is, through the stand-in NVML library."""

import os
import signal
import time

import pytest
from pytest import approx
from support.file_reads import wait_until_sampled
from support.harness import (
    WaitingJob,
    gpu_domains,
    gpu_joules,
    phases_of,
    wait_for_save,
    warnings_with,
)
from support.machines import Machine


@pytest.fixture
def machine(sandbox):
    sandbox.env["PWRWRAP_WATTS_PER_CPU"] = "5"  # so that idle CPUs draw nothing
    return Machine(sandbox)


@pytest.fixture
def gpus(machine):
    return machine.add_gpu(), machine.add_gpu()


@pytest.mark.parametrize(
    "choice,joules", [("1", 30), ("uuid", 30), ("", 0), (None, 0), ("0,1", 130)]
)
def test_a_job_gets_the_energy_of_the_gpus_that_it_names(sandbox, gpus, choice, joules):
    if choice is not None:
        sandbox.env["CUDA_VISIBLE_DEVICES"] = gpus[1].uuid if choice == "uuid" else choice
    job = WaitingJob(sandbox)
    gpus[0].add_joules(100)
    gpus[1].add_joules(30)
    report = job.finish()
    assert gpu_joules(report) == approx([joules / 2] * 2)
    assert [domain["joules"] for domain in gpu_domains(report)] == approx([100, 30])
    assert report["job"]["idle_joules"] == approx(130 - joules)
    assert report["job"]["energy_kind"] == "mixed"


def test_a_mig_instance_gets_its_parent_marked_as_shared(sandbox, gpus):
    sandbox.env["CUDA_VISIBLE_DEVICES"] = gpus[1].divide(2)[1]
    job = WaitingJob(sandbox, ranks=1)
    gpus[0].add_joules(100)
    gpus[1].add_joules(30)
    report = job.finish()
    assert gpu_joules(report) == approx([30])
    assert [domain["shared"] for domain in gpu_domains(report)] == [False, True]
    assert report["ranks"][0]["joules_error"] >= 30


def test_a_script_can_give_each_rank_its_own_gpu(sandbox, gpus):
    script = 'CUDA_VISIBLE_DEVICES=$OMPI_COMM_WORLD_LOCAL_RANK exec "$@"'
    job = WaitingJob(sandbox, "sh", "-c", script, "sh")
    wait_for_save(sandbox)  # by then the recorder has heard of the new environments
    gpus[0].add_joules(100)
    gpus[1].add_joules(30)
    report = job.finish()
    assert gpu_joules(report) == approx([100, 30])
    assert [domain["shared"] for domain in gpu_domains(report)] == [False, False]


def test_the_process_list_overrules_the_environment(sandbox, gpus):
    sandbox.env["CUDA_VISIBLE_DEVICES"] = "0,1"
    job = WaitingJob(sandbox)
    gpus[0].add_joules(10)
    gpus[1].run({job.pids[0]: 90, job.pids[1]: None})
    wait_until_sampled(gpus[1].folder / "process_percent")
    gpus[0].add_joules(90)
    gpus[1].add_joules(30)
    report = job.finish()
    assert gpu_joules(report) == approx([30, 0], abs=0.5)
    assert gpu_domains(report)[0]["rank_count"] == 0
    assert report["job"]["idle_joules"] == approx(100)


def test_a_shared_gpu_is_split_by_utilisation(sandbox, gpus):
    job = WaitingJob(sandbox)
    gpus[0].run({job.pids[0]: 60, job.pids[1]: 15, os.getpid(): 25})
    wait_until_sampled(gpus[0].folder / "process_percent", samples=2)
    gpus[0].add_joules(100)
    report = job.finish()
    assert gpu_joules(report) == approx([60, 15], abs=1)
    assert gpu_domains(report)[0]["shared"]
    levels = report["ranks"][0]["phases"][0]["levels"]
    assert levels["gpu-frequency"] == {"mean": approx(1410), "unit": "MHz"}
    assert levels["gpu-temperature"] == {"mean": approx(35), "unit": "C"}


@pytest.mark.parametrize("rival", ["rank", "stranger"])
def test_the_bar_of_a_shared_gpu_allows_for_the_chance_in_ten_samples(sandbox, gpus, rival):
    """Of two processes that are equally busy, the driver may well find one only three times."""
    job = WaitingJob(sandbox)
    gpus[0].run({job.pids[0]: 30, job.pids[1] if rival == "rank" else os.getpid(): 70})
    wait_until_sampled(gpus[0].folder / "process_percent")
    gpus[0].draw(450)
    time.sleep(2)  # the GPU's work
    gpus[0].draw(0)
    report = job.finish()
    joules = gpu_domains(report)[0]["joules"]
    assert gpu_joules(report)[0] == approx(0.3 * joules, rel=0.05)
    assert 0.2 * joules < report["ranks"][0]["joules_error"] < 0.6 * joules
    assert (report["job"]["rank_joules_error"] > 0.2 * joules) == (rival == "stranger")


def test_power_is_integrated_where_there_is_no_counter(sandbox, machine):
    machine.add_gpu(energy_mj=None, power_mw=100000)
    sandbox.env["CUDA_VISIBLE_DEVICES"] = "0"
    report = sandbox.profile("sleep", 2)
    (domain,) = gpu_domains(report)
    assert domain["integrated"]
    assert domain["joules"] == approx(100 * report["job"]["seconds"], rel=0.1)
    assert sum(gpu_joules(report)) == approx(domain["joules"], rel=0.1)


def test_a_phase_gets_what_the_gpu_drew_while_it_was_open(sandbox, gpus):
    sandbox.env["CUDA_VISIBLE_DEVICES"] = "0"
    program = sandbox.compile("regions/gpu_regions.c")
    report = sandbox.profile(program, gpus[0].folder / "energy_mj", ranks=1)
    phases = phases_of(report["ranks"][0])
    assert sum(gpu_joules(report)) == approx(66)
    assert phases["kernels", None]["joules_by_kind"]["gpu"] == approx(60, abs=9)
    assert phases["host", None]["joules_by_kind"]["gpu"] == approx(6, abs=6)


@pytest.mark.parametrize("fault", ["hang", "error 15"])
def test_a_gpu_that_fails_in_mid_run_costs_only_itself(sandbox, machine, gpus, fault):
    package = sandbox.zone("intel-rapl:0", "package-0")
    sandbox.env["CUDA_VISIBLE_DEVICES"] = "0,1"
    job = WaitingJob(sandbox)
    gpus[0].add_joules(5)
    wait_until_sampled(gpus[0].folder / "energy_mj")
    gpus[0].set(energy_mj=fault)
    wait_until_sampled(gpus[0].folder / "energy_mj")
    gpus[1].add_joules(30)
    machine.add(package, 10e6)
    report = job.finish()
    assert {d["name"]: d["joules"] for d in report["domains"]} == approx(
        {"package-0": 10, "gpu-0": 5, "gpu-1": 30}
    )
    assert [domain["lost_seconds"] > 0 for domain in gpu_domains(report)] == [True, False]
    assert warnings_with(report, "gpu-0")


def test_a_driver_that_never_starts_does_not_hold_up_the_job(sandbox, machine, gpus):
    package = sandbox.zone("intel-rapl:0", "package-0")
    machine.set("nvml/init", "hang")
    job = WaitingJob(sandbox)
    machine.add(package, 10e6)
    report = job.finish()
    assert report["job"]["joules"] == approx(10)
    assert warnings_with(report, "GPU driver")


def test_a_killed_run_keeps_its_gpu_energy(sandbox, gpus):
    sandbox.env["CUDA_VISIBLE_DEVICES"] = "1"
    job = WaitingJob(sandbox)
    gpus[1].add_joules(30)
    wait_until_sampled(gpus[1].folder / "energy_mj")
    for pid in job.pids:
        os.kill(pid, signal.SIGKILL)
    report = job.finish(check=False)
    assert not report["job"]["complete"]
    assert sum(gpu_joules(report)) == approx(30)


def test_a_gpu_that_cannot_be_read_is_named_in_a_warning(sandbox, machine):
    machine.add_gpu(energy_mj=None, power_mw=None)
    report = WaitingJob(sandbox).finish()
    assert not gpu_domains(report)
    assert warnings_with(report, "go unmetered: nvml: unavailable because")
