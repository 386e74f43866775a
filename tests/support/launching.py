"""What the tests of process trees and containers share."""

import shutil

import pytest

from support.harness import need

NEW_USER = ["unshare", "--map-root-user"]
FIRST_PROCESS = [*NEW_USER, "--pid", "--fork", "--mount-proc"]
BUBBLEWRAP = ["bwrap", "--dev-bind", "/", "/", "--proc", "/proc", "--unshare-all"]


def compile_tree(sandbox):
    return sandbox.compile("launch/tree.c", None, "-D_GNU_SOURCE", compiler="cc")


def wrapper_with_stand_in(sandbox, name):
    """The wrapper starts the recorder that lies beside it: here a script that preloads this."""
    flags = ["-D_GNU_SOURCE", "-shared", "-fPIC"]
    stand_in = sandbox.compile(f"stand_ins/{name}", None, *flags, compiler="cc")
    folder = sandbox.folder / "programs"
    folder.mkdir()
    (folder / ".libs").symlink_to(sandbox.build / ".libs")
    recorder = folder / "pwrwrap-recorder"
    recorder.write_text(
        f"#!/bin/sh\nLD_PRELOAD='{stand_in}' exec '{sandbox.build / recorder.name}' \"$@\"\n"
    )
    recorder.chmod(0o755)
    return shutil.copy(sandbox.build / "pwrwrap", folder)


def need_to_run(sandbox, prefix):
    """Skips unless a command can run behind these words here, without pwrwrap."""
    need(prefix[0])
    done = sandbox.run(*prefix, "true", check=False)
    if done.returncode:
        pytest.skip(f"{prefix[0]} does not run here: {done.stderr.strip()}")


def entries(report):
    return {"/".join(region["path"]): region["calls"] for region in report["regions"]}


def losses(report):
    """The warnings, but for those that any program without MPI or sensors gets."""
    usual = ("no MPI seen", " is estimated from ", "counter ")
    return [text for text in report["warnings"] if not any(part in text for part in usual)]


def sampled_share(sandbox, region):
    """The part of the run's energy that has samples of code in that region."""
    rows = sandbox.run("pwrwrap-report", "--format", "folded", "run").stdout.splitlines()
    inside = [row for row in rows if row.startswith(f"[{region}];") and "not sampled" not in row]
    return sum(int(row.split()[-1]) for row in inside) / sum(int(row.split()[-1]) for row in rows)


def find_old_glibc(sandbox):
    """The sysroot of glibc 2.17 that scripts/test installs, or None."""
    return next(sandbox.build.glob("old-libc/*-conda*-linux-gnu/sysroot"), None)


def old_glibc_compiler(root):
    """The command, and the flag that makes a program start with that sysroot's loader."""
    libraries = root / "lib64"
    compiler = ["cc", f"--sysroot={root}", f"-B{root}/usr/lib64"]
    compiler += [f"-L{libraries}", f"-L{root}/usr/lib64"]
    loader = f"-Wl,--dynamic-linker={libraries}/ld-2.17.so,--disable-new-dtags,-rpath,{libraries}"
    return compiler, loader
