#include "recorder/sockets/rank_gains.h"

#include "common/hot.h"

#include <math.h>

enum { UNSEEN = -2, LATEST_OPENINGS = 6 };

/* A visit to a cell is unlikely to last longer than this many mean ones. */
static const float LONGEST_VISIT = 3;

struct pw_thread_time {
    double marked_seconds;
    int count;
    /* The openings since the meter moved, youngest first, and the youngest of the rest. */
    const struct pw_cell_gain *latest[LATEST_OPENINGS + 1], *earlier;
};

static const struct pw_cell_gain NO_OPENING = {.age_seconds = INFINITY};

void pw_followed_page_update(struct pw_followed_page *page)
{
    if (page->is_outside_period != page->reader->is_outside_period)
        page->cell_count = 0;
    page->is_outside_period = page->reader->is_outside_period;
}

static PW_SELDOM void learn_cell(struct pw_followed_page *page, uint32_t cell,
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

static inline void clear_thread(struct pw_thread_time *thread)
{
    thread->marked_seconds = 0;
    thread->count = 0;
    thread->earlier = &NO_OPENING;
}

static PW_SELDOM void add_threads(struct pw_gains *gains, size_t count)
{
    PW_RESERVE(gains->threads, gains->thread_capacity, count);
    while (gains->thread_count < count)
        clear_thread(&gains->threads[gains->thread_count++]);
}

static inline void note_opening(struct pw_thread_time *thread, const struct pw_cell_gain *gain,
                                float update_seconds)
{
    if (gain->age_seconds >= update_seconds) {
        thread->earlier = gain->age_seconds < thread->earlier->age_seconds ? gain : thread->earlier;
        return;
    }
    int at = thread->count;
    for (; at > 0 && thread->latest[at - 1]->age_seconds > gain->age_seconds; at--)
        thread->latest[at] = thread->latest[at - 1];
    thread->latest[at] = gain;
    thread->count = MIN(thread->count + 1, LATEST_OPENINGS);
}

static void add_cells(struct pw_followed_page *page, struct pw_page_gain own,
                      struct pw_sampling *sampling, struct pw_gains *gains)
{
    const struct pw_cell_gain *gain = sampling->cursors.cell_gains + own.first_cell_gain;
    struct pw_gain *next = gains->each + gains->count;
    float update_seconds = (float)sampling->update_seconds;
    for (uint32_t left = own.cell_gain_count; left > 0; left--, gain++) {
        if (G_UNLIKELY(gain->cell >= page->cell_count || page->phases[gain->cell].row == UNSEEN))
            learn_cell(page, gain->cell, sampling);
        if (G_UNLIKELY(gain->thread >= gains->thread_count))
            add_threads(gains, gain->thread + 1U);
        struct pw_thread_time *thread = &gains->threads[gain->thread];
        struct pw_phase_name phase = page->phases[gain->cell];
        bool is_marked = phase.row != PW_UNMARKED;
        note_opening(thread, gain, update_seconds);
        thread->marked_seconds += gain->seconds * (float)is_marked;
        *next = (struct pw_gain){phase, gain->seconds};
        next += is_marked;
    }
    gains->count = (size_t)(next - gains->each);
}

/* A phase lasted from its last opening to the next one. A cell shows its last opening only, so an
 * earlier visit to another phase may hide in between: hence the limit. Visits that ended before
 * the meter last moved do not matter. */
static void add_visits(const struct pw_followed_page *page, struct pw_thread_time *thread,
                       float weight, struct pw_gains *gains)
{
    PW_RESERVE(gains->visits, gains->visit_capacity, gains->visit_count + LATEST_OPENINGS);
    int count = MIN(thread->count + (thread->earlier != &NO_OPENING), LATEST_OPENINGS);
    float next_age = 0;
    thread->latest[thread->count] = thread->earlier;
    for (int i = 0; i < count; i++) {
        const struct pw_cell_gain *gain = thread->latest[i];
        float age = gain->age_seconds;
        float end = i ? MAX(next_age, age - LONGEST_VISIT * gain->mean_visit_seconds) : 0;
        gains->visits[gains->visit_count++] =
            (struct pw_visit){page->phases[gain->cell], age, end, weight};
        next_age = age;
    }
}

static void scale(struct pw_gains *gains, size_t first, double factor)
{
    for (size_t i = first; i < gains->count; i++)
        gains->each[i].seconds *= (float)factor;
}

/* For the page whose gains begin at `first`. Returns its marked time, which its visits' weights add
 * up to. */
static double share_among_threads(const struct pw_followed_page *page, size_t first,
                                  struct pw_gains *gains)
{
    struct pw_thread_time *threads = gains->threads;
    double most = threads->marked_seconds, total = most, factor = 1;
    for (size_t i = 1; i < gains->thread_count; i++) {
        most = MAX(most, threads[i].marked_seconds);
        total += threads[i].marked_seconds;
    }
    if (G_UNLIKELY(most < total)) {
        factor = most / total;
        scale(gains, first, factor);
    }
    for (size_t i = 0; i < gains->thread_count; i++)
        if (threads[i].marked_seconds > 0)
            add_visits(page, &threads[i], (float)(threads[i].marked_seconds * factor), gains);
    return most;
}

/* Returns its marked time. */
static double add_page(struct pw_followed_page *page, struct pw_sampling *sampling,
                       struct pw_gains *gains)
{
    struct pw_page_gain own = sampling->page_gains[page->cursor];
    size_t first = gains->count;
    PW_RESERVE(gains->each, gains->capacity, first + own.cell_gain_count + 1);
    gains->thread_count = 1;
    clear_thread(gains->threads);
    add_cells(page, own, sampling, gains);
    gains->deferred_seconds += own.deferred_seconds;
    return share_among_threads(page, first, gains);
}

void pw_find_gains(struct pw_followed_page *pages, size_t count, double seconds,
                   struct pw_sampling *sampling, struct pw_gains *gains)
{
    double most = seconds, total = 0;
    gains->count = gains->visit_count = 0;
    gains->deferred_seconds = 0;
    PW_RESERVE(gains->each, gains->capacity, 1);
    PW_RESERVE(gains->threads, gains->thread_capacity, 1);
    for (size_t i = 0; i < count; i++) {
        double marked_seconds = add_page(&pages[i], sampling, gains);
        most = MAX(most, marked_seconds);
        total += marked_seconds;
    }
    if (G_UNLIKELY(total > most))
        scale(gains, 0, most / total);
    gains->marked_seconds = MIN(total, most);
    gains->total_weight = (float)total;
}
