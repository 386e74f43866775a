"""The roofline, on jobs and ceilings whose shares can be worked out by hand."""

import csv
import io
import json
import random

import h5py
import pytest
from pytest import approx
from support.browser import browser, show  # noqa: F401
from support.job_builder import ODD_TEXTS, Rank
from support.requirements import need_feature
from support.roofline_jobs import CEILINGS, WorkingJob, ceilings_option, job_of, three_loops
from support.source_sampling import profile

# ruff: noqa: F811


def report_of(sandbox, job, **changes):
    return sandbox.report(job.write(sandbox.folder / "run"), ceilings_option(sandbox, **changes))


def regions_of(sandbox, job, **changes):
    return {region["region"]: region for region in report_of(sandbox, job, **changes)["regions"]}


def verdicts(rows):
    return {name: (row["bound"], row["share_of_roof"]) for name, row in rows.items()}


def test_each_region_gets_its_bound_and_its_share_of_the_roof(sandbox):
    regions = regions_of(sandbox, three_loops())
    assert verdicts(regions) == {
        "stream": ("memory", approx(0.75)),
        "dense": ("compute", approx(0.75)),
        "chase": ("neither", approx(0.05)),
        "step": ("neither", approx(510 / 90 / 20)),
    }
    stream = regions["stream"]["roofline"]
    assert (stream["seconds"], stream["cores"], stream["flops_per_byte"]) == (120, 4, approx(0.1))
    # 450 GB at 1.5 nJ, of the 1,200 J that it took.
    assert stream["share_of_energy_roof"] == approx(675 / 1200)
    assert regions["dense"]["roofline"]["share_of_energy_roof"] == approx(900 / 1200)


@pytest.mark.parametrize(
    ("ranks", "threads", "gigabytes", "share"),
    [(1, 1, 8, 0.8), (2, 1, 16, 0.8), (1, 4, 16, 0.8), (4, 1, 16, 0.8), (4, 1, 4, 0.2)],
)
def test_the_roof_is_that_of_the_cores_at_work(sandbox, ranks, threads, gigabytes, share):
    job = job_of({"loop": (10, 10)}, ranks).declare("loop", flop=0, byte=gigabytes * 10e9)
    job.phases["loop"]["cpu_seconds"] *= threads
    assert regions_of(sandbox, job)["loop"]["share_of_roof"] == approx(share)


def test_time_without_a_cpu_does_not_change_the_verdict(sandbox):
    job = job_of({"loop": (100, 10)}).declare("loop", flop=0, byte=150e9)
    job.phases["loop"]["cpu_seconds"] /= 10
    assert verdicts(regions_of(sandbox, job)) == {"loop": ("memory", approx(0.75))}


def test_a_region_of_some_nodes_has_the_roofs_of_those(sandbox):
    ranks = [Rank({name: (10, 10)}, node) for name, node in zip("aab", "xyz") for _ in range(4)]
    job = WorkingJob(ranks).declare("a", flop=0, byte=300e9).declare("b", flop=300e9, byte=0)
    assert verdicts(regions_of(sandbox, job)) == {"a": ("memory", 0.75), "b": ("compute", 0.75)}


def test_ranks_in_one_numa_domain_have_only_its_memory(sandbox):
    job = job_of({"loop": (10, 10)}, 2).declare("loop", flop=0, byte=80e9)
    for domains, share in ((["0-1", "2-3"], 0.8), (["0,2", "1,3"], 0.4)):
        regions = regions_of(sandbox, job, numa_cpus=domains, numa_count=2)
        assert regions["loop"]["share_of_roof"] == approx(share)


