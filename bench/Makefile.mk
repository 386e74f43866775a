EXTRA_DIST += bench/calls.py bench/figures.py bench/footprint.py bench/gpus.py \
	bench/jobs.py bench/launching.py \
	bench/merge.py bench/peak_memory.h bench/probe.c bench/probe.f90 bench/run.py bench/samples.py
EXTRA_DIST += bench/ends.py bench/ledger.py
EXTRA_DIST += bench/kernels.py bench/stacks.py bench/page.py bench/ceilings.py
EXTRA_PROGRAMS += bench/long-run
CLEANFILES += bench/long-run bench/probe

bench_long_run_SOURCES = bench/long_run.c
bench_long_run_LDADD = libsimulation.la $(RECORDER_LIBS) $(ANALYSIS_LIBS)

# Makes up large runs, for the tests and for bench/merge.py.
noinst_PROGRAMS += bench/many-nodes
bench_many_nodes_SOURCES = bench/made_up_calls.c bench/made_up_calls.h bench/many_nodes.c
bench_many_nodes_LDADD = libsimulation.la $(RECORDER_LIBS) $(ANALYSIS_LIBS)

bench/probe: bench/probe.c bench/peak_memory.h libpwrwrap.la
	$(MPI_LINK) -pthread -I$(srcdir) $(srcdir)/bench/probe.c $(MPI_LINK_LIBS)

EXTRA_DIST += bench/floor.c bench/floor_sampler.c
CLEANFILES += bench/floor.so bench/floor-timed.so bench/floor-sampler.so
bench/floor-sampler.so: bench/floor_sampler.c
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(CC) -O2 -D_GNU_SOURCE -I$(srcdir) -fPIC -pthread -shared -o $@ \
		$(srcdir)/bench/floor_sampler.c
bench/floor.so bench/floor-timed.so: bench/floor.c
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(MPICC) -O2 -D_GNU_SOURCE -I$(srcdir) -fPIC -fno-plt -shared \
		$(if $(findstring timed,$@),-DTIMED) -o $@ $(srcdir)/bench/floor.c

if HAVE_FORTRAN
CLEANFILES += bench/probe-fortran
bench/probe-fortran: bench/probe.f90
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(subst mpicc,mpif90,$(MPICC)) -O2 -o $@ $(srcdir)/bench/probe.f90
endif

.PHONY: bench
bench: all
	$(MAKE) $(AM_MAKEFLAGS) $(filter bench/%,$(CLEANFILES))
	$(PYTHON_OR_ERROR) -B -u $(srcdir)/bench/run.py $(builddir) $(ARGS)

EXTRA_DIST += bench/accuracy/__init__.py bench/accuracy/__main__.py bench/accuracy/physics.py \
	bench/accuracy/program.py bench/accuracy/rank_files.py bench/accuracy/recording.py \
	bench/accuracy/scenarios.py bench/accuracy/scoring.py bench/accuracy/clock_jobs.py \
	bench/accuracy/clock_physics.py bench/accuracy/clock_scoring.py

.PHONY: accuracy
accuracy: all
	@PYTHONPATH=$(srcdir)/bench $(PYTHON_OR_ERROR) -B -m accuracy $(builddir) $(ARGS)
