noinst_LTLIBRARIES += libtools.la
libtools_la_SOURCES = \
	tools/figures.h \
	tools/surroundings.c \
	tools/surroundings.h \
	tools/taps.c \
	tools/taps.h \
	tools/monitor/by_job.c \
	tools/monitor/by_process.c \
	tools/monitor/census.c \
	tools/monitor/census.h \
	tools/monitor/cpus.c \
	tools/monitor/cpus.h \
	tools/monitor/csv.c \
	tools/monitor/formats.h \
	tools/monitor/json.c \
	tools/monitor/ledger.c \
	tools/monitor/ledger.h \
	tools/monitor/monitor.c \
	tools/monitor/monitor.h \
	tools/monitor/options.c \
	tools/monitor/options.h \
	tools/monitor/outlet.c \
	tools/monitor/outlet.h \
	tools/monitor/prometheus.c \
	tools/monitor/split.c \
	tools/monitor/split.h \
	tools/monitor/text.c
libtools_la_LIBADD = $(JANSSON_LIBS)
TOOLS_LIBS = libtools.la libbackground.la libsensors.la libtext.la libcommon.la

bin_PROGRAMS += pwrwrap-doctor pwrwrap-monitor
pwrwrap_monitor_SOURCES = tools/monitor/main.c
pwrwrap_monitor_LDADD = $(TOOLS_LIBS)
pwrwrap_doctor_SOURCES = \
	tools/doctor/diagnosis.h \
	tools/doctor/load.c \
	tools/doctor/load.h \
	tools/doctor/machine.c \
	tools/doctor/output.c \
	tools/doctor/sensors.c \
	tools/doctor/software.c \
	tools/doctor/main.c
pwrwrap_doctor_LDADD = libwrapper.la liblink.la $(TOOLS_LIBS)
dist_man_MANS += docs/man/pwrwrap-doctor.1 docs/man/pwrwrap-monitor.1

sitedir = $(pkgdatadir)/monitor
dist_site_DATA = tools/grafana-dashboard.json
nodist_site_DATA = tools/pwrwrap-monitor.service
EXTRA_DIST += tools/pwrwrap-monitor.service.in
CLEANFILES += tools/pwrwrap-monitor.service

tools/pwrwrap-monitor.service: tools/pwrwrap-monitor.service.in config.status
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed 's|[@]bindir@|$(bindir)|' $(srcdir)/$@.in >$@

UNIT_TEST_LIST += tests/unit/shares
tests_unit_shares_LDADD = $(TOOLS_LIBS) $(CMOCKA_LIBS)
SYSTEM_TEST_FILES += tests/test_doctor.py tests/test_monitor.py tests/test_monitor_shares.py
