"""Every call is counted exactly once, in every language and under every MPI."""

import re
import sys

import pytest
from support.harness import calls_of, need

LIFE = {"MPI_Init": 1, "MPI_Finalize": 1}
BARRIERS = LIFE | {"MPI_Barrier": 3}


def assert_calls(report, expected, ranks=2):
    assert report["job"]["complete"]
    assert [calls_of(rank) for rank in report["ranks"]] == [expected] * ranks


def once(names):
    return {f"MPI_{name}": 1 for name in names.split()}


def test_c_calls_of_every_family(sandbox, mpi):
    expected = LIFE | {"MPI_Win_fence": 2}
    expected |= once("Irecv Isend Waitall Sendrecv Iallreduce Wait Cart_create Neighbor_allgather")
    expected |= once("Comm_free Win_allocate Put Win_free")
    expected |= once("File_open File_write_at_all File_get_size File_close")
    assert_calls(
        sandbox.profile(sandbox.compile("mpi/calls.c", mpi), "families", mpi=mpi), expected
    )


def test_large_counts_and_persistent_collectives(sandbox):
    report = sandbox.profile(sandbox.compile("mpi/calls.c", "mpich"), "mpi4", mpi="mpich")
    assert_calls(report, LIFE | once("Allreduce Barrier_init Start Wait Request_free"))


def test_a_session_without_mpi_init(sandbox):
    report = sandbox.profile(sandbox.compile("mpi/calls.c", "mpich"), "session", mpi="mpich")
    assert_calls(
        report, once("Session_init Comm_create_from_group Barrier Comm_free Session_finalize")
    )


@pytest.mark.parametrize(
    "flag", ["-DHEADER", "-DMODULE", "-DF08", "-fsecond-underscore", "-fno-underscoring"]
)
def test_fortran(sandbox, mpi, flag):
    if flag.startswith("-f") and mpi == "mpich":
        pytest.skip("MPICH's own mpif.h needs the default names")
    report = sandbox.profile(sandbox.compile("mpi/languages.F90", mpi, flag), mpi=mpi)
    assert_calls(report, BARRIERS | once("Allgather File_open File_close"))


def test_mpi4py(sandbox):
    pytest.importorskip("mpi4py")
    report = sandbox.profile(
        sys.executable, "-c", "from mpi4py import MPI; MPI.COMM_WORLD.Barrier()"
    )
    assert_calls(report, once("Init_thread Barrier Finalize"))


def test_a_private_mpi_whose_user_probes_for_newer_calls(sandbox, mpi):
    plugin = sandbox.compile("mpi/plugin.c", mpi, "-shared", "-fPIC")
    code = f"import ctypes; raise SystemExit(ctypes.CDLL('{plugin}').run())"
    assert_calls(sandbox.profile(sys.executable, "-c", code, mpi=mpi), LIFE | once("Bcast"))


def test_threads_in_mpi_at_once(sandbox, mpi):
    report = sandbox.profile(sandbox.compile("mpi/calls.c", mpi), "threads", mpi=mpi)
    assert_calls(report, once("Init_thread Finalize") | {"MPI_Sendrecv": 4000})
    for rank in report["ranks"]:
        assert sum(phase["seconds"] for phase in rank["phases"]) == pytest.approx(
            rank["seconds"], rel=0.05
        )


def test_the_thread_level_is_as_without_pwrwrap(sandbox, mpi):
    program = sandbox.compile("mpi/calls.c", mpi)
    bare = sandbox.run(*sandbox.launcher(mpi), program, "funneled")
    assert sandbox.wrap(program, "funneled", mpi=mpi).stdout == bare.stdout


def test_counting_goes_on_after_a_longjmp(sandbox, mpi):
    report = sandbox.profile(sandbox.compile("mpi/calls.c", mpi), "jump", mpi=mpi)
    assert_calls(report, BARRIERS | {"MPI_Send": 2})


def test_calls_from_a_callback_inside_mpi_finalize_count(sandbox, mpi):
    assert_calls(
        sandbox.profile(sandbox.compile("mpi/calls.c", mpi), "callback", mpi=mpi), BARRIERS
    )


def test_counting_goes_on_after_a_cxx_exception(sandbox, mpi):
    assert_calls(
        sandbox.profile(sandbox.compile("mpi/throwing.cpp", mpi), mpi=mpi), BARRIERS | once("Send")
    )


