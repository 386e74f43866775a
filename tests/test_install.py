"""An installation works wherever it is put, with no LD_LIBRARY_PATH."""

import sys

from harness import need


def test_a_staged_and_moved_installation_works(bench):
    bench.env = {k: v for k, v in bench.env.items() if k not in ("LD_LIBRARY_PATH", "MAKEFLAGS")}
    bench.run("make", "-C", bench.build, "install", f"DESTDIR={bench.folder}/stage")
    (wrapper,) = bench.folder.glob("stage/**/bin/pwrwrap")
    prefix = wrapper.parents[1].rename(bench.folder / "moved")

    bench.env["PKG_CONFIG_PATH"] = str(prefix / "lib/pkgconfig")
    query = [need("pkg-config"), f"--define-variable=prefix={prefix}", "pwrwrap"]
    flags = bench.run(*query, "--cflags", "--libs").stdout.split()
    bench.run("cc", "-D_GNU_SOURCE", bench.source / "tests/programs/regions.c", "-pthread", *flags)
    done = bench.run(
        prefix / "bin/pwrwrap", "-o", "run", "sh", "-c", "echo $LD_PRELOAD; ./a.out nested"
    )
    assert done.stdout.startswith(f"{prefix}/lib/")
    assert "outer > inner" in bench.run(prefix / "bin/pwrwrap-report", "run").stdout

    bench.env["PYTHONPATH"] = bench.run(*query, "--variable=pythondir").stdout.strip()
    bench.run(sys.executable, "-c", "from pwrwrap import region")
