noinst_LTLIBRARIES += libcommon.la
libcommon_la_SOURCES = \
	common/clock.h \
	common/cpu_share.h \
	common/detach.c \
	common/detach.h \
	common/error.c \
	common/error.h \
	common/file.c \
	common/file.h \
	common/gain.h \
	common/hash.h \
	common/hot.h \
	common/install_paths.c \
	common/install_paths.h \
	common/namespaces.c \
	common/namespaces.h \
	common/priors.h \
	common/process.c \
	common/process.h \
	common/quantity.c \
	common/quantity.h \
	common/roofline_names.h
libcommon_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
libcommon_la_CPPFLAGS = $(AM_CPPFLAGS) -DPW_BINDIR='"$(bindir)"' -DPW_LIBDIR='"$(libdir)"' \
	-DPW_LIBEXECDIR='"$(pkglibexecdir)"'
libcommon_la_LIBADD = $(LIBC_LIBS)

# The folders above are compiled in, and config.status is rewritten when they change.
$(libcommon_la_OBJECTS): config.status

# The part of common/ that needs GLib.
noinst_LTLIBRARIES += libtext.la
libtext_la_SOURCES = \
	common/text/cli.c \
	common/text/cli.h \
	common/text/command.c \
	common/text/command.h \
	common/text/csv_reader.c \
	common/text/csv_reader.h \
	common/text/escape.c \
	common/text/escape.h \
	common/text/host_list.c \
	common/text/host_list.h \
	common/text/json.h \
	common/largest.c \
	common/largest.h \
	common/own_environment.c \
	common/text/progress.c \
	common/text/progress.h \
	common/text/prometheus.c \
	common/text/prometheus.h \
	common/text/timestamp.c \
	common/text/timestamp.h \
	common/text/user_name.c \
	common/text/user_name.h \
	common/rows.h
libtext_la_LIBADD = $(GLIB_LIBS) -lm