def test_a_cache_and_single_precision_have_roofs_of_their_own(sandbox):
    job = job_of({"cached": (10, 10), "floats": (10, 10), "miscounted": (10, 10)})
    job.declare("cached", flop=1e9, byte=1500e9).declare("floats", FLOPS=600e9, Bytes=0)
    regions = regions_of(sandbox, job.declare("miscounted", flop=5000e9, byte=0))
    assert verdicts(regions) == {
        "cached": ("neither", 0.75),
        "floats": ("compute", 0.75),
        "miscounted": (None, None),
    }
    assert regions["cached"]["roofline"]["level"] == "l2"
    assert "far above every ceiling" in regions["miscounted"]["roofline"]["missing"]


def test_counters_of_several_events_add_up(sandbox):
    job = job_of({"stream": (50, 10), "dense": (49, 10), "tiny": (1, 10)})
    counts = {"stream": [1e9, 1e9, 500e9, 250e9], "dense": [470e9, 1000e9, 0, 0]}
    job.count(["flops-1", "flops-8", "bytes-read", "bytes-prefetched"], counts | {"tiny": [0] * 4})
    regions = regions_of(sandbox, job)
    assert verdicts(regions) == {
        "stream": ("memory", approx(0.75)),
        "dense": ("compute", approx(0.75)),
        "tiny": (None, None),
    }
    job.tables["events"][1] |= {"counted": 0, "reason": "denied"}
    assert regions_of(sandbox, job)["dense"]["bound"] is None


def test_no_verdict_is_guessed(sandbox):
    phases = dict.fromkeys(["outer", "outer/known", "flops", "bytes", "all", "all/part"], (10, 10))
    job = job_of(phases).declare("outer/known", flop=0, byte=150e9).declare("flops", flop=1e9)
    job.declare("bytes", byte=150e9).declare("all", flop=0, byte=300e9)
    regions = regions_of(sandbox, job)
    bound = {name for name, region in regions.items() if region["bound"]}
    assert bound == {"known", "bytes", "all"}
    assert regions["flops"]["roofline"]["missing"].startswith(
        "bytes: record with --events roofline"
    )
    assert 'pwrwrap_work("flop", n) and' in regions["outer"]["roofline"]["missing"]

    job.tables["events"] = [{"name": "cycles", "counted": 0, "reason": "a virtual machine"}]
    assert "--events" not in regions_of(sandbox, job)["part"]["roofline"]["missing"]
    few = regions_of(sandbox, job, cpu_count=1, core_count=1)["known"]
    assert few["bound"] is None and "ceilings for 4 CPUs" in few["roofline"]["missing"]
    without = sandbox.report("run")["regions"][1]
    assert (
        without["bound"] is None and "pwrwrap-doctor --ceilings" in without["roofline"]["missing"]
    )


def test_work_on_a_gpu_is_not_set_against_the_cpus(sandbox):
    job = job_of({"train": (10, 100)}).declare("train", flop=300e9, byte=0)
    for phase in [*job.phases.values(), *job.rank_phases]:
        phase |= {"gpu_joules": 0.9 * phase["joules"], "package_joules": 0.1 * phase["joules"]}
    assert "its GPU" in regions_of(sandbox, job)["train"]["roofline"]["missing"]


def functions_of(sandbox, job):
    return {row["function"]: row for row in report_of(sandbox, job)["functions"]}


def test_a_function_has_the_work_of_a_region_only_if_it_has_that_to_itself(sandbox):
    job = job_of({"loop": (10, 10)}).declare("loop", flop=0, byte=150e9)
    functions = functions_of(sandbox, job.sample({"main": 0.05, "triad": 0.95}))
    assert verdicts(functions) == {"triad": ("memory", 0.75), "main": (None, None)}
    functions = functions_of(sandbox, job.sample({"main": 0.5, "triad": 0.5}))
    assert functions["triad"]["bound"] is None


def test_functions_of_one_phase_are_told_apart_by_their_own_counts(sandbox):
    job = job_of({"": (20, 10)}).count(["flops", "bytes-read"], {"": [300e9, 150e9]})
    job.sample({"triad": 0.5, "gemm": 0.5}).tables["function_counts"] = [
        {"function": 0, "event": "bytes-read", "count": 150e9},
        {"function": 1, "event": "flops", "count": 300e9},
    ]
    assert verdicts(functions_of(sandbox, job)) == {
        "triad": ("memory", 0.75),
        "gemm": ("compute", 0.75),
    }


