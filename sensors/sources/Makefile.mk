noinst_LTLIBRARIES += libsources.la
libsources_la_SOURCES = \
	sensors/sources/acpi.c \
	sensors/sources/amd_energy.c \
	sensors/sources/amd_hsmp.c \
	sensors/sources/amdgpu.c \
	sensors/sources/cray.c \
	sensors/sources/grace.c \
	sensors/sources/intel_gpu.c \
	sensors/sources/likwid.c \
	sensors/sources/msr.c \
	sensors/sources/nvml.c \
	sensors/sources/perf_power.c \
	sensors/sources/powercap.c \
	sensors/sources/sources.h
libsources_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
