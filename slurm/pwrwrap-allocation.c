/* pwrwrap-allocation: records one node of a Slurm job from its prolog to its epilog, as a run whose
 * one rank stands for all of the job's processes there. The plugin starts it, with a socket and
 * RAPL's counters open.
 *
 * It becomes the job's user first. It runs no other program after that, so that user can neither
 * trace it nor take its descriptors, and gets the counters only as a reading each second. */
#include "common/clock.h"
#include "common/hash.h"
#include "common/text/host_list.h"
#include "format/hdf5/rank_file.h"
#include "recorder/batch_job.h"
#include "recorder/saver.h"
#include "slurm/job_processes.h"

#include <errno.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#define FIRST_SCAN_NS (100 * PW_NS_PER_MS) /* after a task's start; the pause then doubles */
#define LONGEST_SCAN_NS (2 * PW_NS_PER_S)
#define MESSAGE_WAIT_NS PW_NS_PER_S

/* Without an epilog, as when the plugin was taken out meanwhile, a job is over once it is past its
 * time limit and has had no task here for so long. */
#define ABANDONED_NS (3600 * PW_NS_PER_S)

enum { INTERVAL_MS = 1000, SCANS_IN_A_PAUSE = 1000 /* which bounds their cost */ };

struct allocation {
    struct pw_recorder recorder;
    struct pw_saver saver;
    struct pw_job_processes processes;
    bool is_batch, has_ended;
    int last_wait_status;
    int64_t limit_unix_seconds, last_task_ns, pause_ns, scan_due_ns;
};

static int64_t number(const char *text)
{
    return g_ascii_strtoll(text, NULL, 10);
}

static const char *variable(const char *name)
{
    return getenv(name) ? getenv(name) : "";
}

static int become_user(uid_t uid, gid_t gid, struct pw_error *error)
{
    const struct passwd *user = getpwuid(uid);
    if ((user ? initgroups(user->pw_name, gid) : setgroups(0, NULL)) < 0 ||
        setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0 ||
        prctl(PR_SET_DUMPABLE, 0) < 0 || chdir("/") < 0)
        return pw_fail(error, errno, "cannot become user %u", uid);
    return 0;
}

static int describe(char *const *arguments, struct pw_join *request, struct pw_error *error)
{
    struct pw_launch *launch = &request->launch;
    const char *id = arguments[PW_ALLOCATION_ID], *nodes = variable("SLURM_JOB_NODELIST");
    g_autoptr(GPtrArray) names = pw_expand_host_list(nodes);
    *launch = (struct pw_launch){.launcher = PW_ALLOCATION_LAUNCHER,
                                 .size = (int32_t)names->len,
                                 .local_size = 1,
                                 .in_slurm = true};
    g_strlcpy(launch->id, id, sizeof launch->id);
    g_strlcpy(launch->node, variable("SLURMD_NODENAME"), sizeof launch->node);
    launch->key = pw_hash_text(pw_hash_text(PW_HASH_START, id), arguments[PW_ALLOCATION_SUBMITTED]);
    if ((launch->rank = pw_place_in_host_list(nodes, launch->node)) < 0)
        return pw_fail(error, 0, "%s is not among its nodes, %s", launch->node, nodes);
    request->options =
        (struct pw_options){.events = "none", .interval_ms = INTERVAL_MS, .quiet = true};
    int size = sizeof request->options.output - NAME_MAX;
    if (snprintf(request->options.output, (size_t)size, "%s/%s", arguments[PW_ALLOCATION_STEPS],
                 id) >= size)
        return pw_fail(error, ENAMETOOLONG, "its folder");
    g_strlcpy(request->command, "(allocation)", sizeof request->command);
    return 0;
}

/* The prolog's variables name the job's GPUs, and /proc does not show us our own. */
static void give_environment(struct pw_local_rank *local)
{
    GString *text = g_string_new(NULL);
    for (char **entry = environ; *entry; entry++)
        g_string_append_len(text, *entry, (gssize)strlen(*entry) + 1);
    g_mutex_lock(&local->recording->lock);
    g_bytes_unref(local->environment);
    local->environment = g_string_free_to_bytes(text);
    g_mutex_unlock(&local->recording->lock);
}

static int start(struct allocation *allocation, char *const *arguments, struct pw_error *error)
{
    static struct pw_join request;
    struct pw_recorder *recorder = &allocation->recorder;
    g_autoptr(GString) unheard = g_string_new(NULL);
    if (become_user((uid_t)number(arguments[PW_ALLOCATION_UID]),
                    (gid_t)number(arguments[PW_ALLOCATION_GID]), error) < 0 ||
        describe(arguments, &request, error) < 0 ||
        pw_recorder_start(recorder, &request, unheard, error) < 0 ||
        pw_saver_start(&allocation->saver, recorder, error) < 0)
        return -1;
    struct pw_local_rank *local =
        pw_recorder_add_rank(recorder, &request, (struct pw_process_handle){getpid(), -1}, error);
    if (!local)
        return -1;
    give_environment(local);
    pw_job_processes_init(&allocation->processes, local);
    allocation->is_batch = number(arguments[PW_ALLOCATION_IS_BATCH]);
    allocation->limit_unix_seconds = number(arguments[PW_ALLOCATION_LIMIT]);
    allocation->last_task_ns = pw_now_ns();
    return 0;
}

