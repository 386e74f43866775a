noinst_LTLIBRARIES += liblink.la
liblink_la_SOURCES = \
	format/live/containers.c \
	format/live/containers.h \
	format/live/gpu_tools.c \
	format/live/gpu_tools.h \
	format/live/gpu_trace.h \
	format/live/work.h \
	format/live/gpu_waits.def \
	format/live/hooks.h \
	format/live/io_table.h \
	format/live/link.c \
	format/live/link.h \
	format/live/mpi_calls.def \
	format/live/page.h \
	format/live/sites.h \
	format/live/wait_notes.h
liblink_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
