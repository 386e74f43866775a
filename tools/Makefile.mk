libcommon_la_SOURCES += common/priors.h

# The part of common/ that needs GLib.
noinst_LTLIBRARIES += libtext.la
libtext_la_SOURCES = common/cli.c common/cli.h common/escape.c common/escape.h
libtext_la_LIBADD = $(GLIB_LIBS) -lm

UNIT_TEST_LIST += tests/unit/escape
tests_unit_escape_LDADD = libtext.la $(CMOCKA_LIBS)
