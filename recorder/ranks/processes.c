#include "recorder/ranks/processes.h"

#include "common/file.h"
#include "common/process.h"
#include "format/schema/schema.h"

#include <fcntl.h>
#include <hwloc/linux.h>
#include <unistd.h>

enum {
    MAX_LIVE = 4096,
    MAX_GONE = 8192
}; /* the latter is more than can be in the socket's queue */

struct process {
    struct pw_process_handle handle;
    int64_t used_ns;
    int64_t before_ns; /* its own time and its children's, from before it was the rank's */
};

struct gone_process {
    pid_t pid;
    int64_t used_ns;
};

struct thread {
    struct pw_process_handle process;
    pid_t tid;
};

static struct process *find(const struct pw_processes *processes, pid_t pid)
{
    PW_EACH (struct process, process, processes->live)
        if (process->handle.pid == pid)
            return process;
    return NULL;
}

bool pw_processes_has(const struct pw_processes *processes, pid_t pid)
{
    return find(processes, pid) != NULL;
}

bool pw_processes_is_running(const struct pw_processes *processes, pid_t pid)
{
    const struct process *process = find(processes, pid);
    return process && !pw_process_has_ended(process->handle);
}

void pw_processes_add(struct pw_processes *processes, struct pw_process_handle handle)
{
    if (processes->live->len == MAX_LIVE) /* most of them may be gone */
        pw_processes_cpu_ns(processes);
    if (processes->live->len == MAX_LIVE || find(processes, handle.pid) ||
        pw_process_cpu_ns(handle) < 0)
        return;
    handle.proc_fd = handle.proc_fd < 0 ? -1 : fcntl(handle.proc_fd, F_DUPFD_CLOEXEC, 0);
    PW_APPEND(processes->live, struct process, handle);
}

void pw_processes_init(struct pw_processes *processes, struct pw_process_handle first)
{
    *processes =
        (struct pw_processes){PW_ARRAY_OF(struct process), PW_ARRAY_OF(struct gone_process)};
    pw_processes_add(processes, first);
    processes->settled_ns = -pw_processes_cpu_ns(processes);
    PW_EACH (struct process, process, processes->live)
        process->before_ns = process->used_ns + pw_process_reaped_ns(process->handle);
}

static void settle(struct pw_processes *processes, guint index)
{
    const struct process *process = PW_ROW(struct process, processes->live, index);
    if (processes->gone->len == MAX_GONE)
        g_array_remove_range(processes->gone, 0, MAX_GONE / 2);
    PW_APPEND(processes->gone, struct gone_process, process->handle.pid, process->used_ns);
    processes->settled_ns += process->used_ns;
    if (process->handle.proc_fd >= 0)
        close(process->handle.proc_fd);
    g_array_remove_index(processes->live, index);
}

void pw_processes_note_exit(struct pw_processes *processes, pid_t pid, int64_t cpu_ns)
{
    struct process *process = find(processes, pid);
    if (process) {
        process->used_ns = MAX(process->used_ns, cpu_ns);
        return;
    }
    for (guint i = processes->gone->len; i-- > 0;)
        if (PW_ROW(struct gone_process, processes->gone, i)->pid == pid) {
            cpu_ns -= PW_ROW(struct gone_process, processes->gone, i)->used_ns;
            break;
        }
    cpu_ns = MAX(cpu_ns, 0);
    processes->settled_ns += cpu_ns;
    /* Its parent may have been credited with that time already. */
    processes->unwatched_ns -= MIN(cpu_ns, processes->unwatched_ns);
}

int64_t pw_processes_cpu_ns(struct pw_processes *processes)
{
    int64_t live_ns = 0;
    for (guint i = processes->live->len; i-- > 0;) {
        struct process *process = PW_ROW(struct process, processes->live, i);
        int64_t used_ns = pw_process_cpu_ns(process->handle);
        /* A clock that goes back belongs to a new process with the same number. */
        if (used_ns < 0 || (used_ns < process->used_ns && process->handle.pid > 0))
            settle(processes, i);
        else
            live_ns += process->used_ns = MAX(used_ns, process->used_ns);
    }
    return processes->settled_ns + live_ns + processes->unwatched_ns;
}

/* What we watched and what the kernel has credited to parents are both at most the truth. Children
 * are read last, so that one which is reaped meanwhile is missed and not counted twice. */
