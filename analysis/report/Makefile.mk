libanalysis_la_SOURCES += \
	analysis/report/figures.c \
	analysis/report/figures.h \
	analysis/report/findings.h \
	analysis/report/json.c \
	analysis/report/json_value.h \
	analysis/report/page.c \
	analysis/report/page.h \
	analysis/report/report.h \
	analysis/report/summary.c \
	analysis/report/text.c \
	analysis/report/wording.c \
	analysis/report/wording.h

libanalysis_la_LIBADD += libtext.la

# What pages are made of. Other folders add theirs.
WEB_ASSETS = \
	analysis/report/web/base.js \
	analysis/report/web/chart.js \
	analysis/report/web/page.css \
	analysis/report/web/page.html \
	analysis/report/web/table.js

nodist_libanalysis_la_SOURCES = analysis/report/assets.c
analysis/report/assets.c: analysis/report/embed.sh $(WEB_ASSETS) Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	$(SHELL) $(srcdir)/analysis/report/embed.sh $(srcdir) $(WEB_ASSETS) >$@.new && mv $@.new $@
CLEANFILES += analysis/report/assets.c
EXTRA_DIST += analysis/report/embed.sh $(WEB_ASSETS)

bin_PROGRAMS += pwrwrap-report
pwrwrap_report_SOURCES = analysis/report/main.c
pwrwrap_report_LDADD = $(ANALYSIS_LIBS)
dist_man_MANS += docs/man/pwrwrap-report.1
