#include "recorder/ranks/local_rank.h"

#include "common/clock.h"
#include "recorder/ranks/overhead.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#define SETTLING_NS PW_NS_PER_S /* programs bind themselves and start threads early on */
#define LONGEST_PLACEMENT_NS (8 * PW_NS_PER_S) /* for a rank that cannot leave its socket */
#define PLACEMENT_NS_PER_THREAD (25 * PW_NS_PER_MS)

enum {
    MAX_PAGES = 16384, /* at once; those that have ended count until they are read */
    RESERVED_DESCRIPTORS = 256,
};

static void place_first(struct pw_local_rank *local, const struct pw_moment *now)
{
    guint socket_count = local->recording->topology.places->len;
    local->placement.affinity = hwloc_bitmap_alloc_full();
    local->placement.shares = g_new0(double, socket_count);
    local->placement.shares[0] = 1;
    pw_local_rank_place(local, now);
    while (local->placement.shares[local->home] == 0)
        local->home++;
}

bool pw_is_outside_period(const struct pw_options *options, int64_t ns)
{
    double seconds = pw_seconds(ns) - options->delay_seconds;
    return seconds < 0 || (options->duration_seconds > 0 && seconds >= options->duration_seconds);
}

/* A script that gives each rank its GPU sets the variable after pwrwrap has started. */
static void read_environment(struct pw_local_rank *local, struct pw_process_handle process)
{
    char *text;
    size_t size;
    g_autofree char *path = pw_process_path(process, "environ");
    if (!local->recording->may_have_gpus || !g_file_get_contents(path, &text, &size, NULL))
        return;
    g_autoptr(GBytes) environment = g_bytes_new_take(text, size);
    if (size == 0) /* it has ended */
        return;
    g_bytes_unref(local->environment);
    local->environment = g_steal_pointer(&environment);
}

static void open_counters(struct pw_local_rank *local)
{
    if (local->process.pid > 0)
        pw_perf_open(&local->perf, &local->recording->events, local->process.pid);
    else
        pw_warn(local->rank->warnings, "own container",
                "it runs in another pid namespace than the node's recorder, so it has no "
                "performance counters and no samples of code; put pwrwrap before the command that "
                "starts the container");
}

struct pw_local_rank *pw_local_rank_create(struct pw_recording *recording,
                                           const struct pw_join *request,
                                           struct pw_process_handle process)
{
    struct pw_local_rank *local = g_new0(struct pw_local_rank, 1);
    struct pw_rank *rank =
        pw_record_rank(recording->record, recording->record->node.local_rank_count++);
    rank->rank = local->launcher_rank = request->launch.rank;
    rank->pid = MAX(process.pid, 0);
    rank->command = g_intern_string(request->command);
    rank->identity_source = "launcher";
    local->recording = recording;
    local->rank = local->trace.graph.rank = rank;
    local->process = process;
    local->process.proc_fd = process.proc_fd < 0 ? -1 : fcntl(process.proc_fd, F_DUPFD_CLOEXEC, 0);
    local->pid_fd = pw_process_open_pid_fd(process.pid);
    local->unrecorded.stderr_fd = -1;
    pw_phase_index_init(&local->index, rank, recording->node_keys);
    open_counters(local);
    pw_processes_init(&local->processes, process);
    local->environment = g_bytes_new_static("", 0);
    read_environment(local, process);

    struct pw_moment now = pw_recording_now(recording);
    rank->start_ns = rank->end_ns = now.ns;
    pw_pages_init(&local->pages);
    place_first(local, &now);
    hwloc_bitmap_set(local->pages.sockets, (unsigned)local->home);
    local->is_outside_period = pw_is_outside_period(&recording->options, now.ns);
    g_ptr_array_add(recording->local_ranks, local);
    pw_recording_note_change(recording);
    return local;
}

static bool has_live_lead(const struct pw_local_rank *local)
{
    return local->pages.lead && !local->pages.lead->frozen_ticks;
}

static void drain_notes(struct pw_local_rank *local, const struct pw_moment *now)
{
    if (local->pages.lead && !local->ended)
        pw_snapshot_log_drain(&local->snapshots, local->pages.lead, local->recording, now);
}

static int64_t drain_calls(struct pw_local_rank *local, const struct pw_moment *now, bool is_last)
{
    return pw_call_trace_drain(&local->trace, local->pages.lead->page, now,
                               (int)local->recording->local_ranks->len, is_last);
}