void pw_processes_count_reaped(struct pw_processes *processes)
{
    int64_t credited_ns = 0;
    PW_EACH (const struct process, process, processes->live)
        credited_ns += pw_process_reaped_ns(process->handle) - process->before_ns;
    int64_t watched_ns = pw_processes_cpu_ns(processes);
    PW_EACH (const struct process, process, processes->live)
        credited_ns += process->used_ns;
    processes->unwatched_ns += MAX(credited_ns - watched_ns, 0);
}

static bool read_thread(const struct thread *thread, const char *file, char *text, size_t size)
{
    char name[48];
    snprintf(name, sizeof name, "task/%d/%s", thread->tid, file);
    return pw_process_read(thread->process, name, text, size) > 0;
}

static bool read_affinity(const struct thread *thread, const struct pw_topology *topology,
                          hwloc_bitmap_t affinity)
{
    char status[8192];
    if (thread->process.proc_fd < 0)
        return hwloc_linux_get_tid_cpubind(topology->hwloc, thread->tid, affinity) == 0;
    if (!read_thread(thread, "status", status, sizeof status))
        return false;
    const char *value = pw_value_of(status, "Cpus_allowed_list", ':');
    g_autofree char *list = g_strndup(value, strcspn(value, "\n"));
    return *list && hwloc_bitmap_list_sscanf(affinity, list) == 0;
}

static bool find_affinity(const GArray *threads, const struct pw_topology *topology,
                          hwloc_bitmap_t affinity)
{
    bool found = false;
    hwloc_bitmap_t own = hwloc_bitmap_alloc();
    PW_EACH (const struct thread, thread, threads) {
        if (!read_affinity(thread, topology, own))
            continue;
        if (!found)
            hwloc_bitmap_zero(affinity);
        hwloc_bitmap_or(affinity, affinity, own);
        found = true;
    }
    hwloc_bitmap_free(own);
    return found;
}

/* Running threads vote for their socket. If none runs, the first decides by where it last ran. */
static void vote(const GArray *threads, const struct pw_topology *topology, double *votes)
{
    double sleeper_weight = 1e-6;
    PW_EACH (const struct thread, thread, threads) {
        char line[PW_STAT_SIZE];
        if (!read_thread(thread, "stat", line, sizeof line))
            continue;
        unsigned cpu = (unsigned)strtoul(pw_stat_field(line, PW_STAT_PROCESSOR), NULL, 10);
        for (guint socket = 0; socket < topology->places->len; socket++)
            if (hwloc_bitmap_isset(pw_socket_cpus(topology, (int)socket), cpu))
                votes[socket] += *pw_stat_field(line, PW_STAT_STATE) == 'R' ? 1 : sleeper_weight;
        sleeper_weight = 0;
    }
}

static void set_shares(double *shares, const double *votes, guint count)
{
    double total = 0;
    for (guint i = 0; i < count; i++)
        total += votes[i];
    double least = total >= 1 ? 1 : 0;
    for (guint i = 0; total > 0 && i < count; i++)
        shares[i] = votes[i] >= least ? votes[i] / total : 0;
}

void pw_processes_place(const struct pw_processes *processes, pid_t only,
                        const struct pw_topology *topology, struct pw_placement *placement)
{
    g_autoptr(GArray) threads = PW_ARRAY_OF(struct thread);
    PW_EACH (const struct process, process, processes->live) {
        if (only && process->handle.pid != only)
            continue;
        g_autoptr(GArray) own = pw_process_threads(process->handle);
        PW_EACH (const int, tid, own)
            PW_APPEND(threads, struct thread, process->handle, *tid);
    }
    if (!find_affinity(threads, topology, placement->affinity))
        return;

    guint count = topology->places->len;
    g_autofree double *votes = g_new0(double, count);
    placement->thread_count = (int)threads->len;
    placement->socket_count = 0;
    for (guint socket = 0; socket < count; socket++) {
        votes[socket] =
            hwloc_bitmap_intersects(placement->affinity, pw_socket_cpus(topology, (int)socket));
        placement->socket_count += votes[socket] > 0;
    }
    if (placement->socket_count > 1) {
        memset(votes, 0, count * sizeof *votes);
        vote(threads, topology, votes);
    }
    set_shares(placement->shares, votes, count);
}

const struct pw_process_handle *pw_processes_handle(const struct pw_processes *processes, pid_t pid)
{
    const struct process *found = NULL;
    PW_EACH (const struct process, process, processes->live)
        if (pid ? process->handle.pid == pid : !found || process->used_ns > found->used_ns)
            found = process;
    return found ? &found->handle : NULL;
}