def test_a_function_is_placed_by_events_that_were_really_sampled(sandbox):
    """Each nanosecond on a CPU stands in for a flop, and each page fault for a byte."""
    need_feature(sandbox, "HAVE_LIBPFM")
    stand_ins = {b"task-clock:period=1000000": b"flops", b"page-faults:period=20": b"bytes"}
    program = sandbox.compile("functions/stacks.c", "openmpi", "-D_GNU_SOURCE", "-O2", "-lm")
    events = b",".join(stand_ins).decode()
    profile(sandbox, "--sample-rate=4999", "--events", events, program, "two_callers")
    with h5py.File(sandbox.folder / "run/job.h5", "r+") as file:
        for table, key in (("events", "name"), ("function_counts", "event")):
            rows = file[table][:]
            rows[key] = [stand_ins.get(name, name) for name in rows[key]]
            file[table][:] = rows
        node = file["nodes"][0]
    cpu = (node["cpu_model"] or node["cpu_id"]).decode()
    one_core = CEILINGS["one_core"] | {"flops_per_second": 1e9, "single_flops_per_second": 2e9}
    report = sandbox.report("run", ceilings_option(sandbox, cpu_model=cpu, one_core=one_core))
    (leaf,) = [row for row in report["functions"] if row["function"] == "leaf"]
    assert (leaf["bound"], leaf["roofline"]["flops_source"]) == ("compute", "counted")
    assert leaf["share_of_roof"] == approx(1, rel=0.2)


def test_totals_on_the_command_line_place_a_program_without_regions(sandbox):
    run = job_of({"": (10, 10), "MPI_Wait": (10, 10)}).write(sandbox.folder / "run")
    report = sandbox.report(run, ceilings_option(sandbox), "--work=flop=1e9", "--work=byte=15e10")
    assert (report["roofline"]["bound"], report["roofline"]["share_of_roof"]) == ("memory", 0.75)
    assert "memory-bound" in [finding["kind"] for finding in report["findings"]]


def test_a_share_is_the_speed_over_the_roof_at_that_intensity(sandbox):
    numbers = random.Random(18)
    work = {f"r{i}": (numbers.uniform(1e7, 40e9), numbers.uniform(1e7, 20e9)) for i in range(200)}
    job = job_of(dict.fromkeys(work, (1, 10)))
    for name, (flops, moved) in work.items():
        job.declare(name, flop=flops, byte=moved)
    for name, region in regions_of(sandbox, job).items():
        flops, moved = work[name]
        assert region["share_of_roof"] == approx(flops / min(40e9, flops / moved * 20e9))


def test_text_csv_and_the_finding_name_the_loop(sandbox):
    arguments = [ceilings_option(sandbox), three_loops().write(sandbox.folder / "run")]
    for view in ([], ["--by=roofline"], ["--all"]):
        lines = sandbox.run("pwrwrap-report", *view, *arguments).stdout.splitlines()
        assert max(map(len, lines)) <= 80 and (view or len(lines) <= 24)
        assert any(line.startswith("Roofline, of a node") for line in lines)
    assert ["step", ">", "stream", "0.1", "1.5", "15", "1.20", "kJ", "memory", "75%", "56%"] in map(
        str.split, lines
    )
    table = sandbox.run("pwrwrap-report", "--by=roofline", "--format=csv", *arguments).stdout
    assert {r["name"]: r["bound"] for r in csv.DictReader(io.StringIO(table))}[
        "step > dense"
    ] == "compute"
    findings = sandbox.report("run", arguments[0])["findings"]
    (finding,) = [each for each in findings if each["kind"] == "memory-bound"]
    assert finding["joules"] == 1200 and "step > stream moves 15.0 GB/s" in finding["evidence"]


