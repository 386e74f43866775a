noinst_LTLIBRARIES += libreport.la
libreport_la_SOURCES = \
	analysis/report/export/csv.c \
	analysis/report/export/csv_code.c \
	analysis/report/export/csv_job.c \
	analysis/report/export/csv_machine.c \
	analysis/report/export/csv_phases.c \
	analysis/report/export/csv_row.c \
	analysis/report/export/csv_row.h \
	analysis/report/export/csv_sites.c \
	analysis/report/export/csv_view.c \
	analysis/report/export/csv_view.h \
	analysis/report/export/folded.c \
	analysis/report/export/metrics.c \
	analysis/report/export/metrics.h \
	analysis/report/export/profile.c \
	analysis/report/export/prometheus.c \
	analysis/report/export/sqlite.c \
	analysis/report/export/tables.h \
	analysis/report/html/by_rank.c \
	analysis/report/html/by_rank.h \
	analysis/report/html/code_views.c \
	analysis/report/html/columns.c \
	analysis/report/html/columns.h \
	analysis/report/html/functions_view.c \
	analysis/report/html/html.c \
	analysis/report/html/kernels_view.c \
	analysis/report/html/machine_views.c \
	analysis/report/html/page.c \
	analysis/report/html/page.h \
	analysis/report/html/phases_view.c \
	analysis/report/html/rank_runs.c \
	analysis/report/html/rank_runs.h \
	analysis/report/html/sites_view.c \
	analysis/report/html/roofline_view.c \
	analysis/report/html/time_views.c \
	analysis/report/html/views.h \
	analysis/report/html/waits_view.c \
	analysis/report/json/assembly.c \
	analysis/report/json/assembly.h \
	analysis/report/json/functions.c \
	analysis/report/json/functions.h \
	analysis/report/json/json.c \
	analysis/report/json/kernels.c \
	analysis/report/json/kernels.h \
	analysis/report/json/objects.c \
	analysis/report/json/objects.h \
	analysis/report/json/owner.c \
	analysis/report/json/owner.h \
	analysis/report/json/phases.c \
	analysis/report/json/phases.h \
	analysis/report/json/roofline.c \
	analysis/report/json/roofline.h \
	analysis/report/json/sites.c \
	analysis/report/json/sites.h \
	analysis/report/json/stream.c \
	analysis/report/json/stream.h \
	analysis/report/json/waits.c \
	analysis/report/json/waits.h \
	analysis/report/json/work.c \
	analysis/report/json/work.h \
	analysis/report/report.h \
	analysis/report/steps/overlap.c \
	analysis/report/steps/overlap.h \
	analysis/report/steps/steps.c \
	analysis/report/steps/steps.h \
	analysis/report/steps/writers.c \
	analysis/report/text/assembly.c \
	analysis/report/text/energy_tables.c \
	analysis/report/text/function_tables.c \
	analysis/report/text/hardware_tables.c \
	analysis/report/text/heading.c \
	analysis/report/text/kernel_tables.c \
	analysis/report/text/methods.c \
	analysis/report/text/roofline_tables.c \
	analysis/report/text/sections.h \
	analysis/report/text/settings.c \
	analysis/report/text/settings.h \
	analysis/report/text/site_tables.c \
	analysis/report/text/summary.c \
	analysis/report/text/terminal.c \
	analysis/report/text/terminal.h \
	analysis/report/text/text.c \
	analysis/report/text/wait_tables.c \
	analysis/report/text/work_table.c \
	analysis/report/trace/phases.c \
	analysis/report/trace/phases.h \
	analysis/report/trace/trace.c
libreport_la_LIBADD = $(JANSSON_LIBS) $(SQLITE_LIBS)

# What pages are made of. Other folders add theirs.
WEB_ASSETS = \
	analysis/report/web/base.js \
	analysis/report/web/chart.js \
	analysis/report/web/columns.js \
	analysis/report/web/heat.js \
	analysis/report/web/marks.js \
	analysis/report/web/narrowing.js \
	analysis/report/web/page.css \
	analysis/report/web/page.html \
	analysis/report/web/run/assembly.css \
	analysis/report/web/run/assembly.js \
	analysis/report/web/run/modules.js \
	analysis/report/web/save.js \
	analysis/report/web/sections.js \
	analysis/report/web/selection.js \
	analysis/report/web/settings.js \
	analysis/report/web/start.js \
	analysis/report/web/steps.js \
	analysis/report/web/table.js \
	analysis/report/web/totals.js \
	analysis/report/web/run/findings.js \
	analysis/report/web/run/flames.js \
	analysis/report/web/run/functions.css \
	analysis/report/web/run/functions.js \
	analysis/report/web/run/iterations.js \
	analysis/report/web/run/kernels.js \
	analysis/report/web/run/machine.js \
	analysis/report/web/run/nodes.js \
	analysis/report/web/run/overview.js \
	analysis/report/web/run/partners.js \
	analysis/report/web/run/phases.js \
	analysis/report/web/run/power.js \
	analysis/report/web/run/ranks.js \
	analysis/report/web/run/regions.js \
	analysis/report/web/run/report.css \
	analysis/report/web/run/sites.js \
	analysis/report/web/run/roofline.js \
	analysis/report/web/run/sums.js \
	analysis/report/web/run/waits.js

nodist_libreport_la_SOURCES = analysis/report/assets.c
analysis/report/assets.c: analysis/report/html/embed.sh $(WEB_ASSETS) Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	$(SHELL) $(srcdir)/analysis/report/html/embed.sh $(srcdir) $(WEB_ASSETS) >$@.new && mv $@.new $@
CLEANFILES += analysis/report/assets.c
EXTRA_DIST += analysis/report/html/embed.sh $(WEB_ASSETS)
