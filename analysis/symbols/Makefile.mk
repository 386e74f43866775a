noinst_LTLIBRARIES += libsymbols.la
libsymbols_la_SOURCES = \
	analysis/symbols/assembly/disassembly.c \
	analysis/symbols/assembly/disassembly.h \
	analysis/symbols/assembly/instruction_sets.c \
	analysis/symbols/assembly/instruction_sets.h \
	analysis/symbols/assembly/loops.c \
	analysis/symbols/assembly/loops.h \
	analysis/symbols/assembly/machine_code.h \
	analysis/symbols/binary.h \
	analysis/symbols/call_tree.c \
	analysis/symbols/call_tree.h \
	analysis/symbols/code.c \
	analysis/symbols/code.h \
	analysis/symbols/function_index.c \
	analysis/symbols/function_index.h \
	analysis/symbols/function_totals.c \
	analysis/symbols/function_totals.h \
	analysis/symbols/instructions.c \
	analysis/symbols/instructions.h \
	analysis/symbols/listing.c \
	analysis/symbols/listing.h \
	analysis/symbols/location.h \
	analysis/symbols/names.c \
	analysis/symbols/names.h \
	analysis/symbols/symbols.c \
	analysis/symbols/symbols.h
libsymbols_la_LIBADD = $(CAPSTONE_LIBS) $(DEMANGLER_LIBS)

if HAVE_LIBDW
libsymbols_la_SOURCES += \
	analysis/symbols/binary.c \
	analysis/symbols/debug_info.c \
	analysis/symbols/debug_info.h \
	analysis/symbols/ranges.c \
	analysis/symbols/ranges.h
libsymbols_la_LIBADD += $(DW_LIBS)
else
libsymbols_la_SOURCES += analysis/symbols/no_binary.c
endif
