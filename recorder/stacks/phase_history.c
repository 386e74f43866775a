#include "recorder/stacks/phase_history.h"

#include "common/hot.h"

enum {
    LEADING_THREADS = 4, /* the first to use MPI or regions: the others follow their phases */
    FOLLOWED_THREADS = 16,
    MOST_TRIES = 16,
    MARGIN = 256, /* entries that the thread may overwrite while we search */
};

static uint64_t entry_at(const struct pw_phase_history *history, uint64_t index)
{
    return atomic_load_explicit(&history->visits[index % PW_HISTORY_LENGTH], memory_order_relaxed);
}

struct found {
    int cell;       /* -1 if it has been overwritten */
    uint64_t index; /* of the visit */
    int64_t end_ns; /* INT64_MAX while it is open */
};

/* The first visit to end at that time or later. */
static struct found visit_at(const struct pw_phase_history *history, int64_t ns)
{
    uint32_t open_cell = atomic_load_explicit(&history->open_cell, memory_order_acquire);
    uint64_t count = atomic_load_explicit(&history->count, memory_order_acquire);
    uint64_t oldest = count - MIN(count, PW_HISTORY_LENGTH - MARGIN), low = oldest, high = count;
    for (uint64_t step = 1; step < high - low;
         step *= 4) { /* from the end, which is in the cache */
        if (pw_visit_ended_before(entry_at(history, high - step), ns))
            low = high - step + 1;
        else
            high -= step;
    }
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (pw_visit_ended_before(entry_at(history, middle), ns))
            low = middle + 1;
        else
            high = middle;
    }
    if (low == count)
        return (struct found){(int)(open_cell % PW_MAX_CELLS), low, INT64_MAX};
    uint64_t entry = entry_at(history, low);
    return (struct found){low == oldest && oldest > 0 ? -1 : pw_visit_cell(entry), low,
                          ns + (int64_t)((entry - pw_visit_entry(ns, 0)) >> 16)};
}

static int phase_of(struct pw_page_reader *reader, struct found visit)
{
    return visit.cell < 0 ? PW_FORGOTTEN : pw_page_reader_phase_of_cell(reader, (guint)visit.cell);
}

static int phase_in(struct pw_page_reader *reader, const struct pw_phase_history *history,
                    int64_t ns)
{
    return phase_of(reader, visit_at(history, ns));
}

struct pw_open_phase pw_phase_at(struct pw_page_reader *reader, pid_t tid, int64_t ns)
{
    const struct pw_phase_history *histories = reader->page->histories;
    uint32_t count = reader->has_histories ? reader->page->history_count : 0;
    count = MIN(count, PW_MAX_HISTORIES);
    int row = PW_UNMARKED;
    for (uint32_t i = 0; i < count && row == PW_UNMARKED; i++)
        if (histories[i].tid == tid)
            row = phase_in(reader, &histories[i], ns);
    bool in_call = row >= 0 && *PW_ROW(struct pw_phase, reader->index->rank->phases, row)->call;
    for (uint32_t i = 0; i < MIN(count, LEADING_THREADS) && row == PW_UNMARKED; i++)
        if (histories[i].tid != tid)
            row = phase_in(reader, &histories[i], ns);
    return (struct pw_open_phase){row, in_call};
}

/* The threads of a rank, over all its processes. */
struct threads {
    struct thread {
        struct pw_page_reader *reader;
        const struct pw_phase_history *history;
        int64_t end_ns; /* of its process */
    } all[FOLLOWED_THREADS];
    size_t count;
};

static void add_threads(struct threads *threads, struct pw_page_reader *reader,
                        const struct pw_moment *now, int64_t now_ns)
{
    uint64_t frozen_ticks = reader->frozen_ticks;
    double age_seconds = (double)(int64_t)(now->ticks - frozen_ticks) * now->seconds_per_tick;
    int64_t end_ns = frozen_ticks ? now_ns - (int64_t)(age_seconds * 1e9) : INT64_MAX;
    uint32_t count = reader->has_histories ? reader->page->history_count : 0;
    for (uint32_t i = 0; i < count && threads->count < FOLLOWED_THREADS; i++)
        threads->all[threads->count++] =
            (struct thread){reader, &reader->page->histories[i], end_ns};
}

