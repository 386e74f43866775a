/* RAPL through LIKWID, whose privileged daemon many centres let their users reach. Its library is
 * GPL, so its command is run, and prints each socket's energy ten times a second:
 *
 *     # HWThreads: 0|64
 *     # GID|EventCount|CpuCount|Total runtime [s]|PWR_PKG_ENERGY|PWR_DRAM_ENERGY
 *     1 2 2 0.1002 20.1 19.8 1.5 1.4
 */
#include "common/detach.h"
#include "common/file.h"
#include "common/quantity.h"
#include "sensors/sources/sources.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define COMMAND "likwid-perfctr"
#define CPUS_HEADING "# HWThreads: "
#define UPDATE_NS (100 * PW_NS_PER_MS)
#define START_TIMEOUT_NS (5 * PW_NS_PER_S)

enum { MOST_SOCKETS = 16, MOST_EVENTS = 16, LEADING_COLUMNS = 4, NOT_ENERGY = -1 };

/* The command's output, which all probes share. */
struct stream {
    int fd;
    atomic_int users;
    atomic_flag is_locked; /* guards the rest */
    char text[8192];       /* a line that is not whole yet */
    size_t length;
    char complaint[160]; /* the last line that was no data */
    bool has_ended, has_data;
    int cpu_count, event_count;
    int cpus[MOST_SOCKETS], kinds[MOST_EVENTS];
    double joules[MOST_EVENTS * MOST_SOCKETS];
};

static void take_cpus(struct stream *stream, char *list)
{
    stream->cpu_count = 0;
    for (char *cpu; stream->cpu_count < MOST_SOCKETS && (cpu = strsep(&list, "|"));)
        stream->cpus[stream->cpu_count++] = (int)strtol(cpu, NULL, 10);
}

/* LIKWID adds events of its own, and leaves out those that the processor lacks. */
static void take_events(struct stream *stream, char *list)
{
    stream->event_count = 0;
    for (int column = 0; list && stream->event_count < MOST_EVENTS; column++) {
        const char *name = strsep(&list, "|");
        if (column >= LEADING_COLUMNS)
            stream->kinds[stream->event_count++] = strstr(name, "_PKG_ENERGY") ? PW_DOMAIN_PACKAGE
                                                   : strstr(name, "_DRAM_ENERGY") ? PW_DOMAIN_DRAM
                                                                                  : NOT_ENERGY;
    }
}

static void take_row(struct stream *stream, char *row)
{
    for (int column = -LEADING_COLUMNS; row && column < stream->event_count * stream->cpu_count;
         column++) {
        double joules = pw_strtod(strsep(&row, " "), NULL);
        if (column >= 0 && joules > 0 && joules < 1e9)
            stream->joules[column] += joules;
        stream->has_data |= column >= 0;
    }
}

static void take_line(struct stream *stream, char *line)
{
    if (strncmp(line, CPUS_HEADING, strlen(CPUS_HEADING)) == 0)
        take_cpus(stream, line + strlen(CPUS_HEADING));
    else if (strncmp(line, "# GID|", strlen("# GID|")) == 0)
        take_events(stream, line);
    else if (strncmp(line, "1 ", 2) == 0)
        take_row(stream, line);
    else if (*line && *line != '-' && strncmp(line, "CPU ", 4) != 0)
        snprintf(stream->complaint, sizeof stream->complaint, "%.159s", line);
}

static void take_output(struct stream *stream)
{
    for (;;) {
        ssize_t size = recv(stream->fd, stream->text + stream->length,
                            sizeof stream->text - stream->length, MSG_DONTWAIT);
        stream->has_ended |= size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR);
        if (size <= 0)
            return;
        char *line = stream->text, *end = line + stream->length + size;
        for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));
             line = newline + 1) {
            *newline = '\0';
            take_line(stream, line);
        }
        stream->length = (size_t)(end - line) % sizeof stream->text;
        memmove(stream->text, line, stream->length);
    }
}

static enum pw_raw_result sample(struct pw_probe *probe, uint64_t *raw)
{
    struct stream *stream = probe->handle;
    while (atomic_flag_test_and_set_explicit(&stream->is_locked, memory_order_acquire))
        sched_yield();
    take_output(stream);
    *raw = (uint64_t)(stream->joules[probe->key] * 1e6);
    bool has_ended = stream->has_ended;
    atomic_flag_clear_explicit(&stream->is_locked, memory_order_release);
    errno = EPIPE;
    return has_ended ? PW_RAW_FAILED : PW_RAW_OK;
}

static void leave(struct stream *stream)
{
    if (--stream->users > 0)
        return;
    close(stream->fd);
    free(stream);
}

static void release(struct pw_probe *probe)
{
    leave(probe->handle);
}

struct command {
    char path[PATH_MAX], sockets[MOST_SOCKETS * 8];
    const char *events;
    int fd;
};

