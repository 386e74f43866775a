#include "recorder/stacks/stack_sampler.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/namespaces.h"
#include "recorder/stacks/phase_history.h"
#include "recorder/stacks/precise.h"
#include "recorder/stacks/profile.h"
#include "recorder/stacks/rings.h"
#include "recorder/stacks/unwinder.h"
#include "sensors/topology/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define TOPIC "sampling"

enum {
    /* Rings and histories must be read about this often. */
    DRAIN_MS = 20,
    /* A longer interval mixes too much to tell the power of a function. */
    LONGEST_USEFUL_INTERVAL_MS = 250,
    /* Beyond this many on the node, a rank is only sampled on the CPUs that it starts with. */
    PLENTY_OF_EVENTS = 8192,
    /* On the whole node. This bounds what unwinding takes from the CPU that the recorder is on. */
    MOST_STACKS_PER_SECOND = 1000,
};

struct sampled_rank {
    struct pw_local_rank *local;
    struct pw_profile *profile;
    GArray *descriptors; /* NULL once it has ended, or if it cannot be sampled */
};

struct pw_stack_sampler {
    struct pw_recording *recording;
    int expected_ranks;
    double hz;
    struct pw_rings *rings;
    GArray *events; /* struct pw_sample_event, the clocks first */
    guint clock_count;
    struct pw_precise precise;
    int64_t drained_ns;
    double stack_share;  /* of those in hand, the share that may be unwound */
    double stack_credit; /* one is unwound whenever this reaches 1 */
    struct pw_mappings *mappings;
    GPtrArray *ranks;   /* by rank index */
    GPtrArray *pending; /* by socket: struct pw_sample that no interval has taken yet */
    GArray *taken;
    int64_t origin_ns; /* by the host's clock, which samples go by even in a time namespace */
};

static const char *refusal(int errnum)
{
    const char *why = pw_perf_explain(errnum);
    if (errnum == ENOMEM)
        why = "no memory may be locked for its buffers; raise kernel.perf_event_mlock_kb";
    else if (errnum == EMFILE)
        why = "it needs a descriptor for each rank and CPU; raise ulimit -Hn";
    return pw_intern_printf("--sample-source cannot use perf_event_open: %s; "
                            "all but functions and threads is recorded",
                            why);
}

static int32_t address_at(const struct sampled_rank *sampled, struct pw_code_place place)
{
    return place.segment ? pw_profile_address(sampled->profile, place.segment, place.distance)
                         : PW_UNKNOWN_ADDRESS;
}

static int32_t address_of(struct pw_stack_sampler *sampler, const struct sampled_rank *sampled,
                          const struct pw_perf_sample *sample, uint64_t ip)
{
    return address_at(sampled, pw_mappings_find(sampler->mappings, (pid_t)sample->head->pid, ip));
}

static bool has_stack(const struct pw_ring_record *record)
{
    return record->header->type == PERF_RECORD_SAMPLE &&
           record->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN;
}

static bool may_unwind(struct pw_stack_sampler *sampler)
{
    sampler->stack_credit += sampler->stack_share;
    bool may = sampler->stack_credit >= 1;
    sampler->stack_credit -= may;
    return may;
}

/* Returns the depth. A stack that is not whole ends in a mark. */
static size_t read_stack(struct pw_stack_sampler *sampler, const struct pw_ring_record *record,
                         const struct pw_perf_sample *sample, int32_t stack[PW_MAX_STACK_DEPTH])
{
    const struct sampled_rank *sampled = record->owner;
    uint64_t ip = sample->in_kernel ? sample->registers[PW_PROGRAM_COUNTER] : sample->head->ip;
    size_t depth = 0;
    if (sample->in_kernel)
        stack[depth++] = PW_KERNEL_ADDRESS;
    if (!has_stack(record) || !may_unwind(sampler)) {
        stack[depth++] = address_of(sampler, sampled, sample, ip);
        stack[depth++] = PW_NOT_UNWOUND_ADDRESS;
        return depth;
    }
    struct pw_stack unwound;
    pw_unwind(sampler->mappings, sample, &unwound);
    for (size_t i = 0; i < unwound.depth; i++)
        stack[depth++] = address_at(sampled, unwound.frames[i]);
    if (depth == 0)
        stack[depth++] = PW_UNKNOWN_ADDRESS;
    if (!unwound.is_whole)
        stack[depth++] = PW_CUT_ADDRESS;
    return depth;
}

