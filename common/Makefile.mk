noinst_LTLIBRARIES += libcommon.la
libcommon_la_SOURCES = \
	common/clock.h \
	common/error.c \
	common/error.h \
	common/file.c \
	common/file.h \
	common/hash.h \
	common/parts.c \
	common/parts.h
libcommon_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
libcommon_la_CPPFLAGS = $(AM_CPPFLAGS) -DPW_BINDIR='"$(bindir)"' -DPW_LIBDIR='"$(libdir)"' \
	-DPW_LIBEXECDIR='"$(pkglibexecdir)"'
libcommon_la_LIBADD = $(LIBC_LIBS)

# The folders above are compiled in, and config.status is rewritten when they change.
$(libcommon_la_OBJECTS): config.status