@pytest.mark.parametrize("order", ["after", "before"])
def test_another_preloaded_tool_still_works(sandbox, mpi, order):
    tool = sandbox.compile("mpi/pmpi_tool.c", mpi, "-shared", "-fPIC")
    program = [sandbox.compile("mpi/calls.c", mpi), "barriers"]
    if order == "after":
        command = ["env", f"LD_PRELOAD={tool}", "pwrwrap", "-o", "run"]
    else:
        command = ["pwrwrap", "-o", "run", "env", f"LD_PRELOAD={tool}:{sandbox.preload}"]
    assert sandbox.run(*sandbox.launcher(mpi), *command, *program).stdout.count("other tool") == 6
    assert_calls(sandbox.report(), BARRIERS)


def test_ld_preload_alone_records_the_job(sandbox, mpi):
    variables = [f"LD_PRELOAD={sandbox.preload}", "PWRWRAP_OUTPUT=run", "PWRWRAP_TAG=a=b"]
    done = sandbox.run(
        *sandbox.launcher(mpi), "env", *variables, sandbox.compile("mpi/calls.c", mpi), "barriers"
    )
    report = sandbox.report()
    assert_calls(report, BARRIERS)
    assert report["job"]["tags"] == {"a": "b"} and report["job"]["command"].endswith(
        "calls barriers"
    )
    assert done.stderr.count("pwrwrap-report run") == 1


def test_an_mpi_program_without_a_launcher(sandbox, mpi):
    assert_calls(
        sandbox.profile(sandbox.compile("mpi/calls.c", mpi), "barriers", mpi=None),
        BARRIERS,
        ranks=1,
    )


def test_a_program_that_probes_for_mpi_finds_none(sandbox):
    program = sandbox.compile(
        "mpi/looks_for_mpi.c", None, "-D_GNU_SOURCE", "-fPIE", "-pie", compiler="cc"
    )
    assert sandbox.wrap(program, mpi=None).stdout == sandbox.run(program).stdout == "0 0 0\n"


def test_the_table_of_calls_agrees_with_mpi_h(sandbox):
    (sandbox.folder / "header.c").write_text("#include <mpi.h>\n")
    header = sandbox.run(need("mpicc.mpich"), "-E", "-P", "header.c").stdout
    declared = dict(re.findall(r"\bint MPI_(\w+)\s*\(([^)]*)\)", header))
    table = (sandbox.source / "format/live/mpi_calls.def").read_text()
    rows = re.findall(
        r"^PW_CALL\((\w+), (\w+), (\w+), (\d+), (\d+), (\w+), \w+, (\w+)\)", table, re.M
    )
    assert len(rows) > 200
    for name, lower, upper, count, words, forms, mode in rows:
        arguments = declared[name].split(",")
        assert (lower, upper) == (name.lower(), name.upper())
        assert int(count) == len(arguments)
        assert int(words) == len(arguments) + 1 + sum("char" in text for text in arguments)
        assert ("LARGE" in forms) == (f"{name}_c" in declared)
        assert mode == "BLOCKING" or "MPI_Request" in arguments[-1]
        assert (mode == "PERSISTENT") == name.endswith("_init")
        assert not re.search("double|float", declared[name])


def test_the_library_needs_libc_alone_and_exports_only_its_interface(sandbox):
    needed = re.findall(
        r"NEEDED\s+(\S+)", sandbox.run(need("objdump"), "-p", sandbox.preload).stdout
    )
    assert all(re.match(r"lib(c|dl|pthread)\.so|ld-", name) for name in needed)
    symbols = sandbox.run("nm", "-D", "--defined-only", "-j", sandbox.preload).stdout.split()
    others = {name for name in symbols if not re.match("P?MPI_|mpi_|pwrwrap_|kokkosp_", name)}
    of_libc = "_exit _Exit execl execle execlp execv execve execvp execvpe fexecve posix_spawn"
    of_libc += " posix_spawnp clone setns unshare"
    of_gpus = "InitializeInjectionNvtx2 roctxRangePushA roctxRangePop roctxRangeStartA"
    of_gpus += " roctxRangeStop cuptiSubscribe cuptiSubscribe_v2 cuptiActivityRegisterCallbacks"
    of_loader = {"_end", "_edata", "__bss_start", "__gmon_start__"}
    table = (sandbox.source / "preload/io/functions.def").read_text()
    of_io = set(re.findall(r"^(?!WITH_)[A-Z]+\((\w+)", table, re.M))
    of_io |= set(re.findall(r"^(?:PRINT|SCAN)\(\w+, (\w+)", table, re.M))
    for suffix, name in re.findall(r"^WITH_(\w+)\(\w+, (\w+)", table, re.M):
        of_io |= {name, name + {"64": "64", "UNLOCKED": "_unlocked"}[suffix]}
    assert others - of_loader == {*of_libc.split(), *of_gpus.split(), *of_io}
