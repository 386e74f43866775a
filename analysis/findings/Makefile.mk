noinst_LTLIBRARIES += libfindings.la
libfindings_la_SOURCES = \
	analysis/findings/causes.c \
	analysis/findings/findings.c \
	analysis/findings/findings.h \
	analysis/findings/gpus.c \
	analysis/findings/hardware.c \
	analysis/findings/messages.c \
	analysis/findings/placement.c \
	analysis/findings/roofline.c \
	analysis/findings/rule.c \
	analysis/findings/rule.h \
	analysis/findings/threads.c \
	analysis/findings/waiting.c
