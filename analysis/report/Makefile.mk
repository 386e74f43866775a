libanalysis_la_SOURCES += \
	analysis/report/figures.c \
	analysis/report/figures.h \
	analysis/report/json.c \
	analysis/report/report.h \
	analysis/report/summary.c \
	analysis/report/text.c \
	analysis/report/wording.c \
	analysis/report/wording.h

bin_PROGRAMS += pwrwrap-report
pwrwrap_report_SOURCES = analysis/report/main.c
pwrwrap_report_LDADD = $(ANALYSIS_LIBS)
dist_man_MANS += docs/man/pwrwrap-report.1
