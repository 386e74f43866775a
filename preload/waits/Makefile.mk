libpwrwrap_preload_la_SOURCES += \
	preload/waits/hooks.h \
	preload/waits/notes.c
