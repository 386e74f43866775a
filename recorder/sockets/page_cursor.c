#include "recorder/sockets/page_cursor.h"

#include "common/hot.h"
#include "recorder/ranks/page_reader.h"
#include "recorder/sockets/time_list.h"

enum { LOADED_PAGES = 64, MOST_LOADED_CELLS = 32 };

struct pw_page_cursor {
    struct pw_page *page; /* its head, while all its cells lie in that. NULL if the place is free */
    struct pw_page *whole;
    uint64_t frozen_ticks;
    uint32_t drained_calls; /* wraps */
    uint32_t cell_count;
    uint32_t first_seen, seen_room; /* its stretch of seen_ticks, which stays with the place */
    /* While its only thread stays in one phase, no other cell can change. */
    uint32_t open_cell; /* or 0 */
    float deferred_seconds;
    uint64_t open_clock;
    uint16_t first_owner;
    bool has_threads, has_stayed, is_traced;
};

/* Of one page. */
struct advance {
    struct pw_page_cursor *cursor;
    const struct pw_cell *cells;
    int64_t *seen_ticks;
    struct pw_cell_gain *next_gain;
    uint64_t now_ticks, until_ticks; /* the second is earlier for a process that has ended */
    int64_t least_ticks, deferred_ticks;
    float seconds_per_tick;
};

uint32_t pw_page_cursors_add(struct pw_page_cursors *cursors, struct pw_page *page)
{
    while (cursors->first_free < cursors->count && cursors->each[cursors->first_free].page)
        cursors->first_free++;
    size_t at = cursors->first_free, old_capacity = cursors->capacity;
    cursors->count = MAX(cursors->count, at + 1);
    PW_RESERVE(cursors->each, cursors->capacity, cursors->count);
    for (size_t i = old_capacity; i < cursors->capacity; i++)
        cursors->each[i] = (struct pw_page_cursor){0};
    struct pw_page_cursor *cursor = &cursors->each[at];
    *cursor =
        (struct pw_page_cursor){pw_page_heads_map(&cursors->heads, at, page), page,
                                .first_seen = cursor->first_seen, .seen_room = cursor->seen_room};
    return (uint32_t)at;
}

static void drop_head(struct pw_page_cursor *cursor)
{
    if (cursor->page != cursor->whole)
        pw_page_heads_unmap(cursor->page);
    cursor->page = cursor->whole;
}

void pw_page_cursors_remove(struct pw_page_cursors *cursors, uint32_t cursor)
{
    drop_head(&cursors->each[cursor]);
    cursors->each[cursor].page = NULL;
    cursors->each[cursor].is_traced = false;
    cursors->first_free = MIN(cursors->first_free, cursor);
    while (cursors->count > 0 && !cursors->each[cursors->count - 1].page)
        cursors->count--;
}

void pw_page_cursors_clear(struct pw_page_cursors *cursors)
{
    g_free(cursors->each);
    g_free(cursors->seen_ticks);
    g_free(cursors->page_gains);
    g_free(cursors->cell_gains);
    *cursors = (struct pw_page_cursors){.heads = cursors->heads};
}

void pw_page_cursors_follow(struct pw_page_cursors *cursors, uint32_t cursor, uint64_t frozen_ticks)
{
    cursors->each[cursor].frozen_ticks = frozen_ticks;
    cursors->each[cursor].is_traced = false;
    cursors->each[cursor].open_cell = 0;
}

static PW_SELDOM void add_cells(struct pw_page_cursors *cursors, struct pw_page_cursor *cursor,
                                uint32_t count)
{
    if (count > pw_page_head_cells())
        drop_head(cursor);
    if (count > cursor->seen_room) {
        size_t first = cursors->seen_count;
        cursor->seen_room = count + count / 2;
        cursors->seen_count += cursor->seen_room;
        PW_RESERVE(cursors->seen_ticks, cursors->seen_capacity, cursors->seen_count);
        memcpy(cursors->seen_ticks + first, cursors->seen_ticks + cursor->first_seen,
               cursor->cell_count * sizeof *cursors->seen_ticks);
        cursor->first_seen = (uint32_t)first;
    }
    while (cursor->cell_count < count)
        cursors->seen_ticks[cursor->first_seen + cursor->cell_count++] = 0;
}

