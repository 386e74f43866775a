#include "recorder/sockets/socket_ranks.h"

#include "common/clock.h"

#include <math.h>

#define DRAIN_NS (80 * PW_NS_PER_MS)
#define DRAIN_ALL_NS (32 * PW_NS_PER_S) /* the clock in a trace of calls wraps soon after */

/* Calls that return at once would be half of a sample's entries, and no meter can see them. */
static const double LEAST_SECONDS = 30e-6;

enum { TIMES_PER_SAMPLE = 2048, LEAST_PHASES = 12, MOST_PHASES = 160 };
enum { RANKS_IN_FOCUS = 2, RANKS_IN_SELDOM_FOCUS = 4, WINDOWS_PER_SELDOM_FOCUS = 4 };
enum { FULL_SOCKET = 64, RANKS_PLACED_TOGETHER = 4, BATCH_BYTES = 60 << 10 };

static void add_newcomers(struct pw_socket_ranks *ranks, const struct pw_sampling *sampling)
{
    const GPtrArray *local_ranks = sampling->recording->local_ranks;
    if (!ranks->is_followed)
        ranks->is_followed = PW_ARRAY_OF(bool);
    g_array_set_size(ranks->is_followed, local_ranks->len);
    for (guint i = 0; i < local_ranks->len; i++) {
        struct pw_local_rank *local = local_ranks->pdata[i];
        bool *is_followed = PW_ROW(bool, ranks->is_followed, i);
        if (*is_followed ||
            (local->home != sampling->socket && local->placement.shares[sampling->socket] == 0))
            continue;
        *is_followed = true;
        struct pw_rank_sampler *sampler = pw_rank_sampler_create(local, sampling->socket);
        ranks->each = g_renew(struct pw_rank_sampler *, ranks->each, ranks->count + 1);
        ranks->each[ranks->count++] = sampler;
        ranks->is_all_in_focus = sampler->is_in_focus = ranks->count <= PW_FEW_RANKS;
        if (sampler->is_in_focus)
            ranks->focused[ranks->focus_count++] = ranks->count - 1;
    }
}

void pw_socket_ranks_follow(struct pw_socket_ranks *ranks, struct pw_sampling *sampling)
{
    pw_sampling_lock(sampling);
    ranks->seen_changes = sampling->recording->changes;
    ranks->has_changed = true;
    ranks->has_several_pages = ranks->has_gpu_user_by_totals = false;
    ranks->all_due_ns = 0;
    add_newcomers(ranks, sampling);
    for (size_t i = 0; i < ranks->count; i++) {
        const struct pw_page_reader *lead = ranks->each[i]->local->pages.lead;
        pw_rank_sampler_follow(ranks->each[i], sampling);
        ranks->has_gpu_user_by_totals |=
            sampling->recording->may_have_gpus && lead && !lead->has_histories;
        ranks->has_several_pages |= ranks->each[i]->page_count > 1;
    }
}

static double least_seconds(const struct pw_socket_ranks *ranks, bool closes_window)
{
    return closes_window || ranks->is_all_in_focus ? 0 : LEAST_SECONDS;
}

PW_HOT struct pw_ranks_sample pw_socket_ranks_read_pages(struct pw_socket_ranks *ranks,
                                                         struct pw_sampling *sampling,
                                                         bool closes_window)
{
    return (struct pw_ranks_sample){pw_page_cursors_advance(&sampling->cursors, &sampling->now,
                                                            least_seconds(ranks, closes_window)),
                                    ranks->reading_count, closes_window};
}

static void read_focus(struct pw_socket_ranks *ranks, int socket)
{
    PW_RESERVE(ranks->readings, ranks->reading_capacity, ranks->reading_count + ranks->focus_count);
    for (size_t at = 0; at < ranks->focus_count; at++)
        pw_rank_sampler_read(ranks->each[ranks->focused[at]], socket,
                             &ranks->readings[ranks->reading_count++]);
}

