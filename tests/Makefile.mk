TAP_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
LOG_DRIVER = $(TAP_DRIVER)
LOG_COMPILER = flock --close --shared Makefile
TEST_EXTENSIONS = .py
PY_LOG_DRIVER = $(TAP_DRIVER)
PY_LOG_COMPILER = flock --close $(if $(filter $(@:.log=.py),$(SIDE_BY_SIDE_TEST_FILES)),--shared) \
	Makefile $(TEST_PYTHON) -B -m pytest -p no:cacheprovider -p no:terminal --tap --build=$(abs_builddir)

TESTS = $(UNIT_TESTS) $(SYSTEM_TESTS)
check_PROGRAMS = $(UNIT_TESTS)
EXTRA_DIST += tests/data tests/programs $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/tests/*.py))

EXTRA_LTLIBRARIES += libsimulation.la
libsimulation_la_SOURCES = tests/unit/simulation.c tests/unit/simulation.h
CLEANFILES += libsimulation.la
noinst_HEADERS = tests/unit/unit.h
EXTRA_DIST += tests/unit/leaks.supp

# Programs that name no sources and no libraries are the unit tests.
LDADD = libsimulation.la libwrapper.la librecorder.la libsensors.la liblink.la $(ANALYSIS_LIBS) \
	$(CMOCKA_LIBS)

UNIT_TEST_LIST += \
	tests/unit/counter \
	tests/unit/events \
	tests/unit/linear \
	tests/unit/loop \
	tests/unit/model \
	tests/unit/parsers \
	tests/unit/storage \
	tests/unit/tempo

if HAVE_CMOCKA
UNIT_TESTS = $(UNIT_TEST_LIST)
endif

SIDE_BY_SIDE_TEST_FILES += \
	tests/test_docs.py \
	tests/test_files.py \
	tests/test_harmless.py \
	tests/test_interposer.py

SYSTEM_TEST_FILES += \
	tests/test_applications.py \
	tests/test_attribution.py \
	tests/test_counters.py \
	tests/test_gpus.py \
	tests/test_iterations.py \
	tests/test_node_meters.py \
	tests/test_polling.py \
	tests/test_powercap.py \
	tests/test_regions.py

if HAVE_PYTEST
SYSTEM_TESTS = $(SIDE_BY_SIDE_TEST_FILES) $(SYSTEM_TEST_FILES)
endif

.PHONY: soak
soak: all
	$(TEST_PYTHON) -B -u $(srcdir)/tests/soak.py $(builddir)

clean-local:
	rm -rf tests/built fuzz-corpus fuzz-run*
