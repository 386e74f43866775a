librecord_la_SOURCES += \
	format/source_record.c \
	format/source_record.h
