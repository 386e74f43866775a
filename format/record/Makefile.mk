noinst_LTLIBRARIES += librecord.la
librecord_la_SOURCES = \
	format/record/code_samples.c \
	format/record/code_samples.h \
	format/record/gpu_evidence.c \
	format/record/gpu_evidence.h \
	format/record/kernels.h \
	format/record/module_file.c \
	format/record/module_file.h \
	format/record/owner.c \
	format/record/owner.h \
	format/record/record.c \
	format/record/record.h \
	format/record/record_check.c \
	format/record/record_schema.c \
	format/record/folder/run_folder.c \
	format/record/folder/run_folder.h \
	format/record/series.c \
	format/record/series.h \
	format/record/sites.c \
	format/record/sites.h \
	format/record/folder/slurm_reading.c \
	format/record/folder/slurm_reading.h \
	format/record/folder/spool.h \
	format/record/folder/spool_entry.h \
	format/record/folder/spool_failure.c \
	format/record/folder/spool_failure.h \
	format/record/folder/spool_read.c \
	format/record/folder/spool_write.c \
	format/record/waits/snapshots.c \
	format/record/waits/snapshots.h
librecord_la_LIBADD = $(ZLIB_LIBS)

RECORD_LIBS = librecord.la liblink.la libschema.la libtext.la libcommon.la
