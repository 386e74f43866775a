noinst_LTLIBRARIES += libaggregate.la
libaggregate_la_SOURCES = \
	analysis/aggregate/aggregate.c \
	analysis/aggregate/aggregate.h \
	analysis/aggregate/allocation.c \
	analysis/aggregate/allocation.h \
	analysis/aggregate/external_total.c \
	analysis/aggregate/external_total.h \
	analysis/aggregate/join.c \
	analysis/aggregate/join.h \
	analysis/aggregate/kernel_totals.c \
	analysis/aggregate/kernel_totals.h \
	analysis/aggregate/matrices.c \
	analysis/aggregate/matrices.h \
	analysis/aggregate/power_grid.c \
	analysis/aggregate/power_grid.h \
	analysis/aggregate/site_totals.c \
	analysis/aggregate/site_totals.h \
	analysis/aggregate/slurm_total.c \
	analysis/aggregate/slurm_total.h \
	analysis/aggregate/wait_totals.c \
	analysis/aggregate/wait_totals.h
