#include "recorder/sockets/rank_sampler.h"

#include "common/clock.h"
#include "common/hot.h"
#include "recorder/sockets/series_limits.h"

#include <math.h>

static const float NEGLIGIBLE_SECONDS = 1e-8F;
enum { WHEN_PAUSED = PW_AFTER_MPI + 1 };

struct pw_rank_sampler *pw_rank_sampler_create(struct pw_local_rank *local, int socket)
{
    struct pw_rank_sampler *sampler =
        PW_NEW(struct pw_rank_sampler, .local = local, .lead_cursor = -1,
               .rank_index = local->rank->rank_index, .sampled_ns = local->rank->start_ns,
               .measured_ns = local->rank->start_ns,
               .share = socket == local->home ? local->placement.shares[socket] : 0);
    for (size_t i = 0; i < G_N_ELEMENTS(sampler->unmarked); i++)
        sampler->unmarked[i].row = PW_UNMARKED;
    return sampler;
}

static void drop_page(struct pw_followed_page *page, struct pw_sampling *sampling)
{
    pw_page_cursors_remove(&sampling->cursors, page->cursor);
    g_free(page->phases);
}

void pw_rank_sampler_destroy(struct pw_rank_sampler *sampler, struct pw_sampling *sampling)
{
    for (uint32_t i = 0; i < sampler->page_count; i++)
        drop_page(&sampler->pages[i], sampling);
    g_free(sampler->pages);
    g_free(sampler->fresh_seconds);
    g_free(sampler->times.entries);
    g_free(sampler->unseen.entries);
    g_free(sampler->window_times.entries);
    g_free(sampler);
}

static bool is_unread(const struct pw_rank_page *page, int socket)
{
    return !page->unread || hwloc_bitmap_isset(page->unread, (unsigned)socket);
}

static void add_page(struct pw_rank_sampler *sampler, struct pw_sampling *sampling,
                     struct pw_page_reader *reader)
{
    sampler->pages = g_renew(struct pw_followed_page, sampler->pages, sampler->page_count + 1);
    sampler->pages[sampler->page_count++] = (struct pw_followed_page){
        reader, pw_page_cursors_add(&sampling->cursors, (struct pw_page *)reader->page)};
}

/* They are in the order of the rank's pages, and new ones come last. A page stays mapped until it
 * is dropped here. The one that leads is never dropped, since it has the rank's stage. */
static void follow_pages(struct pw_rank_sampler *sampler, struct pw_sampling *sampling)
{
    struct pw_pages *pages = &sampler->local->pages;
    uint32_t at = 0;
    hwloc_bitmap_set(pages->sockets, (unsigned)sampling->socket);
    sampler->lead_cursor = -1;
    PW_EACH (const struct pw_rank_page, page, pages->all) {
        if (!is_unread(page, sampling->socket))
            continue;
        if (at == sampler->page_count)
            add_page(sampler, sampling, page->reader);
        struct pw_followed_page *followed = &sampler->pages[at++];
        bool is_lead = page->reader == pages->lead;
        pw_followed_page_update(followed);
        pw_page_cursors_follow(&sampling->cursors, followed->cursor, page->reader->frozen_ticks);
        followed->is_done = page->unread && !is_lead;
        sampler->has_done_pages |= followed->is_done;
        if (is_lead)
            sampler->lead_cursor = (int32_t)followed->cursor;
    }
}

static void trace_if_allowed(const struct pw_rank_sampler *sampler, struct pw_sampling *sampling)
{
    if (sampler->lead_cursor >= 0)
        pw_page_cursors_trace(&sampling->cursors, (uint32_t)sampler->lead_cursor,
                              sampling->socket == sampler->local->home &&
                                  sampling->now.ns >= sampler->next_drain_ns);
}

void pw_rank_sampler_follow(struct pw_rank_sampler *sampler, struct pw_sampling *sampling)
{
    const struct pw_local_rank *local = sampler->local;
    follow_pages(sampler, sampling);
    trace_if_allowed(sampler, sampling);
    sampler->end_ns = local->ended ? local->rank->end_ns : INT64_MAX;
    sampler->is_paused =
        local->is_outside_period || (!local->pages.lead && local->recording->options.start_paused);
}