static struct pw_thread_name *thread_at(const struct sampled_rank *sampled, int32_t row)
{
    return PW_ROW(struct pw_thread_name, sampled->local->rank->threads, row);
}

static int32_t thread_of(const struct sampled_rank *sampled, pid_t tid)
{
    int32_t row = pw_profile_thread(sampled->profile, tid);
    if (!thread_at(sampled, row)->name) {
        char name[32];
        thread_at(sampled, row)->name =
            pw_read_textf(AT_FDCWD, name, sizeof name, "/proc/%d/comm", tid) > 0
                ? g_intern_string(name)
                : "";
    }
    return row;
}

static struct pw_open_phase phase_of(struct pw_local_rank *local,
                                     const struct pw_sample_head *sample)
{
    const struct pw_rank_page *own = pw_pages_find(&local->pages, (pid_t)sample->pid);
    struct pw_page_reader *reader = own ? own->reader : local->pages.lead;
    struct pw_open_phase phase = {PW_UNMARKED, false};
    if (reader && (own || !reader->frozen_ticks))
        phase = pw_phase_at(reader, (pid_t)sample->tid, (int64_t)sample->ns);
    if (phase.row == PW_UNMARKED)
        phase.row = pw_index_unmarked(&local->index, pw_local_rank_stage(local),
                                      pw_local_rank_is_paused(local));
    return phase;
}

static void keep_for_fit(struct pw_stack_sampler *sampler, int cpu, struct pw_sample sample)
{
    for (guint socket = 0; socket < sampler->pending->len; socket++)
        if (hwloc_bitmap_isset(pw_socket_cpus(&sampler->recording->topology, (int)socket),
                               (unsigned)cpu))
            g_array_append_val(sampler->pending->pdata[socket], sample);
}

static void on_tick(struct pw_stack_sampler *sampler, const struct pw_ring_record *record,
                    const struct pw_perf_sample *sample, struct pw_open_phase phase)
{
    const struct sampled_rank *sampled = record->owner;
    int32_t stack[PW_MAX_STACK_DEPTH];
    size_t depth = read_stack(sampler, record, sample, stack);
    int32_t thread = thread_of(sampled, (pid_t)sample->head->tid);
    pw_profile_add(sampled->profile, phase.row, thread, phase.in_call, stack, depth);
    keep_for_fit(sampler, record->cpu,
                 (struct pw_sample){record->ns - sampler->origin_ns,
                                    sampled->local->rank->rank_index, phase.row, stack[0], thread});
}

/* The kernel marks the few precise samples whose instruction the processor could not tell. */
static void on_event(struct pw_stack_sampler *sampler, const struct pw_ring_record *record,
                     const struct pw_perf_sample *sample)
{
    const struct sampled_rank *sampled = record->owner;
    const struct pw_sample_event *event = record->event;
    if (sample->in_kernel || (event->role != PW_COUNTER_ROLE && !sample->is_exact))
        return;
    int32_t address = address_of(sampler, sampled, sample, sample->head->ip);
    int level = pw_load_level_of(sample->data_source);
    if (event->role == PW_COUNTER_ROLE)
        pw_profile_add_event(sampled->profile, event->counter, address);
    if (event->role == PW_PRECISE_ROLE)
        pw_profile_add_event(sampled->profile, PW_PRECISE_EVENT, address);
    if (level >= 0)
        pw_profile_add_event(sampled->profile, PW_LOAD_EVENT - level, address);
}

static void on_sample(struct pw_stack_sampler *sampler, const struct pw_ring_record *record)
{
    const struct sampled_rank *sampled = record->owner;
    struct pw_perf_sample sample;
    if (!pw_read_perf_sample(&record->event->attr, record->header, &sample))
        return;
    struct pw_rank *rank = sampled->local->rank;
    struct pw_open_phase phase = phase_of(sampled->local, sample.head);
    bool is_tick = record->event->role == PW_CLOCK_ROLE;
    rank->lost_samples += is_tick && phase.row == PW_FORGOTTEN;
    if (phase.row == PW_FORGOTTEN || pw_phase_is_paused(rank, phase.row))
        return;
    if (is_tick)
        on_tick(sampler, record, &sample, phase);
    else
        on_event(sampler, record, &sample);
}

