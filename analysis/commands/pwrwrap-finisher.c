/* pwrwrap-finisher: the recorder's last step. Turns its spool into rank files or a node file and,
 * on the node that finishes last, writes the job's summary. Its stdout leads to the rank that
 * waits, if one does.
 *
 *     pwrwrap-finisher DIR SPOOL heard|unheard|later [node]
 *
 * With `later` it is started ahead of time, and a message on stdin tells it to go on. */
#include "analysis/aggregate/aggregate.h"
#include "analysis/aggregate/slurm_total.h"
#include "analysis/load/inputs.h"
#include "analysis/merge/merge.h"
#include "analysis/model/model.h"
#include "analysis/report/report.h"
#include "common/clock.h"
#include "common/file.h"
#include "format/hdf5/node_file.h"
#include "format/live/link.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    SUMMARY_SECONDS = 1,
    RANKS_FOR_A_WRITER = 8,
    MOST_WRITERS = 16,
    TRIAL_ROWS = 256,
    WARM_HEAP_BYTES = 2 << 20,
};

static GString *next_step;

static void send_to_rank(const GString *text)
{
    for (size_t at = 0; at < text->len; at += PW_MAX_REPLY)
        pw_write_all(STDOUT_FILENO, text->str + at, MIN(text->len - at, PW_MAX_REPLY));
}

static void on_deadline(int signal_number)
{
    (void)signal_number;
    send_to_rank(next_step); /* NOLINT(bugprone-signal-handler): it only calls write */
    _exit(EXIT_SUCCESS);
}

static void set_deadline(void)
{
    sigset_t alarm_only;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_deadline}, NULL);
    sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
    alarm(SUMMARY_SECONDS);
}

static void on_crash(int signal_number)
{
    static const char text[] = "pwrwrap: warning: pwrwrap-finisher has crashed; "
                               "pwrwrap-merge recovers what was saved\n";
    pw_write_all(STDOUT_FILENO, text, sizeof text - 1); /* NOLINT(bugprone-signal-handler) */
    raise(signal_number);
}

static void report_crashes(void)
{
    struct sigaction once = {.sa_handler = on_crash, .sa_flags = (int)SA_RESETHAND};
    for (const int *each = (const int[]){SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, 0}; *each;
         each++)
        sigaction(*each, &once, NULL);
}

static struct pw_job *job_of_one_node(const struct pw_record *record, const char *dir)
{
    struct pw_aggregate *aggregate = pw_aggregate_create(PW_FITTED_MODEL);
    pw_aggregate_add_node(aggregate, record);
    struct pw_job *job = pw_aggregate_finish(aggregate);
    pw_take_slurm_readings(job, dir);
    return job;
}

/* From the record if it is the whole job's, or with NULL from the folder. */
static void send_summary(const struct pw_record *record, const char *dir)
{
    set_deadline();
    g_autoptr(pw_job) job =
        record ? job_of_one_node(record, dir) : pw_merge(dir, PW_FITTED_MODEL, NULL);
    g_autoptr(GString) summary = g_string_new(NULL);
    if (job)
        pw_report_summary(job, dir, summary);
    alarm(0);
    send_to_rank(job ? summary : next_step);
}

static int count_ranks(const struct pw_record *record)
{
    int count = 0;
    PW_EACH_RANK (rank, record)
        count++;
    return count;
}

/* Should the spool be gone already, the files are there. */
static void summarise_when_told(int fd, const char *dir, const char *spool_path)
{
    char byte;
    dup2(fd, STDIN_FILENO); /* else the recorder would not see its parent die */
    dup2(fd, STDOUT_FILENO);
    dup2(fd, STDERR_FILENO);
    if (read(fd, &byte, 1) == 1)
        send_summary(pw_spool_read(spool_path, NULL), dir);
    shutdown(fd, SHUT_WR);
}

/* A job on one node is summarised by a child while the files are written. It is forked ahead of
 * time, since after a fork each page costs a fault when it is next written. Returns the socket on
 * which the text comes, or -1. */
static int prepare_summary(const char *dir, const char *spool_path)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) < 0)
        return -1;
    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        summarise_when_told(ends[1], dir, spool_path);
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    if (child < 0)
        close(ends[0]);
    return child < 0 ? -1 : ends[0];
}

static bool start_summary(int fd, const struct pw_record *record)
{
    return record->run.ranks == count_ranks(record) &&
           record->run.ranks <= PW_MOST_RANKS_SUMMARISED && send(fd, "", 1, MSG_NOSIGNAL) == 1;
}

static void pass_on_summary(int fd)
{
    char text[PW_MAX_REPLY];
    for (ssize_t length; (length = read(fd, text, sizeof text)) > 0;)
        pw_write_all(STDOUT_FILENO, text, (size_t)length);
}

static bool has_first_rank(const struct pw_record *record)
{
    PW_EACH_RANK (rank, record)
        if (rank->rank == 0)
            return true;
    return false;
}

