#include "recorder/sockets/socket_ranks.h"

#include "common/clock.h"
#include "common/hot.h"

#include <math.h>

#define TOTALS_NS (100 * PW_NS_PER_MS)
#define DRAIN_NS (80 * PW_NS_PER_MS)
#define DRAIN_ALL_NS (32 * PW_NS_PER_S) /* the clock in a trace of calls wraps soon after */

/* Calls that return at once would be half of a sample's entries, and no meter can see them. */
static const double LEAST_SECONDS = 30e-6;

enum { TIMES_PER_SAMPLE = 2048, LEAST_PHASES = 12, MOST_PHASES = 160 };
enum { RANKS_IN_FOCUS = 2, RANKS_IN_SELDOM_FOCUS = 4, WINDOWS_PER_SELDOM_FOCUS = 4 };
enum { FULL_SOCKET = 64, PREFETCHED_RANKS = 64 };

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

PW_HOT void pw_socket_ranks_follow(struct pw_socket_ranks *ranks, struct pw_sampling *sampling)
{
    if (ranks->seen_changes == sampling->recording->changes)
        return;
    pw_sampling_lock(sampling);
    ranks->seen_changes = sampling->recording->changes;
    ranks->has_several_pages = false;
    ranks->all_due_ns = 0;
    add_newcomers(ranks, sampling);
    for (size_t i = 0; i < ranks->count; i++) {
        struct pw_rank_sampler *sampler = ranks->each[i];
        pw_rank_sampler_follow(sampler, sampling->socket);
        ranks->has_several_pages |= sampler->cursor_count > 1;
        ranks->has_new_shares |=
            sampler->share != sampler->local->placement.shares[sampling->socket];
    }
}

/* The ranks have had the caches since the last sample. Misses overlap only if little lies between
 * them, so each loop asks, for many ranks, for what the next will follow. */
static void prefetch_ranks(struct pw_rank_sampler *const *each, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(each[i]);
        __builtin_prefetch(&each[i]->unseen);
        __builtin_prefetch(&each[i]->stage);
    }
    for (size_t i = 0; i < count; i++) {
        if (each[i]->lead)
            __builtin_prefetch(each[i]->lead, 1);
        __builtin_prefetch(each[i]->cursors);
        __builtin_prefetch(each[i]->unseen.entries, 1);
        __builtin_prefetch(each[i]->fresh_seconds, 1);
    }
    for (size_t i = 0; i < count; i++)
        if (each[i]->cursor_count > 0)
            pw_page_cursor_prefetch(each[i]->cursors);
}

PW_HOT void pw_socket_ranks_read(struct pw_socket_ranks *ranks, struct pw_sampling *sampling,
                                 bool closes_window)
{
    sampling->least_seconds = closes_window || ranks->is_all_in_focus ? 0 : LEAST_SECONDS;
    size_t phase_limit = CLAMP(TIMES_PER_SAMPLE / MAX(ranks->count, 1), LEAST_PHASES, MOST_PHASES);
    sampling->times.count = 0;
    for (size_t i = 0; i < ranks->count; i++) {
        struct pw_rank_sampler *sampler = ranks->each[i];
        if (i % PREFETCHED_RANKS == 0)
            prefetch_ranks(ranks->each + i, MIN(ranks->count - i, PREFETCHED_RANKS));
        bool has_run = pw_rank_sampler_read(sampler, sampling, &ranks->gains, phase_limit);
        if (!ranks->is_all_in_focus)
            continue;
        ranks->cpu_entries[i] = 0;
        if (has_run && sampler->share > 0) {
            pw_time_list_add(&sampling->times, sampler->rank_index, PW_CPU_TIME, 0);
            ranks->cpu_entries[i] = sampling->times.count;
        }
    }
}

static void measure_focus(struct pw_socket_ranks *ranks, struct pw_sampling *sampling,
                          struct pw_use *focus)
{
    for (size_t at = 0; at < ranks->focus_count; at++) {
        size_t i = ranks->focused[at];
        double before = focus->values[PW_RANK_CPU_S];
        pw_rank_sampler_measure(ranks->each[i], sampling, focus);
        if (ranks->is_all_in_focus && ranks->cpu_entries[i])
            sampling->times.entries[ranks->cpu_entries[i] - 1].seconds =
                (float)(focus->values[PW_RANK_CPU_S] - before);
    }
}

