"""Each MPI call has its line, its bytes and its partners, in every language and under every MPI."""

import re
from collections import Counter, defaultdict
from pathlib import Path

import h5py
import pytest
from support.harness import calls_of, need, warnings_with


def source_lines(sandbox, name):
    return enumerate((sandbox.source / "tests/programs/sites" / name).read_text().splitlines(), 1)


def line_of(sandbox, comment):
    return next(n for n, text in source_lines(sandbox, "places.c") if f"/* {comment} */" in text)


def site_at(sandbox, report, comment):
    (site,) = (site for site in report["sites"] if site["line"] == line_of(sandbox, comment))
    return site


def bytes_by_line(report, file):
    found = defaultdict(lambda: (0, 0))
    for site in report["sites"]:
        assert site["file"].endswith(file), site
        sent, received = found[site["line"]]
        found[site["line"]] = (sent + site["sent_bytes"], received + site["received_bytes"])
    return found


def assert_bytes_as_commented(sandbox, report, name):
    found = bytes_by_line(report, name)
    comments = {n: re.search(r"[!/] (\d+) (\d+)$", text) for n, text in source_lines(sandbox, name)}
    expected = {n: (int(match[1]), int(match[2])) for n, match in comments.items() if match}
    assert expected and {n: found.get(n) for n in expected} == expected
    assert not warnings_with(report, "bytes")


def assert_sites_divide_the_phases(report):
    for key in ("calls", "seconds", "joules"):
        of_sites, of_phases = Counter(), Counter()
        for site in report["sites"]:
            of_sites[site["call"]] += site[key]
        for phase in report["phases"]:
            if phase["call"] and phase["region"] != "(paused)":
                of_phases[phase["call"]] += phase[key]
        for call in of_sites.keys() | of_phases.keys():
            assert of_sites[call] == pytest.approx(of_phases[call], rel=1e-9, abs=1e-12), call


def matrix(report, kind, name="rank_matrix"):
    cells = [cell for cell in report[name] if cell["kind"] == kind]
    return {(cell["from"], cell["to"]): (cell["messages"], cell["bytes"]) for cell in cells}


def test_the_bytes_of_every_family_of_calls(sandbox, mpi):
    sandbox.env["OMPI_MCA_osc"] = "sm"  # Open MPI 4.1's default crashes in MPI_Compare_and_swap
    done = sandbox.wrap(sandbox.compile("sites/bytes.c", mpi), "everything", mpi=mpi, ranks=3)
    expected = defaultdict(lambda: (0, 0))
    for line, sent, received in (map(int, text.split()) for text in done.stdout.splitlines()):
        expected[line] = (expected[line][0] + sent, expected[line][1] + received)
    report = sandbox.report()
    found = bytes_by_line(report, "bytes.c")
    assert len(expected) > 40 and {line: found.get(line) for line in expected} == expected
    assert all(found[line] == (0, 0) for line in found.keys() - expected.keys())
    assert not warnings_with(report, "bytes")
    assert_sites_divide_the_phases(report)


def test_partners_are_world_ranks(sandbox, mpi):
    report = sandbox.profile(sandbox.compile("sites/bytes.c", mpi), "partners", mpi=mpi, ranks=3)
    ring = {(0, 1): (2, 200), (1, 2): (2, 400), (2, 0): (2, 600)}
    assert matrix(report, "direct") == ring | {(1, 0): (1, 50)}
    assert matrix(report, "collective") == {
        (0, 1): (1, 8),
        (0, 2): (3, 3000),
        (1, 0): (4, 80 + 3000),
        (1, 2): (3, 3000),
        (2, 0): (5, 7 + 80 + 3000),
        (2, 1): (3, 7 + 8 + 80),
    }
    assert matrix(report, "direct", "node_matrix") == {(0, 0): (7, 1250)}
    assert matrix(report, "collective", "node_matrix") == {(0, 0): (19, 12270)}


def test_bytes_are_exact_while_counts_partners_and_derived_types_change(sandbox, mpi):
    done = sandbox.wrap(sandbox.compile("sites/bytes.c", mpi), "shuffled", mpi=mpi, ranks=1)
    sent, received, spread = map(int, done.stdout.split())
    report = sandbox.report()
    found = {
        site["call"]: (site["calls"], site["sent_bytes"], site["received_bytes"])
        for site in report["sites"]
    }
    assert found["MPI_Sendrecv"] == (100000, sent, received)
    assert found["MPI_Bcast"] == (100000, spread, 0)
    assert matrix(report, "direct")[0, 0][1] == sent


def test_one_site_keeps_its_neighbours_and_sizes_apart(sandbox, mpi):
    report = sandbox.profile(sandbox.compile("sites/bytes.c", mpi), "neighbours_in_turn", mpi=mpi)
    assert matrix(report, "direct") == {
        (sender, receiver): (100, 250 * 10**receiver) for sender in (0, 1) for receiver in (0, 1)
    }
    (site,) = (site for site in report["sites"] if site["call"] == "MPI_Isend")
    assert [size["messages"] for size in site["sizes"]] == [50, 100, 50, 50, 100, 50]