int64_t pw_local_rank_drain(struct pw_local_rank *local)
{
    if (!local->pages.lead)
        return 0;
    struct pw_moment now = pw_recording_now(local->recording);
    int64_t next_ns = drain_calls(
        local, &now, !has_live_lead(local) || pw_local_rank_stage(local) == PW_AFTER_MPI);
    drain_notes(local, &now);
    return next_ns;
}

static void set_lead(struct pw_local_rank *local, struct pw_page_reader *reader)
{
    struct pw_moment now = pw_recording_now(local->recording);
    if (local->pages.lead)
        drain_calls(local, &now, true);
    drain_notes(local, &now);
    local->pages.lead = reader;
    drain_notes(local, &now);
    local->trace.read_count = 0;
    pw_recording_note_change(local->recording);
}

static void end_page(struct pw_local_rank *local, struct pw_rank_page *page, uint64_t ticks)
{
    if (!page || page->unread)
        return;
    pw_pages_end(&local->pages, page, ticks);
    pw_recording_note_change(local->recording);
    if (page->reader != local->pages.lead)
        return;
    PW_EACH (struct pw_rank_page, other, local->pages.all)
        if (!other->unread && !has_live_lead(local) &&
            pw_page_reader_stage(other->reader) == PW_IN_MPI)
            set_lead(local, other->reader);
}

void pw_local_rank_add_process(struct pw_local_rank *local, struct pw_process_handle process)
{
    local->rank->interposed = true;
    pw_processes_add(&local->processes, process);
    end_page(local, pw_pages_find(&local->pages, process.pid), pw_ticks()); /* it has called exec */
    if (!has_live_lead(local))
        read_environment(local, process);
}

/* The process may have died since it sent the page. */
static bool is_dead(const struct pw_local_rank *local, pid_t pid, int pid_fd)
{
    struct pollfd watched = {.fd = pid_fd, .events = POLLIN};
    return pid_fd >= 0 ? poll(&watched, 1, 0) > 0
                       : !pw_processes_is_running(&local->processes, pid);
}

/* Without one the process is looked at from time to time, but a message needs its descriptors. */
static int open_spare_pid_fd(pid_t pid)
{
    int fd = pw_process_open_pid_fd(pid);
    if (fd < 0 || fd < sysconf(_SC_OPEN_MAX) - RESERVED_DESCRIPTORS)
        return fd;
    close(fd);
    return -1;
}

void pw_local_rank_attach(struct pw_local_rank *local, pid_t pid, int page_fd)
{
    struct pw_pages *pages = &local->pages;
    struct pw_process_handle process = {pid, -1};
    local->rank->interposed = true;
    pw_pages_drop_read(pages);
    struct pw_page_reader *reader =
        pages->all->len < MAX_PAGES ? pw_page_reader_create(page_fd, pid, &local->index) : NULL;
    if (!reader) {
        pw_warn(local->rank->warnings, "too many processes",
                "the regions and MPI calls of some of its processes are missing: the recorder ran "
                "out of descriptors or memory, or more than 16384 came between two samples");
        return;
    }
    if (local->process.proc_fd < 0) /* its first message may have found the queue full */
        pw_processes_add(&local->processes, process);
    reader->is_outside_period = local->is_outside_period;
    end_page(local, pw_pages_find(pages, pid), pw_ticks());
    pw_pages_share_pause(pages); /* samplers do that only for a rank with several pages */
    pw_pages_add(pages, reader, pid == local->process.pid ? -1 : open_spare_pid_fd(pid));
    pw_pages_catch_up_on_pause(pages);
    local->next_placement_ns =
        MIN(local->next_placement_ns, pw_recording_now(local->recording).ns + SETTLING_NS);
    pw_recording_note_change(local->recording);
    if (has_live_lead(local) || (pages->lead && reader->page->io.is_all_there_is))
        return;
    set_lead(local, reader);
    if (local->process.proc_fd < 0)
        read_environment(local, process);
}

void pw_local_rank_note_exit(struct pw_local_rank *local, pid_t pid,
                             const struct pw_exiting *exiting)
{
    pw_processes_note_exit(&local->processes, pid, exiting->cpu_ns);
    end_page(local, pw_pages_find(&local->pages, pid), CLAMP(exiting->ticks, 1, pw_ticks()));
    if (exiting->has_lost_message)
        pw_warn(local->rank->warnings, "held up",
                "the recorder was held up for more than 5 s, so the regions and MPI calls of some "
                "of its processes are missing");
}

