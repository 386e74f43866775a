libfiles_la_SOURCES += \
	format/source_job.c \
	format/source_job.h

libanalysis_la_SOURCES += \
	analysis/source/binary.h \
	analysis/source/catalogue.c \
	analysis/source/catalogue.h \
	analysis/source/code.c \
	analysis/source/code.h \
	analysis/source/function_totals.c \
	analysis/source/function_totals.h \
	analysis/source/listing.c \
	analysis/source/listing.h \
	analysis/source/location.h \
	analysis/source/names.c \
	analysis/source/names.h \
	analysis/source/symbols.c \
	analysis/source/symbols.h
libanalysis_la_LIBADD += $(DEMANGLER_LIBS)

if HAVE_LIBDW
libanalysis_la_SOURCES += \
	analysis/source/binary.c \
	analysis/source/debug_info.c \
	analysis/source/debug_info.h \
	analysis/source/ranges.c \
	analysis/source/ranges.h
libanalysis_la_LIBADD += $(DW_LIBS)
else
libanalysis_la_SOURCES += analysis/source/no_binary.c
endif

SYSTEM_TEST_FILES += tests/test_functions.py tests/test_symbols.py
UNIT_TEST_LIST += tests/unit/functions
EXTRA_DIST += examples/hybrid.c

# Made on request only, since not every compiler has OpenMP.
CLEANFILES += examples/hybrid
examples/hybrid: examples/hybrid.c
	$(MPI_LINK) -fopenmp -fno-omit-frame-pointer $(srcdir)/examples/hybrid.c $(LDFLAGS)
