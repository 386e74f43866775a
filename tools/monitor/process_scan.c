#include "tools/monitor/process_scan.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/process.h"
#include "common/rows.h"
#include "sensors/counters/perf.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CYCLES, INSTRUCTIONS, EVENT_COUNT };
enum { SPARE_DESCRIPTORS = 256 };

struct thread {
    struct pw_process_scan *process_scan;
    struct pw_times times;
    bool tried; /* to open its counters */
    struct pw_perf *perf;
    double counts[EVENT_COUNT];
};

struct pw_process_scan {
    const struct pw_cpus *cpus;
    GHashTable *processes;
    unsigned scan;
    uint64_t born_after_ticks, scan_ticks; /* when the scan before, and this one, began */
    double tick_seconds;
    struct pw_event_list events;
    int64_t free_counters; /* how many more threads may have them */
};

static void free_thread(void *data)
{
    struct thread *thread = data;
    if (thread->perf) {
        pw_perf_close(thread->perf);
        thread->process_scan->free_counters++;
    }
    g_free(thread->perf);
    g_free(thread);
}

static void free_process(void *data)
{
    struct pw_scanned_process *process = data;
    g_hash_table_unref(process->threads);
    g_free(process);
}

/* The first error among the events, or 0. */
static int failure_of(const struct pw_perf *perf)
{
    return perf->events[CYCLES].errnum ? perf->events[CYCLES].errnum
                                       : perf->events[INSTRUCTIONS].errnum;
}

static const char *enable_counters(struct pw_process_scan *process_scan)
{
    struct pw_perf test;
    struct rlimit files;
    pw_choose_events("cycles,instructions", &process_scan->events, NULL);
    process_scan->events.events[INSTRUCTIONS].group = process_scan->events.events[CYCLES].group;
    pw_perf_open_thread(&test, &process_scan->events, 0);
    pw_perf_close(&test);
    if (failure_of(&test))
        return pw_perf_explain(failure_of(&test));
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    process_scan->free_counters = (sysconf(_SC_OPEN_MAX) - SPARE_DESCRIPTORS) / EVENT_COUNT;
    return NULL;
}

struct pw_process_scan *pw_process_scan_create(const struct pw_cpus *cpus, bool with_counters,
                                               const char **why_uncounted)
{
    struct pw_process_scan *process_scan = g_new0(struct pw_process_scan, 1);
    process_scan->cpus = cpus;
    process_scan->processes = g_hash_table_new_full(NULL, NULL, NULL, free_process);
    process_scan->scan = 1;
    process_scan->tick_seconds = 1.0 / (double)sysconf(_SC_CLK_TCK);
    process_scan->born_after_ticks = UINT64_MAX;
    *why_uncounted = with_counters ? enable_counters(process_scan) : NULL;
    return process_scan;
}

static uint64_t field_of(const char *line, enum pw_stat_field field)
{
    return g_ascii_strtoull(pw_stat_field(line, field), NULL, 10);
}

static struct pw_times parse_times(const struct pw_process_scan *process_scan, const char *line)
{
    return (struct pw_times){field_of(line, PW_STAT_START),
                             field_of(line, PW_STAT_USER),
                             field_of(line, PW_STAT_SYSTEM),
                             (int)field_of(line, PW_STAT_PROCESSOR),
                             *pw_stat_field(line, PW_STAT_STATE) == 'R',
                             process_scan->scan};
}

/* One that started since the last scan counts from 0. An older one counts from now. */
static struct pw_times first_times(const struct pw_process_scan *process_scan, struct pw_times now)
{
    if (now.start_ticks >= process_scan->born_after_ticks)
        now.user_ticks = now.system_ticks = 0;
    return now;
}

static double seconds_since(const struct pw_process_scan *process_scan, uint64_t before,
                            uint64_t now)
{
    return now > before ? (double)(now - before) * process_scan->tick_seconds : 0;
}

static void identify(struct pw_scanned_process *process, const char *line)
{
    char path[32];
    struct stat status;
    const char *name = line + strcspn(line, "(") + 1;
    g_snprintf(process->name, sizeof process->name, "%.*s", (int)(strrchr(line, ')') - name), name);
    g_snprintf(path, sizeof path, "/proc/%d", process->pid);
    if (stat(path, &status) == 0)
        process->uid = status.st_uid;
}

static uint64_t ticks_since_boot(const struct pw_process_scan *process_scan)
{
    return (uint64_t)(pw_seconds(pw_clock_ns(CLOCK_BOOTTIME)) / process_scan->tick_seconds);
}

struct pw_scanned_process *pw_process_scan_visit(struct pw_process_scan *process_scan, int pid)
{
    char path[32], line[1024];
    struct pw_scanned_process *process =
        g_hash_table_lookup(process_scan->processes, GINT_TO_POINTER(pid));
    process_scan->scan_ticks =
        process_scan->scan_ticks ? process_scan->scan_ticks : ticks_since_boot(process_scan);
    g_snprintf(path, sizeof path, "/proc/%d/stat", pid);
    if ((process && process->times.scan == process_scan->scan) ||
        pw_read_text(AT_FDCWD, path, line, sizeof line) < 0 || !strchr(line, ')'))
        return NULL;
    struct pw_times now = parse_times(process_scan, line);
    bool is_new = !process || process->times.start_ticks != now.start_ticks;
    if (is_new) {
        process = g_new(struct pw_scanned_process, 1);
        *process = (struct pw_scanned_process){
            pid, .times = first_times(process_scan, now), .busy_cpu = now.cpu,
            .threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread)};
        g_hash_table_insert(process_scan->processes, GINT_TO_POINTER(pid), process);
    }
    process->is_new = is_new;
    process->user_seconds = seconds_since(process_scan, process->times.user_ticks, now.user_ticks);
    process->system_seconds =
        seconds_since(process_scan, process->times.system_ticks, now.system_ticks);
    process->times = now;
    identify(process, line);
    return process;
}

