noinst_LTLIBRARIES += libestimate.la
libestimate_la_SOURCES = \
	sensors/estimate/cpu_families.c \
	sensors/estimate/cpu_families.h \
	sensors/estimate/hardware.c \
	sensors/estimate/hardware.h \
	sensors/estimate/node_power.c \
	sensors/estimate/node_power.h \
	sensors/estimate/node_profile.c \
	sensors/estimate/node_profile.h
libestimate_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
libestimate_la_LIBADD = -lm
