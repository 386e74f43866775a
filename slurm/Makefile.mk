if HAVE_SLURM
lib_LTLIBRARIES += spank_pwrwrap.la
pkglibexec_PROGRAMS += pwrwrap-allocation
endif
spank_pwrwrap_la_SOURCES = \
	slurm/allocation.c \
	slurm/allocation.h \
	slurm/folders.c \
	slurm/folders.h \
	slurm/allocation_link.h \
	slurm/plugin.c \
	slurm/privileged.c \
	slurm/privileged.h \
	slurm/settings.c \
	slurm/settings.h \
	slurm/task.c \
	slurm/task.h \
	wrapper/preloading.c
spank_pwrwrap_la_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CFLAGS)
spank_pwrwrap_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version \
	-export-symbols-regex '^(slurm_spank_|plugin_|spank_plugin_)'
spank_pwrwrap_la_LIBADD = liblink.la libcommon.la $(PLUGIN_LDFLAGS)

pwrwrap_allocation_SOURCES = slurm/job_processes.c slurm/job_processes.h slurm/pwrwrap-allocation.c
pwrwrap_allocation_LDADD = $(RECORDER_LIBS) libh5files.la $(RECORD_LIBS)

slurmexamplesdir = $(pkgdatadir)/slurm
dist_slurmexamples_DATA = slurm/array.sbatch slurm/merge-later.sbatch slurm/steps.sbatch

dist_man_MANS += docs/man/spank_pwrwrap.8
