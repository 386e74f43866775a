libfiles_la_SOURCES += \
	format/source_job.c \
	format/source_job.h
