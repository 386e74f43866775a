"""Whole stacks without frame pointers, and the energy of modules, with real samples."""

import csv
import json
from collections import Counter
from pathlib import Path

import h5py
import pytest
from support.harness import need, warnings_with
from support.requirements import need_feature
from support.source_sampling import functions_of, profile, record, report_of

CUT, UNSAMPLED = "(stack cut)", "(callers not sampled)"


def build(sandbox, *flags, mpi="openmpi"):
    return sandbox.compile(
        "functions/stacks.c", mpi, "-D_GNU_SOURCE", "-O2", "-fomit-frame-pointer", *flags, "-lm"
    )


def stacks_of(sandbox):
    """Joules by the tuple of a stack's names."""
    stacks = Counter()
    for line in sandbox.run("pwrwrap-report", "--format", "folded", "run").stdout.splitlines():
        names, _, microjoules = line.rpartition(" ")
        stacks[tuple(names.split(";"))] += int(microjoules) / 1e6
    return stacks


def joules_with(stacks, *names):
    return sum(joules for stack, joules in stacks.items() if set(names) <= set(stack))


@pytest.mark.parametrize("rate", [397, 4999])
def test_a_function_is_divided_among_its_callers(sandbox, rate):
    """At the higher rate most samples have no stack, and take after those that have."""
    report = profile(sandbox, "--sample-rate", rate, build(sandbox), "two_callers")
    stacks, sampling = stacks_of(sandbox), report["sampling"]
    leaf = functions_of(report)["leaf"]["total_joules"]
    assert joules_with(stacks, "main", "two_callers", "leaf") > 0.95 * leaf
    assert joules_with(stacks, "thrice") / leaf == pytest.approx(0.75, abs=0.15)
    assert sum(stacks.values()) == pytest.approx(report["job"]["rank_joules"], rel=1e-3)
    assert 0 < sampling["stacks"] <= sampling["samples"] * min(1, 1000 / rate)
    assert not warnings_with(report, "cut")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_stacks_lead_through_signals_libraries_and_realigned_frames(sandbox, compiler):
    sandbox.env["OMPI_CC"] = need(compiler)
    record(sandbox, build(sandbox), "hard")
    stacks = stacks_of(sandbox)
    for name in ("realigned", "on_signal", "in_libraries", "in_thread"):
        assert joules_with(stacks, name) > 0 and joules_with(stacks, name, CUT) == 0
    assert joules_with(stacks, "on_signal") == joules_with(stacks, "on_signal", "signalled", "main")
    assert joules_with(stacks, "[vdso]", "in_libraries") >= 0.7 * joules_with(stacks, "[vdso]")
    assert joules_with(stacks, "leaf", CUT) == 0


@pytest.mark.parametrize("scenario", ["large_frame", "too_deep"])
def test_a_stack_that_is_cut_is_marked(sandbox, scenario):
    report = profile(sandbox, build(sandbox), scenario)
    leaf = functions_of(report)["leaf"]["total_joules"]
    assert joules_with(stacks_of(sandbox), CUT, "thrice", "leaf") == pytest.approx(leaf, rel=1e-3)
    assert report["sampling"]["cut_joules"] >= leaf * (1 - 1e-9)
    assert warnings_with(report, "in stacks that are cut")


def test_frame_pointers_lead_past_a_large_frame(sandbox):
    report = profile(sandbox, build(sandbox, "-fno-omit-frame-pointer"), "large_frame")
    leaf = functions_of(report)["leaf"]["total_joules"]
    found = joules_with(stacks_of(sandbox), "main", "large_frame", "thrice", "leaf")
    assert found == pytest.approx(leaf, rel=1e-3)


