/* The start and end of MPI: the world model and any number of sessions. */
#include "preload/interposer.h"

#include <errno.h>

static atomic_int open_count;
static atomic_bool started_before;

void pw_leave_start(struct pw_frame *frame)
{
    if (frame->thread) {
        int saved = errno;
        open_count++;
        pw_page->stage = PW_IN_MPI;
        if (!atomic_exchange(&started_before, true)) {
            struct pw_identity identity = {0};
            pw_describe_mpi(&identity);
            pw_process_send(PW_IDENTITY, &identity.header, sizeof identity);
            frame->thread->traces = true;
        }
        errno = saved;
    }
    pw_leave(frame);
}

void pw_leave_end(struct pw_frame *frame)
{
    pw_leave(frame);
    if (frame->thread && --open_count == 0) {
        struct pw_header message;
        pw_page->stage = PW_AFTER_MPI;
        pw_process_send(PW_FINALIZED, &message, sizeof message);
    }
}
