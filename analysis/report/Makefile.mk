noinst_LTLIBRARIES += libreport.la
libreport_la_SOURCES = \
	analysis/report/export/csv.c \
	analysis/report/export/csv_row.c \
	analysis/report/export/csv_row.h \
	analysis/report/export/folded.c \
	analysis/report/export/metrics.c \
	analysis/report/export/metrics.h \
	analysis/report/export/prometheus.c \
	analysis/report/export/sqlite.c \
	analysis/report/export/tables.h \
	analysis/report/html/charts.c \
	analysis/report/html/charts.h \
	analysis/report/html/flames.c \
	analysis/report/html/html.c \
	analysis/report/html/kernel_chart.c \
	analysis/report/html/page.c \
	analysis/report/html/page.h \
	analysis/report/json/functions.c \
	analysis/report/json/functions.h \
	analysis/report/json/json.c \
	analysis/report/json/kernels.c \
	analysis/report/json/kernels.h \
	analysis/report/json/objects.c \
	analysis/report/json/objects.h \
	analysis/report/json/owner.c \
	analysis/report/json/owner.h \
	analysis/report/json/stream.c \
	analysis/report/json/stream.h \
	analysis/report/report.h \
	analysis/report/steps/overlap.c \
	analysis/report/steps/overlap.h \
	analysis/report/steps/steps.c \
	analysis/report/steps/steps.h \
	analysis/report/steps/writers.c \
	analysis/report/text/energy_tables.c \
	analysis/report/text/function_tables.c \
	analysis/report/text/hardware_tables.c \
	analysis/report/text/heading.c \
	analysis/report/text/kernel_tables.c \
	analysis/report/text/sections.h \
	analysis/report/text/summary.c \
	analysis/report/text/terminal.c \
	analysis/report/text/terminal.h \
	analysis/report/text/text.c \
	analysis/report/trace/phases.c \
	analysis/report/trace/phases.h \
	analysis/report/trace/trace.c
libreport_la_LIBADD = $(JANSSON_LIBS) $(SQLITE_LIBS)

# What pages are made of. Other folders add theirs.
WEB_ASSETS = \
	analysis/report/web/base.js \
	analysis/report/web/chart.js \
	analysis/report/web/functions.css \
	analysis/report/web/functions.js \
	analysis/report/web/kernels.js \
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

nodist_libreport_la_SOURCES = analysis/report/assets.c
analysis/report/assets.c: analysis/report/html/embed.sh $(WEB_ASSETS) Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	$(SHELL) $(srcdir)/analysis/report/html/embed.sh $(srcdir) $(WEB_ASSETS) >$@.new && mv $@.new $@
CLEANFILES += analysis/report/assets.c
EXTRA_DIST += analysis/report/html/embed.sh $(WEB_ASSETS)