/* Draining a rank costs mostly cache misses, however little it has. On a full socket that is left
 * to the next save, unless a ring is filling or ranks have come or gone. */
static void drain_calls(struct pw_socket_ranks *ranks, struct pw_sampling *sampling,
                        bool closes_window)
{
    bool drains_all =
        closes_window && (ranks->is_all_in_focus || sampling->now.ns >= ranks->all_due_ns);
    ranks->drained_ns = sampling->now.ns;
    if (drains_all)
        ranks->all_due_ns = sampling->now.ns + DRAIN_ALL_NS;
    else if (!pw_page_cursors_any_has_many_calls(&sampling->cursors))
        return;
    int64_t start_cpu_ns = pw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = 0; i < ranks->count; i++) {
        int32_t lead = ranks->each[i]->lead_cursor;
        if (drains_all ||
            (lead >= 0 && pw_page_cursors_has_many_calls(&sampling->cursors, (uint32_t)lead)))
            pw_rank_sampler_drain_calls(ranks->each[i], sampling);
    }
    ranks->drain_cpu_ns += pw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns;
}

PW_HOT void pw_socket_ranks_read_rest(struct pw_socket_ranks *ranks, struct pw_sampling *sampling,
                                      struct pw_ranks_sample *sample)
{
    bool is_urgent = sample->closes_window || ranks->is_all_in_focus || ranks->has_changed;
    bool drains = is_urgent || sampling->now.ns - ranks->drained_ns >= DRAIN_NS;
    if (is_urgent)
        pw_sampling_lock(sampling);
    if (!(drains || ranks->focus_count > 0 || ranks->has_several_pages) ||
        !pw_sampling_try_lock(sampling))
        return;
    read_focus(ranks, sampling->socket);
    sample->has_readings = true;
    if (drains)
        drain_calls(ranks, sampling, sample->closes_window);
    for (size_t i = 0; ranks->has_several_pages && i < ranks->count; i++)
        if (ranks->each[i]->page_count > 1)
            pw_pages_share_pause(&ranks->each[i]->local->pages);
}

PW_HOT bool pw_socket_ranks_can_wait(const struct pw_socket_ranks *ranks,
                                     const struct pw_sampling *sampling)
{
    size_t bytes = pw_page_cursors_gain_bytes(&sampling->cursors) +
                   ranks->reading_count * sizeof *ranks->readings;
    return !ranks->is_all_in_focus && !ranks->has_changed && bytes < BATCH_BYTES;
}

/* With few ranks, a sample also has each one's CPU time. */
static void measure_in_focus(const struct pw_socket_ranks *ranks, struct pw_rank_sampler *sampler,
                             struct pw_sampling *sampling, const struct pw_rank_reading *reading,
                             bool has_run, struct pw_use *focus)
{
    double before = focus->values[PW_RANK_CPU_S];
    bool has_entry = ranks->is_all_in_focus && has_run && sampler->share > 0;
    pw_sampling_lock(sampling);
    pw_rank_sampler_measure(sampler, sampling, reading, focus);
    if (has_entry)
        pw_time_list_add(&sampling->times, sampler->rank_index, PW_CPU_TIME,
                         (float)(focus->values[PW_RANK_CPU_S] - before));
}

/* These are read only now, so the sample must be the latest. */
static void measure_others(struct pw_socket_ranks *ranks, struct pw_sampling *sampling,
                           bool closes_window)
{
    struct pw_use unused = {0};
    pw_sampling_lock(sampling);
    for (size_t i = 0; i < ranks->count; i++) {
        struct pw_rank_sampler *sampler = ranks->each[i];
        struct pw_rank_reading reading;
        if (sampler->is_in_focus ||
            (!closes_window &&
             sampler->share == sampler->local->placement.shares[sampling->socket]))
            continue;
        pw_rank_sampler_read(sampler, sampling->socket, &reading);
        pw_rank_sampler_measure(sampler, sampling, &reading, &unused);
    }
}

