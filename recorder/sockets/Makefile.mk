noinst_LTLIBRARIES += libsockets.la
libsockets_la_SOURCES = \
	recorder/sockets/cpu_use.c \
	recorder/sockets/cpu_use.h \
	recorder/sockets/page_cursor.c \
	recorder/sockets/page_cursor.h \
	recorder/sockets/page_heads.c \
	recorder/sockets/page_heads.h \
	recorder/sockets/phase_coverage.c \
	recorder/sockets/phase_coverage.h \
	recorder/sockets/rank_gains.c \
	recorder/sockets/rank_gains.h \
	recorder/sockets/rank_sampler.c \
	recorder/sockets/rank_sampler.h \
	recorder/sockets/sample_rate.c \
	recorder/sockets/sample_rate.h \
	recorder/sockets/sampler.c \
	recorder/sockets/sampler.h \
	recorder/sockets/sampling.h \
	recorder/sockets/series_limits.h \
	recorder/sockets/socket_log.c \
	recorder/sockets/socket_log.h \
	recorder/sockets/socket_meters.c \
	recorder/sockets/socket_meters.h \
	recorder/sockets/socket_ranks.c \
	recorder/sockets/socket_ranks.h \
	recorder/sockets/time_list.c \
	recorder/sockets/time_list.h
