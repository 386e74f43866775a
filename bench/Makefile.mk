EXTRA_DIST += bench/probe.c bench/run.py
EXTRA_PROGRAMS += bench/long-run
CLEANFILES += bench/long-run bench/probe

bench_long_run_SOURCES = bench/long_run.c
bench_long_run_LDADD = libsimulation.la $(ANALYSIS_LIBS)

bench/probe: bench/probe.c libpwrwrap.la
	$(MPI_LINK) -I$(srcdir) $(srcdir)/bench/probe.c $(MPI_LINK_LIBS)

.PHONY: bench
bench: all
	$(MAKE) $(AM_MAKEFLAGS) bench/long-run bench/probe
	$(TEST_PYTHON) -u $(srcdir)/bench/run.py $(builddir)
