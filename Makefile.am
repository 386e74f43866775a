ACLOCAL_AMFLAGS = -I build-aux/m4

AM_CPPFLAGS = -D_GNU_SOURCE $(GLIB_CFLAGS) $(HDF5_CFLAGS) $(HWLOC_CFLAGS) $(JANSSON_CFLAGS) \
	$(ZLIB_CFLAGS) $(PMIX_CFLAGS) $(DW_CFLAGS) $(CAPSTONE_CFLAGS) $(SQLITE_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=c11 $(WARNING_CFLAGS)
AM_LDFLAGS = -Wl,--as-needed $(if $(filter pwrwrap-%,$@),$(COMMAND_LINK_FLAGS))

# Our commands keep their own libraries and settings, whatever the user has loaded.
COMMAND_LINK_FLAGS = $(RPATH_LDFLAGS) -Wl,-u,pw_own_environment

# Absent figures are NaN, which fast math assumes away. At link time it also adds code that changes
# the floating-point mode of any process that loads a library of ours. The user's flags come last on
# every command line, so they themselves are corrected.
FAST_MATH = -ffast-math -funsafe-math-optimizations -mdaz-ftz -mpc32 -mpc64 -mpc80 -fast \
	-fp-model=fast% -ffp-model=fast -ffp-model=aggressive
without_fast_math = $(patsubst -Ofast,-O3,$(filter-out $(FAST_MATH),$(1)))
override CC := $(call without_fast_math,$(CC))
override CFLAGS := $(call without_fast_math,$(CFLAGS)) $(EXACT_MATH_CFLAGS)
override LDFLAGS := $(call without_fast_math,$(LDFLAGS))

bin_PROGRAMS =
pkglibexec_PROGRAMS =
noinst_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
noinst_DATA =
EXTRA_DIST = LICENSE README.md autogen.sh docs scripts biome.json ruff.toml .clang-format .clang-tidy
EXTRA_PROGRAMS =
EXTRA_LTLIBRARIES =
BUILT_SOURCES =
CLEANFILES =
dist_man_MANS =
dist_pkgdata_DATA =
UNIT_TEST_LIST =
# Under make -j each of these has the machine to itself, since it may judge who had the CPUs.
SYSTEM_TEST_FILES =
SIDE_BY_SIDE_TEST_FILES =

# In the order of the data. A folder may use only those above it, which a test checks.
include common/Makefile.mk
include format/schema/Makefile.mk
include format/live/Makefile.mk
include format/record/Makefile.mk
include format/hdf5/Makefile.mk
include format/job/Makefile.mk
include format/ceilings/Makefile.mk
include sensors/topology/Makefile.mk
include sensors/estimate/Makefile.mk
include sensors/counters/Makefile.mk
include sensors/gpu/Makefile.mk
include sensors/energy/Makefile.mk
include sensors/sources/Makefile.mk
include sensors/meters/Makefile.mk
include sensors/gauges/Makefile.mk
include sensors/polling/Makefile.mk
include api/Makefile.mk
include wrapper/Makefile.mk
include preload/Makefile.mk
include recorder/state/Makefile.mk
include recorder/ranks/Makefile.mk
include recorder/stacks/Makefile.mk
include recorder/node/Makefile.mk
include recorder/relays/Makefile.mk
include recorder/kernels/Makefile.mk
include recorder/sockets/Makefile.mk
include recorder/Makefile.mk
include analysis/load/Makefile.mk
include analysis/symbols/Makefile.mk
include analysis/model/Makefile.mk
include analysis/fill/Makefile.mk
include analysis/gpu/Makefile.mk
include analysis/waits/Makefile.mk
include analysis/attribute/Makefile.mk
include analysis/aggregate/Makefile.mk
include analysis/merge/Makefile.mk
include analysis/figures/Makefile.mk
include analysis/roofline/Makefile.mk
include analysis/findings/Makefile.mk
include analysis/report/Makefile.mk
include analysis/compare/Makefile.mk
include analysis/ledger/Makefile.mk
include analysis/commands/Makefile.mk
include tools/common/Makefile.mk
include tools/ceilings/Makefile.mk
include tools/doctor/Makefile.mk
include tools/monitor/Makefile.mk
include slurm/Makefile.mk
include examples/Makefile.mk
include packaging/Makefile.mk
include tests/Makefile.mk
include bench/Makefile.mk

.PHONY: extras format
# The programs that are otherwise made only on request.
# "all" starts a make of its own, which would race with other prerequisites.
extras: all
	$(MAKE) $(AM_MAKEFLAGS) $(filter bench/% examples/% fuzz-spool,$(CLEANFILES))

format:
	cd $(srcdir) && git ls-files -z '*.[ch]' '*.cpp' | xargs -0 clang-format -i && ruff format .
	cd $(srcdir) && git ls-files -z '*.js' | xargs -0 biome format --write
