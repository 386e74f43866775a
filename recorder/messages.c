#include "recorder/messages.h"

#include "common/file.h"
#include "common/text/escape.h"
#include "recorder/batch_job.h"

#include <poll.h>
#include <sys/wait.h>

/* PMIx knows hosts and name spaces, where users know Slurm's nodes and steps. */
static void identify(struct pw_local_rank *local, const struct pw_launch *launch,
                     const struct pw_incoming *incoming)
{
    struct pw_identity identity = incoming->message.identity;
    if (launch->in_slurm) {
        g_strlcpy(identity.job, launch->id, sizeof identity.job);
        g_strlcpy(identity.node, launch->node, sizeof identity.node);
    }
    pw_local_rank_identify(local, incoming->sender, &identity);
    if (!*local->rank->program) /* its command may be a script around this */
        local->rank->program = pw_program_of_process(incoming->sender);
}

/* One rank of the job's first node speaks for all. A pipe that is full must not hold us up. */
static void tell_once(struct pw_recorder *recorder, const char *text, int fd)
{
    struct pollfd room = {.fd = fd, .events = POLLOUT};
    if (!text || !recorder->claim.first || recorder->has_told_of_unrecorded ||
        poll(&room, 1, 0) < 1)
        return;
    recorder->has_told_of_unrecorded = true;
    g_autofree char *line = g_strdup_printf("pwrwrap: warning: %s\n", pw_printable(text));
    pw_write_all(fd, line, MIN(strlen(line), PW_MAX_REPLY));
}

void pw_tell_of_unrecorded(struct pw_recorder *recorder, const struct pw_local_rank *local, int fd)
{
    if (recorder->recording.options.quiet || recorder->launch.size > PW_MOST_RANKS_SUMMARISED)
        tell_once(recorder, local->unrecorded.warning, fd);
}

/* A rank that has left the interposer behind prints no summary, so it says why at once.
 * Any other process's stderr may be its parent's input. */
static void note_unrecorded(struct pw_recorder *recorder, struct pw_local_rank *local,
                            struct pw_incoming *incoming)
{
    const struct pw_unrecorded *message = &incoming->message.unrecorded;
    struct pw_unrecorded_state *state = &local->unrecorded;
    const char *text = pw_unrecorded_add(state, local->rank, message);
    if (incoming->sender != local->process.pid || !message->takes_ranks_place)
        return;
    state->has_left_interposer = true;
    if (state->stderr_fd < 0) {
        state->stderr_fd = incoming->passed_fd;
        incoming->passed_fd = -1;
    }
    tell_once(recorder, text, incoming->reply_fd);
}

static void note_loaded(struct pw_local_rank *local, const struct pw_incoming *incoming)
{
    pw_local_rank_add_process(local,
                              (struct pw_process_handle){incoming->sender, incoming->passed_fd});
    pw_unrecorded_note_root(&local->unrecorded, incoming->message.loaded.root);
}

void pw_handle_message(struct pw_recorder *recorder, struct pw_local_rank *local,
                       struct pw_incoming *incoming)
{
    g_mutex_lock(&recorder->recording.lock);
    switch (incoming->message.header.kind) {
    case PW_LOADED:
        note_loaded(local, incoming);
        break;
    case PW_ATTACH:
        pw_local_rank_attach(local, incoming->sender, incoming->passed_fd);
        pw_kernel_log_add_page(recorder->kernels, local, incoming->sender, incoming->passed_fd);
        break;
    case PW_IDENTITY:
        identify(local, &recorder->launch, incoming);
        break;
    case PW_EXITING:
        pw_local_rank_note_exit(local, incoming->sender, &incoming->message.exiting);
        if (incoming->sender == local->process.pid)
            pw_note_wait_status(local->rank,
                                W_EXITCODE(incoming->message.exiting.status & 0xff, 0));
        break;
    case PW_UNRECORDED:
        note_unrecorded(recorder, local, incoming);
        break;
    case PW_GPU_RELAY:
        pw_gpu_relays_take_offer(recorder->relays, local, incoming->passed_fd, incoming->reply_fd);
        incoming->passed_fd = incoming->reply_fd = -1;
        break;
    default:
        break;
    }
    g_mutex_unlock(&recorder->recording.lock);
}
