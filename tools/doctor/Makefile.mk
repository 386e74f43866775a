noinst_LTLIBRARIES += libdoctor.la
libdoctor_la_SOURCES = \
	tools/doctor/diagnosis.h \
	tools/doctor/load.c \
	tools/doctor/load.h \
	tools/doctor/machine.c \
	tools/doctor/output.c \
	tools/doctor/sensors.c \
	tools/doctor/software.c

bin_PROGRAMS += pwrwrap-doctor
pwrwrap_doctor_SOURCES = tools/doctor/pwrwrap-doctor.c
pwrwrap_doctor_LDADD = libdoctor.la libceilings.la libceilingsfile.la libwrapper.la liblink.la $(TOOLS_LIBS)
dist_man_MANS += docs/man/pwrwrap-doctor.1
