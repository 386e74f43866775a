lib_LTLIBRARIES += libpwrwrap.la
libpwrwrap_la_SOURCES = api/fortran.c api/regions.c
libpwrwrap_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:0:0
include_HEADERS = api/pwrwrap.h api/pwrwrap.f90

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = api/pwrwrap.pc

pythonmoduledir = $(pkgdatadir)/python/pwrwrap
dist_pythonmodule_DATA = api/python/pwrwrap/__init__.py api/python/pwrwrap/py.typed

if HAVE_FORTRAN
nodist_include_HEADERS = pwrwrap.mod
CLEANFILES += pwrwrap.mod

pwrwrap.mod: api/pwrwrap.f90
	$(AM_V_GEN)$(FORTRAN) -c $(srcdir)/api/pwrwrap.f90 -o pwrwrap-mod.o && rm pwrwrap-mod.o && touch $@
endif

dist_man_MANS += docs/man/pwrwrap_region_begin.3
