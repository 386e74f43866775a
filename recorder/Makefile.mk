noinst_LTLIBRARIES += librecorder.la
librecorder_la_SOURCES = \
	recorder/call_graph.c \
	recorder/call_graph.h \
	recorder/charges.c \
	recorder/charges.h \
	recorder/evidence.c \
	recorder/evidence.h \
	recorder/gauge_log.c \
	recorder/gauge_log.h \
	recorder/gpu_users.c \
	recorder/gpu_users.h \
	recorder/inbox.c \
	recorder/inbox.h \
	recorder/member.c \
	recorder/member.h \
	recorder/node_log.c \
	recorder/node_log.h \
	recorder/own_cost.c \
	recorder/own_cost.h \
	recorder/phase_cursor.c \
	recorder/phase_cursor.h \
	recorder/phases.c \
	recorder/phases.h \
	recorder/processes.c \
	recorder/processes.h \
	recorder/provenance.c \
	recorder/provenance.h \
	recorder/recorder.c \
	recorder/recorder.h \
	recorder/sampler.c \
	recorder/sampler.h \
	recorder/session.c \
	recorder/session.h \
	recorder/socket_log.c \
	recorder/socket_log.h \
	recorder/socket_meters.c \
	recorder/socket_meters.h \
	recorder/tempo.c \
	recorder/tempo.h \
	recorder/track.c \
	recorder/track.h \
	recorder/view.c \
	recorder/view.h
librecorder_la_LIBADD = libbackground.la

pkglibexec_PROGRAMS += pwrwrap-recorder
pwrwrap_recorder_SOURCES = recorder/main.c
pwrwrap_recorder_LDADD = librecorder.la libsensors.la librecord.la liblink.la libcommon.la
