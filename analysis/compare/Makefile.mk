noinst_LTLIBRARIES += libcompare.la
libcompare_la_SOURCES = \
	analysis/compare/caveats.c \
	analysis/compare/caveats.h \
	analysis/compare/comparison.c \
	analysis/compare/comparison.h \
	analysis/compare/csv.c \
	analysis/compare/curve.c \
	analysis/compare/curve.h \
	analysis/compare/formats.h \
	analysis/compare/json.c \
	analysis/compare/per_work.c \
	analysis/compare/per_work.h \
	analysis/compare/plot.c \
	analysis/compare/run.c \
	analysis/compare/run.h \
	analysis/compare/site_keys.c \
	analysis/compare/site_keys.h \
	analysis/compare/statistics.c \
	analysis/compare/statistics.h \
	analysis/compare/sweep.c \
	analysis/compare/sweep.h \
	analysis/compare/text.c

WEB_ASSETS += analysis/compare/web/compare.js analysis/compare/web/fit.js
