noinst_LTLIBRARIES += libcounters.la
libcounters_la_SOURCES = \
	sensors/counters/event_choice.h \
	sensors/counters/events.c \
	sensors/counters/events.h \
	sensors/counters/perf.c \
	sensors/counters/perf.h \
	sensors/counters/pfm.c \
	sensors/counters/pfm.h \
	sensors/counters/pmu.c \
	sensors/counters/pmu.h \
	sensors/counters/roofline_events.c \
	sensors/counters/roofline_events.h \
	sensors/counters/uncore.c \
	sensors/counters/uncore.h \
	sensors/counters/uncore_plan.c \
	sensors/counters/uncore_plan.h
libcounters_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
