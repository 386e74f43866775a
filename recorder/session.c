#include "recorder/session.h"

#include "common/clock.h"
#include "common/namespaces.h"
#include "common/process.h"
#include "recorder/finishing.h"
#include "recorder/host_rank.h"
#include "recorder/messages.h"
#include "recorder/saver.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define LATECOMER_WAIT_NS (5 * PW_NS_PER_S)
#define UNKNOWN_LATECOMER_WAIT_NS PW_NS_PER_S /* where the launcher does not say how many come */
#define EXIT_POLL_NS (50 * PW_NS_PER_MS)

/* More than a socket's queue holds, so that all that came before a rank's end is read first. */
enum { MESSAGES_AT_ONCE = 16384 };

struct session {
    struct pw_recorder *recorder;
    bool has_started; /* on the first request to join */
    struct pw_saver saver;
    struct pw_inbox inbox;
    int signal_fd, waiter_fd;
    struct pw_error refusal; /* why it could not start; the answer to all who are in line */
    bool is_unable;          /* that reason is the machine's, and not the user's */
    int64_t last_join_ns, next_poll_ns;
    struct pw_host_rank host;
    char socket_file[PATH_MAX]; /* to remove at the end; empty if there can be none */
};

static guint rank_count(const struct session *session)
{
    return session->has_started ? session->recorder->recording.local_ranks->len : 0;
}

#define EACH_LOCAL_RANK(local, session)                                                           \
    for (guint at = 0; at < rank_count(session); at++)                                            \
        for (struct pw_local_rank *local = (session)->recorder->recording.local_ranks->pdata[at]; \
             local; local = NULL)

static int64_t latecomer_deadline_ns(const struct session *session)
{
    const struct pw_launch *launch = &session->recorder->launch;
    int joined = (int)rank_count(session);
    if (joined > 0 && (joined == launch->local_size || joined == launch->size))
        return 0;
    return session->last_join_ns +
           (joined == 0 || launch->local_size ? LATECOMER_WAIT_NS : UNKNOWN_LATECOMER_WAIT_NS);
}

static bool is_over(const struct session *session)
{
    if (session->refusal.text[0] && session->inbox.waiting->len == 0)
        return true;
    return session->recorder->live_count == 0 && pw_now_ns() >= latecomer_deadline_ns(session);
}

static void save(struct session *session)
{
    if (!session->has_started)
        return;
    pw_samplers_replace_hung(session->recorder->samplers);
    pw_saver_request(&session->saver);
    session->saver.due_ns =
        MIN(session->saver.due_ns, pw_host_rank_next_save_ns(&session->host, session->recorder));
}

static bool has_had_rank(const struct session *session, int rank)
{
    EACH_LOCAL_RANK (local, session)
        if (local->launcher_rank == rank)
            return true;
    return false;
}

static bool is_machine_failure(int errnum)
{
    static const int kinds[] = {ENOSPC,   EDQUOT,    EFBIG,  EIO,   ESTALE,
                                ENOTCONN, ETIMEDOUT, EAGAIN, ENOMEM};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (errnum == kinds[i])
            return true;
    return false;
}

static void start(struct session *session, const struct pw_join *request, GString *warnings)
{
    struct pw_error *refusal = &session->refusal;
    struct sockaddr_un address = {0};
    socklen_t size = sizeof address - 1;
    getsockname(*PW_ROW(int, session->inbox.listeners, 0), (struct sockaddr *)&address, &size);
    if (request->has_socket_file)
        pw_link_file(request->options.output, address.sun_path + 1, session->socket_file);
    /* In this order: the first frees this thread from the binding that it has inherited. */
    session->has_started = pw_recorder_start(session->recorder, request, warnings, refusal) == 0 &&
                           pw_saver_start(&session->saver, session->recorder, refusal) == 0;
    session->is_unable = !session->has_started && is_machine_failure(errno);
}

/* pwrwrap joins for itself or for an ancestor, and gives the numbers of its own pid namespace. */
static struct pw_process_handle joining_process(const struct pw_incoming *incoming)
{
    const struct pw_join *request = &incoming->message.join;
    bool shares_numbers = incoming->sender == request->header.pid;
    if (shares_numbers && pw_proc_is_own())
        return (struct pw_process_handle){request->rank_pid, -1};
    pid_t pid = request->rank_pid == request->header.pid ? incoming->sender
                : shares_numbers                         ? request->rank_pid
                : incoming->sender > 0 ? pw_parent_of(pw_parent_of(incoming->sender))
                                       : -request->rank_pid;
    return (struct pw_process_handle){pid, incoming->passed_fd};
}

/* A generator of its own, freshly seeded by the kernel: the run's id shows the shared one's output.
 */
