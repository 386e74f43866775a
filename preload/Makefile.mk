lib_LTLIBRARIES += libpwrwrap-preload.la
libpwrwrap_preload_la_SOURCES = \
	$(libcommon_la_SOURCES) \
	$(liblink_la_SOURCES) \
	preload/exec.c \
	preload/interposer.c \
	preload/interposer.h \
	preload/libc/baseline.h \
	preload/libc/missing.c \
	preload/loader/loads.c \
	preload/loader/loads.h \
	preload/loader/objects.c \
	preload/loader/objects.h \
	preload/loader/sections.c \
	preload/loader/sections.h \
	preload/loader/trampolines.c \
	preload/loader/trampolines.h \
	preload/mpi/bindings.c \
	preload/mpi/bindings.h \
	preload/mpi/calls.c \
	preload/mpi/calls.h \
	preload/mpi/dl_hooks.c \
	preload/mpi/entries.c \
	preload/mpi/entries.h \
	preload/mpi/entry_points.def \
	preload/mpi/lifecycle.c \
	preload/mpi/lifecycle.h \
	preload/mpi/pacing.c \
	preload/mpi/pacing.h preload/mpi/polls.h \
	preload/mpi/static_mpi.c \
	preload/mpi/wrappers.c \
	preload/network.c \
	preload/process.c \
	preload/process.h \
	preload/regions/api.c \
	preload/regions/kokkos.c \
	preload/regions/regions.c \
	preload/regions/regions.h \
	preload/regions/stack.c \
	preload/regions/stack.h \
	preload/regions/tree.c \
	preload/regions/tree.h \
	preload/sites/callers.c \
	preload/sites/callers.h \
	preload/sites/collectives.c \
	preload/sites/groups.c \
	preload/sites/groups.h \
	preload/sites/handle_table.c \
	preload/sites/handle_table.h \
	preload/sites/library.c \
	preload/sites/library.h \
	preload/sites/modules.c \
	preload/sites/modules.h \
	preload/sites/operation.c \
	preload/sites/operation.h \
	preload/sites/partners.c \
	preload/sites/partners.h \
	preload/sites/requests.c \
	preload/sites/requests.h \
	preload/sites/shortcuts.h \
	preload/sites/sites.c \
	preload/sites/sites.h \
	preload/sites/tallies.c \
	preload/sites/tallies.h \
	preload/sites/traffic.h \
	preload/sites/transfers.c \
	preload/regions/work.c \
	preload/regions/work.h \
	preload/stderr.c \
	preload/stderr.h \
	preload/symbols.c \
	preload/symbols.h \
	preload/task_prolog.c \
	preload/task_prolog.h \
	preload/threads.c \
	preload/threads.h \
	preload/unwrapped.c \
	preload/unwrapped.h
libpwrwrap_preload_la_CPPFLAGS = $(libcommon_la_CPPFLAGS) -include $(srcdir)/preload/libc/baseline.h
# Unaligned, a wrapper can take a quarter longer in one build than in the next.
libpwrwrap_preload_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -fasynchronous-unwind-tables \
	-ftls-model=initial-exec -falign-functions=64
libpwrwrap_preload_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -Wl,-z,nodelete -Wl,-z,now \
	-Wc,-Lpreload/libc
# These come after the user's LDFLAGS, and so prevail.
libpwrwrap_preload_la_LIBADD = $(OLD_LOADER_LDFLAGS)
EXTRA_libpwrwrap_preload_la_DEPENDENCIES = preload/libc/libc.so

$(filter common/%,$(libpwrwrap_preload_la_OBJECTS)): config.status

# The interposer is linked against empty libraries with libc's names. So it asks for no symbol
# versions, and loads on a libc that is older than this machine's. Before glibc 2.34, dlopen and
# threads had libraries of their own; musl takes all three names for itself.
EMPTY_LIBC = preload/libc/libc.so.6 preload/libc/libdl.so.2 preload/libc/libpthread.so.0
CLEANFILES += $(EMPTY_LIBC) preload/libc/libc.so

$(EMPTY_LIBC):
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(CC) -shared -nostdlib -Wl,-soname,$(@F) -o $@ -x c /dev/null

preload/libc/libc.so: $(EMPTY_LIBC)
	$(AM_V_GEN)echo 'INPUT($(^F))' >$@

include preload/gpu/Makefile.mk
include preload/io/Makefile.mk
include preload/waits/Makefile.mk