def test_invalid_arguments_fail_as_without_pwrwrap_and_have_no_bytes(sandbox, mpi):
    command = [sandbox.compile("sites/bytes.c", mpi), "invalid"]
    bare = sandbox.run(*sandbox.launcher(mpi, 1), *command).stdout
    assert sandbox.wrap(*command, mpi=mpi, ranks=1).stdout == bare and len(bare.split()) == 10
    report = sandbox.report()
    assert sum(site["messages"] for site in report["sites"]) == 0 and not report["rank_matrix"]
    assert_sites_divide_the_phases(report)


def test_threads_share_a_site_and_lose_no_byte(sandbox, mpi):
    report = sandbox.profile(sandbox.compile("sites/bytes.c", mpi), "threads", mpi=mpi, ranks=1)
    (site,) = (site for site in report["sites"] if site["call"] == "MPI_Sendrecv")
    assert (site["calls"], site["bytes"], site["received_bytes"]) == (60000, 480000, 960000)
    assert matrix(report, "direct") == {(0, 0): (60000, 480000)}


@pytest.mark.parametrize(
    "flag", ["-DHEADER", "-DMODULE", "-DF08", "-fsecond-underscore", "-fno-underscoring"]
)
def test_fortran(sandbox, mpi, flag):
    if flag.startswith("-f") and mpi == "mpich":
        pytest.skip("MPICH's own mpif.h needs the default names")
    flags = [flag, "-fallow-argument-mismatch", "-ffree-line-length-none"]
    report = sandbox.profile(sandbox.compile("sites/bytes.F90", mpi, *flags), mpi=mpi)
    assert_bytes_as_commented(sandbox, report, "bytes.F90")
    assert matrix(report, "direct") == {(0, 1): (6, 264), (1, 0): (1, 24)}


@pytest.mark.parametrize("flag", ["-O0", "-O2"])
def test_cxx_bindings(sandbox, mpi, flag):
    report = sandbox.profile(sandbox.compile("sites/bindings.cpp", mpi, flag), mpi=mpi)
    assert_bytes_as_commented(sandbox, report, "bindings.cpp")
    assert {site["function"] for site in report["sites"]} == {"main"}


@pytest.mark.parametrize("order", ["after", "before"])
def test_sites_are_the_programs_beside_another_tool(sandbox, order):
    tool = sandbox.compile("mpi/pmpi_tool.c", "openmpi", "-shared", "-fPIC")
    if order == "after":
        command = ["env", f"LD_PRELOAD={tool}", "pwrwrap", "-o", "run"]
    else:
        command = ["pwrwrap", "-o", "run", "env", f"LD_PRELOAD={tool}:{sandbox.preload}"]
    sandbox.run(*sandbox.launcher(ranks=1), *command, sandbox.compile("mpi/calls.c"), "barriers")
    (site,) = (site for site in sandbox.report()["sites"] if site["call"] == "MPI_Barrier")
    assert (site["function"], site["calls"]) == ("barriers", 3)


def test_three_receives_are_three_sites_whose_names_outlast_the_program(sandbox):
    program = sandbox.compile("sites/places.c", "openmpi", "-O2", "-DSHORT")
    seconds = map(float, sandbox.wrap(program, "three_receives").stdout.split())
    report = sandbox.report()
    for comment, expected in zip(("first", "second", "third"), seconds):
        site = site_at(sandbox, report, comment)
        assert (site["call"], site["function"]) == ("MPI_Recv", "three_receives")
        assert (site["module"], site["calls"], site["bytes"]) == ("places", 1, 4)
        assert site["seconds"] == pytest.approx(expected, rel=0.1, abs=0.02)
        assert site["joules_error"] > 0
    assert site_at(sandbox, report, "send")["calls"] == 3  # though the loop may be unrolled
    assert_sites_divide_the_phases(report)
    for rank in report["ranks"]:
        calls = Counter()
        for part in rank["sites"]:
            calls[report["sites"][part["site"]]["call"]] += part["calls"]
        assert calls == calls_of(rank)

    text = sandbox.run("pwrwrap-report", "--by", "site", "run").stdout
    assert f"MPI_Recv at places.c:{line_of(sandbox, 'second')} in three_receives\n" in text
    assert max(map(len, text.splitlines())) <= 80
    program.unlink()
    sandbox.run("pwrwrap-merge", "run")
    assert sandbox.report()["sites"] == report["sites"]
    (sandbox.folder / "run/job.h5").unlink()
    nameless = [site for site in sandbox.report()["sites"] if site["call"] == "MPI_Recv"]
    assert [(site["function"][:9], site["line"]) for site in nameless] == [("places+0x", None)] * 3


