#include "recorder/member.h"

#include "common/clock.h"
#include "recorder/own_cost.h"
#include "recorder/source/sampling.h"

#include <sys/syscall.h>
#include <unistd.h>

#define SETTLING_NS PW_NS_PER_S /* programs bind themselves and start threads early on */
#define LONGEST_PLACEMENT_NS (8 * PW_NS_PER_S) /* for a rank that cannot leave its socket */
#define PLACEMENT_NS_PER_THREAD (25 * PW_NS_PER_MS)

static int open_pid_fd(pid_t pid)
{
#ifdef SYS_pidfd_open
    return (int)syscall(SYS_pidfd_open, pid, 0);
#else
    return -1;
#endif
}

static void place_first(struct pw_member *member, const struct pw_moment *now)
{
    guint socket_count = member->recorder->topology.places->len;
    member->placement.affinity = hwloc_bitmap_alloc_full();
    member->placement.shares = g_new0(double, socket_count);
    member->placement.shares[0] = 1;
    pw_member_place(member, now);
    while (member->placement.shares[member->home] == 0)
        member->home++;
}

static bool is_outside_window(const struct pw_options *options, int64_t ns)
{
    double seconds = pw_seconds(ns) - options->delay_seconds;
    return seconds < 0 || (options->duration_seconds > 0 && seconds >= options->duration_seconds);
}

/* A script that gives each rank its GPU sets the variable after pwrwrap has started. */
static void read_environment(struct pw_member *member, pid_t pid)
{
    char *text;
    size_t size;
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid);
    if (!member->recorder->may_have_gpus || !g_file_get_contents(path, &text, &size, NULL))
        return;
    g_autoptr(GBytes) environment = g_bytes_new_take(text, size);
    if (size == 0) /* it has ended */
        return;
    g_bytes_unref(member->environment);
    member->environment = g_steal_pointer(&environment);
}

struct pw_member *pw_member_create(struct pw_recorder *recorder, const struct pw_join *request)
{
    struct pw_member *member = g_new0(struct pw_member, 1);
    struct pw_rank *rank = pw_record_rank(recorder->record, recorder->record->node.member_count++);
    rank->rank = member->launcher_rank = request->launch.rank;
    rank->pid = request->header.rank_pid;
    rank->command = g_intern_string(request->command);
    rank->identity_source = "launcher";
    member->recorder = recorder;
    member->rank = member->graph.rank = rank;
    member->pid_fd = open_pid_fd(rank->pid);
    pw_phase_index_init(&member->index, rank, recorder->node_keys);
    pw_perf_open(&member->perf, &recorder->events, rank->pid);
    pw_processes_init(&member->processes, rank->pid);
    member->environment = g_bytes_new_static("", 0);
    read_environment(member, rank->pid);

    struct pw_moment now = pw_recorder_now(recorder);
    rank->start_ns = rank->end_ns = now.ns;
    place_first(member, &now);
    member->is_outside_window = is_outside_window(&recorder->options, now.ns);
    g_ptr_array_add(recorder->members, member);
    pw_sampling_add(recorder->sampling, member);
    return member;
}

static void freeze_view(struct pw_member *member)
{
    if (member->view && !member->view->frozen_ticks)
        member->view->frozen_ticks = pw_ticks();
}

void pw_member_add_process(struct pw_member *member, pid_t pid)
{
    member->rank->interposed = true;
    pw_processes_add(&member->processes, pid);
    if (member->view && member->view->pid == pid) /* it has called exec */
        freeze_view(member);
    if (!member->view || member->view->frozen_ticks)
        read_environment(member, pid);
}

static void offer_view(struct pw_member *member, struct pw_view *view)
{
    struct pw_view *old = member->view;
    bool is_in_use = old && !old->frozen_ticks && !pw_process_has_ended(old->pid);
    if (is_in_use && pw_view_stage(old) == PW_IN_MPI) {
        pw_warn(member->rank->warnings, "several processes",
                "several processes of one rank used MPI or regions at once, and only the first "
                "was followed; if they are ranks, put pwrwrap after their launcher");
        pw_view_destroy(view);
        return;
    }
    if (old) {
        struct pw_moment now = pw_recorder_now(member->recorder);
        pw_call_graph_drain(&member->graph, old->page, &now, 0);
        pw_member_collect(member);
        pw_view_destroy(old);
    }
    view->is_outside_window = member->is_outside_window;
    member->view = view;
    member->view_count++;
    read_environment(member, view->pid);
    member->graph.read_count = 0;
}