/* Each loop loads, for all ranks, what the next will follow. */
void pw_socket_ranks_begin_batch(const struct pw_socket_ranks *ranks)
{
    struct pw_rank_sampler *const *each = ranks->each, *const *end = each + ranks->count;
    for (struct pw_rank_sampler *const *at = each; at < end; at++)
        pw_load_lines(*at, offsetof(struct pw_rank_sampler, local));
    for (struct pw_rank_sampler *const *at = each; at < end; at++) {
        pw_load_lines((*at)->pages, (*at)->page_count > 0);
        pw_load_lines((*at)->unseen.entries, (*at)->unseen.count > 0);
        pw_load_lines((*at)->fresh_seconds, (*at)->fresh_count > 0);
    }
    for (struct pw_rank_sampler *const *at = each; at < end; at++)
        if ((*at)->page_count > 0)
            pw_load_lines((*at)->pages->phases, (*at)->pages->cell_count > 0);
}

void pw_socket_ranks_work_out(struct pw_socket_ranks *ranks, struct pw_sampling *sampling,
                              const struct pw_ranks_sample *sample, struct pw_use *focus)
{
    *focus = (struct pw_use){0};
    for (size_t event = 0; !ranks->is_all_in_focus && ranks->count && event < PW_MAX_EVENTS;
         event++)
        focus->values[PW_RANK_EVENTS + event] = NAN;
    size_t phase_limit = CLAMP(TIMES_PER_SAMPLE / MAX(ranks->count, 1), LEAST_PHASES, MOST_PHASES);
    sampling->page_gains = sampling->cursors.page_gains + sample->first_page_gain;
    sampling->least_seconds = least_seconds(ranks, sample->closes_window);
    sampling->times.count = 0;
    for (size_t i = 0, reading = sample->first_reading; i < ranks->count; i++) {
        struct pw_rank_sampler *sampler = ranks->each[i];
        bool has_run = pw_rank_sampler_add_sample(sampler, sampling, &ranks->gains, phase_limit);
        if (sampler->is_in_focus && sample->has_readings)
            measure_in_focus(ranks, sampler, sampling, &ranks->readings[reading++], has_run, focus);
    }
    if (sample->closes_window || ranks->has_changed)
        measure_others(ranks, sampling, sample->closes_window);
    ranks->has_changed = false;
}

void pw_socket_ranks_end_batch(struct pw_socket_ranks *ranks, struct pw_sampling *sampling)
{
    pw_page_cursors_forget_gains(&sampling->cursors);
    ranks->reading_count = 0;
}

/* Measuring a rank brings them up to date too. */
PW_HOT bool pw_socket_ranks_are_totals_due(const struct pw_socket_ranks *ranks,
                                           const struct pw_sampling *sampling, int64_t wait_ns)
{
    int64_t wanted_ns = sampling->recording->totals_wanted_ns;
    return !ranks->is_all_in_focus && ranks->totalled_ns < sampling->now.ns &&
           (ranks->has_gpu_user_by_totals ||
            (wanted_ns > 0 && wanted_ns <= sampling->now.ns + wait_ns));
}

void pw_socket_ranks_keep_totals(struct pw_socket_ranks *ranks, struct pw_sampling *sampling)
{
    if (!pw_sampling_try_lock(sampling))
        return;
    for (size_t i = 0; i < ranks->count; i++)
        pw_rank_sampler_keep_totals(ranks->each[i], sampling);
    ranks->totalled_ns = sampling->now.ns;
}

/* Ranks that cannot leave their socket seldom change, so they take turns, and the fewer at a time
 * the less room they have to move. A window's first costs most, so most windows have none. */
static size_t placement_turns(const struct pw_socket_ranks *ranks)
{
    if (ranks->count <= FULL_SOCKET / RANKS_PLACED_TOGETHER)
        return FULL_SOCKET / MAX(ranks->count, 1);
    bool is_due = ranks->window_count % RANKS_PLACED_TOGETHER == RANKS_PLACED_TOGETHER / 2;
    return is_due ? RANKS_PLACED_TOGETHER : 0;
}

