"""--sample-source, --delay and --duration, with real samples of real programs."""

import os
import shutil
import signal

import h5py
import pytest
from support.browser import browser  # noqa: F401
from support.harness import calls_of, need, phases_of, wait_until, warnings_with
from support.source_sampling import (
    FLAGS,
    functions_of,
    line_with,
    metered,
    need_openmp,
    phase_key,
    profile,
    record,
    report_of,
)


@pytest.fixture
def program(sandbox):
    return sandbox.compile("functions/functions.c", "openmpi", *FLAGS)


def test_work_in_a_known_ratio_gets_energy_in_that_ratio(sandbox, program):
    functions = functions_of(profile(sandbox, "--sample-rate", "1999", program, "steps", 60))
    heavy, light = functions["heavy"], functions["light"]
    assert heavy["joules"] / (heavy["joules"] + light["joules"]) == pytest.approx(0.75, abs=0.03)
    assert functions["folded_in"]["joules"] == pytest.approx(light["joules"], rel=0.15)
    source = sandbox.source / "tests/programs/functions/functions.c"
    assert (heavy["module"], heavy["file"]) == ("functions", str(source))
    assert heavy["line"] == line_with(source, "void heavy(")
    for name in ("heavy", "folded_in"):
        hottest = max(functions[name]["lines"], key=lambda line: line["joules"])
        assert hottest["line"] == line_with(source, f"the line of {name}")


def test_a_hot_and_a_cool_function_get_their_own_watts(sandbox, program):
    counter = metered(sandbox)
    record(sandbox, "--interval", "10", program, "draw", counter)
    functions = functions_of(report_of(sandbox))
    for name, watts in (("hot", 40), ("cool", 15)):
        assert functions[name]["fitted"]
        found = functions[name]["joules"] / functions[name]["seconds"]
        assert found == pytest.approx(
            watts, abs=2
        )  # on a busy machine; functions_test.c asks for more
    flat = functions_of(report_of(sandbox, "--model", "cpu-time"))
    assert flat["cool"]["joules"] > 0.8 * flat["hot"]["joules"] and not flat["cool"]["fitted"]


def test_samples_belong_to_their_phase_however_short(sandbox, mpi):
    program = sandbox.compile("functions/functions.c", mpi, *FLAGS)
    # The calls spend under 10 ms in libmpi, which the default rate can miss by chance.
    report = profile(sandbox, "--sample-rate", "4999", program, "brief", mpi=mpi, ranks=1)
    functions = functions_of(report)
    assert [phase_key(share) for share in functions["heavy"]["phases"]] == [("a;b", None)]
    assert [phase_key(share) for share in functions["light"]["phases"]] == [(None,)]
    in_mpi = [row for row in report["ranks"][0]["functions"] if row["call"] == "MPI_Allreduce"]
    assert any("libmpi" in (row["module"] or "") for row in in_mpi)
    assert calls_of(report["ranks"][0])["MPI_Allreduce"] == 1000000
    assert max(thread["mpi_seconds"] for thread in report["ranks"][0]["threads"]) > 0
    assert "\n[a:b];" in "\n" + sandbox.run("pwrwrap-report", "--format", "folded", "run").stdout


def test_a_long_interval_loses_no_samples(sandbox, program):
    report = profile(sandbox, "--interval", "5000", program, "brief", mpi="openmpi", ranks=1)
    assert report["sampling"]["lost_samples"] < 0.05 * report["sampling"]["samples"]
    assert [phase_key(row) for row in functions_of(report)["heavy"]["phases"]] == [("a;b", None)]


def test_short_lived_threads_and_children_are_sampled(sandbox, program):
    report = profile(sandbox, "sh", "-c", f"'{program}' offspring; true")
    functions = functions_of(report)
    assert functions["light"]["seconds"] == pytest.approx(functions["heavy"]["seconds"], rel=0.35)
    threads = [row for row in report["ranks"][0]["threads"] if row["work_seconds"] > 0.008]
    assert len(threads) >= 11 and "mayfly" in {thread["name"] for thread in threads}


def test_it_works_with_the_preloaded_library_alone(sandbox, program):
    record(sandbox, "true")
    shutil.rmtree(sandbox.folder / "run")
    settings = [f"LD_PRELOAD={sandbox.preload}", "PWRWRAP_SAMPLE_SOURCE=1", "PWRWRAP_OUTPUT=run"]
    sandbox.run(*sandbox.launcher(ranks=1), "env", *settings, program, "brief")
    assert {"heavy", "light"} <= functions_of(report_of(sandbox)).keys()


def test_no_signal_reaches_the_program(sandbox, program):
    assert "light" in functions_of(profile(sandbox, program, "unsignalled"))


def test_time_in_the_kernel_is_not_given_to_other_functions(sandbox, program):
    functions = functions_of(profile(sandbox, program, "in_kernel"))
    unseen = functions.get("[kernel]") or functions["(not sampled)"]
    assert unseen["seconds"] == pytest.approx(0.5, rel=0.25)
    assert functions["light"]["joules"] < 0.6 * unseen["joules"]


