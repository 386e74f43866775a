noinst_LTLIBRARIES += libsensors.la
libsensors_la_SOURCES = \
	sensors/channel.h \
	sensors/counter.c \
	sensors/counter.h \
	sensors/events.c \
	sensors/events.h \
	sensors/gauges.h \
	sensors/gpu_watch.h \
	sensors/gpus.h \
	sensors/machine.h \
	sensors/pending.c \
	sensors/perf.c \
	sensors/perf.h \
	sensors/powercap.c \
	sensors/sensor.h \
	sensors/sensors.c \
	sensors/sensors.h \
	sensors/uncore.h
libsensors_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
libsensors_la_LIBADD = $(PFM_LIBS) $(LIBC_LIBS)
