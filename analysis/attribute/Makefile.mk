noinst_LTLIBRARIES += libattribute.la
libattribute_la_SOURCES = \
	analysis/attribute/attribute.c \
	analysis/attribute/attribute.h \
	analysis/attribute/devices.c \
	analysis/attribute/devices.h \
	analysis/attribute/fault_warnings.c \
	analysis/attribute/fault_warnings.h \
	analysis/attribute/functions/function_energy.c \
	analysis/attribute/functions/function_rows.c \
	analysis/attribute/functions/function_rows.h \
	analysis/attribute/functions/hits.c \
	analysis/attribute/functions/rank_functions.h \
	analysis/attribute/gpu_rows.c \
	analysis/attribute/gpu_rows.h \
	analysis/attribute/iterations.c \
	analysis/attribute/iterations.h \
	analysis/attribute/loop.c \
	analysis/attribute/loop.h \
	analysis/attribute/node_result.c \
	analysis/attribute/node_result.h \
	analysis/attribute/ownership.c \
	analysis/attribute/ownership.h \
	analysis/attribute/rows/energy_rows.c \
	analysis/attribute/rows/energy_rows.h \
	analysis/attribute/rows/job_index.c \
	analysis/attribute/rows/job_index.h \
	analysis/attribute/sites/site_index.c \
	analysis/attribute/sites/site_index.h \
	analysis/attribute/sites/site_names.c \
	analysis/attribute/sites/site_names.h \
	analysis/attribute/sites/site_rows.c \
	analysis/attribute/sites/site_rows.h \
	analysis/attribute/rows/phase_power.c \
	analysis/attribute/rows/phase_power.h \
	analysis/attribute/warnings.c \
	analysis/attribute/warnings.h