static void set_exit_status(struct allocation *allocation, int wait_status)
{
    g_mutex_lock(&allocation->recorder.recording.lock);
    if (wait_status >= 0)
        pw_note_wait_status(allocation->processes.local->rank, wait_status);
    g_mutex_unlock(&allocation->recorder.recording.lock);
}

/* A job that is cancelled has the status 0 until its tasks have been killed. */
static void on_end(struct allocation *allocation, int wait_status)
{
    allocation->has_ended = true;
    if (!allocation->is_batch)
        set_exit_status(allocation, wait_status <= 0 && WIFSIGNALED(allocation->last_wait_status)
                                        ? allocation->last_wait_status
                                        : wait_status);
}

static void on_task(struct allocation *allocation, const struct pw_allocation_message *message)
{
    pw_job_processes_note(&allocation->processes, message);
    allocation->last_task_ns = pw_now_ns();
    allocation->pause_ns = FIRST_SCAN_NS;
    allocation->scan_due_ns = MIN(allocation->scan_due_ns, pw_now_ns() + FIRST_SCAN_NS);
    if (message->news != PW_TASK_ENDS)
        return;
    allocation->last_wait_status = MAX(message->wait_status, 0);
    if (message->is_batch_script)
        set_exit_status(allocation, message->wait_status);
}

/* The connection, or -1 if no message is there. */
static int next_message(struct pw_allocation_message *message)
{
    int fd;
    while ((fd = accept4(PW_RECORDER_LISTEN_FD, NULL, NULL, SOCK_CLOEXEC)) >= 0 &&
           pw_link_receive(fd, message, sizeof *message, NULL, pw_now_ns() + MESSAGE_WAIT_NS) !=
               sizeof *message)
        close(fd);
    return fd;
}

/* The epilog's connection stays open until we exit. */
static void read_messages(struct allocation *allocation)
{
    struct pw_allocation_message message;
    for (int fd; !allocation->has_ended && (fd = next_message(&message)) >= 0;) {
        if (message.news == PW_JOB_ENDS) {
            on_end(allocation, message.wait_status);
            return;
        }
        if (message.news != PW_JOB_STARTS)
            on_task(allocation, &message);
        close(fd);
    }
}

static void scan(struct allocation *allocation)
{
    int64_t before_ns = pw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    pw_job_processes_scan(&allocation->processes);
    int64_t cost_ns = pw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    allocation->pause_ns = CLAMP(2 * allocation->pause_ns, FIRST_SCAN_NS,
                                 MAX(LONGEST_SCAN_NS, SCANS_IN_A_PAUSE * cost_ns));
    allocation->scan_due_ns = pw_now_ns() + allocation->pause_ns;
}

static bool is_abandoned(const struct allocation *allocation)
{
    return allocation->processes.tasks->len == 0 && time(NULL) > allocation->limit_unix_seconds &&
           pw_now_ns() - allocation->last_task_ns > ABANDONED_NS;
}

static void follow_job(struct allocation *allocation, int signal_fd)
{
    struct pollfd watched[] = {{PW_RECORDER_LISTEN_FD, POLLIN}, {signal_fd, POLLIN}};
    while (!allocation->has_ended && !watched[1].revents && !is_abandoned(allocation)) {
        int64_t until_ns = MIN(allocation->scan_due_ns, allocation->saver.due_ns);
        struct timespec span = pw_timespec(MAX(until_ns - pw_now_ns(), 0));
        ppoll(watched, G_N_ELEMENTS(watched), &span, NULL);
        read_messages(allocation);
        if (allocation->has_ended || pw_now_ns() >= allocation->scan_due_ns)
            scan(allocation);
        if (pw_now_ns() >= allocation->saver.due_ns) {
            pw_samplers_replace_hung(allocation->recorder.samplers);
            pw_saver_request(&allocation->saver);
        }
    }
}

/* As pwrwrap-finisher does, which this must not become. */
static int finish(struct allocation *allocation, struct pw_error *error)
{
    struct pw_recorder *recorder = &allocation->recorder;
    pw_saver_stop(&allocation->saver);
    pw_recorder_end_rank(recorder, allocation->processes.local, true);
    allocation->processes.local->rank->complete = allocation->has_ended;
    if (pw_recorder_save(recorder, error) < 0)
        return -1;
    g_autoptr(pw_record) record = pw_spool_read(recorder->claim.spool_path, error);
    if (!record || pw_rank_files_write(record, recorder->claim.dir, error) < 0)
        return -1;
    unlink(recorder->claim.spool_path);
    return 0;
}

static int catch_termination(void)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

int main(int argc, char **argv)
{
    static struct allocation allocation;
    struct pw_allocation_message message;
    struct pw_error error = {""};
    if (argc != PW_ALLOCATION_ARGUMENTS) {
        fputs("pwrwrap-allocation is started by spank_pwrwrap\n", stderr);
        return EXIT_FAILURE;
    }
    int signal_fd = catch_termination(), prolog_fd = next_message(&message);
    if (start(&allocation, argv, &error) < 0) {
        pw_link_send(prolog_fd, error.text, strlen(error.text), -1);
        _exit(EXIT_FAILURE);
    }
    close(prolog_fd);
    follow_job(&allocation, signal_fd);
    int result = finish(&allocation, &error);
    if (result < 0)
        syslog(LOG_DAEMON | LOG_WARNING, "%s is incomplete: %s", argv[PW_ALLOCATION_ID],
               error.text);
    _exit(result < 0 ? EXIT_FAILURE : EXIT_SUCCESS); /* a sensor's thread may hang */
}
