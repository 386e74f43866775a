#include "recorder/sockets/page_cursor.h"

#include "common/hot.h"

enum { UNSEEN = -2, LATEST_OPENINGS = 6, CACHE_LINE = 64, MOST_PREFETCHED_CELLS = 32 };

struct pw_seen_cell {
    int64_t ticks;
    struct pw_phase_name phase; /* its row is UNSEEN until the cell gains time */
    uint16_t thread;
};

struct opening {
    int64_t age_ticks;
    uint32_t cell;
};

struct pw_thread_time {
    double marked_seconds;
    int count;
    struct opening latest[LATEST_OPENINGS + 1]; /* youngest first */
};

struct advance {
    struct pw_page_cursor *cursor;
    struct pw_sampling *sampling;
    struct pw_gains *gains;
    uint64_t now_ticks, until_ticks; /* the second is earlier for a process that has ended */
    double seconds_per_tick;
};

void pw_page_cursor_clear(struct pw_page_cursor *cursor)
{
    g_free(cursor->cells);
}

void pw_page_cursor_follow(struct pw_page_cursor *cursor)
{
    cursor->page = (struct pw_page *)cursor->reader->page;
    cursor->frozen_ticks = cursor->reader->frozen_ticks;
    cursor->open_cell = 0;
    if (cursor->is_outside_period == cursor->reader->is_outside_period)
        return;
    cursor->is_outside_period = cursor->reader->is_outside_period;
    for (uint32_t i = 0; i < cursor->cell_count; i++)
        cursor->cells[i].phase.row = UNSEEN;
}

static void prefetch(const void *start, size_t size)
{
    for (size_t at = 0; at < size; at += CACHE_LINE)
        __builtin_prefetch((const char *)start + at);
}

PW_HOT void pw_page_cursor_prefetch(const struct pw_page_cursor *cursor)
{
    size_t first = cursor->has_stayed ? cursor->open_cell : 0;
    size_t count = MIN(cursor->cell_count, cursor->has_stayed ? 1 : MOST_PREFETCHED_CELLS);
    prefetch(cursor->page->cells + first, count * sizeof *cursor->page->cells);
    prefetch(cursor->cells + first, count * sizeof *cursor->cells);
}

static void count_cells(struct pw_page_cursor *cursor)
{
    uint32_t count = cursor->page->cell_count;
    count = MIN(count, PW_MAX_CELLS);
    if (count > cursor->cell_count)
        cursor->cells = g_renew(struct pw_seen_cell, cursor->cells, count);
    while (cursor->cell_count < count)
        cursor->cells[cursor->cell_count++] = (struct pw_seen_cell){.phase.row = UNSEEN};
}

static __attribute__((noinline)) bool learn_cell(struct pw_page_cursor *cursor, uint32_t index,
                                                 struct pw_sampling *sampling)
{
    struct pw_seen_cell *seen = &cursor->cells[index];
    uint16_t owner = cursor->page->cells[index].owner;
    if (!owner)
        return false;
    pw_sampling_lock(sampling);
    int row = pw_page_reader_phase_of_cell(cursor->reader, index);
    const GArray *phases = cursor->reader->index->rank->phases;
    seen->phase =
        (struct pw_phase_name){row, row < 0 ? 0 : PW_ROW(struct pw_phase, phases, row)->key};
    seen->thread = (uint16_t)(owner - 1) % PW_MAX_THREADS;
    cursor->first_owner = cursor->first_owner ? cursor->first_owner : owner;
    cursor->has_threads |= owner != cursor->first_owner;
    return true;
}

static __attribute__((noinline)) void add_threads(struct pw_gains *gains, size_t count)
{
    if (count > gains->thread_capacity) {
        gains->thread_capacity = 2 * count;
        gains->threads = g_renew(struct pw_thread_time, gains->threads, gains->thread_capacity);
    }
    while (gains->thread_count < count)
        gains->threads[gains->thread_count++] = (struct pw_thread_time){0};
}

/* Every process has a first thread. */
static void forget_threads(struct pw_gains *gains)
{
    if (G_UNLIKELY(gains->thread_capacity == 0))
        add_threads(gains, 1);
    gains->thread_count = 1;
    gains->threads->marked_seconds = 0;
    gains->threads->count = 0;
}