def test_where_perf_is_denied_it_says_so_and_records_the_rest(sandbox, program):
    denied = sandbox.compile("stand_ins/deny_perf.c", None, compiler="cc")
    done = sandbox.run(denied, "pwrwrap", "-o", "run", "--sample-source", program, "steps", 3)
    assert "kernel.perf_event_paranoid=2" in done.stderr.partition("Total")[0]
    report = sandbox.report()
    assert warnings_with(report, "--sample-source cannot use perf_event_open: permission denied")
    assert report["job"]["complete"] and report["ranks"][0]["joules"] > 0
    assert "functions" not in report


def test_without_the_flag_nothing_is_sampled(sandbox, program):
    assert "functions" not in sandbox.profile(program, "steps", 3, mpi=None)
    with h5py.File(sandbox.folder / "run/rank-0.h5") as file:
        assert "stack_hits" not in file["rank"] and "samples" not in file["node/socket-0/intervals"]


def test_a_killed_program_keeps_its_functions(sandbox, program):
    record(sandbox, "true")
    shutil.rmtree(sandbox.folder / "run")
    job = sandbox.start("pwrwrap", "-o", "run", "--sample-source", program, "endless")
    wait_until(
        lambda: any(
            os.fsencode(program) + b"\0build-id" in spool.read_bytes()
            for spool in sandbox.folder.glob("run/*.spool")
        )
    )
    job.send_signal(signal.SIGKILL)
    sandbox.finish(job, check=False)
    report = report_of(sandbox)
    assert not report["job"]["complete"] and report["functions"][0]["function"] == "light"


def test_folded_stacks_have_callers_and_add_up(sandbox, program):
    report = profile(sandbox, program, "steps", 20)
    lines = sandbox.run("pwrwrap-report", "--format", "folded", "run").stdout.splitlines()
    stacks = {line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) for line in lines}
    total_uj = sum(int(line.rpartition(" ")[2]) for line in lines)
    assert total_uj == pytest.approx(report["job"]["rank_joules"] * 1e6, abs=len(lines))
    assert any(stack.endswith(";main;run_scenario;steps;step;folded_in") for stack in stacks)
    assert max(stacks, key=stacks.get).endswith(";heavy")


def test_the_text_report_has_functions_lines_and_threads(sandbox, program):
    record(sandbox, program, "steps", 20)
    line = line_with(sandbox.source / "tests/programs/functions/functions.c", "the line of heavy")
    assert "\nheavy " in sandbox.run("pwrwrap-report", "run").stdout
    for by, text in (
        ("function", "\nfolded_in "),
        ("line", f"\nfunctions.c:{line} "),
        ("thread", "Spinning"),
    ):
        table = sandbox.run("pwrwrap-report", "--by", by, "run").stdout
        assert text in table
        assert all(
            len(row) <= 80
            for row in table.splitlines()
            if not row.startswith(("Command", "Warning"))
        )


def test_the_page_has_a_flame_graph_and_the_source_as_text(sandbox, browser):  # noqa: F811
    text = '"</script><img src=x onerror=alert(1)>"'
    source = sandbox.folder / "<b>.c"
    source.write_text(
        '#include "burn.h"\n'
        f"OWN_FUNCTION void inner(void)\n{{\n    BURN(200000); (void){text};\n}}\n"
        "int main(void)\n{\n    inner();\n    BURN(100000);\n}\n"
    )
    headers = f"-I{sandbox.source}/tests/programs/functions"
    record(sandbox, sandbox.compile(str(source), None, headers, "-O0", compiler="cc"))
    sandbox.run("pwrwrap-report", "--format", "html", "-o", "page.html", "run")
    page = browser.open(sandbox.folder / "page.html")
    script = """return Object.fromEntries([...document.querySelectorAll(".flames .inset")]
        .map((node) => [node.textContent, node.previousSibling.getBBox().width]))"""
    widths = page.run(script)
    assert widths["inner"] / widths["main"] == pytest.approx(2 / 3, abs=0.12)
    page.actions().click(page.find(".flames .inset", "inner")).perform()
    assert page.run(script)["inner"] == widths["All ranks"]
    assert any(text in cell for cell in page.texts(".listing td"))
    assert page.texts("#functions td")[:3] == ["inner", "<b>", "<b>.c:2"]
    assert len(page.table("#threads")) == 1


def hybrid(sandbox, *flags):
    output = sandbox.folder / "hybrid"
    source = sandbox.source / "examples/hybrid.c"
    sandbox.run(need("mpicc.openmpi"), "-O2", "-g", "-fopenmp", source, "-o", output, *flags)
    sandbox.env |= {"OMP_NUM_THREADS": "2", "OMPI_MCA_hwloc_base_binding_policy": "none"}
    return output


