noinst_LTLIBRARIES += libranks.la
libranks_la_SOURCES = \
	recorder/ranks/calls/call_graph.c \
	recorder/ranks/calls/call_graph.h \
	recorder/ranks/calls/call_names.c \
	recorder/ranks/calls/call_names.h \
	recorder/ranks/calls/call_trace.c \
	recorder/ranks/calls/call_trace.h \
	recorder/ranks/io/io_reader.c \
	recorder/ranks/io/io_reader.h \
	recorder/ranks/local_rank.c \
	recorder/ranks/local_rank.h \
	recorder/ranks/overhead.c \
	recorder/ranks/overhead.h \
	recorder/ranks/page_reader.c \
	recorder/ranks/page_reader.h \
	recorder/ranks/pages.c \
	recorder/ranks/pages.h \
	recorder/ranks/phase_cursor.c \
	recorder/ranks/phase_cursor.h \
	recorder/ranks/phase_index.c \
	recorder/ranks/phase_index.h \
	recorder/ranks/process_handle.c \
	recorder/ranks/process_handle.h \
	recorder/ranks/processes.c \
	recorder/ranks/processes.h \
	recorder/ranks/program.c \
	recorder/ranks/program.h \
	recorder/ranks/site_reader.c \
	recorder/ranks/site_reader.h \
	recorder/ranks/snapshot_log.c \
	recorder/ranks/snapshot_log.h \
	recorder/ranks/unrecorded.c \
	recorder/ranks/unrecorded.h
