"""An installation works wherever it is put, with no LD_LIBRARY_PATH."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from support.harness import calls_of, need, phases_of
from support.installation import installed  # noqa: F401

# ruff: noqa: F811

LMOD = Path("/usr/share/lmod/lmod/init/bash")
CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.13)
project(user C)
find_package(pwrwrap {version} REQUIRED)
find_package(pwrwrap REQUIRED)
add_executable(regions {source}/tests/programs/regions/regions.c)
target_compile_definitions(regions PRIVATE _GNU_SOURCE)
target_link_libraries(regions pwrwrap::pwrwrap pthread)
add_custom_target(profile ALL pwrwrap::command -o ../run $<TARGET_FILE:regions> nested)
"""


@pytest.fixture
def user(sandbox, installed):
    installed.offer_to(sandbox)
    return sandbox


def version_of(installed):
    (modulefile,) = installed.share.glob("modulefiles/pwrwrap/*")
    return modulefile.name


def build_with_pkg_config(user, compiler, source, *flags):
    flags += (*user.run(need("pkg-config"), "--cflags", "--libs", "pwrwrap").stdout.split(),)
    user.run(need(compiler), "-g", user.source / "tests/programs" / source, *flags)


def has_nested_regions(report):
    return ("outer", "inner", None) in phases_of(report["ranks"][0])


def test_an_mpi_job_is_profiled_merged_and_reported(user, installed, mpi):
    build_with_pkg_config(user, f"mpicc.{mpi}", "app.c")
    user.wrap("./a.out", mpi=mpi)
    user.run(*user.launcher(), "pwrwrap-merge", "run")
    report = user.report()
    assert [calls_of(rank)["MPI_Allreduce"] for rank in report["ranks"]] == [20, 20]
    assert phases_of(report["ranks"][1])["solve", None]["calls"] == 20
    preloaded = user.run("pwrwrap", "-o", "other", "printenv", "LD_PRELOAD").stdout
    assert preloaded == f"{installed.lib}/libpwrwrap-preload.so\n"


def test_a_job_in_node_files_reaches_a_paper_and_the_ledger(user, installed):
    build_with_pkg_config(user, "mpicc.openmpi", "app.c")
    user.wrap("--files=node", "./a.out")
    assert not list(user.folder.glob("run/rank-*"))
    report = user.report("run", "--work=step=10")
    assert report["job"]["work"][0]["amount"] == 10 and report["sites"]
    assert "2 MPI ranks" in user.run("pwrwrap-report", "--format=methods", "run").stdout
    if "pwrwrap-ledger" in installed.commands:
        user.run("pwrwrap-ledger", "add", "site.db", "run")
        sums = json.loads(user.run("pwrwrap-ledger", "sum", "--format=json", "site.db").stdout)
        assert sums["total"]["joules"] == pytest.approx(report["job"]["joules"])


def test_the_interposer_alone_finds_the_other_parts(user, installed):
    build_with_pkg_config(user, "mpicc.openmpi", "app.c")
    preload = f"LD_PRELOAD={installed.lib}/libpwrwrap-preload.so"
    user.run(*user.launcher(), "-x", preload, "-x", "PWRWRAP_OUTPUT=run", "./a.out")
    assert user.report()["job"]["complete"]


def test_a_link_to_the_command_works_from_anywhere(user, installed):
    (user.folder / "linked").symlink_to(installed.bin / "pwrwrap")
    user.run("./linked", "-o", "run", "true")
    assert user.report()["job"]["complete"]


def test_every_command_starts(user, installed):
    for command in installed.commands:
        assert user.run(command, "--version").stdout == f"{command} {version_of(installed)}\n"


def test_nothing_is_loaded_from_the_build(user, installed):
    for path in installed.prefix.rglob("*"):
        if path.is_file() and path.read_bytes().startswith(b"\x7fELF"):
            dynamic = user.run(need("readelf"), "--dynamic", path).stdout
            assert str(user.build) not in dynamic, path


def test_what_enters_the_application_needs_only_libc(user, installed):
    for name in ("libpwrwrap-preload.so", "libpwrwrap.so"):
        dynamic = user.run(need("readelf"), "--dynamic", installed.lib / name).stdout
        needed = set(re.findall(r"NEEDED.*\[(\w+)", dynamic))
        assert needed <= {"ld", "libc", "libdl", "libm", "libpthread"}, name


