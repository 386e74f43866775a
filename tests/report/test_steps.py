"""A folder of runs, such as the steps of a batch job, reported as one whole."""

import random
import shutil

import pytest
from pytest import approx
from support.harness import wait_until
from support.job_builder import Job, Rank
from support.prepared_runs import strict_json
from test_exports import metric_sum, metrics_of, rows_of, total


def add_step(sandbox, name, start, seconds, watts=100, node="n0"):
    job = Job([Rank({"": (seconds, watts / 2)}, node)], start, name)
    job.spend("other_joules", seconds * watts / 2).write(sandbox.folder / "job" / name)
    return job


def report(sandbox, folder="job"):
    whole = strict_json(sandbox.run("pwrwrap-report", "--format", "json", folder).stdout)
    job, steps = whole["job"], whole["steps"]
    assert sum(step["counted_joules"] for step in steps) == approx(job["joules"])
    assert sum(step["joules"] for step in steps) == approx(job["joules"] + job["overlap_joules"])
    return whole


def test_steps_in_turn_add_up_in_order_of_time(sandbox):
    add_step(sandbox, "7.9", 0, 10)
    add_step(sandbox, "7.10", 15, 20, watts=50)
    (sandbox.folder / "job/output").mkdir()
    (sandbox.folder / "job/slurm-7.out").touch()
    whole = report(sandbox)
    job = whole["job"]
    assert (job["joules"], job["overlap_joules"], job["seconds"]) == approx((2000, 0, 35))
    assert (job["steps"], job["nodes"], job["complete"], whole["warnings"]) == (2, 1, True, [])
    assert [(s["id"], s["start_seconds"]) for s in whole["steps"]] == [("7.9", 0), ("7.10", 15)]
    assert job["overhead"]["cpu_seconds"] == approx(0.5)


def test_steps_that_overlap_on_a_node_count_its_meter_once(sandbox):
    add_step(sandbox, "7.0", 0, 40)
    add_step(sandbox, "7.1", 10, 10)
    add_step(sandbox, "7.2", 30, 30)
    add_step(sandbox, "7.3", 0, 60, node="n1")
    whole = report(sandbox)
    counted = {step["id"]: step["counted_joules"] for step in whole["steps"]}
    assert counted == approx({"7.0": 4000, "7.1": 0, "7.2": 2000, "7.3": 6000})
    assert whole["job"]["rank_joules"] == approx(7000)

    text = " ".join(sandbox.run("pwrwrap-report", "job").stdout.split())
    assert "12.0 kJ measured within 60.0 s" in text and "2.00 kJ that several steps" in text
    assert "7.2 app 1 30.0 s 30.0 s 3.00 kJ 2.00 kJ" in text and "pwrwrap used" in text
    assert total(rows_of(sandbox, run="job"), "counted_joules") == approx(12000)
    metrics = metrics_of(sandbox, run="job")
    assert metric_sum(metrics, "steps_energy_joules") == approx(12000)
    assert metric_sum(metrics, "step_energy_joules", 'step="7.2"') == approx(3000)


def test_the_overlap_follows_the_power_over_time(sandbox):
    add_step(sandbox, "7.0", 0, 20)
    late = add_step(sandbox, "7.1", 10, 20)
    late.set_power((10, {"package": 150}), (10, {"package": 50})).write(sandbox.folder / "job/7.1")
    assert report(sandbox)["job"]["overlap_joules"] == approx(1500)


def test_a_gpu_that_one_step_sees_is_counted_in_full(sandbox):
    add_step(sandbox, "7.0", 0, 20)
    gpu = {"name": "gpu-0", "kind": "gpu"}
    add_step(sandbox, "7.1", 5, 10).spend("idle_joules", 700, domain=gpu).write(
        sandbox.folder / "job/7.1"
    )
    assert report(sandbox)["job"]["joules"] == approx(2700)


def test_at_steady_power_the_total_is_that_of_the_time_covered(sandbox):
    dice = random.Random(6)
    for _ in range(5):
        shutil.rmtree(sandbox.folder / "job", ignore_errors=True)
        covered = set()
        for step in range(dice.randint(1, 30)):
            node, start, seconds = f"n{dice.randrange(3)}", dice.randrange(99), dice.randint(1, 30)
            add_step(sandbox, f"7.{step}", start, seconds, node=node)
            covered |= {(node, second) for second in range(start, start + seconds)}
        assert report(sandbox)["job"]["joules"] == approx(100 * len(covered))


