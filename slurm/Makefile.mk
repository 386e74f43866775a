# What the other parts need to work inside a Slurm job.
libcommon_la_SOURCES += common/lineage.h
libsensors_la_SOURCES += sensors/handed.c sensors/handed.h
libwrapper_la_SOURCES += \
	sensors/handed.c \
	wrapper/preloading.c \
	wrapper/preloading.h \
	wrapper/slurm_names.c \
	wrapper/slurm_names.h
libpwrwrap_preload_la_SOURCES += preload/unwrapped.c preload/unwrapped.h

if HAVE_SLURM
lib_LTLIBRARIES += spank_pwrwrap.la
endif
spank_pwrwrap_la_SOURCES = \
	slurm/plugin.c \
	slurm/privileged.c \
	slurm/privileged.h \
	slurm/settings.c \
	slurm/settings.h \
	slurm/task.c \
	slurm/task.h \
	wrapper/preloading.c
spank_pwrwrap_la_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CFLAGS)
spank_pwrwrap_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version \
	-export-symbols-regex '^(slurm_spank_|plugin_|spank_plugin_)'
spank_pwrwrap_la_LIBADD = liblink.la libcommon.la

slurmexamplesdir = $(pkgdatadir)/slurm
dist_slurmexamples_DATA = slurm/array.sbatch slurm/merge-later.sbatch slurm/steps.sbatch

SYSTEM_TEST_FILES += tests/test_odd.py tests/test_survival.py
EXTRA_DIST += tests/fuzz
SYSTEM_TEST_FILES += tests/test_slurm.py tests/test_spank.py
dist_man_MANS += docs/man/spank_pwrwrap.8

# The reader is compiled anew, with clang's sanitizers. What follows it is taken as it was built.
FUZZ_CC = clang
FUZZ_SECONDS = 60
CLEANFILES += fuzz-spool

fuzz-spool: tests/fuzz/spool.c $(librecord_la_SOURCES) pwrwrap-finisher$(EXEEXT)
	$(AM_V_CCLD)$(LIBTOOL) --silent --tag=CC --mode=link $(FUZZ_CC) -O1 -g -o $@ \
		-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		$(DEFS) $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) $(filter %.c,$^) $(ANALYSIS_LIBS)

.PHONY: fuzz soak
# It starts from the stored spool and from one of today's recorder. GLib leaks by design as its
# table of interned texts grows, so leaks are left to the unit tests.
fuzz: all fuzz-spool
	rm -rf fuzz-run && $(MKDIR_P) fuzz-corpus
	./pwrwrap --quiet --sample-source -o fuzz-run sh -c \
		'until [ -s fuzz-run/*.spool ]; do :; done; cp fuzz-run/*.spool fuzz-corpus' 2>/dev/null
	G_SLICE=always-malloc ASAN_OPTIONS=detect_leaks=0 ./fuzz-spool -max_total_time=$(FUZZ_SECONDS) \
		-max_len=32768 -timeout=20 -verbosity=0 -print_final_stats=1 \
		fuzz-corpus $(srcdir)/tests/data/format-1/killed

soak: all
	$(TEST_PYTHON) -B -u $(srcdir)/tests/soak.py $(builddir)
