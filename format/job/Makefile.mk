noinst_LTLIBRARIES += libjob.la
libjob_la_SOURCES = \
	format/job/archive.c \
	format/job/archive.h \
	format/job/job.c \
	format/job/job.h \
	format/job/job_functions.c \
	format/job/job_functions.h \
	format/job/job_kernels.c \
	format/job/job_kernels.h \
	format/job/job_sites.c \
	format/job/job_sites.h \
	format/job/job_waits.c \
	format/job/job_waits.h
