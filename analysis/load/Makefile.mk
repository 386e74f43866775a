noinst_LTLIBRARIES += libload.la
libload_la_SOURCES = \
	analysis/load/inputs.c \
	analysis/load/inputs.h \
	analysis/load/run_tree.c \
	analysis/load/run_tree.h \
	analysis/load/runs.c \
	analysis/load/runs.h \
	analysis/load/fragments.c \
	analysis/load/fragments.h
