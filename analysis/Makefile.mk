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
	analysis/design.c \
	analysis/design.h \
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
	analysis/model.c \
	analysis/model.h \
	analysis/model_fit.c \
	analysis/notes.c \
	analysis/notes.h \
	analysis/part.c \
	analysis/part.h \
	analysis/power_grid.c \
	analysis/power_grid.h \
	analysis/split.c \
	analysis/split.h \
	analysis/usage.c \
	analysis/usage.h
libanalysis_la_LIBADD = $(JANSSON_LIBS) $(LAPACK_LIBS)

ANALYSIS_LIBS = libanalysis.la libfiles.la librecord.la libcommon.la

bin_PROGRAMS += pwrwrap-merge
pwrwrap_merge_SOURCES = analysis/merge_main.c
pwrwrap_merge_LDADD = $(ANALYSIS_LIBS)
dist_man_MANS += docs/man/pwrwrap-merge.1

# Makes up large runs, for the tests and for bench/merge.py.
noinst_PROGRAMS += bench/many-nodes
bench_many_nodes_SOURCES = bench/many_nodes.c
bench_many_nodes_LDADD = libsimulation.la $(ANALYSIS_LIBS)