static int count_ranks_in(const char *dir, const char *name)
{
    struct pw_rank_label label;
    g_autofree char *path = g_build_filename(dir, name, NULL);
    g_autoptr(GArray) ranks = PW_ARRAY_OF(int32_t);
    return pw_node_file_label(path, &label, ranks, NULL) < 0 ? 0 : (int)ranks->len;
}

static bool is_last_node(const struct pw_record *record, const char *dir)
{
    g_auto(pw_inputs) inputs = {0};
    if (pw_inputs_list(dir, &inputs, NULL) < 0 || inputs.spool_count > 0)
        return false;
    int count = 0;
    PW_EACH (const struct pw_input, input, inputs.files)
        count += input->rank >= 0 ? 1 : count_ranks_in(dir, input->name);
    return count >= record->run.ranks;
}

/* A large job gets no summary, since thousands of nodes would list the folder at once. */
static void summarise(const struct pw_record *record, const char *dir, int summary_fd)
{
    if (record->run.ranks > PW_MOST_RANKS_SUMMARISED) {
        if (has_first_rank(record))
            send_to_rank(next_step);
    } else if (summary_fd >= 0) {
        if (pw_claim_summary(dir))
            pass_on_summary(summary_fd);
    } else if (is_last_node(record, dir) && pw_claim_summary(dir)) {
        send_summary(NULL, dir);
    }
}

/* The ranks have left their CPUs. */
static int count_writers(const struct pw_record *record)
{
    cpu_set_t cpus;
    int cpu_count = sched_getaffinity(0, sizeof cpus, &cpus) < 0 ? MOST_WRITERS : CPU_COUNT(&cpus);
    return CLAMP(count_ranks(record) / RANKS_FOR_A_WRITER, 1, MIN(cpu_count, MOST_WRITERS));
}

static int write_files(const struct pw_record *record, const char *dir, const char *spool_path,
                       bool has_node_files, struct pw_error *error)
{
    if (!has_node_files)
        return pw_rank_files_write_in_parallel(record, dir, count_writers(record), error);
    g_autofree char *path = pw_node_file_path_of_spool(spool_path);
    return pw_node_file_write(record, path, error);
}

static bool fill_with_trial(hid_t file, G_GNUC_UNUSED const void *context)
{
    g_autoptr(pw_record) record = pw_record_create();
    struct pw_rank *rank = pw_record_rank(record, 0);
    PW_APPEND(rank->phases, struct pw_phase, -1, 0, "", "");
    g_array_set_size(rank->snapshots.rows, TRIAL_ROWS);
    return pw_rank_groups_write(file, record);
}

/* HDF5 and zlib set themselves up at their first file and table, and the heap keeps the pages. */
static void warm_up(void)
{
    g_autoptr(GByteArray) trial = pw_h5_build(NULL, PW_RANK_FORMAT, fill_with_trial, NULL);
    g_autofree char *room = g_malloc(WARM_HEAP_BYTES);
    explicit_bzero(room, WARM_HEAP_BYTES);
}

/* Returns whether a rank listens. */
static bool wait_for_recorder(void)
{
    char byte;
    int waiter_fd = -1;
    warm_up();
    poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1);
    if (pw_link_receive(STDIN_FILENO, &byte, 1, &waiter_fd, pw_now_ns() + PW_NS_PER_S) <= 0)
        _exit(EXIT_FAILURE); /* it has died, and its spool stays */
    pw_link_send(STDIN_FILENO, &byte, 1, -1);
    if (waiter_fd < 0)
        return false;
    dup2(waiter_fd, STDOUT_FILENO);
    dup2(waiter_fd, STDERR_FILENO);
    close(waiter_fd);
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 4 && argc != 5) {
        fputs("pwrwrap-finisher is started by pwrwrap-recorder\n", stderr);
        return EXIT_FAILURE;
    }
    const char *dir = argv[1], *spool_path = argv[2];
    struct pw_error error;
    report_crashes();
    signal(SIGCHLD, SIG_DFL); /* if the rank ignored it, the writers could not be waited for */
    next_step = g_string_new(NULL);
    pw_summary_next_step(dir, next_step);
    int summary_fd = prepare_summary(dir, spool_path);
    bool is_heard =
        strcmp(argv[3], "later") == 0 ? wait_for_recorder() : strcmp(argv[3], "heard") == 0;
    g_autoptr(pw_record) record = pw_spool_read(spool_path, &error);
    bool speaks = record && is_heard && !record->run.quiet;
    if (!speaks || !start_summary(summary_fd, record)) {
        close(summary_fd);
        summary_fd = -1;
    }
    if (!record || write_files(record, dir, spool_path, argc == 5, &error) < 0) {
        pw_fail(&error, 0, "%s is kept for pwrwrap-merge: %s", spool_path, error.text);
        dprintf(STDOUT_FILENO, "pwrwrap: warning: %s\n", error.text);
        return EXIT_FAILURE;
    }
    unlink(spool_path);
    if (speaks)
        summarise(record, dir, summary_fd);
    close(STDERR_FILENO);
    close(STDOUT_FILENO); /* the rank need not wait for HDF5 to shut down */
    return EXIT_SUCCESS;
}