def test_a_run_without_work_says_how_to_get_it(sandbox):
    run = job_of({"loop": (10, 10)}).write(sandbox.folder / "run")
    for options in ([ceilings_option(sandbox)], ["--by=roofline"]):
        assert "pwrwrap_work" in sandbox.run("pwrwrap-report", *options, run).stdout


def test_ceilings_of_another_cpu_are_refused_with_both_names(sandbox):
    run = three_loops().write(sandbox.folder / "run")
    (sandbox.folder / "out").write_text("kept")
    option = ceilings_option(sandbox, cpu_model="Xeon\x1b[31m")
    done = sandbox.run("pwrwrap-report", option, "-o", "out", run, check=False)
    assert done.returncode == 1 and "are of 'Xeon?[31m', but n0 has 'model'" in done.stderr
    assert (sandbox.folder / "out").read_text() == "kept"


def test_cpus_without_a_name_are_told_apart_by_their_ids(sandbox):
    job = three_loops()
    job.nodes[0] |= {"cpu_model": "", "cpu_id": "0x41-0xd4f"}
    assert regions_of(sandbox, job, cpu_model="0x41-0xd4f")["stream"]["bound"] == "memory"
    option = ceilings_option(sandbox, cpu_model="0x41-0xd0c")
    assert (
        "but n0 has '0x41-0xd4f'"
        in sandbox.run("pwrwrap-report", option, "run", check=False).stderr
    )


def test_a_file_may_be_written_by_hand_and_saved_on_windows(sandbox):
    text = '{"cpu_model": " Model ",\r\n"flops_per_second": 40000000000, "bytes_per_second": 2e10}'
    (sandbox.folder / "own.json").write_bytes(text.encode("utf-8-sig"))
    report = sandbox.report(three_loops().write(sandbox.folder / "run"), "--ceilings=own.json")
    assert report["regions"][1]["share_of_roof"] == approx(0.75)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "must be JSON"),
        ('{\n"cpu_model": "model",\n', "line 3"),
        ("[]", 'no "flops_per_second"'),
        (json.dumps(CEILINGS | {"flops_per_second": 40}), '"flops_per_second" must be a plain'),
        (json.dumps(CEILINGS | {"flops_per_second": "4e10"}), "must be a plain number"),
        (json.dumps(CEILINGS | {"bytes_per_second": {"l1": 1e11}}), 'no "memory"'),
        (json.dumps(CEILINGS | {"cpu_count": -1}), '"cpu_count" must be'),
        (json.dumps(CEILINGS | {"format_version": 2}), "newer pwrwrap"),
        (" " * 2_000_000, "too large"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused_with_its_cause(sandbox, text, cause):
    (sandbox.folder / "bad.json").write_text(text)
    done = sandbox.run("pwrwrap-report", "--ceilings=bad.json", "run", check=False)
    assert done.returncode == 1 and cause in done.stderr and "bad.json" in done.stderr


def test_the_page_plots_points_whose_areas_are_their_energies(sandbox, show):
    phases = {"stream": (40, 10), ODD_TEXTS[0].replace("/", ""): (10, 10)}
    stream, odd = phases
    job = job_of(phases).declare(stream, flop=60e9, byte=600e9).declare(odd, flop=300e9, byte=1e9)
    page = show(job.sample({"main": 1}), ceilings_option(sandbox))
    assert [(row["Code"], row["Bound by"]) for row in page.table("#roofline")] == [
        (stream, "memory"),
        (odd, "compute"),
    ]
    script = (
        "return [...document.querySelectorAll('#roofline .point')].map((n) => n.r.baseVal.value)"
    )
    assert page.run(script) == [18, 9]
    assert page.tooltip("#roofline .point")[-1] == "Bound by memory: 75% of its roof"
    page.click("#roofline .choice button", "Regions, in energy")
    assert page.run(script) == [18, 9]
    assert page.table("#work")[0]["Unit"] == "byte"
    page.visit_every_view()
