noinst_LTLIBRARIES += libmachine.la
libmachine_la_SOURCES = \
	sensors/topology/hwmon.c \
	sensors/topology/hwmon.h \
	sensors/topology/machine.c \
	sensors/topology/machine.h \
	sensors/topology/platform.c \
	sensors/topology/platform.h
libmachine_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
libmachine_la_LIBADD = $(LIBC_LIBS)

# What needs GLib or hwloc, and so is no part of libpwrwrap.
noinst_LTLIBRARIES += libtopology.la
libtopology_la_SOURCES = \
	sensors/topology/idle.c \
	sensors/topology/idle.h \
	sensors/topology/slurm_config.c \
	sensors/topology/slurm_config.h \
	sensors/topology/topology.c \
	sensors/topology/topology.h
libtopology_la_LIBADD = $(GLIB_LIBS) $(HWLOC_LIBS)
