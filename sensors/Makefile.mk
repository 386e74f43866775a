noinst_LTLIBRARIES += libsensors.la
libsensors_la_SOURCES = \
	sensors/channel.c \
	sensors/channel.h \
	sensors/counter.c \
	sensors/counter.h \
	sensors/events.c \
	sensors/events.h \
	sensors/gauges.h \
	sensors/gpu/drm_devices.c \
	sensors/gpu/drm_use.c \
	sensors/gpu/nvidia_devices.c \
	sensors/gpu/nvidia_use.c \
	sensors/gpu/pci.c \
	sensors/gpu/pci.h \
	sensors/gpu/rocm_use.c \
	sensors/gpu/tally.h \
	sensors/gpu/visible.c \
	sensors/gpu/watch.c \
	sensors/gpu_watch.h \
	sensors/gpus.h \
	sensors/hwmon.c \
	sensors/hwmon.h \
	sensors/machine.c \
	sensors/machine.h \
	sensors/nvml.c \
	sensors/nvml.h \
	sensors/pending.c \
	sensors/perf.c \
	sensors/perf.h \
	sensors/pfm.c \
	sensors/pfm.h \
	sensors/probe.c \
	sensors/probe.h \
	sensors/sensor.c \
	sensors/sensor.h \
	sensors/sensors.c \
	sensors/sensors.h \
	sensors/sources/nvml.c \
	sensors/sources/powercap.c \
	sensors/sources/sources.h \
	sensors/total.c \
	sensors/total.h \
	sensors/uncore.h
libsensors_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
libsensors_la_LIBADD = $(LIBC_LIBS)

# Lets the tests drive this layer alone, with a clock of their own.
noinst_PROGRAMS += pwrwrap-sensor-test
pwrwrap_sensor_test_SOURCES = tests/programs/sensor_test.c
pwrwrap_sensor_test_LDADD = libsensors.la libcommon.la $(JANSSON_LIBS)

EXTRA_DIST += tests/machines.py tests/sensor_test.py
SYSTEM_TEST_FILES += tests/test_gpu_sensors.py
