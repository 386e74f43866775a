librecord_la_SOURCES += \
	format/module_file.c \
	format/module_file.h \
	format/source_record.c \
	format/source_record.h

librecorder_la_SOURCES += \
	recorder/source/journal.c \
	recorder/source/journal.h \
	recorder/source/mappings.c \
	recorder/source/mappings.h \
	recorder/source/profile.c \
	recorder/source/profile.h \
	recorder/source/rings.c \
	recorder/source/rings.h \
	recorder/source/sampling.c \
	recorder/source/sampling.h