static void drop_done_pages(struct pw_rank_sampler *sampler, struct pw_sampling *sampling)
{
    uint32_t at = 0, kept = 0;
    pw_sampling_lock(sampling);
    PW_EACH (const struct pw_rank_page, page, sampler->local->pages.all) {
        if (at == sampler->page_count || page->reader != sampler->pages[at].reader)
            continue;
        struct pw_followed_page *followed = &sampler->pages[at++];
        if (followed->is_done) {
            hwloc_bitmap_clr(page->unread, (unsigned)sampling->socket);
            drop_page(followed, sampling);
        } else {
            sampler->pages[kept++] = *followed;
        }
    }
    sampler->page_count = kept;
    sampler->has_done_pages = false;
}

/* An interval that holds the start or the end of MPI counts as inside it. */
static struct pw_phase_name unmarked_phase(struct pw_rank_sampler *sampler,
                                           struct pw_sampling *sampling)
{
    const struct pw_page_gain *lead =
        sampler->lead_cursor < 0 ? NULL : &sampling->page_gains[sampler->lead_cursor];
    enum pw_stage before = sampler->stage;
    sampler->stage = lead ? lead->stage : before;
    enum pw_stage stage = before == sampler->stage ? before : PW_IN_MPI;
    bool is_paused = sampler->is_paused || (lead && lead->is_paused);
    struct pw_phase_name *phase = &sampler->unmarked[is_paused ? WHEN_PAUSED : (int)stage];
    if (G_UNLIKELY(phase->row == PW_UNMARKED)) {
        pw_sampling_lock(sampling);
        phase->row = pw_index_unmarked(&sampler->local->index, stage, is_paused);
        phase->key = PW_ROW(struct pw_phase, sampler->local->rank->phases, phase->row)->key;
    }
    return *phase;
}

/* Makes the gains add up to `seconds`, but for what is deferred. */
static void add_unmarked(struct pw_rank_sampler *sampler, struct pw_gains *gains,
                         struct pw_phase_name unmarked, double seconds, double least_seconds)
{
    double untold_seconds = sampler->untold_seconds + seconds - gains->marked_seconds;
    double unmarked_seconds = untold_seconds - gains->deferred_seconds;
    bool is_told = unmarked_seconds > least_seconds;
    gains->each[gains->count] = (struct pw_gain){unmarked, (float)unmarked_seconds};
    gains->count += is_told;
    sampler->untold_seconds = is_told ? gains->deferred_seconds : MAX(untold_seconds, -1);
}

/* The meter's reading is up to update_seconds old, all ages alike. This is how much of the last
 * age_seconds it has, on average, yet to show. */
static float unseen_of_last(float age_seconds, float update_seconds)
{
    float age = MIN(age_seconds, update_seconds);
    return age - age * age / (2 * update_seconds);
}

/* What the latest visits do not cover is taken to be the interval's mix. */
static void find_unseen(struct pw_rank_sampler *sampler, const struct pw_gains *gains,
                        int32_t unmarked_key, float seconds, float update_seconds)
{
    float left = update_seconds / 2;
    sampler->unseen.count = 0;
    if (left <= 0 || sampler->end_ns < INT64_MAX)
        return;
    for (size_t i = 0; i < gains->visit_count; i++) {
        const struct pw_visit *visit = &gains->visits[i];
        if (visit->end_age_seconds >= update_seconds)
            continue;
        float unseen = visit->weight / gains->total_weight *
                       (unseen_of_last(visit->start_age_seconds, update_seconds) -
                        unseen_of_last(visit->end_age_seconds, update_seconds));
        if (unseen > 0)
            pw_time_list_add(&sampler->unseen, sampler->rank_index,
                             visit->phase.row < 0 ? unmarked_key : visit->phase.key, unseen);
        left -= unseen;
    }
    for (size_t i = 0; fabsf(left) > NEGLIGIBLE_SECONDS && i < gains->count; i++)
        pw_time_list_add(&sampler->unseen, sampler->rank_index, gains->each[i].phase.key,
                         gains->each[i].seconds * left / seconds);
}

static inline void put_unseen(struct pw_sampling *sampling, uint32_t first,
                              const struct pw_time_list *unseen, float factor)
{
    PW_EACH_TIME (time, unseen, 0)
        pw_time_list_put(&sampling->times, first, &sampling->slots,
                         (struct pw_time){time->rank_index, time->phase, time->seconds * factor});
}

/* Whether the meter has yet to show just as much of the same one phase as at the last sample. */
static bool is_steady(const struct pw_rank_sampler *sampler, const struct pw_gains *gains)
{
    return gains->count == 1 && sampler->unseen.count == 1 && sampler->end_ns == INT64_MAX &&
           sampler->unseen.entries->phase == gains->each->phase.key;
}

