noinst_LTLIBRARIES += libwrapper.la
libwrapper_la_SOURCES = \
	wrapper/complain.c \
	wrapper/complain.h \
	wrapper/join.c \
	wrapper/join.h \
	wrapper/launch.c \
	wrapper/launch.h \
	wrapper/options.c \
	wrapper/options.h \
	wrapper/program.c \
	wrapper/program.h

bin_PROGRAMS += pwrwrap
pwrwrap_SOURCES = wrapper/main.c
pwrwrap_LDADD = libwrapper.la liblink.la libcommon.la

dist_man_MANS += docs/man/pwrwrap.1
