noinst_LTLIBRARIES += libgauges.la
libgauges_la_SOURCES = \
	sensors/gauges/cpu.c \
	sensors/gauges/gauge_reader.c \
	sensors/gauges/gauge_reader.h \
	sensors/gauges/gauges.c \
	sensors/gauges/gauges.h \
	sensors/gauges/gpu.c
libgauges_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden

# All that links libc alone.
SENSOR_LIBS = libgauges.la libmeters.la libsources.la libenergy.la libgpu.la libcounters.la \
	libestimate.la libmachine.la