void pw_member_attach(struct pw_member *member, pid_t pid, int page_fd)
{
    struct pw_view *view = pw_view_create(page_fd, pid, &member->index);
    pw_processes_add(&member->processes, pid);
    if (view)
        offer_view(member, view);
}

void pw_member_identify(struct pw_member *member, pid_t pid, const struct pw_identity *identity)
{
    struct pw_record *record = member->recorder->record;
    struct pw_rank *rank = member->rank;
    if (!member->view || member->view->pid != pid)
        return;
    rank->mpi_seen = true;
    rank->mpi_library = g_intern_string(identity->mpi_library);
    member->next_placement_ns = 0;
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

void pw_member_measure(struct pw_member *member, const struct pw_moment *now)
{
    if (member->ended)
        return;
    member->cpu_ns = pw_processes_cpu_ns(&member->processes);
    member->rank->end_ns = now->ns;
    pw_perf_read(&member->perf);
    if (member->view && !pw_processes_has(&member->processes, member->view->pid))
        freeze_view(member);
}

void pw_member_follow_window(struct pw_member *member, const struct pw_moment *now)
{
    bool is_outside = is_outside_window(&member->recorder->options, now->ns);
    if (member->ended || is_outside == member->is_outside_window)
        return;
    pw_sampling_switch(member->recorder->sampling, member, !is_outside);
    member->is_outside_window = is_outside;
    if (member->view)
        pw_view_set_window(member->view, is_outside);
}

void pw_member_place(struct pw_member *member, const struct pw_moment *now)
{
    struct pw_placement *placement = &member->placement;
    if (member->ended || now->ns < member->next_placement_ns)
        return;
    pid_t only = member->view && !member->view->frozen_ticks ? member->view->pid : 0;
    pw_processes_count_reaped(&member->processes);
    pw_processes_place(&member->processes, only, &member->recorder->topology, placement);
    member->rank->binding = pw_cpu_list(placement->affinity);
    int64_t age_ns = now->ns - member->rank->start_ns;
    bool is_confined = placement->socket_count == 1 && age_ns > SETTLING_NS;
    int64_t rest_ns = is_confined ? CLAMP(age_ns / 4, SETTLING_NS, LONGEST_PLACEMENT_NS) : 0;
    member->next_placement_ns =
        now->ns + MAX(placement->thread_count * PLACEMENT_NS_PER_THREAD, rest_ns);
}

static void collect_events(const struct pw_member *member)
{
    for (size_t i = 0; i < member->perf.count; i++) {
        const struct pw_perf_event *own = &member->perf.events[i];
        struct pw_event *event = PW_ROW(struct pw_event, member->recorder->record->node.events, i);
        if (own->errnum)
            event->reason = g_intern_string(pw_perf_explain(own->errnum));
        event->counted = !*event->reason && (event->counted || own->count.running_ns > 0);
    }
}

void pw_member_collect(struct pw_member *member)
{
    collect_events(member);
    if (!member->view)
        return;
    pw_view_collect(member->view);
    member->rank->interposer_seconds =
        pw_interposer_seconds(member->rank, member->view->page->untimed_calls,
                              member->view->has_journals, member->recorder->clock_seconds);
}

enum pw_stage pw_member_stage(const struct pw_member *member)
{
    return member->view ? pw_view_stage(member->view) : PW_BEFORE_MPI;
}

bool pw_member_is_paused(const struct pw_member *member)
{
    return member->is_outside_window ||
           (member->view ? member->view->page->paused : member->recorder->options.start_paused);
}

void pw_member_end(struct pw_member *member, bool said_goodbye)
{
    struct pw_moment now = pw_recorder_now(member->recorder);
    pw_processes_count_reaped(&member->processes);
    pw_sampling_end(member->recorder->sampling, member);
    pw_member_measure(member, &now);
    freeze_view(member);
    pw_member_collect(member);
    pw_perf_close(&member->perf);
    if (member->pid_fd >= 0)
        close(member->pid_fd);
    member->pid_fd = -1;
    member->ended = true;
    if (pw_seconds(now.ns) < member->recorder->options.delay_seconds)
        pw_warn(member->rank->warnings, "delay",
                "the program ended before --delay had passed, so all of it is booked as (paused)");

    /* A program that the interposer cannot enter says no goodbye, however it ends. */
    enum pw_stage stage = pw_member_stage(member);
    member->rank->complete = stage == PW_AFTER_MPI || (stage == PW_BEFORE_MPI &&
                                                       (said_goodbye || !member->rank->interposed));
}
