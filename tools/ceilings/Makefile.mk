noinst_LTLIBRARIES += libceilings.la
libceilings_la_SOURCES = \
	tools/ceilings/command.c \
	tools/ceilings/command.h \
	tools/ceilings/kernels.h \
	tools/ceilings/kernels_arm.c \
	tools/ceilings/kernels_x86.c \
	tools/ceilings/measure.c \
	tools/ceilings/measure.h \
	tools/ceilings/team.c \
	tools/ceilings/team.h
