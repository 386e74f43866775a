noinst_LTLIBRARIES += libceilingsfile.la
libceilingsfile_la_SOURCES = \
	format/ceilings/ceilings.c \
	format/ceilings/ceilings.h
libceilingsfile_la_LIBADD = $(JANSSON_LIBS)
