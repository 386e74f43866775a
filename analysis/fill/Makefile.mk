noinst_LTLIBRARIES += libfill.la
libfill_la_SOURCES = \
	analysis/fill/expected_power.c \
	analysis/fill/expected_power.h \
	analysis/fill/fill.c \
	analysis/fill/fill.h \
	analysis/fill/log_formats.c \
	analysis/fill/log_formats.h \
	analysis/fill/log_import.c \
	analysis/fill/log_import.h \
	analysis/fill/power_log.c \
	analysis/fill/power_log.h
libfill_la_LIBADD = $(JANSSON_LIBS)