def test_samples_inside_mpi_keep_their_callers(sandbox, mpi):
    record(sandbox, build(sandbox, mpi=mpi), "in_mpi", mpi=mpi)
    stacks = {s: j for s, j in stacks_of(sandbox).items() if not s[-1].startswith("(")}
    waited = joules_with(stacks, "[MPI_Barrier]") - joules_with(stacks, "[MPI_Barrier]", UNSAMPLED)
    found = joules_with(stacks, "[MPI_Barrier]", "main", "in_mpi", "wait_for_partner")
    assert found > 0.95 * waited > 0
    assert joules_with(stacks, "[MPI_Barrier]", "pw_call_carefully") < 0.1 * waited


def test_lammps_is_unwound_to_its_input_loop(sandbox):
    melt = Path("/usr/share/lammps/examples/melt/in.melt")
    if not melt.exists():
        pytest.skip(f"{melt} is not installed")
    report = profile(sandbox, need("lmp"), "-log", "none", "-in", melt)
    costliest = next(row for row in report["functions"] if "PairLJCut" in row["function"])
    found = joules_with(stacks_of(sandbox), "LAMMPS_NS::Input::file()", costliest["function"])
    assert found == pytest.approx(costliest["total_joules"], rel=1e-3)
    assert not warnings_with(report, "cut")
    folded = sandbox.run("pwrwrap-report", "--format=folded", "run").stdout
    # The loader's first instructions have no unwind table, but a stack that reaches them is whole.
    assert folded.count("(stack cut);ld-linux") <= folded.count("ld-linux") // 2


def test_a_sampled_counter_is_divided_among_functions(sandbox):
    need_feature(sandbox, "HAVE_LIBPFM")
    profile(sandbox, "--events", "page-faults:period=20", build(sandbox), "page_faults")
    with h5py.File(sandbox.folder / "run/job.h5") as file:
        names = file["functions"]["name"]
        counts = {names[row["function"]]: row["count"] for row in file["function_counts"][:]}
    assert [counts[b"touch_many"], counts[b"touch_few"]] == pytest.approx([3000, 1000], rel=0.1)


def test_modules_add_up_in_every_format(sandbox):
    program = build(sandbox)
    report = profile(sandbox, program, "hard")
    modules = {row["module"]: row for row in report["modules"]}
    assert sum(row["joules"] for row in modules.values()) == pytest.approx(
        report["job"]["rank_joules"]
    )
    own = [row for row in report["functions"] if row["module"] == "stacks"]
    assert modules["stacks"]["joules"] == pytest.approx(sum(row["joules"] for row in own))
    assert modules["stacks"]["joules_error"] <= sum(row["joules_error"] for row in own) * 1.000001
    assert modules["stacks"]["total_joules"] > modules["stacks"]["joules"]
    assert (modules["stacks"]["path"], modules["stacks"]["detail"]) == (str(program), "lines")

    narrowed = ["pwrwrap-report", "--rank", "0", "run"]
    text = sandbox.run(*narrowed, "--by", "module").stdout
    assert "\nstacks " in text and "callees" not in text and text.count("%\n") >= 1
    rows = json.loads(sandbox.run(*narrowed, "--format", "json").stdout)["modules"]
    assert {row["total_joules"] for row in rows} == {None}

    text = sandbox.run("pwrwrap-report", "--by", "module", "run").stdout
    assert "\nstacks " in text and max(map(len, text.splitlines())) <= 80
    table = sandbox.run("pwrwrap-report", "--format", "csv", "--by", "module", "run").stdout
    rows = {row["module"]: float(row["joules"]) for row in csv.DictReader(table.splitlines())}
    assert rows == pytest.approx({name: row["joules"] for name, row in modules.items()})

    (sandbox.folder / "run").rename(sandbox.folder / "before")
    record(sandbox, program.rename(sandbox.folder / "renamed"), "large_frame")
    after = {row["module"]: row["joules"] for row in report_of(sandbox)["modules"]}
    compared = json.loads(sandbox.run("pwrwrap-compare", "-f", "json", "before", "run").stdout)
    changes = {row["name"]: row["joules"] for row in compared["comparisons"][0]["modules"]}
    assert changes["stacks"]["after"] == pytest.approx(after["renamed"])