/* The rank's phase just after that time, and until when it stays so. */
static struct pw_phase_visit rank_visit_at(const struct threads *threads, int64_t ns,
                                           int64_t end_ns)
{
    struct pw_phase_visit visit = {PW_UNMARKED, ns, end_ns, 1};
    for (size_t i = 0; i < threads->count && visit.phase == PW_UNMARKED; i++) {
        const struct thread *thread = &threads->all[i];
        if (thread->end_ns <= ns)
            continue;
        struct found own = visit_at(thread->history, ns + 1);
        visit.phase = phase_of(thread->reader, own);
        visit.end_ns = MIN(visit.end_ns, MIN(own.end_ns, thread->end_ns));
    }
    return visit;
}

static bool add_every_visit(const struct threads *threads, int64_t start_ns, int64_t end_ns,
                            guint most, GArray *visits)
{
    uint64_t count = 0;
    for (size_t i = 0; i < threads->count; i++)
        count += visit_at(threads->all[i].history, end_ns).index -
                 visit_at(threads->all[i].history, start_ns).index;
    for (guint added = 0; start_ns < end_ns; added++) {
        struct pw_phase_visit visit = rank_visit_at(threads, start_ns, end_ns);
        if (count >= most || added == most || visit.phase == PW_FORGOTTEN)
            return false;
        g_array_append_val(visits, visit);
        start_ns = visit.end_ns;
    }
    return true;
}

/* Where the history has run over, a later moment stands in. */
static int sample_phase(const struct threads *threads, double ns, int64_t end_ns)
{
    int phase = PW_FORGOTTEN;
    for (int tries = 0; phase == PW_FORGOTTEN && tries < MOST_TRIES; tries++) {
        phase = rank_visit_at(threads, (int64_t)ns, INT64_MAX).phase;
        ns += g_random_double() * ((double)end_ns - ns);
    }
    return MAX(phase, PW_UNMARKED);
}

static void add_samples(const struct threads *threads, int64_t start_ns, int64_t end_ns, guint most,
                        GArray *visits)
{
    int64_t count = MIN(most, end_ns - start_ns);
    for (int64_t i = 0; i < count; i++) {
        int64_t from_ns = start_ns + (end_ns - start_ns) * i / count;
        int64_t to_ns = start_ns + (end_ns - start_ns) * (i + 1) / count;
        double ns = g_random_double_range((double)from_ns, (double)to_ns);
        PW_APPEND(visits, struct pw_phase_visit, sample_phase(threads, ns, end_ns), from_ns, to_ns,
                  1);
    }
}

void pw_phase_history_load(const struct pw_local_rank *local)
{
    const struct pw_page_reader *lead = local->pages.lead;
    if (!lead || !lead->has_histories || lead->page->history_count == 0)
        return;
    const struct pw_phase_history *history = lead->page->histories;
    pw_load_lines(local->pages.all->data, 1);
    pw_load_lines(lead->cells->data, lead->cells->len > 0);
    (void)entry_at(history, history->count - 1);
}

bool pw_phases_between(const struct pw_local_rank *local, int64_t start_ns, int64_t end_ns,
                       guint most, GArray *visits)
{
    struct pw_moment now = pw_recording_now(local->recording);
    struct threads threads = {.count = 0};
    PW_EACH (const struct pw_rank_page, page, local->pages.all)
        add_threads(&threads, page->reader, &now, local->recording->origin_ns + now.ns);
    guint before = visits->len;
    if (add_every_visit(&threads, start_ns, end_ns, most, visits))
        return false;
    add_samples(&threads, start_ns, end_ns, most, g_array_set_size(visits, before));
    return true;
}
