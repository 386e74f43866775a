libpwrwrap_preload_la_SOURCES += \
	preload/io/accounting.c \
	preload/io/accounting.h \
	preload/io/descriptors.c \
	preload/io/descriptors.h \
	preload/io/functions.def \
	preload/io/next.c \
	preload/io/next.h \
	preload/io/runtimes.c \
	preload/io/symbols.def \
	preload/io/wrappers.c
