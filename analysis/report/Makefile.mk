libanalysis_la_SOURCES += \
	analysis/report/csv.c \
	analysis/report/csv_row.c \
	analysis/report/csv_row.h \
	analysis/report/entries.c \
	analysis/report/entries.h \
	analysis/report/figures.c \
	analysis/report/figures.h \
	analysis/report/find_hardware.c \
	analysis/report/find_placement.c \
	analysis/report/find_waiting.c \
	analysis/report/finders.h \
	analysis/report/findings.c \
	analysis/report/findings.h \
	analysis/report/html.c \
	analysis/report/html_charts.c \
	analysis/report/html_charts.h \
	analysis/report/json.c \
	analysis/report/json_parts.c \
	analysis/report/json_parts.h \
	analysis/report/json_stream.c \
	analysis/report/json_stream.h \
	analysis/report/json_value.h \
	analysis/report/loads.c \
	analysis/report/loads.h \
	analysis/report/metrics.c \
	analysis/report/metrics.h \
	analysis/report/overlap.c \
	analysis/report/overlap.h \
	analysis/report/page.c \
	analysis/report/page.h \
	analysis/report/prometheus.c \
	analysis/report/report.h \
	analysis/report/steps.c \
	analysis/report/steps.h \
	analysis/report/steps_report.c \
	analysis/report/summary.c \
	analysis/report/terminal.c \
	analysis/report/terminal.h \
	analysis/report/text.c \
	analysis/report/text_energy.c \
	analysis/report/text_hardware.c \
	analysis/report/text_heading.c \
	analysis/report/text_parts.h \
	analysis/report/totals.c \
	analysis/report/totals.h \
	analysis/report/wording.c \
	analysis/report/wording.h

libanalysis_la_LIBADD += libtext.la

# What pages are made of. Other folders add theirs.
WEB_ASSETS = \
	analysis/report/web/base.js \
	analysis/report/web/chart.js \
	analysis/report/web/machine.js \
	analysis/report/web/overview.js \
	analysis/report/web/page.css \
	analysis/report/web/page.html \
	analysis/report/web/phases.js \
	analysis/report/web/ranks.js \
	analysis/report/web/report.css \
	analysis/report/web/report.js \
	analysis/report/web/steps.js \
	analysis/report/web/table.js \
	analysis/report/web/time.js \
	analysis/report/web/totals.js

nodist_libanalysis_la_SOURCES = analysis/report/assets.c
analysis/report/assets.c: analysis/report/embed.sh $(WEB_ASSETS) Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	$(SHELL) $(srcdir)/analysis/report/embed.sh $(srcdir) $(WEB_ASSETS) >$@.new && mv $@.new $@
CLEANFILES += analysis/report/assets.c
EXTRA_DIST += analysis/report/embed.sh $(WEB_ASSETS)

bin_PROGRAMS += pwrwrap-report
pwrwrap_report_SOURCES = analysis/report/main.c analysis/report/options.c analysis/report/options.h
pwrwrap_report_LDADD = $(ANALYSIS_LIBS)
dist_man_MANS += docs/man/pwrwrap-report.1

dist_pkgdata_DATA += examples/plot_job.py

SIDE_BY_SIDE_TEST_FILES += \
	tests/test_exports.py \
	tests/test_findings.py \
	tests/test_page.py \
	tests/test_report.py \
	tests/test_steps.py
