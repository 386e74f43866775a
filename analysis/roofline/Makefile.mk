noinst_LTLIBRARIES += libroofline.la
libroofline_la_SOURCES = \
	analysis/roofline/cpu_workload.c \
	analysis/roofline/gpu_workload.c \
	analysis/roofline/phase_work.c \
	analysis/roofline/phase_work.h \
	analysis/roofline/prediction.c \
	analysis/roofline/prediction.h \
	analysis/roofline/roofline.c \
	analysis/roofline/roofline.h \
	analysis/roofline/roofs.c \
	analysis/roofline/roofs.h \
	analysis/roofline/scaling.c \
	analysis/roofline/scaling.h \
	analysis/roofline/workload.h
