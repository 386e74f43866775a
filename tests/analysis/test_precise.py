"""IBS and PEBS, on made-up buffers. No test has seen the hardware."""

import struct

import pytest
from support.made_up_samples import DATA_SRC, EXACT_IP, HEAD, KERNEL, USER, MadeUpSamples
from support.requirements import need_feature
from support.source_sampling import functions_of, line_with

# The fields of union perf_mem_data_src.
NO_OPERATION, LOAD, STORE = 1, 2, 4
NO_LEVEL, HIT, MISS, L1, LFB, L2, L3, RAM, REMOTE_RAM, _, NEAR_CACHE, FAR_CACHE = (
    1 << bit for bit in range(12)
)


def source(bits, number, remote=0, operation=LOAD):
    return struct.pack("=Q", operation | bits << 5 | number << 33 | remote << 37)


NOT_A_LOAD = source(NO_LEVEL, 15, operation=NO_OPERATION)

# As arch/x86/events/amd/ibs.c and intel/ds.c give them, in new kernels and old ones.
LEVELS = {
    "l1": [source(HIT | L1, 1), source(HIT | L1, 0)],
    "fill_buffer": [source(HIT | LFB, 12)],
    "l2": [source(HIT | L2, 2)],
    "l3": [source(HIT | L3, 3), source(HIT | L3 | NEAR_CACHE, 11)],
    "other_cache": [source(HIT | FAR_CACHE, 11, 1), source(HIT | NEAR_CACHE, 3, 1)],
    "memory": [source(HIT | RAM, 13), source(HIT | RAM, 15)],
    "remote_memory": [source(HIT | REMOTE_RAM, 13, 1), source(HIT | REMOTE_RAM, 0)],
    "elsewhere": [source(0, 9)],
}
UNKNOWN_LEVELS = [source(MISS | L3, 3), source(NO_LEVEL, 15), source(HIT | L1, 1, 0, STORE)]


@pytest.fixture
def samples(sandbox):
    """The clock blames the instruction after the costly ones."""
    need_feature(sandbox, "HAVE_CAPSTONE")
    samples = MadeUpSamples(sandbox)
    samples.add_ticks(next=100)
    return samples


def shares_of(samples, report):
    joules = {row["offset"]: row["joules"] for row in report["instructions"]}
    whole = functions_of(report)["kernel"]["joules"]
    return {
        label: pytest.approx(joules[offset] / whole)
        for label, offset in samples.labels.items()
        if joules.get(offset)
    }


def loads_at(samples, report, label):
    return next(r["loads"] for r in report["instructions"] if r["offset"] == samples.labels[label])


def add_ibs(samples):
    samples.describe("ibs_op", {"type": 11})
    event = samples.event(11, 0, HEAD | DATA_SRC)
    samples.add(event, "load", 60, source(HIT | RAM, 13))
    samples.add(event, "multiply", 20, NOT_A_LOAD)
    samples.add(event, "scalar", 50, NOT_A_LOAD, USER)  # the processor could not tell the address
    samples.add(event, "scalar", 50, NOT_A_LOAD, KERNEL | EXACT_IP)
    return event


@pytest.mark.parametrize("kernel", [{"PARANOID": "1"}, {"NO_IBS_FILTER": "1"}], ids=["6.14", "6.2"])
def test_ibs_names_the_exact_instruction_and_line(sandbox, samples, kernel):
    add_ibs(samples)
    report = samples.record(**kernel)
    assert (report["sampling"]["method"], report["sampling"]["samples"]) == ("ibs", 100)
    assert shares_of(samples, report) == {"load": 0.75, "multiply": 0.25}
    function = functions_of(report)["kernel"]
    lines = {row["line"]: row["joules"] / function["joules"] for row in function["lines"]}
    assert lines[line_with(samples.source, "the vector line")] == pytest.approx(0.25)
    assert function["precise"] and function["loads"]["memory"] == 60
    text = sandbox.run("pwrwrap-report", "--function", "kernel", "run").stdout
    assert "by IBS, which names the exact" in text and "loads: 100% memory, of 60 sampled" in text


def test_each_level_is_told_from_the_data_source(samples):
    event = add_ibs(samples)
    for data in [*(data for each in LEVELS.values() for data in each), *UNKNOWN_LEVELS]:
        samples.add(event, "outer", 1, data)
    expected = {level: len(each) for level, each in LEVELS.items()}
    assert loads_at(samples, samples.record(), "outer") == expected


@pytest.mark.parametrize(("unit", "needs_aux"), [("cpu", False), ("cpu", True), ("cpu_core", True)])
def test_pebs_has_one_event_for_cycles_and_one_for_loads(samples, unit, needs_aux):
    files = {"type": 4, "caps/max_precise": 3, "events/mem-loads": "event=0xcd,umask=0x1,ldlat=3"}
    files |= {"format/event": "config:0-7", "format/umask": "config:8-15"}
    files |= {"format/ldlat": "config1:0-15"}
    samples.describe(unit, files)
    if needs_aux:
        samples.describe(unit, {"events/mem-loads-aux": "event=0x03,umask=0x82"})
        samples.event(4, 0x8203, HEAD)
    samples.add(samples.event(0, 0, HEAD), "multiply", 90)
    samples.add(samples.event(4, 0x1CD, HEAD | DATA_SRC), "load", 70, source(HIT | L2, 2))
    report = samples.record(PARANOID="1", **({"NEEDS_AUX": "1"} if needs_aux else {}))
    assert report["sampling"]["method"] == "pebs"
    assert shares_of(samples, report) == {"multiply": 1}
    assert loads_at(samples, report, "load")["l2"] == 70


@pytest.mark.parametrize(
    ("has_ibs", "options", "kernel", "reason"),
    [
        (False, [], {}, "has no IBS or PEBS"),
        (True, [], {"PARANOID": "1", "NO_IBS_FILTER": "1"}, "kernel.perf_event_paranoid=1"),
        (True, ["--events", "none"], {}, "--events"),
    ],
)
def test_it_falls_back_to_the_clock_and_says_why(samples, has_ibs, options, kernel, reason):
    if has_ibs:
        add_ibs(samples)
    report = samples.record(*options, **kernel)
    assert report["sampling"]["method"] == "clock" and reason in report["sampling"]["method_text"]
    assert shares_of(samples, report) == {"next": 1} and not functions_of(report)["kernel"]["loads"]


def test_a_few_precise_samples_do_not_outweigh_the_clock(sandbox, samples):
    samples.describe("ibs_op", {"type": 11})
    samples.add(samples.event(11, 0, HEAD | DATA_SRC), "load", 5, NOT_A_LOAD)
    assert shares_of(samples, samples.record()) == {"next": 1}
    text = sandbox.run("pwrwrap-report", "--function", "kernel", "run").stdout
    assert "IBS took too few samples" in " ".join(text.split())