static void measure_others(struct pw_socket_ranks *ranks, struct pw_sampling *sampling,
                           bool closes_window)
{
    struct pw_use unused = {0};
    for (size_t i = 0; i < ranks->count; i++) {
        struct pw_rank_sampler *sampler = ranks->each[i];
        if (!sampler->is_in_focus &&
            (closes_window || sampler->share != sampler->local->placement.shares[sampling->socket]))
            pw_rank_sampler_measure(sampler, sampling, &unused);
    }
    ranks->has_new_shares = false;
}

/* Draining a rank costs mostly cache misses, however little it has. On a full socket that is left
 * to the next save, unless a ring is filling or ranks have come or gone. */
static void drain_calls(struct pw_socket_ranks *ranks, const struct pw_sampling *sampling,
                        bool closes_window)
{
    bool drains_all =
        closes_window && (ranks->is_all_in_focus || sampling->now.ns >= ranks->all_due_ns);
    for (size_t i = 0; i < ranks->count; i++)
        if (drains_all || pw_rank_sampler_has_many_calls(ranks->each[i]))
            pw_rank_sampler_drain_calls(ranks->each[i], sampling);
    ranks->drained_ns = sampling->now.ns;
    if (drains_all)
        ranks->all_due_ns = sampling->now.ns + DRAIN_ALL_NS;
}

/* Gauges and GPUs go by them. Measuring a rank brings them up to date too. */
static void keep_totals(struct pw_socket_ranks *ranks, struct pw_sampling *sampling)
{
    const struct pw_recording *recording = sampling->recording;
    bool is_due = recording->record->node.gauges->len > 0 &&
                  sampling->now.ns - ranks->totalled_ns >= TOTALS_NS;
    if (!is_due && !recording->may_have_gpus)
        return;
    for (size_t i = 0; i < ranks->count; i++)
        pw_rank_sampler_keep_totals(ranks->each[i], sampling);
    ranks->totalled_ns = sampling->now.ns;
}

PW_HOT void pw_socket_ranks_measure(struct pw_socket_ranks *ranks, struct pw_sampling *sampling,
                                    bool closes_window, struct pw_use *focus)
{
    *focus = (struct pw_use){0};
    for (size_t event = 0; !ranks->is_all_in_focus && ranks->count && event < PW_MAX_EVENTS;
         event++)
        focus->values[PW_RANK_EVENTS + event] = NAN;
    if (closes_window || ranks->is_all_in_focus || ranks->has_new_shares)
        pw_sampling_lock(sampling);
    if (!pw_sampling_try_lock(sampling))
        return;
    measure_focus(ranks, sampling, focus);
    if (closes_window || ranks->has_new_shares)
        measure_others(ranks, sampling, closes_window);
    if (closes_window ||
        sampling->now.ns - ranks->drained_ns >= (ranks->is_all_in_focus ? 0 : DRAIN_NS))
        drain_calls(ranks, sampling, closes_window);
    keep_totals(ranks, sampling);
    for (size_t i = 0; ranks->has_several_pages && i < ranks->count; i++)
        if (ranks->each[i]->cursor_count > 1)
            pw_pages_share_pause(&ranks->each[i]->local->pages);
}

/* Looking at where a rank runs costs more than a sample. Ranks that cannot leave their socket
 * seldom change, so they take turns, and the fewer at a time the less room they have to move. */
static void place(struct pw_socket_ranks *ranks, const struct pw_sampling *sampling)
{
    size_t left = MAX(FULL_SOCKET / MAX(ranks->count, 1), 1);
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
    bool rests = !is_counted && ranks->window_count++ % WINDOWS_PER_SELDOM_FOCUS != 0;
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
        pw_rank_sampler_close_window(sampler, sampling->socket, window);
        if (sampler->sampled_ns < sampler->end_ns)
            ranks->each[kept++] = sampler;
        else
            pw_rank_sampler_destroy(sampler);
    }
    ranks->count = kept;
    place(ranks, sampling);
    move_focus(ranks);
}
