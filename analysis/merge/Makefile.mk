noinst_LTLIBRARIES += libmerge.la
libmerge_la_SOURCES = \
	analysis/merge/capacity.c \
	analysis/merge/capacity.h \
	analysis/merge/local_queue.c \
	analysis/merge/local_queue.h \
	analysis/merge/merge.c \
	analysis/merge/merge.h \
	analysis/merge/merge_tasks.c \
	analysis/merge/merge_tasks.h \
	analysis/merge/store.c \
	analysis/merge/store.h \
	analysis/merge/work_queue.c \
	analysis/merge/work_queue.h
