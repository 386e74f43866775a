TAP_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
LOG_DRIVER = $(TAP_DRIVER)
LOG_COMPILER = flock --close --shared Makefile
TEST_EXTENSIONS = .py
PY_LOG_DRIVER = $(TAP_DRIVER)
PY_LOG_COMPILER = flock --close $(if $(filter $(@:.log=.py),$(SIDE_BY_SIDE_TEST_FILES)),--shared) \
	Makefile $(TEST_PYTHON) -B -m pytest -p no:cacheprovider -p no:terminal --tap --build=$(abs_builddir)

TESTS = $(UNIT_TESTS) $(SYSTEM_TESTS)
check_PROGRAMS = $(UNIT_TESTS)
EXTRA_DIST += tests/data tests/programs
EXTRA_DIST += $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/tests/*.py $(srcdir)/tests/support/*.py))
EXTRA_DIST += $(SIDE_BY_SIDE_TEST_FILES) $(SYSTEM_TEST_FILES)

EXTRA_LTLIBRARIES += libsimulation.la
libsimulation_la_SOURCES = \
	tests/support/simulation/score.c \
	tests/support/simulation/score.h \
	tests/support/simulation/simulation.c \
	tests/support/simulation/simulation.h
CLEANFILES += libsimulation.la
noinst_HEADERS = tests/support/unit.h
EXTRA_DIST += tests/support/leaks.supp

# Programs that name no sources and no libraries are the unit tests.
LDADD = libsimulation.la libmonitor.la libwrapper.la $(RECORDER_LIBS) $(ANALYSIS_LIBS) \
	$(CMOCKA_LIBS)

include tests/common/Makefile.mk
include tests/format/Makefile.mk
include tests/sensors/Makefile.mk
include tests/api/Makefile.mk
include tests/wrapper/Makefile.mk
include tests/preload/Makefile.mk
include tests/recorder/Makefile.mk
include tests/analysis/Makefile.mk
include tests/report/Makefile.mk
include tests/ledger/Makefile.mk
include tests/waits/Makefile.mk
include tests/tools/Makefile.mk
include tests/slurm/Makefile.mk
include tests/project/Makefile.mk
include tests/fuzz/Makefile.mk

if HAVE_CMOCKA
UNIT_TESTS = $(UNIT_TEST_LIST)
endif

if HAVE_PYTEST
SYSTEM_TESTS = $(SIDE_BY_SIDE_TEST_FILES) $(SYSTEM_TEST_FILES)
endif

# For the targets that cannot be skipped without it.
PYTHON_OR_ERROR = $(or $(TEST_PYTHON),$(error make $@ needs a Python with h5py and pytest: \
	install them and run configure again))

.PHONY: soak
soak: all
	$(PYTHON_OR_ERROR) -B -u $(srcdir)/tests/soak.py $(builddir)

clean-local:
	rm -rf tests/built fuzz-corpus fuzz-run*
