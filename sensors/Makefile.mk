noinst_LTLIBRARIES += libsensors.la
libsensors_la_SOURCES = \
	sensors/channel.c \
	sensors/channel.h \
	sensors/counter.c \
	sensors/counter.h \
	sensors/events.c \
	sensors/events.h \
	sensors/gauge/cpu.c \
	sensors/gauge/dial.h \
	sensors/gauge/gauges.c \
	sensors/gauge/gpu.c \
	sensors/gauges.h \
	sensors/gpu/drm_devices.c \
	sensors/gpu/drm_use.c \
	sensors/gpu/nvidia_devices.c \
	sensors/gpu/nvidia_use.c \
	sensors/gpu/nvml_library.c \
	sensors/gpu/nvml_library.h \
	sensors/gpu/pci.c \
	sensors/gpu/pci.h \
	sensors/gpu/rocm_use.c \
	sensors/gpu/tally.h \
	sensors/gpu/visible.c \
	sensors/gpu/watch.c \
	sensors/gpu_watch.h \
	sensors/gpus.h \
	sensors/handed.c \
	sensors/handed.h \
	sensors/hwmon.c \
	sensors/hwmon.h \
	sensors/machine.c \
	sensors/machine.h \
	sensors/perf.c \
	sensors/perf.h \
	sensors/pfm.c \
	sensors/pfm.h \
	sensors/pmu.c \
	sensors/pmu.h \
	sensors/probe.c \
	sensors/probe.h \
	sensors/scan.c \
	sensors/scan.h \
	sensors/sensors.c \
	sensors/sensors.h \
	sensors/sources/acpi.c \
	sensors/sources/amd_energy.c \
	sensors/sources/amd_hsmp.c \
	sensors/sources/amdgpu.c \
	sensors/sources/cray.c \
	sensors/sources/grace.c \
	sensors/sources/intel_gpu.c \
	sensors/sources/msr.c \
	sensors/sources/nvml.c \
	sensors/sources/perf_power.c \
	sensors/sources/powercap.c \
	sensors/sources/sources.h \
	sensors/total.c \
	sensors/total.h \
	sensors/uncore.c \
	sensors/uncore.h \
	sensors/uncore_words.c \
	sensors/uncore_words.h
libsensors_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
libsensors_la_LIBADD = $(LIBC_LIBS)

# What needs threads, GLib or hwloc, and so is no part of libpwrwrap.
noinst_LTLIBRARIES += libbackground.la
libbackground_la_SOURCES = \
	sensors/background.c \
	sensors/background.h \
	sensors/cpu/idle.c \
	sensors/cpu/idle.h \
	sensors/cpu/topology.c \
	sensors/cpu/topology.h \
	sensors/follower.c \
	sensors/follower.h
libbackground_la_LIBADD = $(GLIB_LIBS) $(HWLOC_LIBS) $(LIBC_LIBS)

# Lets the tests drive this layer alone, with a clock of their own.
noinst_PROGRAMS += pwrwrap-sensor-test
pwrwrap_sensor_test_SOURCES = tests/programs/sensor_test.c
pwrwrap_sensor_test_LDADD = libsensors.la libcommon.la $(JANSSON_LIBS)

SYSTEM_TEST_FILES += \
	tests/test_gauges.py \
	tests/test_gpu_sensors.py \
	tests/test_sources.py \
	tests/test_uncore.py
