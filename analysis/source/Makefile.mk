libfiles_la_SOURCES += \
	format/source_job.c \
	format/source_job.h

libanalysis_la_SOURCES += \
	analysis/source/binary.h \
	analysis/source/catalogue.c \
	analysis/source/catalogue.h \
	analysis/source/code.c \
	analysis/source/code.h \
	analysis/source/folded.c \
	analysis/source/function_model.c \
	analysis/source/function_model.h \
	analysis/source/imbalance.c \
	analysis/source/json.c \
	analysis/source/listing.c \
	analysis/source/listing.h \
	analysis/source/location.h \
	analysis/source/names.c \
	analysis/source/names.h \
	analysis/source/posting.c \
	analysis/source/posting.h \
	analysis/source/prices.c \
	analysis/source/report.h \
	analysis/source/symbols.c \
	analysis/source/symbols.h \
	analysis/source/text.c \
	analysis/source/totals.c \
	analysis/source/totals.h
libanalysis_la_LIBADD += $(DEMANGLER_LIBS)
WEB_ASSETS += analysis/source/web/source.css analysis/source/web/source.js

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
