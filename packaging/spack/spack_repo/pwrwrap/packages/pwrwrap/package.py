from pathlib import Path

from spack.package import EnvironmentModifications, depends_on, license, variant, version
from spack_repo.builtin.build_systems.autotools import AutotoolsPackage


class Pwrwrap(AutotoolsPackage):  # type: ignore[misc]
    """An energy profiler for MPI jobs: which rank and which phase spent each joule."""

    # The clone that this recipe lies in.
    git = Path(__file__).resolve().parents[6].as_uri()

    license("MIT")

    version("main", branch="main")

    variant("mpi", default=True, description="Merge large runs in parallel")
    variant("fortran", default=True, description="Compile the Fortran module")
    variant("pmix", default=True, description="Ask PMIx who a rank is")
    variant("libpfm", default=True, description="Know hardware counters by name")
    variant("libdw", default=True, description="Name functions and source lines")
    variant("capstone", default=True, description="Show the assembly of functions")
    variant("sqlite", default=True, description="Keep a ledger, and load runs into pandas")
    variant("slurm", default=False, description="Build the SPANK plugin")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("autoconf", type="build")
    depends_on("automake@1.14:", type="build")
    depends_on("libtool", type="build")
    depends_on("m4", type="build")
    depends_on("pkgconfig", type="build")

    depends_on("blas")
    depends_on("glib@2.56:")
    depends_on("hdf5@1.10.3: ~mpi")
    depends_on("hwloc@2.1:")
    depends_on("jansson@2.13:")
    depends_on("lapack")
    depends_on("zlib-api")
    depends_on("zlib@1.2.9:", when="^[virtuals=zlib-api] zlib")
    depends_on("mpi", when="+mpi")
    depends_on("libpfm4", when="+libpfm")
    depends_on("elfutils@0.170:", when="+libdw")
    depends_on("capstone@4:", when="+capstone")
    depends_on("sqlite@3.25:", when="+sqlite")
    depends_on("pmix", when="+pmix")
    depends_on("slurm", when="+slurm")

    def configure_args(self) -> "list[str]":  # quoted, since Spack runs on Python 3.6 too
        # Not every LAPACK has a pkg-config file. configure heeds only a pair that is not empty.
        lapack = self.spec["lapack"].libs + self.spec["blas"].libs
        args = [f"LAPACK_LIBS={lapack.ld_flags}", "LAPACK_CFLAGS=-I."]
        for name in ("mpi", "fortran", "pmix", "libpfm", "libdw", "capstone", "sqlite"):
            args += self.with_or_without(name)
        args += self.with_or_without("slurm", activation_value="prefix")
        if self.spec.satisfies("+mpi"):
            args.append(f"MPICC={self.spec['mpi'].mpicc}")
        if self.spec.satisfies("+fortran"):
            args.append(f"FORTRAN={self['fortran'].fortran}")
        return args

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        env.prepend_path("PYTHONPATH", self.prefix.share.pwrwrap.python)