static bool needs_watching(const struct pw_local_rank *local, const struct pw_rank_page *page)
{
    return !page->unread && page->reader->pid != local->process.pid;
}

bool pw_local_rank_watch(const struct pw_local_rank *local, GArray *watched)
{
    if (local->ended)
        return true;
    bool is_enough = local->pid_fd >= 0;
    PW_APPEND(watched, struct pollfd, .fd = local->pid_fd, .events = POLLIN);
    PW_EACH (const struct pw_rank_page, page, local->pages.all) {
        if (!needs_watching(local, page))
            continue;
        PW_APPEND(watched, struct pollfd, .fd = page->pid_fd, .events = POLLIN);
        is_enough &= page->pid_fd >= 0;
    }
    return is_enough;
}

/* For a page whose process has died. Its data is whole, but the user may not know of the crash. */
static void note_death(struct pw_local_rank *local, const struct pw_rank_page *page)
{
    if (!page->unread && !page->reader->page->has_exited &&
        pw_page_reader_stage(page->reader) == PW_AFTER_MPI)
        pw_warn(local->rank->warnings, PW_LATE_CRASH_TOPIC,
                "it crashed or was killed after finalizing MPI");
}

void pw_local_rank_end_dead_pages(struct pw_local_rank *local)
{
    PW_EACH (struct pw_rank_page, page, local->pages.all) {
        if (!needs_watching(local, page) || !is_dead(local, page->reader->pid, page->pid_fd))
            continue;
        note_death(local, page);
        end_page(local, page, pw_ticks());
    }
}

bool pw_local_rank_has_died(const struct pw_local_rank *local)
{
    return is_dead(local, local->process.pid, local->pid_fd);
}

/* False if another process of the rank is in MPI, and so goes on leading. */
static bool lead_by_mpi(struct pw_local_rank *local, struct pw_page_reader *reader)
{
    if (reader == local->pages.lead)
        return true;
    if (has_live_lead(local) && pw_page_reader_stage(local->pages.lead) == PW_IN_MPI) {
        pw_warn(local->rank->warnings, "several processes",
                "several of its processes used MPI at once, and are counted together; if they are "
                "ranks, put pwrwrap after their launcher");
        return false;
    }
    set_lead(local, reader);
    if (local->process.proc_fd < 0)
        read_environment(local, (struct pw_process_handle){reader->pid, -1});
    return true;
}

void pw_local_rank_identify(struct pw_local_rank *local, pid_t pid,
                            const struct pw_identity *identity)
{
    struct pw_record *record = local->recording->record;
    struct pw_rank *rank = local->rank;
    struct pw_rank_page *page = pw_pages_find(&local->pages, pid);
    if (!page || !lead_by_mpi(local, page->reader))
        return;
    rank->mpi_seen = true;
    rank->build_id = pw_build_id_of(pw_processes_handle(&local->processes, pid));
    rank->mpi_library = g_intern_string(identity->mpi_library);
    local->next_placement_ns = 0;
    if (record->run.ranks == 0 && identity->size > 0)
        record->run.ranks = identity->size;
    /* With no launcher around pwrwrap, PMIx speaks of a launch that the rank itself has made. */
    if (!identity->from_pmix || strcmp(record->run.launcher, PW_NO_LAUNCHER) == 0)
        return;
    rank->identity_source = "pmix";
    rank->rank = identity->rank;
    record->run.id = g_intern_string(identity->job);
    if (identity->size > 0)
        record->run.ranks = identity->size;
    if (identity->node[0])
        record->node.name = g_intern_string(identity->node);
}

void pw_local_rank_measure(struct pw_local_rank *local)
{
    if (local->ended)
        return;
    local->cpu_ns = pw_processes_cpu_ns(&local->processes);
    pw_perf_read(&local->perf);
}

bool pw_local_rank_has_passed_period_edge(const struct pw_local_rank *local,
                                          const struct pw_moment *now)
{
    return !local->ended &&
           pw_is_outside_period(&local->recording->options, now->ns) != local->is_outside_period;
}

void pw_local_rank_toggle_period(struct pw_local_rank *local)
{
    local->is_outside_period = !local->is_outside_period;
    PW_EACH (struct pw_rank_page, page, local->pages.all)
        pw_page_reader_set_outside(page->reader, local->is_outside_period);
}