def imbalances(report):
    return [finding for finding in report["findings"] if finding["kind"] == "thread-imbalance"]


def openmp_threads(report):
    return [thread for thread in report["ranks"][0]["threads"] if thread["openmp"]]


@pytest.fixture(params=["gcc", "clang"])
def spinning_openmp(sandbox, request):
    need_openmp(sandbox, request.param)
    sandbox.env |= {"OMPI_CC": need(request.param), "OMP_WAIT_POLICY": "active"}


def test_the_work_of_threads_agrees_with_their_own_clocks(sandbox, spinning_openmp):
    program = sandbox.compile("functions/uneven.c", "openmpi", "-fopenmp", *FLAGS)
    printed = record(sandbox, "--sample-rate", "1999", program).stdout
    found = [thread["work_seconds"] for thread in openmp_threads(report_of(sandbox))]
    assert found == pytest.approx([float(seconds) for seconds in printed.split()], rel=0.15)


def test_the_hybrid_example_shows_its_imbalance(sandbox, spinning_openmp):
    report = profile(sandbox, hybrid(sandbox), 100, mpi="openmpi", ranks=1)
    first, second = openmp_threads(report)
    # Three times the work, but a CPU that shares its core can run at half the speed of the other.
    assert second["work_seconds"] > 1.3 * first["work_seconds"]
    assert first["spin_joules"] > 0 and first["spin_seconds"] > 0
    line = line_with(sandbox.source / "examples/hybrid.c", "#pragma omp")
    region = functions_of(report)[f"potential (OpenMP region at line {line})"]
    assert (region["kind"], region["line"]) == ("parallel region", line)
    assert any(row["kind"] == "openmp runtime" for row in report["functions"])
    (finding,) = imbalances(report)
    assert finding["ranks"] == [0] and "uneven" in finding["title"]


def test_the_first_thread_stays_first_when_ids_wrap_around(sandbox):
    record(sandbox, hybrid(sandbox), 10, mpi="openmpi", ranks=1)
    with h5py.File(sandbox.folder / "run/rank-0.h5", "r+") as file:
        pid, threads = file["rank"].attrs["pid"], file["rank/threads"][:]
        for row in (threads["tid"] != pid).nonzero()[0]:
            threads["tid"][row] = 2 + row
        file["rank/threads"][...] = threads
    (sandbox.folder / "run/job.h5").unlink(missing_ok=True)
    tids = [thread["tid"] for thread in sandbox.report()["ranks"][0]["threads"]]
    assert tids[0] == pid and len(tids) > 1 and tids[1:] == sorted(tids[1:])


@pytest.mark.parametrize(("arguments", "count"), [((), 1), (("even",), 0)])
def test_sleeping_threads_are_judged_by_their_work(sandbox, arguments, count):
    sandbox.env["OMP_WAIT_POLICY"] = "passive"
    report = profile(sandbox, hybrid(sandbox), 40, *arguments, mpi="openmpi")
    assert len(imbalances(report)) == count


@pytest.mark.parametrize("sampled", [False, True])
def test_a_window_counts_the_rest_as_paused(sandbox, program, sampled):
    run = record if sampled else type(sandbox).wrap
    window = ["--delay", "1s", "--duration", "0.4"]
    calls = int(run(sandbox, *window, program, "stages", mpi="openmpi", ranks=1).stdout)
    report = report_of(sandbox) if sampled else sandbox.report()
    (rank,) = report["ranks"]
    phases = phases_of(rank)
    inside = sum(phase["seconds"] for phase in rank["phases"] if phase["region"] != "(paused)")
    assert inside == pytest.approx(0.4, abs=0.15)
    assert sum(phase["seconds"] for phase in rank["phases"]) == pytest.approx(
        rank["seconds"], rel=0.02
    )
    assert calls_of(rank)["MPI_Barrier"] == calls > phases["(paused)", "MPI_Barrier"]["calls"] > 0
    assert ("(paused)", "MPI_Finalize") in phases and ("MPI_Finalize",) not in phases
    if sampled:
        functions = functions_of(report)
        assert "heavy" in functions and "light" not in functions
        assert functions["(paused)"]["joules"] > functions["heavy"]["joules"]


def test_a_delay_longer_than_the_run_is_pointed_out(sandbox):
    sandbox.env["PWRWRAP_DELAY"] = "60"
    report = sandbox.profile("true", mpi=None)
    assert warnings_with(report, "ended before --delay")
    assert [phase["region"] for phase in report["phases"]] == ["(paused)"]


@pytest.mark.parametrize(
    "option", ["--delay=-1", "--delay=1,5", "--duration=0", "--duration=nan", "--sample-rate=1e6"]
)
def test_a_bad_value_is_refused_by_name(sandbox, option):
    done = sandbox.wrap(option, "true", mpi=None, check=False)
    assert done.returncode == 125 and option.split("=")[0] + ":" in done.stderr