def test_pkg_config_builds_a_program_in_c(user):
    build_with_pkg_config(user, "cc", "regions/regions.c", "-D_GNU_SOURCE", "-pthread")
    assert has_nested_regions(user.profile("./a.out", "nested", mpi=None))


def test_pkg_config_builds_a_program_in_fortran(user, installed):
    source = user.folder / "user.f90"
    source.write_text(
        "use pwrwrap\ncall pwrwrap_region_begin('a')\ncall pwrwrap_region_end('a')\nend"
    )
    if not (installed.prefix / "include/pwrwrap.mod").exists():
        user.run(need("gfortran"), "-c", installed.prefix / "include/pwrwrap.f90")
    build_with_pkg_config(user, "gfortran", source)
    assert ("a", None) in phases_of(user.profile("./a.out", mpi=None)["ranks"][0])


def test_the_python_module_is_where_pkg_config_says(user):
    query = [need("pkg-config"), "--variable=pythondir", "pwrwrap"]
    user.env["PYTHONPATH"] = user.run(*query).stdout.strip()
    script = """if True:
        import pwrwrap, pwrwrap.meter
        with pwrwrap.region("outer"), pwrwrap.region("inner"), pwrwrap.meter.Meter() as meter:
            pass
        assert meter.read().seconds > 0"""
    assert has_nested_regions(user.profile(sys.executable, "-c", script, mpi=None))


def configure_with_cmake(user, version):
    text = CMAKE_LISTS.format(version=version, source=user.source)
    (user.folder / "CMakeLists.txt").write_text(text)
    return user.run(need("cmake"), "-S", ".", "-B", "built", check=False)


def test_cmake_finds_the_library_and_the_command(user, installed):
    done = configure_with_cmake(user, f"{version_of(installed)} EXACT")
    assert done.returncode == 0, done.stderr
    user.run("cmake", "--build", "built")
    assert has_nested_regions(user.report())


def test_cmake_heeds_the_version_that_is_asked_for(user):
    expected = {"0.0.1": True, "99": False, "0.0.1...99": True, "0.0.1...<0.1.0": False}
    assert {v: configure_with_cmake(user, v).returncode == 0 for v in expected} == expected


def in_lmod(sandbox, folder, script):
    if not LMOD.exists():
        pytest.skip("lmod is not installed")
    sandbox.env["HOME"] = str(sandbox.folder)
    start = f". {LMOD}; unset MANPATH XDG_DATA_DIRS; set -e; module use {folder}"
    return sandbox.run("bash", "-c", f"{start}\n{script}").stdout


def test_the_modulefile_loads_and_unloads(sandbox, installed):
    installed.hide_build_from(sandbox)
    script = f"""module load pwrwrap
        cc -D_GNU_SOURCE {sandbox.source}/tests/programs/regions/regions.c -pthread \\
            $(pkg-config --cflags --libs pwrwrap)
        pwrwrap -o run ./a.out nested >&2
        pwrwrap-report --format json -o run.json run
        {sys.executable} -c 'from pwrwrap import region'
        echo $XDG_DATA_DIRS
        {need("man")} -w pwrwrap
        module unload pwrwrap
        ! env | grep -v MODULEPATH= | grep {installed.prefix} >&2"""
    folders, page = in_lmod(sandbox, installed.share / "modulefiles", script).split()
    assert folders == f"{installed.share}:/usr/local/share:/usr/share"
    assert page == f"{installed.share}/man/man1/pwrwrap.1"
    assert has_nested_regions(json.loads((sandbox.folder / "run.json").read_text()))


@pytest.mark.parametrize("how", ["link", "copy"])
def test_the_modulefile_may_stand_among_a_site_s_own(sandbox, installed, how):
    (modulefile,) = installed.share.glob("modulefiles/pwrwrap/*")
    folder = sandbox.folder / "site/modules/pwrwrap"
    folder.mkdir(parents=True)
    if how == "link":
        (folder / modulefile.name).symlink_to(modulefile)
    else:
        shutil.copy(modulefile, folder)
    script = "export MANPATH=/own; module load pwrwrap; echo $MANPATH"
    prefix = installed.prefix if how == "link" else installed.configured_prefix
    assert in_lmod(sandbox, folder.parent, script) == f"{prefix}/share/man:/own\n"
