noinst_LTLIBRARIES += libsensors.la
libsensors_la_SOURCES = \
	sensors/counter.c \
	sensors/counter.h \
	sensors/events.c \
	sensors/events.h \
	sensors/perf.c \
	sensors/perf.h \
	sensors/powercap.c \
	sensors/sensor.h \
	sensors/sensors.c \
	sensors/sensors.h
libsensors_la_LIBADD = $(PFM_LIBS)
