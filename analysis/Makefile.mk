noinst_LTLIBRARIES += libanalysis.la
libanalysis_la_SOURCES = \
	analysis/command.c \
	analysis/command.h \
	analysis/largest.c \
	analysis/largest.h \
	analysis/books/accounts.c \
	analysis/books/accounts.h \
	analysis/books/booking.c \
	analysis/books/booking.h \
	analysis/books/books.c \
	analysis/books/books.h \
	analysis/books/chart.c \
	analysis/books/chart.h \
	analysis/books/devices.c \
	analysis/books/devices.h \
	analysis/books/functions/hits.c \
	analysis/books/functions/posting.c \
	analysis/books/functions/posting.h \
	analysis/books/functions/prices.c \
	analysis/books/functions/sheet.h \
	analysis/books/iterations.c \
	analysis/books/iterations.h \
	analysis/books/join.c \
	analysis/books/join.h \
	analysis/books/loop.c \
	analysis/books/loop.h \
	analysis/books/notes.c \
	analysis/books/notes.h \
	analysis/books/outside.c \
	analysis/books/outside.h \
	analysis/books/part.c \
	analysis/books/part.h \
	analysis/books/power_grid.c \
	analysis/books/power_grid.h \
	analysis/merge/command.c \
	analysis/merge/command.h \
	analysis/merge/crew.c \
	analysis/merge/crew.h \
	analysis/merge/inputs.c \
	analysis/merge/inputs.h \
	analysis/merge/merge.c \
	analysis/merge/merge.h \
	analysis/merge/origins.c \
	analysis/merge/origins.h \
	analysis/merge/progress.c \
	analysis/merge/progress.h \
	analysis/merge/store.c \
	analysis/merge/store.h \
	analysis/merge/tasks.c \
	analysis/merge/tasks.h \
	analysis/model/activity.c \
	analysis/model/activity.h \
	analysis/model/design.c \
	analysis/model/design.h \
	analysis/model/domain_energy.c \
	analysis/model/domain_energy.h \
	analysis/model/error_bar.c \
	analysis/model/error_bar.h \
	analysis/model/fit.c \
	analysis/model/fit.h \
	analysis/model/fit_quality.c \
	analysis/model/function_model.c \
	analysis/model/function_model.h \
	analysis/model/linear.c \
	analysis/model/linear.h \
	analysis/model/model.c \
	analysis/model/model.h \
	analysis/model/portion.c \
	analysis/model/portion.h \
	analysis/model/split.c \
	analysis/model/split.h \
	analysis/model/usage.c \
	analysis/model/usage.h
libanalysis_la_LIBADD = $(JANSSON_LIBS) $(LAPACK_LIBS)

ANALYSIS_LIBS = libanalysis.la libfiles.la librecord.la libcommon.la

bin_PROGRAMS += pwrwrap-merge
pwrwrap_merge_SOURCES = analysis/merge/main.c
pwrwrap_merge_LDADD = libwrapper.la liblink.la $(ANALYSIS_LIBS)
dist_man_MANS += docs/man/pwrwrap-merge.1 docs/man/pwrwrap-merge-mpi.1
SIDE_BY_SIDE_TEST_FILES += tests/test_merge.py tests/test_trace.py
UNIT_TEST_LIST += tests/unit/activity tests/unit/node_meters tests/unit/power_grid
EXTRA_DIST += bench/merge.py

# Only its main file is compiled, and the whole linked, by the MPI's compiler.
EXTRA_DIST += analysis/merge/main_mpi.c
if HAVE_MPICC
bin_PROGRAMS += pwrwrap-merge-mpi
pwrwrap_merge_mpi_SOURCES =
pwrwrap_merge_mpi_LDADD = analysis/merge/main_mpi.o $(pwrwrap_merge_LDADD)
pwrwrap_merge_mpi_LINK = $(LIBTOOL) $(AM_V_lt) --tag=CC --mode=link $(MPICC) $(AM_CFLAGS) \
	$(CFLAGS) $(AM_LDFLAGS) $(LDFLAGS) -o $@
CLEANFILES += analysis/merge/main_mpi.o

# The plain main file has the same headers, and automake tracks those.
analysis/merge/main_mpi.o: analysis/merge/main_mpi.c analysis/merge/main.$(OBJEXT)
	$(AM_V_CC)$(MPICC) -I. -I$(srcdir) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) $(CFLAGS) -c -o $@ \
		$(srcdir)/analysis/merge/main_mpi.c
endif

# Makes up large runs, for the tests and for bench/merge.py.
noinst_PROGRAMS += bench/many-nodes
bench_many_nodes_SOURCES = bench/many_nodes.c
bench_many_nodes_LDADD = libsimulation.la $(ANALYSIS_LIBS)

pkglibexec_PROGRAMS += pwrwrap-finisher
pwrwrap_finisher_SOURCES = analysis/finisher.c
pwrwrap_finisher_LDADD = $(ANALYSIS_LIBS)
