lib_LTLIBRARIES += libpwrwrap-preload.la
libpwrwrap_preload_la_SOURCES = \
	preload/api.c \
	preload/calls.c \
	preload/calls.h \
	preload/identity.c \
	preload/interposer.h \
	preload/kokkos.c \
	preload/lifecycle.c \
	preload/pacing.c \
	preload/pacing.h \
	preload/process.c \
	preload/regions.c \
	preload/stderr.c \
	preload/stderr.h \
	preload/symbols.c \
	preload/threads.c \
	preload/unwrapped.c \
	preload/unwrapped.h \
	preload/wrappers.c
libpwrwrap_preload_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -fasynchronous-unwind-tables
libpwrwrap_preload_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -Wl,-z,nodelete -Wl,-z,now
libpwrwrap_preload_la_LIBADD = liblink.la libcommon.la
