noinst_LTLIBRARIES += libfigures.la
libfigures_la_SOURCES = \
	analysis/figures/breakdown.c \
	analysis/figures/breakdown.h \
	analysis/figures/code/function_search.c \
	analysis/figures/code/function_search.h \
	analysis/figures/code/function_view.c \
	analysis/figures/code/function_view.h \
	analysis/figures/code/modules.c \
	analysis/figures/code/modules.h \
	analysis/figures/figures.c \
	analysis/figures/figures.h \
	analysis/figures/kernel_labels.c \
	analysis/figures/kernel_labels.h \
	analysis/figures/kernels.c \
	analysis/figures/kernels.h \
	analysis/figures/node_stats.c \
	analysis/figures/node_stats.h \
	analysis/figures/parts.c \
	analysis/figures/parts.h \
	analysis/figures/selection/rank_list.c \
	analysis/figures/selection/rank_list.h \
	analysis/figures/selection/selection.c \
	analysis/figures/selection/selection.h \
	analysis/figures/sites.c \
	analysis/figures/sites.h \
	analysis/figures/sorting.c \
	analysis/figures/sorting.h \
	analysis/figures/totals.c \
	analysis/figures/totals.h \
	analysis/figures/waits/causes.c \
	analysis/figures/waits/causes.h \
	analysis/figures/waits/io.c \
	analysis/figures/waits/io.h \
	analysis/figures/wording.c \
	analysis/figures/wording.h \
	analysis/figures/work.c \
	analysis/figures/work.h