/* Each cell may gain twice, as an untimed call's and by itself. */
static void keep_room(struct pw_gains *gains, size_t cell_count)
{
    size_t needed = gains->count + 2 * cell_count + 1;
    if (G_LIKELY(needed <= gains->capacity))
        return;
    gains->capacity = 2 * needed;
    gains->each = g_renew(struct pw_gain, gains->each, gains->capacity);
}

static inline void note_opening(struct pw_thread_time *thread, struct opening opening)
{
    int at = thread->count;
    for (; at > 0 && thread->latest[at - 1].age_ticks > opening.age_ticks; at--)
        thread->latest[at] = thread->latest[at - 1];
    thread->latest[at] = opening;
    thread->count = MIN(thread->count + 1, LATEST_OPENINGS);
}

static inline __attribute__((always_inline)) void advance_cell(const struct advance *advance,
                                                               uint32_t index, int64_t ticks)
{
    struct pw_page_cursor *cursor = advance->cursor;
    struct pw_seen_cell *seen = &cursor->cells[index];
    struct pw_gains *gains = advance->gains;
    if (ticks <= seen->ticks ||
        (G_UNLIKELY(seen->phase.row == UNSEEN) && !learn_cell(cursor, index, advance->sampling)))
        return;
    double seconds = (double)(ticks - seen->ticks) * advance->seconds_per_tick;
    seen->ticks = ticks;
    if (G_UNLIKELY(seen->thread >= gains->thread_count))
        add_threads(gains, seen->thread + 1U);
    struct pw_thread_time *thread = &gains->threads[seen->thread];
    int64_t age_ticks = (int64_t)(advance->now_ticks - cursor->page->cells[index].opened_ticks);
    note_opening(thread, (struct opening){MAX(age_ticks, 0), index});
    if (seen->phase.row == PW_UNMARKED)
        return;
    thread->marked_seconds += seconds;
    gains->each[gains->count++] = (struct pw_gain){seen->phase, (float)seconds};
}

/* An untimed call that holds a sample has the time since the last timed change of phase. Returns
 * the tick until which the open cell has it. */
static __attribute__((noinline)) uint64_t advance_untimed_call(struct advance advance,
                                                               uint32_t index, uint64_t clock)
{
    const struct pw_cell *cells = advance.cursor->page->cells;
    uint64_t opened_ticks = cells[index].opened_ticks;
    uint32_t untimed = cells[index].untimed_cell;
    opened_ticks = MIN(opened_ticks, advance.until_ticks);
    untimed = untimed < advance.cursor->cell_count ? untimed : 0;
    uint64_t untimed_clock = cells[untimed].clock;
    if (!untimed || clock != cells[index].clock || untimed_clock & 1)
        return advance.until_ticks;
    advance_cell(&advance, untimed,
                 (int64_t)(untimed_clock / 2 + advance.until_ticks - opened_ticks));
    return opened_ticks;
}

static inline int64_t ticks_of_open_cell(const struct advance *advance, uint32_t index,
                                         uint64_t clock)
{
    return pw_cell_ticks(clock, G_UNLIKELY(advance->cursor->page->cells[index].untimed_cell)
                                    ? advance_untimed_call(*advance, index, clock)
                                    : advance->until_ticks);
}

static void advance_all_cells(const struct advance *advance)
{
    struct pw_page_cursor *cursor = advance->cursor;
    const struct pw_cell *cells = cursor->page->cells;
    const struct pw_seen_cell *seen = cursor->cells;
    int64_t least_ticks = (int64_t)(advance->gains->least_seconds / advance->seconds_per_tick);
    int open_count = 0;
    cursor->deferred_ticks = 0;
    for (uint32_t i = 0, count = cursor->cell_count; i < count; i++) {
        uint64_t clock = atomic_load_explicit(&cells[i].clock, memory_order_relaxed);
        if (G_LIKELY(clock == 2 * (uint64_t)seen[i].ticks))
            continue;
        int64_t ticks = (int64_t)clock / 2;
        if (clock & 1) {
            ticks = ticks_of_open_cell(advance, i, clock);
            cursor->open_cell = i;
            cursor->open_clock = clock;
            open_count++;
        } else if (seen[i].phase.row != UNSEEN && ticks <= seen[i].ticks + least_ticks) {
            cursor->deferred_ticks += seen[i].phase.row >= 0 ? MAX(ticks - seen[i].ticks, 0) : 0;
            continue;
        }
        advance_cell(advance, i, ticks);
    }
    if (open_count != 1 || cursor->has_threads)
        cursor->open_cell = 0;
}