static inline __attribute__((always_inline)) void advance_cell(struct advance *advance,
                                                               uint32_t index, int64_t ticks)
{
    struct pw_page_cursor *cursor = advance->cursor;
    const struct pw_cell *cell = &advance->cells[index];
    int64_t seen_ticks = advance->seen_ticks[index];
    uint16_t owner = cell->owner;
    if (G_UNLIKELY(ticks <= seen_ticks || !owner))
        return;
    if (G_UNLIKELY(owner != cursor->first_owner)) {
        cursor->has_threads |= cursor->first_owner != 0;
        cursor->first_owner = cursor->first_owner ? cursor->first_owner : owner;
    }
    int64_t age_ticks = (int64_t)(advance->now_ticks - cell->opened_ticks);
    int64_t calls = (int64_t)cell->calls;
    advance->seen_ticks[index] = ticks;
    *advance->next_gain++ =
        (struct pw_cell_gain){(float)(ticks - seen_ticks) * advance->seconds_per_tick,
                              (float)MAX(age_ticks, 0) * advance->seconds_per_tick,
                              (float)ticks * advance->seconds_per_tick / (float)MAX(calls, 1),
                              (uint16_t)index, (uint16_t)(owner - 1) % PW_MAX_THREADS};
}

/* An untimed call that holds a sample has the time since the last timed change of phase. Returns
 * the tick until which the open cell has it. */
static inline __attribute__((always_inline)) uint64_t
advance_untimed_call(struct advance *advance, uint32_t index, uint64_t clock)
{
    const struct pw_cell *cells = advance->cells;
    uint64_t opened_ticks = cells[index].opened_ticks;
    uint32_t untimed = cells[index].untimed_cell;
    opened_ticks = MIN(opened_ticks, advance->until_ticks);
    untimed = untimed < advance->cursor->cell_count ? untimed : 0;
    uint64_t untimed_clock = cells[untimed].clock;
    if (!untimed || clock != cells[index].clock || untimed_clock & 1)
        return advance->until_ticks;
    advance_cell(advance, untimed,
                 (int64_t)(untimed_clock / 2 + advance->until_ticks - opened_ticks));
    return opened_ticks;
}

static bool is_marked(const struct pw_cell *cell)
{
    return cell->region != PW_REGION_NONE || cell->call != PW_NO_CALL;
}

static inline __attribute__((always_inline)) void advance_cells(struct advance *advance,
                                                                uint32_t first, uint32_t end)
{
    struct pw_page_cursor *cursor = advance->cursor;
    int open_count = 0;
    for (uint32_t i = first; i < end; i++) {
        const struct pw_cell *cell = &advance->cells[i];
        uint64_t clock = atomic_load_explicit(&cell->clock, memory_order_relaxed);
        int64_t ticks = (int64_t)clock / 2, seen_ticks = advance->seen_ticks[i];
        if (G_LIKELY(clock == 2 * (uint64_t)seen_ticks))
            continue;
        if (clock & 1) {
            ticks = pw_cell_ticks(clock, G_UNLIKELY(cell->untimed_cell)
                                             ? advance_untimed_call(advance, i, clock)
                                             : advance->until_ticks);
            cursor->open_cell = i;
            cursor->open_clock = clock;
            open_count++;
        } else if (seen_ticks > 0 && ticks <= seen_ticks + advance->least_ticks) {
            advance->deferred_ticks += is_marked(cell) ? MAX(ticks - seen_ticks, 0) : 0;
            continue;
        }
        advance_cell(advance, i, ticks);
    }
    if (open_count != 1 || cursor->has_threads)
        cursor->open_cell = 0;
}

/* A new thread claims cells before it opens one. An advance that may defer nothing looks at all. */
static bool has_stayed(const struct pw_page_cursor *cursor, int64_t least_ticks)
{
    return cursor->open_cell && least_ticks > 0 && cursor->page->cell_count == cursor->cell_count &&
           cursor->page->cells[cursor->open_cell].clock == cursor->open_clock;
}

