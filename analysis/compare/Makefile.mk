bin_PROGRAMS += pwrwrap-compare
pwrwrap_compare_SOURCES = \
	analysis/compare/caveats.c \
	analysis/compare/caveats.h \
	analysis/compare/comparison.c \
	analysis/compare/comparison.h \
	analysis/compare/csv.c \
	analysis/compare/formats.h \
	analysis/compare/json.c \
	analysis/compare/main.c \
	analysis/compare/plot.c \
	analysis/compare/run.c \
	analysis/compare/run.h \
	analysis/compare/text.c
pwrwrap_compare_LDADD = $(ANALYSIS_LIBS)
libanalysis_la_SOURCES += analysis/compare/statistics.c analysis/compare/statistics.h

WEB_ASSETS += analysis/compare/web/compare.js
dist_man_MANS += docs/man/pwrwrap-compare.1
EXTRA_DIST += examples/sweep.sh
SIDE_BY_SIDE_TEST_FILES += tests/test_compare.py
UNIT_TEST_LIST += tests/unit/statistics