/* Looking at where a rank runs costs more than a sample. */
static void place(struct pw_socket_ranks *ranks, const struct pw_sampling *sampling)
{
    size_t left = placement_turns(ranks);
    for (size_t i = 0, first = ranks->placement_turn; i < ranks->count; i++) {
        struct pw_local_rank *local = ranks->each[(first + i) % ranks->count]->local;
        bool may_wait = local->placement.socket_count == 1 && local->next_placement_ns > 0;
        if (local->home != sampling->socket || sampling->now.ns < local->next_placement_ns ||
            (may_wait && left == 0))
            continue;
        double share = local->placement.shares[sampling->socket];
        pw_local_rank_place(local, &sampling->now);
        if (share < 1 || local->placement.shares[sampling->socket] < 1)
            pw_recording_note_change(sampling->recording);
        if (may_wait && --left == 0)
            ranks->placement_turn = (first + i + 1) % ranks->count;
    }
}

static bool has_counters(const struct pw_socket_ranks *ranks)
{
    const struct pw_perf *perf = ranks->count ? &ranks->each[0]->local->perf : NULL;
    for (size_t i = 0; perf && i < perf->count; i++)
        if (perf->events[i].fd >= 0)
            return true;
    return false;
}

/* Evenly spaced, so that they stand for all. Only the frequency needs them in every window, and
 * that takes counters. Otherwise more are taken more seldom, since a sample's first costs most. */
static void move_focus(struct pw_socket_ranks *ranks)
{
    bool is_counted = has_counters(ranks);
    size_t count = is_counted ? RANKS_IN_FOCUS : RANKS_IN_SELDOM_FOCUS;
    size_t spacing = (ranks->count + count - 1) / count;
    bool rests = !is_counted && ranks->window_count % WINDOWS_PER_SELDOM_FOCUS != 0;
    ranks->is_all_in_focus = ranks->count <= PW_FEW_RANKS;
    ranks->focus_turn += !rests;
    ranks->focus_count = 0;
    for (size_t i = 0; i < ranks->count; i++) {
        ranks->each[i]->is_in_focus =
            ranks->is_all_in_focus || (!rests && i % spacing == ranks->focus_turn % spacing);
        if (ranks->each[i]->is_in_focus)
            ranks->focused[ranks->focus_count++] = i;
    }
}

void pw_socket_ranks_close_window(struct pw_socket_ranks *ranks, struct pw_sampling *sampling,
                                  struct pw_span window)
{
    size_t kept = 0;
    for (size_t i = 0; i < ranks->count; i++) {
        struct pw_rank_sampler *sampler = ranks->each[i];
        pw_rank_sampler_close_window(sampler, sampling, window);
        if (sampler->sampled_ns < sampler->end_ns)
            ranks->each[kept++] = sampler;
        else
            pw_rank_sampler_destroy(sampler, sampling);
    }
    ranks->count = kept;
    ranks->totalled_ns = sampling->now.ns;
    place(ranks, sampling);
    move_focus(ranks);
    ranks->window_count++;
}

void pw_socket_ranks_list_hot_lines(const struct pw_socket_ranks *ranks, struct pw_hot_lines *hot)
{
    for (size_t at = 0; at < ranks->focus_count; at++) {
        struct pw_rank_sampler *const *sampler = &ranks->each[ranks->focused[at]];
        const struct pw_local_rank *local = (*sampler)->local;
        pw_hot_lines_add(hot, sampler, 1);
        pw_hot_lines_add(hot, &(*sampler)->local, 1);
        pw_hot_lines_add(hot, &local->ended, 1);
        pw_hot_lines_add(hot, &local->processes, 1);
        pw_hot_lines_add(hot, local->processes.live, 1);
        pw_hot_lines_add(hot, local->processes.live->data, 1);
        pw_hot_lines_add(hot, &local->perf.count, 1);
        pw_hot_lines_add(hot, local->placement.shares, 1);
    }
}
