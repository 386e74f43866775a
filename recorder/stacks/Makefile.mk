noinst_LTLIBRARIES += libstacks.la
libstacks_la_SOURCES = \
	recorder/stacks/mappings.c \
	recorder/stacks/mappings.h \
	recorder/stacks/perf_sample.c \
	recorder/stacks/perf_sample.h \
	recorder/stacks/phase_history.c \
	recorder/stacks/phase_history.h \
	recorder/stacks/precise.c \
	recorder/stacks/precise.h \
	recorder/stacks/profile.c \
	recorder/stacks/profile.h \
	recorder/stacks/registers.h \
	recorder/stacks/rings.c \
	recorder/stacks/rings.h \
	recorder/stacks/sample_events.c \
	recorder/stacks/sample_events.h \
	recorder/stacks/stack_sampler.c \
	recorder/stacks/stack_sampler.h \
	recorder/stacks/unwind_table.c \
	recorder/stacks/unwind_table.h \
	recorder/stacks/unwinder.c \
	recorder/stacks/unwinder.h
libstacks_la_LIBADD = $(DW_LIBS)