static uint64_t new_secret(void)
{
    g_autoptr(GRand) random = g_rand_new();
    return (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
}

static int admit(struct session *session, const struct pw_incoming *incoming,
                 struct pw_join_reply *reply, GString *warnings, struct pw_error *error)
{
    const struct pw_join *request = &incoming->message.join;
    if (!session->has_started && !session->refusal.text[0])
        start(session, request, warnings);
    if (!session->has_started)
        return pw_fail(error, 0, "%s", session->refusal.text);
    struct pw_process_handle process = joining_process(incoming);
    struct pw_local_rank *local = pw_recorder_add_rank(session->recorder, request, process, error);
    if (!local)
        return -1;
    reply->secret = local->secret = new_secret();
    reply->flags = process.proc_fd >= 0 ? PW_LINK_PASSES_PROC : 0;
    session->last_join_ns = pw_now_ns();
    if (request->has_own_container && incoming->sender == request->header.pid &&
        !session->host.local) {
        session->host.local = local;
        session->saver.due_ns = 0;
    }
    return 0;
}

static void on_join(struct session *session, const struct pw_incoming *incoming)
{
    struct pw_join_reply reply = {.status = PW_ACCEPTED};
    struct pw_error error = {"pwrwrap and pwrwrap-recorder come from different builds"};
    g_autoptr(GString) text = g_string_new(NULL);
    if (!incoming->is_foreign && has_had_rank(session, incoming->message.join.launch.rank)) {
        reply.status = PW_TAKEN;
    } else if (incoming->is_foreign || admit(session, incoming, &reply, text, &error) < 0) {
        reply.status = session->is_unable ? PW_UNABLE : PW_REFUSED;
        g_string_assign(text, error.text);
    }
    reply.flags |= session->recorder->recording.may_have_gpus ? PW_LINK_SAMPLED : 0;
    g_strlcpy(reply.text, text->str, sizeof reply.text);
    pw_link_send(incoming->reply_fd, &reply, sizeof reply - 1, -1);
}

static void end_local_rank(struct session *session, struct pw_local_rank *local, bool said_goodbye)
{
    pw_recorder_end_rank(session->recorder, local, said_goodbye);
    if (session->recorder->live_count == 0 && !is_over(session))
        save(session);
    else if (!local->rank->complete) /* the launcher is about to kill the rest, perhaps us too */
        session->saver.due_ns = 0;
    pw_tell_of_unrecorded(session->recorder, local, local->unrecorded.stderr_fd);
    if (!said_goodbye && is_over(session))
        session->waiter_fd = local->unrecorded.stderr_fd;
    else if (local->unrecorded.stderr_fd >= 0)
        close(local->unrecorded.stderr_fd);
}

static bool is_mpi_over(const struct session *session)
{
    EACH_LOCAL_RANK (local, session)
        if (!local->ended && pw_local_rank_stage(local) == PW_IN_MPI)
            return false;
    return true;
}

/* NULL unless the sender knows the secret of a rank that has not ended. */
static struct pw_local_rank *find_rank(const struct session *session,
                                       const struct pw_incoming *incoming)
{
    EACH_LOCAL_RANK (local, session)
        if (!incoming->is_foreign && !local->ended &&
            local->secret == incoming->message.header.secret)
            return local;
    return NULL;
}

/* Ranks in the recorder's own container would end with it anyway. */
static bool are_others_elsewhere(const struct session *session)
{
    EACH_LOCAL_RANK (local, session)
        if (!local->ended && local->process.pid < 0)
            return true;
    return session->recorder->live_count == 0;
}

static void on_goodbye(struct session *session, struct pw_incoming *incoming)
{
    struct pw_local_rank *local = find_rank(session, incoming);
    if (!local)
        return;
    end_local_rank(session, local, true);
    pw_tell_of_unrecorded(session->recorder, local, incoming->reply_fd);
    if (is_over(session)) {
        session->waiter_fd = incoming->reply_fd;
        incoming->reply_fd = -1;
        pw_link_send(session->waiter_fd, "", 1, -1);
    } else if (local == session->host.local && incoming->message.header.kind == PW_EXITING &&
               are_others_elsewhere(session)) {
        pw_host_rank_hold(&session->host, session->recorder, incoming);
        save(session);
    }
}

/* Returns whether the message ends its rank. */
static bool on_message(struct session *session, struct pw_incoming *incoming)
{
    uint32_t kind = incoming->message.header.kind;
    if (kind == PW_JOIN && incoming->is_own_user)
        on_join(session, incoming);
    struct pw_local_rank *local = kind == PW_JOIN ? NULL : find_rank(session, incoming);
    if (!local)
        return false;
    pw_handle_message(session->recorder, local, incoming);
    if (kind == PW_FINALIZING)
        pw_finisher_plan_early_start();
    if (kind == PW_FINALIZED && is_mpi_over(session))
        session->saver.due_ns = 0;
    if (kind == PW_LISTEN && incoming->passed_fd >= 0) {
        pw_inbox_add_listener(&session->inbox, incoming->passed_fd);
        incoming->passed_fd = -1;
    }
    return kind == PW_GOODBYE || (kind == PW_EXITING && incoming->sender == local->process.pid);
}

/* Goodbyes come last, since what a rank's processes have sent before may wait at another socket. */
static void read_messages(struct session *session)
{
    static struct pw_incoming incoming;
    g_autoptr(GArray) goodbyes = PW_ARRAY_OF(struct pw_incoming);
    for (int i = 0; i < MESSAGES_AT_ONCE && session->waiter_fd < 0 &&
                    pw_inbox_next(&session->inbox, &incoming);
         i++) {
        if (on_message(session, &incoming))
            g_array_append_val(goodbyes, incoming);
        else
            pw_incoming_close(&incoming);
    }
    PW_EACH (struct pw_incoming, goodbye, goodbyes) {
        on_goodbye(session, goodbye);
        pw_incoming_close(goodbye);
    }
}

static void look_for_deaths(struct session *session, struct pw_local_rank *local)
{
    bool has_died = pw_local_rank_has_died(local);
    if (has_died)
        read_messages(session); /* it may have written just before */
    if (local->ended)
        return;
    g_mutex_lock(&session->recorder->recording.lock);
    pw_local_rank_end_dead_pages(local);
    g_mutex_unlock(&session->recorder->recording.lock);
    if (has_died)
        end_local_rank(session, local, false);
}

/* A rank's entries in the array that is polled. */
struct watch {
    struct pw_local_rank *local;
    guint first, end;
    bool is_enough;
};

static bool has_news(const struct watch *watch, const GArray *watched)
{
    for (guint i = watch->first; i < watch->end; i++)
        if (PW_ROW(struct pollfd, watched, i)->revents)
            return true;
    return false;
}

static void serve_next_events(struct session *session)
{
    g_autoptr(GArray) watched = PW_ARRAY_OF(struct pollfd), watches = PW_ARRAY_OF(struct watch);
    int64_t until_ns =
        session->recorder->live_count ? session->saver.due_ns : latecomer_deadline_ns(session);
    int64_t host_ns = pw_host_rank_release_if_due(&session->host),
            finisher_ns = pw_finisher_start_if_due(session->recorder);
    until_ns = MIN(until_ns, MIN(host_ns, finisher_ns));
    EACH_LOCAL_RANK (local, session) {
        guint first = watched->len;
        bool is_enough = pw_local_rank_watch(local, watched);
        PW_APPEND(watches, struct watch, local, first, watched->len, is_enough);
        until_ns = is_enough ? until_ns : MIN(until_ns, session->next_poll_ns);
    }
    pw_inbox_watch(&session->inbox, watched);
    PW_APPEND(watched, struct pollfd, .fd = session->signal_fd, .events = POLLIN);
    struct timespec span = pw_timespec(MAX(until_ns - pw_now_ns(), 0));
    ppoll((struct pollfd *)(void *)watched->data, watched->len, &span, NULL);
    read_messages(session);

    bool is_poll_due = pw_now_ns() >= session->next_poll_ns;
    if (is_poll_due)
        session->next_poll_ns = pw_now_ns() + EXIT_POLL_NS;
    PW_EACH (const struct watch, watch, watches)
        if (!watch->local->ended &&
            (has_news(watch, watched) || (is_poll_due && !watch->is_enough)))
            look_for_deaths(session, watch->local);
}

/* A batch system signals every process of a job that is ending. SIGKILL follows, so the
 * spool is saved at once. Recording goes on for as long as the ranks do. */
static int catch_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    return signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
}

