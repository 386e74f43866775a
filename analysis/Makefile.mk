noinst_LTLIBRARIES += libanalysis.la
libanalysis_la_SOURCES = \
	analysis/accounts.c \
	analysis/accounts.h \
	analysis/activity.c \
	analysis/activity.h \
	analysis/booking.c \
	analysis/booking.h \
	analysis/books.c \
	analysis/books.h \
	analysis/chart.c \
	analysis/chart.h \
	analysis/command.c \
	analysis/command.h \
	analysis/crew.c \
	analysis/crew.h \
	analysis/design.c \
	analysis/design.h \
	analysis/devices.c \
	analysis/devices.h \
	analysis/domain_energy.c \
	analysis/domain_energy.h \
	analysis/error_bar.c \
	analysis/error_bar.h \
	analysis/fit.h \
	analysis/fit_quality.c \
	analysis/inputs.c \
	analysis/inputs.h \
	analysis/iterations.c \
	analysis/iterations.h \
	analysis/join.c \
	analysis/join.h \
	analysis/largest.c \
	analysis/largest.h \
	analysis/linear.c \
	analysis/linear.h \
	analysis/loop.c \
	analysis/loop.h \
	analysis/merge.c \
	analysis/merge.h \
	analysis/merge_command.c \
	analysis/merge_command.h \
	analysis/merge_tasks.c \
	analysis/merge_tasks.h \
	analysis/model.c \
	analysis/model.h \
	analysis/model_fit.c \
	analysis/notes.c \
	analysis/notes.h \
	analysis/origins.c \
	analysis/origins.h \
	analysis/outside.c \
	analysis/outside.h \
	analysis/part.c \
	analysis/part.h \
	analysis/portion.c \
	analysis/portion.h \
	analysis/power_grid.c \
	analysis/power_grid.h \
	analysis/progress.c \
	analysis/progress.h \
	analysis/split.c \
	analysis/split.h \
	analysis/store.c \
	analysis/store.h \
	analysis/trace.c \
	analysis/trace.h \
	analysis/trace_phases.c \
	analysis/trace_phases.h \
	analysis/usage.c \
	analysis/usage.h
libanalysis_la_LIBADD = $(JANSSON_LIBS) $(LAPACK_LIBS)

ANALYSIS_LIBS = libanalysis.la libfiles.la librecord.la libcommon.la

bin_PROGRAMS += pwrwrap-merge
pwrwrap_merge_SOURCES = analysis/merge_main.c
pwrwrap_merge_LDADD = libwrapper.la liblink.la $(ANALYSIS_LIBS)
dist_man_MANS += docs/man/pwrwrap-merge.1 docs/man/pwrwrap-merge-mpi.1
SYSTEM_TEST_FILES += tests/test_merge.py tests/test_trace.py
EXTRA_DIST += bench/merge.py

# Only its main file is compiled, and the whole linked, by the MPI's compiler.
EXTRA_DIST += analysis/merge_mpi.c
if HAVE_MPICC
bin_PROGRAMS += pwrwrap-merge-mpi
pwrwrap_merge_mpi_SOURCES =
pwrwrap_merge_mpi_LDADD = analysis/merge_mpi.o $(pwrwrap_merge_LDADD)
pwrwrap_merge_mpi_LINK = $(LIBTOOL) $(AM_V_lt) --tag=CC --mode=link $(MPICC) $(AM_CFLAGS) \
	$(CFLAGS) $(AM_LDFLAGS) $(LDFLAGS) -o $@
CLEANFILES += analysis/merge_mpi.o

# The plain main file has the same headers, and automake tracks those.
analysis/merge_mpi.o: analysis/merge_mpi.c analysis/merge_main.$(OBJEXT)
	$(AM_V_CC)$(MPICC) -I. -I$(srcdir) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) $(CFLAGS) -c -o $@ \
		$(srcdir)/analysis/merge_mpi.c
endif

# Makes up large runs, for the tests and for bench/merge.py.
noinst_PROGRAMS += bench/many-nodes
bench_many_nodes_SOURCES = bench/many_nodes.c
bench_many_nodes_LDADD = libsimulation.la $(ANALYSIS_LIBS)