/* LIKWID measures for as long as cat runs, which is until our end of the connection is closed,
 * however we end. It then has to put the counters back, so SIGPIPE stays blocked. */
static void become_likwid(void *argument)
{
    const struct command *command = argument;
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    sigprocmask(SIG_SETMASK, &broken_pipe, NULL);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(command->fd, fd);
    for (int fd = STDERR_FILENO + 1; fd < FD_SETSIZE; fd++)
        close(fd);
    execl(command->path, command->path, "-c", command->sockets, "-g", command->events, "-t",
          "100ms", "cat", (char *)NULL);
}

static struct stream *start(struct pw_scan *scan, struct command *command)
{
    struct pw_dies packages;
    int ends[2], length = 0;
    pw_find_dies(scan->root_fd, false, &packages);
    for (int socket = 0; socket < (int)packages.count && socket < MOST_SOCKETS; socket++)
        length += snprintf(command->sockets + length, sizeof command->sockets - (size_t)length,
                           "%sS%d:0", socket ? "@" : "", socket);
    command->events = scan->platform.processor.is_amd ? "RAPL_PKG_ENERGY:PWR1"
                                                      : "PWR_PKG_ENERGY:PWR0,PWR_DRAM_ENERGY:PWR3";
    struct stream *stream = calloc(1, sizeof *stream);
    if (!stream || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        free(stream);
        return NULL;
    }
    stream->fd = ends[0];
    stream->users = 1;
    command->fd = ends[1];
    pw_start_detached(become_likwid, command);
    close(ends[1]);
    int64_t deadline_ns = pw_now_ns() + START_TIMEOUT_NS;
    while (!stream->has_data && !stream->has_ended && pw_now_ns() < deadline_ns) {
        poll(&(struct pollfd){stream->fd, POLLIN}, 1, 100);
        take_output(stream);
    }
    return stream;
}

/* Without access to a register, LIKWID prints 0. */
static void add_probes(struct pw_scan *scan, struct stream *stream)
{
    for (int column = 0; column < stream->event_count * stream->cpu_count; column++) {
        int kind = stream->kinds[column / stream->cpu_count], socket = column % stream->cpu_count;
        if (kind == NOT_ENERGY || stream->joules[column] == 0)
            continue;
        int package = pw_package_of_cpu(scan->root_fd, stream->cpus[socket]);
        struct pw_probe probe = pw_package_probe((enum pw_domain_kind)kind,
                                                 package < 0 ? socket : package, -1, UPDATE_NS);
        probe.sample = sample;
        probe.release = release;
        probe.handle = stream;
        probe.key = (uint64_t)column;
        stream->users++;
        pw_scan_add(scan, &probe);
    }
}

/* An installation that has the daemon reads the registers through it, from the msr driver. */
static bool lacks_its_driver(const struct pw_scan *scan, const char *folder, int length)
{
    char daemon[PATH_MAX];
    snprintf(daemon, sizeof daemon, "%.*s/../sbin/likwid-accessD", length, folder);
    return access(daemon, F_OK) == 0 && !pw_scan_has_file(scan, "dev/cpu/0", "msr") &&
           !pw_scan_has_file(scan, "dev/cpu/0", "msr_safe");
}

static bool find_command(const struct pw_scan *scan, char path[PATH_MAX])
{
    for (const char *folder = getenv("PATH"); folder && *folder; folder += *folder == ':') {
        int length = (int)strcspn(folder, ":");
        snprintf(path, PATH_MAX, "%.*s/" COMMAND, length, folder);
        if (*folder == '/' && access(path, X_OK) == 0 && !lacks_its_driver(scan, folder, length))
            return true;
        folder += length;
    }
    return false;
}

static void find(struct pw_scan *scan)
{
    struct command command;
    const char *refusal = getenv("PWRWRAP_NO_LIKWID");
    /* LIKWID sets the second for a program that it measures, and two of it get in each other's way.
     */
    if ((refusal && pw_parse_switch(refusal) > 0) || getenv("LIKWID_SILENT") ||
        !find_command(scan, command.path))
        return;
    struct stream *stream = start(scan, &command);
    if (stream)
        add_probes(scan, stream);
    if (scan->count == 0)
        pw_set_problem(scan->problem,
                       "# ask your site how a job gets LIKWID's counters: likwid-accessD must be "
                       "privileged, and LIKWID's lock file must be yours",
                       0, COMMAND " gives no energy%s%s", stream && *stream->complaint ? ": " : "",
                       stream ? stream->complaint : "");
    if (stream)
        leave(stream);
}

const struct pw_sensor_ops pw_likwid_ops = {
    .name = "likwid",
    .covers = "CPU packages and DRAM (RAPL)",
    .absence = COMMAND " is not in PATH, is turned off, or lacks /dev/cpu/0/msr",
    .advice = "# load your site's module of LIKWID, which needs the msr driver",
    .needs = PW_NEEDS_X86 | PW_NEEDS_BARE_METAL,
    .runs_command = true,
    .find = find,
};