static void on_comm(struct pw_stack_sampler *sampler, const struct pw_ring_record *record)
{
    const struct sampled_rank *sampled = record->owner;
    const struct pw_comm_body *comm = (const void *)(record->header + 1);
    if (record->header->misc & PERF_RECORD_MISC_COMM_EXEC)
        pw_mappings_forget(sampler->mappings, (pid_t)comm->pid);
    PW_EACH (struct pw_thread_name, thread, sampled->local->rank->threads)
        if (thread->tid == (int32_t)comm->tid)
            thread->name = g_intern_string(comm->name);
}

static void on_record(struct pw_stack_sampler *sampler, const struct pw_ring_record *record)
{
    const struct sampled_rank *sampled = record->owner;
    const struct pw_mmap_body *map = (const void *)(record->header + 1);
    const struct pw_task_body *task = (const void *)map;
    const struct pw_lost_body *lost = (const void *)map;
    uint32_t type = record->header->type;
    if (type == PERF_RECORD_SAMPLE && sampled->profile) {
        on_sample(sampler, record);
    } else if (type == PERF_RECORD_MMAP2) {
        pw_mappings_add(sampler->mappings, (pid_t)map->pid,
                        (struct pw_mapping){map->start, map->length, map->file_offset, map->inode,
                                            g_intern_string(map->path)});
    } else if (type == PERF_RECORD_COMM) {
        on_comm(sampler, record);
    } else if (type == PERF_RECORD_FORK && task->pid != task->parent_pid) {
        pw_mappings_fork(sampler->mappings, (pid_t)task->parent_pid, (pid_t)task->pid);
    } else if (type == PERF_RECORD_EXIT && task->pid == task->tid) {
        pw_mappings_forget(sampler->mappings, (pid_t)task->pid);
    } else if (type == PERF_RECORD_LOST) { /* among them may be a new mapping */
        sampled->local->rank->lost_samples += (int64_t)lost->count;
        pw_mappings_forget(sampler->mappings, 0);
    }
}

/* Stacks beyond the budget are passed over evenly, so that those that remain are a fair sample. */
static void share_out_unwinding(struct pw_stack_sampler *sampler, const GArray *records)
{
    int64_t now_ns = pw_now_ns();
    double allowed = pw_seconds(now_ns - sampler->drained_ns) * MOST_STACKS_PER_SECOND, count = 0;
    PW_EACH (const struct pw_ring_record, record, records)
        count += has_stack(record);
    sampler->stack_share = count > allowed + 1 ? allowed / count : 1;
    sampler->drained_ns = now_ns;
}

static void drain(struct pw_stack_sampler *sampler)
{
    const GArray *records = pw_rings_read(sampler->rings);
    share_out_unwinding(sampler, records);
    PW_EACH (const struct pw_ring_record, record, records)
        on_record(sampler, record);
    pw_rings_release(sampler->rings);
}

static void *drain_between_intervals(void *argument)
{
    struct pw_stack_sampler *sampler = argument;
    for (;;) {
        pw_sleep_ms(DRAIN_MS);
        g_mutex_lock(&sampler->recording->lock);
        drain(sampler);
        g_mutex_unlock(&sampler->recording->lock);
    }
    return NULL;
}

static void choose_events(struct pw_stack_sampler *sampler)
{
    const struct pw_recording *recording = sampler->recording;
    sampler->events = PW_ARRAY_OF(struct pw_sample_event);
    pw_add_clock_events(sampler->events, sampler->hz, pw_ring_bytes(sampler->rings));
    sampler->clock_count = sampler->events->len;
    pw_add_counter_events(sampler->events, &recording->events);
    if (*recording->options.events && recording->events.count == 0) {
        sampler->precise = (struct pw_precise){"", "--events has left the counters alone"};
        return;
    }
    int root_fd = pw_open_sysroot(NULL);
    sampler->precise = pw_add_precise_events(sampler->events, root_fd, sampler->hz);
    close(root_fd);
}