static bool was_signalled(const struct session *session)
{
    struct signalfd_siginfo signal;
    bool signalled = false;
    /* Our own writes raise SIGXFSZ and SIGPIPE. */
    while (read(session->signal_fd, &signal, sizeof signal) > 0)
        signalled |= signal.ssi_signo != SIGXFSZ && signal.ssi_signo != SIGPIPE;
    return signalled;
}

/* The host rank must outlive the finisher, so its connection stays open through the exec. */
static void keep_host_waiting(struct session *session)
{
    int held_fd = pw_host_rank_finish(&session->host, session->recorder);
    if (held_fd >= 0 && session->waiter_fd < 0)
        session->waiter_fd = held_fd;
    else if (held_fd >= 0)
        fcntl(held_fd, F_SETFD, 0);
}

bool pw_session_run(struct pw_recorder *recorder, int listen_fd, int *waiter_fd)
{
    static struct session session; /* a sampler that hangs outlives this call */
    session = (struct session){
        .recorder = recorder,
        .inbox = pw_inbox_create(listen_fd),
        .host = {.held_fd = -1},
        .signal_fd = catch_signals(),
        .waiter_fd = -1,
        .last_join_ns = pw_now_ns(),
    };
    while (!is_over(&session)) {
        if (was_signalled(&session) ||
            (recorder->live_count && pw_now_ns() >= session.saver.due_ns))
            save(&session);
        serve_next_events(&session);
    }
    if (session.socket_file[0])
        unlink(session.socket_file);
    pw_inbox_close(&session.inbox);
    if (session.has_started) {
        pw_saver_stop(&session.saver);
        keep_host_waiting(&session);
    }
    *waiter_fd = session.waiter_fd;
    return session.has_started;
}
