/* accounting.h - adds a call of file I/O or sleep to the page.
 *
 * It takes no lock, allocates nothing and keeps errno. Nothing is noted before a call returns. So
 * a signal handler may interrupt it anywhere, and a longjmp or a cancellation loses just one call.
 */
#pragma once

#include "preload/threads.h"

struct pw_io_call {
    const char *name;
    const void *caller;
    bool is_sleep;
    uint64_t start_ticks; /* 0 if it is only counted */
    uint64_t bytes_read, bytes_written;
};

/* False under --no-io, and while the libraries of the process are being set up. */
extern bool pw_io_is_on __attribute__((visibility("hidden")));

/* What MPI or a wait for the GPU does inside is its own. */
static inline bool pw_io_is_wanted(void)
{
    const struct pw_thread *thread = pw_self;
    return pw_io_is_on && !(thread && (thread->outermost || thread->open->call != PW_NO_CALL));
}

void pw_io_add(const struct pw_io_call *call);

/* Where a runtime library lies. */
struct pw_io_code {
    uintptr_t start, size;
};

/* Between these, what that library does for files counts as a call from `caller`. With is_timed,
 * that call lasts from one to the other, and so includes formatting. A thread has one statement at
 * a time: one that is begun inside another, or after a jump out of it, takes its place. */
void pw_io_begin_statement(const void *owner, const char *name, const void *caller, bool is_timed,
                           const struct pw_io_code *library);
void pw_io_end_statement(const void *owner);

/* Makes Fortran's statements and C++'s streams call those two. */
void pw_io_bind_runtimes(void);
