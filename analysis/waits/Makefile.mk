noinst_LTLIBRARIES += libwaits.la
libwaits_la_SOURCES = \
	analysis/waits/blockers.c \
	analysis/waits/blockers.h \
	analysis/waits/clocks.c \
	analysis/waits/clocks.h \
	analysis/waits/estimates.c \
	analysis/waits/estimates.h \
	analysis/waits/evidence.c \
	analysis/waits/evidence.h \
	analysis/waits/io_sites.h \
	analysis/waits/verdicts.c \
	analysis/waits/verdicts.h
