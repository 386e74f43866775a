lib_LTLIBRARIES += libpwrwrap.la
libpwrwrap_la_SOURCES = \
	api/fortran.c \
	api/meter.c \
	api/meter.h \
	api/meter_fortran.c \
	api/meter_open.c \
	api/regions.c
libpwrwrap_la_LDFLAGS = $(AM_LDFLAGS) -version-info 2:0:2 -export-symbols-regex '^pwrwrap_'
libpwrwrap_la_LIBADD = $(SENSOR_LIBS) libcommon.la
include_HEADERS = api/pwrwrap.h api/pwrwrap.f90

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = api/pwrwrap.pc

pythonmoduledir = $(pkgdatadir)/python/pwrwrap
dist_pythonmodule_DATA = \
	api/python/pwrwrap/__init__.py \
	api/python/pwrwrap/_decorator.py \
	api/python/pwrwrap/_installation.py \
	api/python/pwrwrap/_interposer.py \
	api/python/pwrwrap/_run.py \
	api/python/pwrwrap/_visits.py \
	api/python/pwrwrap/_work.py \
	api/python/pwrwrap/meter.py \
	api/python/pwrwrap/plot.py \
	api/python/pwrwrap/py.typed
EXTRA_DIST += api/python/pyproject.toml

if HAVE_FORTRAN
nodist_include_HEADERS = pwrwrap.mod
CLEANFILES += pwrwrap.mod

pwrwrap.mod: api/pwrwrap.f90
	$(AM_V_GEN)$(FORTRAN) -c $(srcdir)/api/pwrwrap.f90 -o pwrwrap-mod.o && rm pwrwrap-mod.o && touch $@
endif

dist_man_MANS += docs/man/pwrwrap_meter_open.3 docs/man/pwrwrap_region_begin.3

EXTRA_PROGRAMS += bench/meter
CLEANFILES += bench/meter
bench_meter_SOURCES = bench/meter.c
bench_meter_LDADD = libpwrwrap.la $(SENSOR_LIBS) libcommon.la
bench_meter_LDFLAGS = $(AM_LDFLAGS) -no-install
