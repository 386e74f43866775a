EXTRA_DIST += tests/fuzz/seal.h tests/fuzz/spool.c

# The reader is compiled anew, with clang's sanitizers. What follows it is taken as it was built.
FUZZ_CC = clang
FUZZ_SECONDS = 60
CLEANFILES += fuzz-spool

fuzz-spool: tests/fuzz/spool.c $(librecord_la_SOURCES) pwrwrap-finisher$(EXEEXT)
	$(AM_V_CCLD)$(LIBTOOL) --silent --tag=CC --mode=link $(FUZZ_CC) -O1 -g -o $@ \
		-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		$(DEFS) $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) $(filter %.c,$^) $(ANALYSIS_LIBS)

.PHONY: fuzz
# It starts from the stored spool and from one of today's recorder. GLib leaks by design as its
# table of interned texts grows, so leaks are left to the unit tests.
fuzz: all
	$(MAKE) $(AM_MAKEFLAGS) fuzz-spool
	rm -rf fuzz-run && $(MKDIR_P) fuzz-corpus
	./pwrwrap --quiet --sample-source -o fuzz-run sh -c \
		'until [ -s fuzz-run/*.spool ]; do :; done; cp fuzz-run/*.spool fuzz-corpus' 2>/dev/null
	G_SLICE=always-malloc ASAN_OPTIONS=detect_leaks=0 ./fuzz-spool -max_total_time=$(FUZZ_SECONDS) \
		-max_len=32768 -timeout=20 -verbosity=0 -print_final_stats=1 \
		fuzz-corpus $(srcdir)/tests/data/*/killed
