noinst_LTLIBRARIES += librecorder.la
librecorder_la_SOURCES = \
	recorder/batch_job.c \
	recorder/batch_job.h \
	recorder/finishing.c \
	recorder/finishing.h \
	recorder/heap.h \
	recorder/host_rank.c \
	recorder/host_rank.h \
	recorder/inbox.c \
	recorder/inbox.h \
	recorder/meter_faults.c \
	recorder/meter_faults.h \
	recorder/messages.c \
	recorder/messages.h \
	recorder/provenance.c \
	recorder/provenance.h \
	recorder/recorder.c \
	recorder/recorder.h \
	recorder/saver.c \
	recorder/saver.h \
	recorder/session.c \
	recorder/session.h \
	recorder/slurm_energy.c \
	recorder/slurm_energy.h

RECORDER_LIBS = librecorder.la libsockets.la librelays.la libkernels.la libnode.la libstacks.la libranks.la \
	librecording.la libwrapper.la $(POLLING_LIBS)

pkglibexec_PROGRAMS += pwrwrap-recorder
pwrwrap_recorder_SOURCES = recorder/pwrwrap-recorder.c
pwrwrap_recorder_LDADD = $(RECORDER_LIBS) $(RECORD_LIBS)