def test_sizes_are_exact_in_a_hot_loop_and_leave_out_a_pause(sandbox):
    report = sandbox.profile(
        sandbox.compile("sites/places.c", "openmpi", "-DSHORT"), "sizes", ranks=1
    )
    site = site_at(sandbox, report, "echo")
    assert (site["calls"], site["bytes"], site["received_bytes"]) == (100000, 450000, 6400000)
    assert [tuple(size.values()) for size in site["sizes"]] == [
        (0, 0, 10000, 0),
        (1, 1, 10000, 10000),
        (2, 3, 20000, 50000),
        (4, 7, 40000, 220000),
        (8, 15, 20000, 170000),
    ]
    assert matrix(report, "direct") == {(0, 0): (100000, 450000)}
    assert_sites_divide_the_phases(report)
    text = sandbox.run("pwrwrap-report", "--by", "size", "run").stdout
    assert re.search(r"^4-7 B +40000 +220 kB  MPI_Sendrecv at places.c:\d+ in echo$", text, re.M)


def test_sites_beyond_the_limit_are_pooled(sandbox):
    report = sandbox.profile(sandbox.compile("sites/places.c", "openmpi", "-O0"), "crowd", ranks=1)
    assert site_at(sandbox, report, "echo")["bytes"] == 4500
    assert site_at(sandbox, report, "after the regions")["calls"] == 1
    named, pooled = sorted(
        (site for site in report["sites"] if site["call"] == "MPI_Bcast"),
        key=lambda s: not s["line"],
    )
    assert pooled["function"] == "(other sites)" and 900 < pooled["calls"] < 1100
    assert named["bytes"] + pooled["bytes"] == 8000
    assert_sites_divide_the_phases(report)


def test_the_call_in_which_a_rank_was_killed_has_its_time(sandbox):
    program = sandbox.compile("sites/places.c", "openmpi", "-DSHORT")
    sandbox.wrap(program, "stuck", mpi=None, check=False)
    report = sandbox.report()
    assert site_at(sandbox, report, "stuck")["seconds"] > 0.1


def in_a_large_world(sandbox, library):
    source = sandbox.source / "tests/programs/sites/large_world.c"
    sandbox.run(need("cc"), "-shared", "-fPIC", "-DLIBRARY", source, "-o", library)
    sandbox.run("cc", source, f"./{library}", "-o", "app")
    return sandbox.profile("./app", mpi=None)


def test_partners_beyond_the_limit_share_blocks_but_a_large_message_keeps_its_own(sandbox):
    in_a_large_world(sandbox, "libmpi_abi.so")
    with h5py.File(sandbox.folder / "run/rank-0.h5") as file:
        rows = [tuple(map(int, row)) for row in file["rank/partners"]]
    direct = {row[1:4]: row[4:] for row in rows if row[0] == 1}
    assert len(direct) < 800 and sum(size for _, size in direct.values()) == 1000000 + 4 * 5000
    assert direct[7, 1, 1] == (1, 4) and direct[4000, 1, 1] == (1, 1000000)
    assert direct[4000, 1, 32] == (32, 128) and direct[4992, 1, 8] == (8, 32)
    collective = [row[1:] for row in rows if row[0] == 3]
    assert collective == [(0, 2, 2500, 2500, 25000), (-1, 0, 50, 50, 150)]


def test_an_unknown_abi_has_sites_without_bytes_and_a_warning(sandbox):
    report = in_a_large_world(sandbox, "libunknown.so")
    assert {site["call"]: site["bytes"] for site in report["sites"]}["MPI_Bcast"] == 0
    assert warnings_with(report, "the bytes of some MPI calls are missing")


def test_lammps_sends_what_open_mpi_counts(sandbox):
    melt = Path("/usr/share/lammps/examples/melt/in.melt")
    if not melt.exists():
        pytest.skip(f"{melt} is not installed")
    for name, value in {"enable": "2", "enable_output": "3", "filename": "counted"}.items():
        sandbox.env[f"OMPI_MCA_pml_monitoring_{name}"] = value
    (sandbox.folder / "in").write_text(re.sub(r"(?m)^run\s.*", "run 40", melt.read_text()))
    report = sandbox.profile(need("lmp"), "-log", "none", "-in", "in")
    text = "".join(path.read_text() for path in sandbox.folder.glob("counted.*.prof"))
    if not text:
        pytest.skip("this Open MPI has no monitoring")
    rows = [
        map(int, row) for row in re.findall(r"^E\t(\d+)\t(\d+)\t(\d+) bytes\t(\d+)", text, re.M)
    ]
    assert matrix(report, "direct") == {(a, b): (count, size) for a, b, size, count in rows} != {}
    assert "small-messages" not in [finding["kind"] for finding in report["findings"]]


def test_a_real_flood_is_found(sandbox):
    report = sandbox.profile(
        sandbox.compile("sites/places.c", "openmpi", "-DSHORT"), "flood", ranks=1
    )
    (finding,) = (finding for finding in report["findings"] if finding["kind"] == "small-messages")
    assert f"places.c:{line_of(sandbox, 'echo')} in echo sends 1000000" in finding["evidence"]
