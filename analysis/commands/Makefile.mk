noinst_LTLIBRARIES += libcommands.la
libcommands_la_SOURCES = \
	analysis/commands/command_line.c \
	analysis/commands/command_line.h \
	analysis/commands/merge_command.c \
	analysis/commands/merge_command.h \
	analysis/commands/power_log_option.c \
	analysis/commands/power_log_option.h \
	analysis/commands/report_options.c \
	analysis/commands/report_options.h \
	analysis/commands/tariff_options.c \
	analysis/commands/tariff_options.h

ANALYSIS_LIBS = libcommands.la libcompare.la libreport.la libfindings.la libroofline.la \
	libfigures.la libmerge.la \
	libaggregate.la libattribute.la libwaits.la libfill.la libgpumodel.la libmodel.la libsymbols.la libload.la \
	libjob.la libh5files.la libestimate.la libmachine.la libceilingsfile.la libmachine.la \
	$(RECORD_LIBS)

bin_PROGRAMS += pwrwrap-compare pwrwrap-merge pwrwrap-report
pkglibexec_PROGRAMS += pwrwrap-finisher
dist_man_MANS += docs/man/pwrwrap-compare.1 docs/man/pwrwrap-merge.1 docs/man/pwrwrap-merge-mpi.1 \
	docs/man/pwrwrap-report.1

pwrwrap_compare_SOURCES = analysis/commands/pwrwrap-compare.c
pwrwrap_compare_LDADD = $(ANALYSIS_LIBS)

pwrwrap_finisher_SOURCES = analysis/commands/pwrwrap-finisher.c
pwrwrap_finisher_LDADD = $(ANALYSIS_LIBS)

pwrwrap_merge_SOURCES = analysis/commands/pwrwrap-merge.c
pwrwrap_merge_LDADD = libwrapper.la $(ANALYSIS_LIBS)

pwrwrap_report_SOURCES = analysis/commands/pwrwrap-report.c
pwrwrap_report_LDADD = $(ANALYSIS_LIBS)

dist_man_MANS += docs/man/pwrwrap-ledger.1
if HAVE_SQLITE
bin_PROGRAMS += pwrwrap-ledger
pwrwrap_ledger_SOURCES = \
	analysis/commands/ledger_options.c \
	analysis/commands/ledger_options.h \
	analysis/commands/pwrwrap-ledger.c
pwrwrap_ledger_LDADD = libledger.la $(ANALYSIS_LIBS)
endif

# Only its main file is compiled, and the whole linked, by the MPI's compiler.
EXTRA_DIST += analysis/commands/pwrwrap-merge-mpi.c
if HAVE_MPICC
bin_PROGRAMS += pwrwrap-merge-mpi
pwrwrap_merge_mpi_SOURCES =
pwrwrap_merge_mpi_LDADD = analysis/commands/pwrwrap-merge-mpi.o $(pwrwrap_merge_LDADD)
pwrwrap_merge_mpi_LINK = $(LIBTOOL) $(AM_V_lt) --tag=CC --mode=link $(MPICC) $(AM_CFLAGS) \
	$(CFLAGS) $(AM_LDFLAGS) $(LDFLAGS) -o $@
CLEANFILES += analysis/commands/pwrwrap-merge-mpi.o

# The plain main file has the same headers, and automake tracks those.
analysis/commands/pwrwrap-merge-mpi.o: analysis/commands/pwrwrap-merge-mpi.c analysis/commands/pwrwrap-merge.$(OBJEXT)
	$(AM_V_CC)$(MPICC) -I. -I$(srcdir) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) $(CFLAGS) -c -o $@ \
		$(srcdir)/analysis/commands/pwrwrap-merge-mpi.c
endif