static PW_SELDOM void add_fresh_rows(struct pw_rank_sampler *sampler, uint32_t count)
{
    sampler->fresh_seconds = g_renew(float, sampler->fresh_seconds, count);
    while (sampler->fresh_count < count)
        sampler->fresh_seconds[sampler->fresh_count++] = 0;
}

/* Adds the gains to the rank's own time, and to the sample, shifted to what the meter has shown. */
static void add_gains(struct pw_rank_sampler *sampler, struct pw_sampling *sampling,
                      const struct pw_gains *gains, int32_t unmarked_key, float seconds)
{
    uint32_t first = sampling->times.count;
    float share = (float)sampler->share;
    for (const struct pw_gain *gain = gains->each, *end = gain + gains->count; gain < end; gain++) {
        if (G_UNLIKELY((uint32_t)gain->phase.row >= sampler->fresh_count))
            add_fresh_rows(sampler, (uint32_t)gain->phase.row + 1);
        sampler->fresh_seconds[gain->phase.row] += gain->seconds;
        pw_time_list_put(
            &sampling->times, first, &sampling->slots,
            (struct pw_time){sampler->rank_index, gain->phase.key, gain->seconds * share});
    }
    if (!is_steady(sampler, gains)) {
        put_unseen(sampling, first, &sampler->unseen, share);
        find_unseen(sampler, gains, unmarked_key, seconds, (float)sampling->update_seconds);
        put_unseen(sampling, first, &sampler->unseen, -share);
    }
    pw_time_list_drop_empty(&sampling->times, first);
}

bool pw_rank_sampler_add_sample(struct pw_rank_sampler *sampler, struct pw_sampling *sampling,
                                struct pw_gains *gains, size_t phase_limit)
{
    int64_t until_ns = MIN(sampling->now.ns, sampler->end_ns);
    if (until_ns <= sampler->sampled_ns)
        return false;
    double seconds = pw_seconds(until_ns - sampler->sampled_ns);
    sampler->sampled_ns = until_ns;
    bool is_last = sampler->end_ns < INT64_MAX || sampler->has_done_pages;
    pw_find_gains(sampler->pages, sampler->page_count, seconds, sampling, gains);
    struct pw_phase_name unmarked = unmarked_phase(sampler, sampling);
    add_unmarked(sampler, gains, unmarked, seconds, is_last ? 0 : sampling->least_seconds);
    if (G_UNLIKELY(sampler->has_done_pages))
        drop_done_pages(sampler, sampling);

    struct pw_time_list *metered = &sampling->times;
    uint32_t first = metered->count;
    add_gains(sampler, sampling, gains, unmarked.key, (float)seconds);
    if (metered->count - first > phase_limit)
        metered->count = first + (uint32_t)pw_times_condense_in_place(
                                     metered->entries + first, metered->count - first, phase_limit);
    return true;
}

void pw_rank_sampler_keep_totals(struct pw_rank_sampler *sampler, struct pw_sampling *sampling)
{
    struct pw_rank *rank = sampling->socket == sampler->local->home ? sampler->local->rank : NULL;
    bool was_empty = sampler->times.count == 0;
    for (uint32_t row = 0; row < sampler->fresh_count; row++) {
        float seconds = sampler->fresh_seconds[row];
        if (seconds == 0)
            continue;
        sampler->fresh_seconds[row] = 0;
        pw_time_list_add(&sampler->times, sampler->rank_index, (int32_t)row, seconds);
        if (!rank)
            continue;
        PW_ROW(struct pw_phase, rank->phases, row)->seconds += seconds;
        rank->end_ns = MAX(rank->end_ns, sampler->sampled_ns);
    }
    if (!was_empty)
        pw_time_list_join(&sampler->times, 0, &sampling->slots);
}

void pw_rank_sampler_drain_calls(struct pw_rank_sampler *sampler, struct pw_sampling *sampling)
{
    if (sampler->lead_cursor >= 0)
        pw_page_cursors_note_drain(&sampling->cursors, (uint32_t)sampler->lead_cursor);
    if (sampling->socket == sampler->local->home)
        sampler->next_drain_ns = pw_local_rank_drain(sampler->local);
    trace_if_allowed(sampler, sampling);
}

