/* process.h - ties a process to the recorder, from its start through forks to its exit.
 *
 * A rank is the process that pwrwrap became and all that it starts. Each of them announces itself,
 * so that its CPU time is the rank's. Only one that uses MPI or regions shares a page, which
 * is its own: a forked child starts afresh. */
#pragma once

#include "format/live/link.h"
#include "preload/threads.h"

void pw_process_send(enum pw_message_kind kind, struct pw_header *message, size_t size);
void pw_process_send_fd(enum pw_message_kind kind, struct pw_header *message, size_t size,
                        int passed_fd);

/* So that the finisher is ready when the ranks end. One rank tells for its node. */
void pw_process_tell_finalizing(void);

/* Has the recorder warn of a program that goes unrecorded. Safe in the child of a vfork. */
void pw_process_tell_unrecorded(enum pw_unrecorded_cause cause, int errnum, const char *program,
                                bool takes_our_place);

/* The child of a vfork does this before exec, so that its CPU time is followed even if the new
 * program is static. Does nothing in any other process. */
void pw_process_announce_vfork(void);

/* Its socket is empty if there is no recorder. */
const struct pw_link *pw_process_link(void);

/* The stderr that the rank started with, if this is the rank's own process; else -1. */
int pw_process_rank_stderr(void);

/* Starts the calling thread. The first one shares a page with the recorder. */
struct pw_thread *pw_process_add_thread(void);

/* NULL if this process records nothing. */
static inline struct pw_thread *pw_thread(void)
{
    return PW_UNLIKELY(!pw_self) ? pw_process_add_thread() : pw_self;
}

/* What a process asks of io/accounting.c. None is for signal handlers. */

/* For a process's first page, which takes over what was counted without one. */
void pw_io_move_to_page(void);

/* Enters the files of new callers into the page. */
void pw_io_locate_callers(void);

/* Whether a process without a page has done enough to be given one at its end. */
bool pw_io_is_worth_a_page(void);