/* Scripts around the program do no work, so a single process with a page stands for the rank. */
static pid_t sole_worker(const struct pw_local_rank *local)
{
    return has_live_lead(local) && local->pages.all->len == 1 ? local->pages.lead->pid : 0;
}

void pw_local_rank_place(struct pw_local_rank *local, const struct pw_moment *now)
{
    struct pw_placement *placement = &local->placement;
    if (local->ended || now->ns < local->next_placement_ns)
        return;
    pw_processes_count_reaped(&local->processes);
    pw_processes_place(&local->processes, sole_worker(local), &local->recording->topology,
                       placement);
    pw_watch_program(&local->program_watch, &local->processes, local->rank, now->ns);
    local->rank->binding = pw_cpu_list(placement->affinity);
    int64_t age_ns = now->ns - local->rank->start_ns;
    int64_t rest_ns = placement->socket_count == 1
                          ? CLAMP(age_ns / 4, MIN(age_ns, SETTLING_NS), LONGEST_PLACEMENT_NS)
                          : 0;
    local->next_placement_ns =
        now->ns + MAX(placement->thread_count * PLACEMENT_NS_PER_THREAD, rest_ns);
}

static void collect_events(const struct pw_local_rank *local)
{
    for (size_t i = 0; i < local->perf.count; i++) {
        const struct pw_perf_event *own = &local->perf.events[i];
        struct pw_event *event = PW_ROW(struct pw_event, local->recording->record->node.events, i);
        if (own->errnum)
            event->reason = g_intern_string(pw_perf_explain(own->errnum));
        event->counted = !*event->reason && (event->counted || own->count.running_ns > 0);
    }
}

void pw_local_rank_collect(struct pw_local_rank *local)
{
    collect_events(local);
    if (!local->pages.lead)
        return;
    pw_local_rank_drain(local);
    uint64_t untimed_calls = pw_pages_collect(&local->pages);
    local->rank->interposer_seconds =
        pw_interposer_seconds(local->rank, untimed_calls, local->pages.lead->has_histories,
                              local->recording->clock_seconds);
}

enum pw_stage pw_local_rank_stage(const struct pw_local_rank *local)
{
    return local->pages.lead ? pw_page_reader_stage(local->pages.lead) : PW_BEFORE_MPI;
}

bool pw_local_rank_is_paused(const struct pw_local_rank *local)
{
    const struct pw_page_reader *lead = local->pages.lead;
    return local->is_outside_period ||
           (lead ? lead->page->paused : local->recording->options.start_paused);
}

static void end_all_pages(struct pw_local_rank *local, bool said_goodbye)
{
    pw_local_rank_end_dead_pages(local);
    PW_EACH (struct pw_rank_page, page, local->pages.all) {
        if (said_goodbye && /* else they are probably being killed too */
            needs_watching(local, page))
            pw_warn(local->rank->warnings, "left running",
                    "it ended while processes of its own were still running, and what they did "
                    "afterwards is missing; make it wait for them");
        if (!said_goodbye)
            note_death(local, page);
        pw_pages_end(&local->pages, page, pw_ticks());
    }
}

void pw_local_rank_end(struct pw_local_rank *local, bool said_goodbye)
{
    struct pw_moment now = pw_recording_now(local->recording);
    pw_processes_count_reaped(&local->processes);
    pw_local_rank_measure(local);
    local->rank->end_ns = now.ns;
    end_all_pages(local, said_goodbye);
    pw_local_rank_collect(local);
    pw_unrecorded_end(&local->unrecorded, local->rank);
    pw_perf_close(&local->perf);
    if (local->pid_fd >= 0)
        close(local->pid_fd);
    local->pid_fd = -1;
    local->ended = true;
    pw_recording_note_change(local->recording);
    if (pw_seconds(now.ns) < local->recording->options.delay_seconds)
        pw_warn(local->rank->warnings, "delay",
                "the program ended before --delay had passed, so all of it counts as (paused)");

    /* A program that the interposer cannot enter says no goodbye, however it ends. */
    enum pw_stage stage = pw_local_rank_stage(local);
    bool is_silent = !local->rank->interposed || local->unrecorded.has_left_interposer;
    local->rank->complete =
        stage == PW_AFTER_MPI || (stage == PW_BEFORE_MPI && (said_goodbye || is_silent));
}