/* A new thread claims cells before it opens one. An advance that may defer nothing looks at all. */
static bool has_stayed(const struct advance *advance)
{
    const struct pw_page_cursor *cursor = advance->cursor;
    return cursor->open_cell && advance->gains->least_seconds > 0 &&
           cursor->page->cell_count == cursor->cell_count &&
           cursor->page->cells[cursor->open_cell].clock == cursor->open_clock;
}

static void advance_page(const struct advance *advance)
{
    struct pw_page_cursor *cursor = advance->cursor;
    /* Any change tells the application of a sample, so this needs no locked instruction. */
    uint32_t samples = atomic_load_explicit(&cursor->page->samples, memory_order_relaxed);
    atomic_store_explicit(&cursor->page->samples, samples + 1, memory_order_relaxed);
    cursor->has_stayed = has_stayed(advance);
    if (!cursor->has_stayed)
        count_cells(cursor);
    keep_room(advance->gains, cursor->cell_count);
    forget_threads(advance->gains);
    if (cursor->has_stayed)
        advance_cell(advance, cursor->open_cell,
                     ticks_of_open_cell(advance, cursor->open_cell, cursor->open_clock));
    else
        advance_all_cells(advance);
    advance->gains->deferred_seconds += (double)cursor->deferred_ticks * advance->seconds_per_tick;
}

/* How long a visit to a cell is likely to last, at most. */
static float longest_visit_seconds(const struct advance *advance, uint32_t cell)
{
    uint64_t calls = advance->cursor->page->cells[cell].calls;
    return (float)(3 * (double)advance->cursor->cells[cell].ticks * advance->seconds_per_tick /
                   (double)MAX(calls, 1));
}

/* A phase lasted from its last opening to the next one. A cell shows its last opening only, so an
 * earlier visit to another phase may hide in between: hence the limit. Visits that ended before
 * the meter last moved do not matter. */
static void add_visits(const struct advance *advance, const struct pw_thread_time *thread,
                       float weight)
{
    struct pw_gains *gains = advance->gains;
    if (G_UNLIKELY(gains->visit_count + LATEST_OPENINGS > gains->visit_capacity)) {
        gains->visit_capacity = 2 * (gains->visit_count + LATEST_OPENINGS);
        gains->visits = g_renew(struct pw_visit, gains->visits, gains->visit_capacity);
    }
    float next_age = 0;
    for (int i = 0; i < thread->count; i++) {
        uint32_t cell = thread->latest[i].cell;
        float age = (float)((double)thread->latest[i].age_ticks * advance->seconds_per_tick);
        float end = i ? MAX(next_age, age - longest_visit_seconds(advance, cell)) : 0;
        gains->visits[gains->visit_count++] =
            (struct pw_visit){advance->cursor->cells[cell].phase, age, end, weight};
        if ((next_age = age) >= advance->sampling->update_seconds)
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
static double share_among_threads(const struct advance *advance, size_t first)
{
    struct pw_gains *gains = advance->gains;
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
            add_visits(advance, &threads[i], (float)(threads[i].marked_seconds * factor));
    return most;
}

PW_HOT void pw_page_cursors_advance(struct pw_page_cursor *cursors, size_t count, double seconds,
                                    struct pw_sampling *sampling, struct pw_gains *gains)
{
    double most = seconds, total = 0;
    gains->count = gains->visit_count = 0;
    gains->deferred_seconds = 0;
    keep_room(gains, 0);
    for (size_t i = 0; i < count; i++) {
        size_t first = gains->count;
        uint64_t now_ticks = sampling->now.ticks, frozen_ticks = cursors[i].frozen_ticks;
        const struct advance advance = {&cursors[i],
                                        sampling,
                                        gains,
                                        now_ticks,
                                        frozen_ticks ? frozen_ticks : now_ticks,
                                        sampling->now.seconds_per_tick};
        advance_page(&advance);
        double marked_seconds = share_among_threads(&advance, first);
        most = MAX(most, marked_seconds);
        total += marked_seconds;
    }
    scale(gains, 0, total > most ? most / total : 1);
    for (size_t i = 0; i < gains->visit_count; i++)
        gains->visits[i].weight /= (float)total;
}