struct pw_stack_sampler *pw_stack_sampler_create(struct pw_recording *recording, int expected_ranks,
                                                 GString *warnings)
{
    const struct pw_options *options = &recording->options;
    if (!options->sample_source)
        return NULL;
    double hz = options->sample_hz > 0
                    ? options->sample_hz
                    : pw_default_sample_hz(MIN(expected_ranks, sysconf(_SC_NPROCESSORS_ONLN)));
    struct pw_rings *rings = pw_rings_create(hz);
    if (!rings) {
        const char *text = refusal(errno);
        pw_warn(recording->record->node.warnings, TOPIC, text);
        g_string_append_printf(warnings, "pwrwrap: warning: %s\n", text);
        return NULL;
    }
    struct pw_stack_sampler *sampler =
        PW_NEW(struct pw_stack_sampler, recording, expected_ranks, hz, rings,
               .mappings = pw_mappings_create(), .ranks = g_ptr_array_new(),
               .pending = g_ptr_array_new(), .taken = PW_ARRAY_OF(struct pw_sample),
               .origin_ns = recording->origin_ns - pw_clock_offset_ns());
    choose_events(sampler);
    if (options->interval_ms <= LONGEST_USEFUL_INTERVAL_MS)
        for (int socket = 0; socket < recording->record->node.socket_count; socket++)
            g_ptr_array_add(sampler->pending, PW_ARRAY_OF(struct pw_sample));
    pthread_t thread; /* without it, samples may be lost, which is counted */
    if (options->interval_ms == 0 || options->interval_ms > DRAIN_MS)
        pthread_create(&thread, NULL, drain_between_intervals, sampler);
    return sampler;
}

void pw_stack_sampler_add(struct pw_stack_sampler *sampler, struct pw_local_rank *local)
{
    if (!sampler)
        return;
    struct sampled_rank *sampled = g_new0(struct sampled_rank, 1);
    sampled->local = local;
    g_ptr_array_add(sampler->ranks, sampled);
    if (local->process.pid < 0) /* it is in another container, and has been warned of that */
        return;
    long ranks = MAX(sampler->expected_ranks, (long)sampler->ranks->len);
    hwloc_bitmap_t cpus = ranks * sysconf(_SC_NPROCESSORS_ONLN) > PLENTY_OF_EVENTS
                              ? hwloc_bitmap_dup(local->placement.affinity)
                              : hwloc_bitmap_alloc_full();
    long pairs = ranks * MIN((unsigned)hwloc_bitmap_weight(cpus), sysconf(_SC_NPROCESSORS_ONLN));
    bool has_room = pairs * sampler->events->len <= pw_rings_most_descriptors();
    sampled->descriptors = pw_rings_watch(sampler->rings, (const void *)sampler->events->data,
                                          has_room ? sampler->events->len : sampler->clock_count,
                                          local->rank->pid, cpus, sampled);
    if (sampled->descriptors) {
        sampled->profile = pw_profile_create(local->rank);
        local->rank->sample_hz = sampler->hz;
        local->rank->precise_kind = has_room ? sampler->precise.kind : "";
        local->rank->precise_reason = has_room || !*sampler->precise.kind
                                          ? sampler->precise.reason
                                          : "there are too few descriptors; raise ulimit -Hn";
        pw_rings_switch(sampled->descriptors, !local->is_outside_period);
    } else {
        pw_warn(local->rank->warnings, TOPIC, refusal(errno));
    }
    hwloc_bitmap_free(cpus);
}

void pw_stack_sampler_end(struct pw_stack_sampler *sampler, const struct pw_local_rank *local)
{
    if (!sampler)
        return;
    struct sampled_rank *sampled = sampler->ranks->pdata[local->rank->rank_index];
    drain(sampler);
    g_clear_pointer(&sampled->descriptors, g_array_unref);
    g_clear_pointer(&sampled->profile, pw_profile_destroy);
}

void pw_stack_sampler_switch(struct pw_stack_sampler *sampler, const struct pw_local_rank *local,
                             bool on)
{
    const struct sampled_rank *sampled =
        sampler ? sampler->ranks->pdata[local->rank->rank_index] : NULL;
    if (!sampled || !sampled->descriptors)
        return;
    pw_rings_switch(sampled->descriptors, on);
    drain(sampler);
    if (on) /* an event that is off tells of no mappings */
        pw_mappings_forget(sampler->mappings, 0);
}

/* A sample that reaches its ring only after its interval has closed goes to the next one. */
void pw_stack_sampler_take(struct pw_stack_sampler *sampler, int socket, struct pw_row *row)
{
    if (!sampler || (guint)socket >= sampler->pending->len)
        return;
    drain(sampler);
    GArray *pending = sampler->pending->pdata[socket];
    GArray *taken = g_array_set_size(sampler->taken, 0);
    int64_t reached_ns = row->start_ns;
    PW_EACH (struct pw_sample, sample, pending) {
        if (sample->ns >= row->end_ns)
            break;
        sample->ns = reached_ns = MAX(sample->ns, reached_ns);
        g_array_append_vals(taken, sample, 1);
    }
    if (taken->len > 0)
        g_array_remove_range(pending, 0, taken->len);
    row->samples = (const void *)taken->data;
    row->sample_count = taken->len;
}