def test_a_lost_step_and_a_copy_are_named_and_left_out(sandbox):
    add_step(sandbox, "7.0", 0, 10)
    (sandbox.folder / "job/latest").symlink_to("7.0")
    (sandbox.folder / "job/7.1").mkdir()
    (sandbox.folder / "job/7.1/run-id").write_text("killed at its start\n")
    whole = report(sandbox)
    assert (whole["job"]["joules"], whole["job"]["complete"]) == (1000, False)
    assert [text.split(":")[0] for text in whole["warnings"]] == [
        "7.1 is left out",
        "latest is left out",
    ]
    shutil.rmtree(sandbox.folder / "job/7.0")
    done = sandbox.run("pwrwrap-report", "job", check=False)
    assert done.returncode == 1 and "no usable run; 7.1 is left out" in done.stderr


def test_a_tree_is_searched_to_any_depth_but_not_through_links(sandbox):
    for number, name in enumerate(["ann/7/0", "ann/7/1", "bob/8", "bob/8/inner"]):
        add_step(sandbox, name, 10 * number, 10)
    (sandbox.folder / "job/ann/loop").symlink_to("..")
    whole = report(sandbox, "job//")
    assert [step["folder"] for step in whole["steps"]] == [
        "ann/7/0",
        "ann/7/1",
        "bob/8",
        "bob/8/inner",
    ]
    assert (whole["job"]["joules"], whole["warnings"]) == (4000, [])


def test_the_total_of_a_batch_job_is_its_allocations_whatever_its_steps_have_read(sandbox):
    allocation = add_step(sandbox, "7.allocation", 0, 100)
    allocation.root |= {"is_allocation": 1, "batch_id": "7"}
    allocation.write(sandbox.folder / "job/7.allocation")
    step = add_step(sandbox, "7.0", 10, 20, watts=40)
    step.root |= {"batch_id": "7", "energy_kind": "estimated"}
    step.spend("idle_joules", 300, domain={"name": "dram-0", "kind": "dram"})
    step.write(sandbox.folder / "job/7.0")
    add_step(sandbox, "8.0", 200, 10)
    whole = report(sandbox)
    job = whole["job"]
    assert (job["joules"], job["rank_joules"], job["energy_kind"]) == (11000, 5500, "measured")
    assert [step["is_allocation"] for step in whole["steps"]] == [True, False, False]
    assert "1 allocation and 2 steps" in sandbox.run("pwrwrap-report", "job").stdout


def test_several_folders_are_one_report(sandbox):
    for number, name in enumerate(["a/0", "a/1", "b", "unasked"]):
        add_step(sandbox, name, 10 * number, 10)
    command = ["pwrwrap-report", "--format=json", "job/a", "job/b", "job/a/1"]
    whole = strict_json(sandbox.run(*command, "root").stdout)
    assert [step["folder"] for step in whole["steps"]] == ["job/a/0", "job/a/1", "job/b"]
    assert (whole["job"]["joules"], whole["job"]["folder"]) == (3000, "job/a (and 3 more folders)")
    assert whole["warnings"] == [
        "root is left out: it holds no run",
        "job/a/1 is left out: it is the run in job/a/1",
    ]
    done = sandbox.run(*command, "typo", check=False)
    assert done.returncode == 1 and "typo: No such file" in done.stderr


def test_many_steps_with_odd_names_fit_a_screen(sandbox):
    for step in range(40):
        add_step(sandbox, f"=\x1b[31m\udcff{step}", step, 1)
    lines = sandbox.run("pwrwrap-report", "job").stdout.splitlines()
    assert len(lines) <= 24 and all(line.isprintable() and len(line) <= 80 for line in lines)
    assert sandbox.run("pwrwrap-report", "--all", "job").stdout.count(" app ") == 40
    assert report(sandbox)["job"]["steps"] == 40 and metrics_of(sandbox, run="job")
    assert all(row["folder"].startswith("'=") for row in rows_of(sandbox, run="job"))


@pytest.mark.parametrize("options", [["--format", "trace"], ["--by", "rank"]])
def test_what_needs_one_run_says_so(sandbox, options):
    add_step(sandbox, "7.0", 0, 10)
    done = sandbox.run("pwrwrap-report", *options, "job", check=False)
    assert done.returncode == 1 and "name one of its folders" in done.stderr


def test_real_runs_at_the_same_time(sandbox):
    counter = sandbox.zone("intel-rapl:0", "package-0", 0)
    inner = f"printf '%020d\\n' 10000000 1<>'{counter}'; sleep 0.1"
    # The outer run waits for a file, so that the inner one lies within it.
    wait = "touch begun; until test -e ended; do sleep 0.02; done"
    outer = sandbox.start("pwrwrap", "-o", "job/outer", "sh", "-c", wait)
    wait_until((sandbox.folder / "begun").exists)
    sandbox.run("pwrwrap", "-o", "job/inner", "sh", "-c", inner)
    (sandbox.folder / "ended").touch()
    sandbox.finish(outer)
    whole = report(sandbox)
    assert [step["joules"] for step in whole["steps"]] == approx([10, 10])
    assert whole["job"]["joules"] == approx(10)
