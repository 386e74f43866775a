#include "recorder/sockets/rank_gains.h"

enum { UNSEEN = -2, LATEST_OPENINGS = 6 };

/* A visit to a cell is unlikely to last longer than this many mean ones. */
static const float LONGEST_VISIT = 3;

struct pw_thread_time {
    double marked_seconds;
    int count;
    const struct pw_cell_gain *latest[LATEST_OPENINGS + 1]; /* youngest first */
};

void pw_followed_page_update(struct pw_followed_page *page)
{
    if (page->is_outside_period != page->reader->is_outside_period)
        page->cell_count = 0;
    page->is_outside_period = page->reader->is_outside_period;
}

static __attribute__((noinline)) void learn_cell(struct pw_followed_page *page, uint32_t cell,
                                                 struct pw_sampling *sampling)
{
    if (cell >= page->cell_count)
        page->phases = g_renew(struct pw_phase_name, page->phases, cell + 1);
    while (page->cell_count <= cell)
        page->phases[page->cell_count++].row = UNSEEN;
    pw_sampling_lock(sampling);
    int row = pw_page_reader_phase_of_cell(page->reader, cell);
    const GArray *phases = page->reader->index->rank->phases;
    page->phases[cell] =
        (struct pw_phase_name){row, row < 0 ? 0 : PW_ROW(struct pw_phase, phases, row)->key};
}

static inline void add_threads(struct pw_gains *gains, size_t count)
{
    PW_RESERVE(gains->threads, gains->thread_capacity, count);
    for (; gains->thread_count < count; gains->thread_count++) {
        gains->threads[gains->thread_count].marked_seconds = 0;
        gains->threads[gains->thread_count].count = 0;
    }
}

static inline void note_opening(struct pw_thread_time *thread, const struct pw_cell_gain *gain)
{
    int at = thread->count;
    for (; at > 0 && thread->latest[at - 1]->age_seconds > gain->age_seconds; at--)
        thread->latest[at] = thread->latest[at - 1];
    thread->latest[at] = gain;
    thread->count = MIN(thread->count + 1, LATEST_OPENINGS);
}

static void add_cell(struct pw_followed_page *page, const struct pw_cell_gain *gain,
                     struct pw_sampling *sampling, struct pw_gains *gains)
{
    if (G_UNLIKELY(gain->cell >= page->cell_count || page->phases[gain->cell].row == UNSEEN))
        learn_cell(page, gain->cell, sampling);
    if (G_UNLIKELY(gain->thread >= gains->thread_count))
        add_threads(gains, gain->thread + 1U);
    struct pw_thread_time *thread = &gains->threads[gain->thread];
    struct pw_phase_name phase = page->phases[gain->cell];
    note_opening(thread, gain);
    if (phase.row == PW_UNMARKED)
        return;
    thread->marked_seconds += gain->seconds;
    gains->each[gains->count++] = (struct pw_gain){phase, gain->seconds};
}

/* A phase lasted from its last opening to the next one. A cell shows its last opening only, so an
 * earlier visit to another phase may hide in between: hence the limit. Visits that ended before
 * the meter last moved do not matter. */
static void add_visits(const struct pw_followed_page *page, const struct pw_thread_time *thread,
                       float weight, double update_seconds, struct pw_gains *gains)
{
    PW_RESERVE(gains->visits, gains->visit_capacity, gains->visit_count + LATEST_OPENINGS);
    float next_age = 0;
    for (int i = 0; i < thread->count; i++) {
        const struct pw_cell_gain *gain = thread->latest[i];
        float age = gain->age_seconds;
        float end = i ? MAX(next_age, age - LONGEST_VISIT * gain->mean_visit_seconds) : 0;
        gains->visits[gains->visit_count++] =
            (struct pw_visit){page->phases[gain->cell], age, end, weight};
        if ((next_age = age) >= update_seconds)
            break;
    }
}

static void scale(struct pw_gains *gains, size_t first, double factor)
{
    for (size_t i = first; factor < 1 && i < gains->count; i++)
        gains->each[i].seconds *= (float)factor;
}

/* For the page whose gains begin at `first`. Returns its marked time, which its visits' weights add
 * up to. */
static double share_among_threads(const struct pw_followed_page *page, size_t first,
                                  double update_seconds, struct pw_gains *gains)
{
    const struct pw_thread_time *threads = gains->threads;
    double most = threads->marked_seconds, total = most;
    for (size_t i = 1; i < gains->thread_count; i++) {
        most = MAX(most, threads[i].marked_seconds);
        total += threads[i].marked_seconds;
    }
    double factor = most < total ? most / total : 1;
    scale(gains, first, factor);
    for (size_t i = 0; i < gains->thread_count; i++)
        if (threads[i].marked_seconds > 0)
            add_visits(page, &threads[i], (float)(threads[i].marked_seconds * factor),
                       update_seconds, gains);
    return most;
}

/* Returns its marked time. */
static double add_page(struct pw_followed_page *page, struct pw_sampling *sampling,
                       struct pw_gains *gains)
{
    const struct pw_page_gain *own = &sampling->page_gains[page->cursor];
    size_t first = gains->count;
    PW_RESERVE(gains->each, gains->capacity, first + own->cell_gain_count + 1);
    gains->thread_count = 0;
    add_threads(gains, 1);
    for (uint32_t i = 0; i < own->cell_gain_count; i++)
        add_cell(page, &sampling->cursors.cell_gains[own->first_cell_gain + i], sampling, gains);
    gains->deferred_seconds += own->deferred_seconds;
    return share_among_threads(page, first, sampling->update_seconds, gains);
}

void pw_find_gains(struct pw_followed_page *pages, size_t count, double seconds,
                   struct pw_sampling *sampling, struct pw_gains *gains)
{
    double most = seconds, total = 0;
    gains->count = gains->visit_count = 0;
    gains->deferred_seconds = 0;
    PW_RESERVE(gains->each, gains->capacity, 1);
    for (size_t i = 0; i < count; i++) {
        double marked_seconds = add_page(&pages[i], sampling, gains);
        most = MAX(most, marked_seconds);
        total += marked_seconds;
    }
    scale(gains, 0, total > most ? most / total : 1);
    for (size_t i = 0; i < gains->visit_count; i++)
        gains->visits[i].weight /= (float)total;
}