static struct pw_page_gain advance_page(struct pw_page_cursors *cursors,
                                        struct pw_page_cursor *cursor, const struct pw_moment *now,
                                        int64_t least_ticks)
{
    /* Any change tells the application of a sample, so this needs no locked instruction. */
    uint32_t samples = atomic_load_explicit(&cursor->page->samples, memory_order_relaxed);
    atomic_store_explicit(&cursor->page->samples, samples + 1, memory_order_relaxed);
    cursor->has_stayed = has_stayed(cursor, least_ticks);
    uint32_t count = cursor->page->cell_count;
    if (G_UNLIKELY(count > cursor->cell_count))
        add_cells(cursors, cursor, MIN(count, PW_MAX_CELLS));
    size_t first_gain = cursors->cell_gain_count;
    PW_RESERVE(cursors->cell_gains, cursors->cell_gain_capacity,
               first_gain + 2 * (size_t)cursor->cell_count);

    struct advance advance = {cursor,
                              cursor->page->cells,
                              cursors->seen_ticks + cursor->first_seen,
                              cursors->cell_gains + first_gain,
                              now->ticks,
                              cursor->frozen_ticks ? cursor->frozen_ticks : now->ticks,
                              least_ticks,
                              .seconds_per_tick = (float)now->seconds_per_tick};
    advance_cells(&advance, cursor->has_stayed ? cursor->open_cell : 0,
                  cursor->has_stayed ? cursor->open_cell + 1 : cursor->cell_count);
    if (!cursor->has_stayed)
        cursor->deferred_seconds = (float)((double)advance.deferred_ticks * now->seconds_per_tick);
    cursors->cell_gain_count = (size_t)(advance.next_gain - cursors->cell_gains);
    return (struct pw_page_gain){
        (uint32_t)first_gain, (uint32_t)(cursors->cell_gain_count - first_gain),
        cursor->deferred_seconds, (uint8_t)pw_page_stage(cursor->page), cursor->page->paused != 0};
}

/* Misses overlap only if little lies between them, so this is for many pages at once. */
static void load_pages(const struct pw_page_cursors *cursors, size_t first)
{
    const struct pw_page_cursor *each = cursors->each + first;
    size_t count = MIN(LOADED_PAGES, cursors->count - first);
    pw_load_lines(each, count * sizeof *each);
    for (const struct pw_page_cursor *at = each; at < each + count; at++) {
        if (!at->page)
            continue;
        size_t cell = at->has_stayed ? at->open_cell : 0;
        size_t cells = MIN(at->cell_count, at->has_stayed ? 1 : MOST_LOADED_CELLS);
        pw_load_lines(at->page, 1);
        pw_load_lines(at->page->cells + cell, cells * sizeof *at->page->cells);
        pw_load_lines(cursors->seen_ticks + at->first_seen + cell, cells * sizeof(int64_t));
    }
}

PW_HOT size_t pw_page_cursors_advance(struct pw_page_cursors *cursors, const struct pw_moment *now,
                                      double least_seconds)
{
    int64_t least_ticks = (int64_t)(least_seconds / now->seconds_per_tick);
    size_t first = cursors->page_gain_count;
    cursors->page_gain_count += cursors->count;
    PW_RESERVE(cursors->page_gains, cursors->page_gain_capacity, cursors->page_gain_count);
    for (size_t i = 0; i < cursors->count; i++) {
        struct pw_page_cursor *cursor = &cursors->each[i];
        if (i % LOADED_PAGES == 0)
            load_pages(cursors, i);
        if (cursor->page)
            cursors->page_gains[first + i] =
                advance_page(cursors, cursor, now, cursor->frozen_ticks ? 0 : least_ticks);
    }
    return first;
}

static inline bool has_many_calls(const struct pw_page_cursor *cursor)
{
    return cursor->is_traced &&
           (uint32_t)cursor->page->trace_count - cursor->drained_calls > PW_TRACE_LENGTH / 16;
}

bool pw_page_cursors_has_many_calls(const struct pw_page_cursors *cursors, uint32_t cursor)
{
    return has_many_calls(&cursors->each[cursor]);
}

PW_HOT bool pw_page_cursors_any_has_many_calls(const struct pw_page_cursors *cursors)
{
    bool has_many = false;
    for (uint32_t i = 0; i < cursors->count; i++)
        has_many |= has_many_calls(&cursors->each[i]);
    return has_many;
}

void pw_page_cursors_trace(struct pw_page_cursors *cursors, uint32_t cursor, bool is_traced)
{
    cursors->each[cursor].is_traced = is_traced;
}

void pw_page_cursors_note_drain(struct pw_page_cursors *cursors, uint32_t cursor)
{
    cursors->each[cursor].drained_calls = (uint32_t)cursors->each[cursor].page->trace_count;
}
