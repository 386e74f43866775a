# Three layers, so that each program links no more than it needs: libc, GLib, HDF5.
noinst_LTLIBRARIES += liblink.la librecord.la libfiles.la

liblink_la_SOURCES = \
	format/hooks.h \
	format/link.c \
	format/link.h \
	format/mpi_calls.def \
	format/page.h
liblink_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden

librecord_la_SOURCES = \
	format/numbering.c \
	format/numbering.h \
	format/pack.c \
	format/pack.h \
	format/record.c \
	format/record.h \
	format/run_folder.c \
	format/run_folder.h \
	format/schema.c \
	format/schema.h \
	format/series.c \
	format/series.h \
	format/spool.h \
	format/spool_entry.h \
	format/spool_read.c \
	format/spool_write.c
librecord_la_LIBADD = $(GLIB_LIBS) $(ZLIB_LIBS) -lm

libfiles_la_SOURCES = \
	format/archive.c \
	format/archive.h \
	format/h5.h \
	format/h5_file.c \
	format/h5_object.c \
	format/job.c \
	format/job.h \
	format/rank_file.c \
	format/rank_file.h
libfiles_la_LIBADD = $(HDF5_LIBS)

dist_man_MANS += docs/man/pwrwrap-files.5