/* Only a thread that has been seen to run is worth two descriptors. */
static void open_counters(struct thread *thread, int tid)
{
    struct pw_process_scan *process_scan = thread->process_scan;
    if (thread->tried || process_scan->free_counters <= 0)
        return;
    thread->tried = true;
    thread->perf = g_new(struct pw_perf, 1);
    pw_perf_open_thread(thread->perf, &process_scan->events, tid);
    if (failure_of(thread->perf)) {
        pw_perf_close(thread->perf);
        g_clear_pointer(&thread->perf, g_free);
    } else {
        process_scan->free_counters--;
    }
}

static void read_counters(struct thread *thread, struct pw_consumer_use *use)
{
    double *steps[EVENT_COUNT] = {&use->cycles, &use->instructions};
    pw_perf_read(thread->perf);
    use->counted = true;
    for (int event = 0; event < EVENT_COUNT; event++) {
        const struct pw_scaled_count *count = &thread->perf->events[event].count;
        use->counted &= !count->behind;
        *steps[event] = count->total - thread->counts[event];
        thread->counts[event] = count->total;
    }
}

/* Its time is only a proportion here, and is all put down as user time. */
static struct pw_consumer_use use_of_thread(struct pw_process_scan *process_scan,
                                            struct pw_scanned_process *process, int tid,
                                            struct pw_times now)
{
    struct thread *thread = g_hash_table_lookup(process->threads, GINT_TO_POINTER(tid));
    if (!thread || thread->times.start_ticks != now.start_ticks) {
        thread = g_new(struct thread, 1);
        *thread = (struct thread){process_scan, first_times(process_scan, now)};
        g_hash_table_insert(process->threads, GINT_TO_POINTER(tid), thread);
    }
    struct pw_consumer_use use = {
        process->consumer, pw_cpus_socket_of(process_scan->cpus, now.cpu),
        seconds_since(process_scan, thread->times.user_ticks + thread->times.system_ticks,
                      now.user_ticks + now.system_ticks)};
    thread->times = now;
    bool is_busy = use.user_seconds > 0 || now.is_running;
    process->busy_cpu = is_busy ? now.cpu : process->busy_cpu;
    if (thread->perf)
        read_counters(thread, &use);
    else if (is_busy)
        open_counters(thread, tid);
    return use;
}

static gboolean thread_is_gone(G_GNUC_UNUSED void *tid, void *thread, void *process_scan)
{
    return ((struct thread *)thread)->times.scan != ((struct pw_process_scan *)process_scan)->scan;
}

/* Returns the time of the threads. */
static double add_thread_uses(struct pw_process_scan *process_scan,
                              struct pw_scanned_process *process, GArray *uses)
{
    char path[64], line[1024];
    double seconds = 0;
    g_snprintf(path, sizeof path, "/proc/%d/task", process->pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *tid; folder && (tid = g_dir_read_name(folder));) {
        g_snprintf(path, sizeof path, "/proc/%d/task/%s/stat", process->pid, tid);
        if (pw_read_text(AT_FDCWD, path, line, sizeof line) < 0)
            continue;
        struct pw_consumer_use use = use_of_thread(
            process_scan, process, (int)strtol(tid, NULL, 10), parse_times(process_scan, line));
        seconds += use.user_seconds;
        if (use.user_seconds > 0 || use.cycles > 0)
            g_array_append_val(uses, use);
    }
    g_hash_table_foreach_remove(process->threads, thread_is_gone, process_scan);
    return seconds;
}

/* The process's own time also holds that of threads that have ended. */
void pw_process_scan_add_uses(struct pw_process_scan *process_scan,
                              struct pw_scanned_process *process, GArray *uses)
{
    if (process->user_seconds + process->system_seconds <= 0 && !process->is_new)
        return;
    guint first = uses->len;
    double seconds = add_thread_uses(process_scan, process, uses);
    if (seconds <= 0) {
        seconds = 1;
        PW_APPEND(uses, struct pw_consumer_use, process->consumer,
                  pw_cpus_socket_of(process_scan->cpus, process->busy_cpu), seconds);
    }
    for (guint i = first; i < uses->len; i++) {
        struct pw_consumer_use *use = PW_ROW(struct pw_consumer_use, uses, i);
        double share = use->user_seconds / seconds;
        use->user_seconds = share * process->user_seconds;
        use->system_seconds = share * process->system_seconds;
    }
}

static gboolean process_is_gone(G_GNUC_UNUSED void *pid, void *process, void *process_scan)
{
    return ((struct pw_scanned_process *)process)->times.scan !=
           ((struct pw_process_scan *)process_scan)->scan;
}

void pw_process_scan_end(struct pw_process_scan *process_scan)
{
    g_hash_table_foreach_remove(process_scan->processes, process_is_gone, process_scan);
    process_scan->born_after_ticks =
        process_scan->scan_ticks ? process_scan->scan_ticks : ticks_since_boot(process_scan);
    process_scan->scan_ticks = 0;
    process_scan->scan++;
}

struct pw_consumer *pw_process_scan_consumer(const struct pw_process_scan *process_scan, int pid)
{
    const struct pw_scanned_process *process =
        g_hash_table_lookup(process_scan->processes, GINT_TO_POINTER(pid));
    return process ? process->consumer : NULL;
}