void pw_rank_sampler_read(const struct pw_rank_sampler *sampler, int socket,
                          struct pw_rank_reading *reading)
{
    struct pw_local_rank *local = sampler->local;
    pw_local_rank_measure(local);
    reading->cpu_ns = local->cpu_ns;
    reading->share = local->placement.shares[socket];
    for (size_t i = 0; i < local->perf.count; i++)
        reading->counts[i] = local->perf.events[i].count;
}

static void add_cycles(struct pw_use *use, const struct pw_scaled_count *count,
                       const struct pw_scaled_count *before, double share)
{
    use->cycles += share * (double)(count->value - before->value);
    use->running_seconds += share * pw_seconds((int64_t)(count->running_ns - before->running_ns));
}

/* Adds to the window and to `use`. `exact` has NaN for a step that is partly another interval's. */
static void take_values(struct pw_rank_sampler *sampler, const struct pw_rank_reading *reading,
                        struct pw_use *use, double exact[PW_RANK_WIDTH])
{
    const struct pw_local_rank *local = sampler->local;
    exact[PW_RANK_CPU_S] = pw_seconds(reading->cpu_ns - sampler->cpu_ns);
    sampler->window.values[PW_RANK_CPU_S] += sampler->share * exact[PW_RANK_CPU_S];
    sampler->cpu_ns = reading->cpu_ns;
    for (size_t i = 0; i < local->perf.count; i++) {
        const struct pw_scaled_count *count = &reading->counts[i];
        struct pw_scaled_count *before = &sampler->counts[i];
        double gain = count->total - before->total;
        sampler->window.values[PW_RANK_EVENTS + i] += sampler->share * gain;
        exact[PW_RANK_EVENTS + i] = count->behind || before->behind ? NAN : gain;
        if (count->value > before->value &&
            strcmp(local->recording->events.events[i].name, "cycles") == 0) {
            add_cycles(use, count, before, sampler->share);
            add_cycles(&sampler->window, count, before, sampler->share);
        }
        *before = *count;
    }
    for (size_t column = 0; sampler->share > 0 && column < PW_RANK_WIDTH; column++)
        use->values[column] += sampler->share * exact[column];
}

static void keep_interval(struct pw_rank_sampler *sampler, const double *values)
{
    struct pw_time_list *times = &sampler->times;
    struct pw_row row = {
        sampler->measured_ns, sampler->sampled_ns, values, times->entries,
        pw_times_condense_in_place(times->entries, times->count, PW_PHASES_PER_RANK_INTERVAL)};
    struct pw_reservoir_limits limits =
        pw_rank_intervals_limits(&sampler->local->recording->record->node);
    pw_reservoir_add(&sampler->local->rank->intervals, &row, &limits);
}

void pw_rank_sampler_measure(struct pw_rank_sampler *sampler, struct pw_sampling *sampling,
                             const struct pw_rank_reading *reading, struct pw_use *use)
{
    struct pw_local_rank *local = sampler->local;
    double exact[PW_RANK_WIDTH] = {0};
    pw_rank_sampler_keep_totals(sampler, sampling);
    if (!local->ended)
        local->rank->end_ns = MAX(local->rank->end_ns, sampling->now.ns);
    take_values(sampler, reading, use, exact);
    if (sampler->share > 0) {
        PW_EACH_TIME (time, &sampler->times, 0)
            pw_time_list_add(&sampler->window_times, time->rank_index, time->phase,
                             time->seconds * (float)sampler->share);
        pw_time_list_join(&sampler->window_times, 0, &sampling->slots);
        sampler->window_seconds += pw_seconds(sampler->sampled_ns - sampler->measured_ns);
    }
    if (sampler->is_in_focus && sampling->socket == local->home && sampler->times.count > 0)
        keep_interval(sampler, exact);
    sampler->times.count = 0;
    sampler->measured_ns = sampler->sampled_ns;
    sampler->share = reading->share;
}

void pw_rank_sampler_close_window(struct pw_rank_sampler *sampler, struct pw_sampling *sampling,
                                  struct pw_span window)
{
    struct pw_row row = {window.start_ns, window.end_ns, sampler->window.values,
                         sampler->window_times.entries, sampler->window_times.count};
    struct pw_timeline_limits limits =
        pw_rank_bins_limits(&sampler->local->recording->record->node);
    if (row.time_count > 0)
        pw_timeline_add(pw_rank_timeline(sampler->local->rank, sampling->socket), &row, &limits);
    trace_if_allowed(sampler, sampling);
    sampler->window_times.count = 0;
    sampler->window = (struct pw_use){0};
    sampler->window_seconds = 0;
}
