/* Shares the energy of a rank's functions among their stacks, addresses and threads. */
#include "analysis/attribute/functions/rank_functions.h"

#include <string.h>

struct amount {
    double seconds, joules;
};

static struct amount amount_of(const struct pw_rank_functions *functions, const struct pw_hit *hit)
{
    const struct pw_function_use *use =
        pw_use_at(functions->code, functions->own, hit->phase, hit->address);
    const struct pw_phase_code *phase = &functions->own->phases[hit->phase];
    double joules = use ? use->joules / (double)use->samples
                        : phase->busy_joules / MAX((double)phase->samples, 1);
    return (struct amount){(double)hit->samples * functions->scales[hit->phase].sample_seconds,
                           (double)hit->samples * joules * functions->scales[hit->phase].scale};
}

static int add_frames(struct pw_rank_functions *functions, int parent, int phase, int32_t address)
{
    struct pw_function_index *index = &functions->code->function_index;
    guint count;
    const struct pw_job_place *places =
        pw_places_at(functions->code, functions->own, address, &count);
    if (!places)
        return pw_add_frame(
            index,
            &(struct pw_job_frame){parent, phase, pw_no_code_row(index, pw_mark_name(address))});
    for (guint i = 0; i < count; i++)
        parent = pw_add_frame(index, &(struct pw_job_frame){parent, phase, places[i].function});
    return parent;
}

/* The frame that a caller last was, which holds for one phase. */
struct known_caller {
    int phase; /* plus 1 */
    int frame;
};

/* Our wrappers would put several frames between a call to MPI and its caller. */
static bool is_in_interposer(const struct pw_rank *rank, int32_t address)
{
    const struct pw_segment *segment = pw_segment_at(rank->segments, address);
    return segment && strstr(segment->path, "/libpwrwrap-preload.so");
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than a stack */
static int frame_of_caller(struct pw_rank_functions *functions, struct known_caller *known, int row,
                           int phase)
{
    if (row < 0)
        return -1;
    const struct pw_caller *caller = PW_ROW(struct pw_caller, functions->own->rank->callers, row);
    if (known[row].phase != phase + 1) {
        int frame = frame_of_caller(functions, known, caller->parent, phase);
        if (!is_in_interposer(functions->own->rank, caller->address))
            frame = add_frames(functions, frame, phase, caller->address);
        known[row] = (struct known_caller){phase + 1, frame};
    }
    return known[row].frame;
}

/* The one that has the figures. */
static struct pw_job_place *place_of_hit(const struct pw_rank_functions *functions,
                                         const struct pw_hit *hit)
{
    guint count;
    struct pw_job_place *places =
        pw_places_at(functions->code, functions->own, hit->address, &count);
    return places + count - 1;
}

static bool was_unwound(const GArray *callers, int row)
{
    while (row >= 0 && PW_ROW(struct pw_caller, callers, row)->address != PW_NOT_UNWOUND_ADDRESS)
        row = PW_ROW(struct pw_caller, callers, row)->parent;
    return row < 0;
}

void pw_add_stacks_and_places(struct pw_rank_functions *functions)
{
    const struct pw_rank *rank = functions->own->rank;
    g_autofree struct known_caller *known = g_new0(struct known_caller, rank->callers->len + 1);
    PW_EACH (const struct pw_hit, hit, rank->stack_hits) {
        struct amount amount = amount_of(functions, hit);
        int phase = functions->rows->job_phases[hit->phase];
        int row = add_frames(functions, frame_of_caller(functions, known, hit->caller, phase),
                             phase, hit->address);
        PW_ROW(struct pw_job_frame, functions->job->frames, row)->seconds += amount.seconds;
        PW_ROW(struct pw_job_frame, functions->job->frames, row)->joules += amount.joules;
        place_of_hit(functions, hit)->seconds += amount.seconds;
        place_of_hit(functions, hit)->joules += amount.joules;
        functions->job->samples += hit->samples;
        functions->job->stacks += was_unwound(rank->callers, hit->caller) ? hit->samples : 0;
    }
}

/* What the rank has counted while it was not paused. */
static double count_of(const struct pw_rank_functions *functions, const char *event)
{
    const struct pw_job *job = functions->job;
    const struct pw_rank *rank = functions->own->rank;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    double total = 0;
    for (int i = 0; i < (int)rank->phases->len; i++) {
        struct pw_job_phase *phase =
            PW_ROW(struct pw_job_phase, job->rank_phases, functions->rows->rank_phases[i]);
        if (pw_phase_is_paused(rank, i) || !g_hash_table_add(seen, phase))
            continue;
        for (int at = phase->first_count; at < phase->first_count + phase->count_count; at++) {
            const struct pw_job_count *count = PW_ROW(struct pw_job_count, job->counts, at);
            if (strcmp(PW_ROW(struct pw_event, job->events, count->event)->name, event) == 0)
                total += count->count;
        }
    }
    return total;
}

/* Only the shares of the samples matter, so their period and multiplexing cancel out. */
static void share_count(struct pw_rank_functions *functions, int event)
{
    const GArray *hits = functions->own->rank->event_hits;
    const char *name = PW_ROW(struct pw_event, functions->code->events, event)->name;
    double samples = 0;
    PW_EACH (const struct pw_hit, hit, hits)
        samples += hit->event == event ? (double)hit->samples : 0;
    double each = samples > 0 ? count_of(functions, name) / samples : 0;
    PW_EACH (const struct pw_hit, hit, hits)
        if (hit->event == event && each > 0)
            pw_add_function_count(
                &functions->code->function_index,
                &(struct pw_job_function_count){place_of_hit(functions, hit)->function, name,
                                                each * (double)hit->samples});
}

void pw_add_event_hits(struct pw_rank_functions *functions)
{
    PW_EACH (const struct pw_hit, hit, functions->own->rank->event_hits) {
        if (hit->event == PW_PRECISE_EVENT)
            place_of_hit(functions, hit)->precise_samples += hit->samples;
        else if (hit->event <= PW_LOAD_EVENT)
            place_of_hit(functions, hit)->loads[PW_LOAD_EVENT - hit->event] += hit->samples;
    }
    for (int event = 0; event < (int)functions->code->events->len; event++)
        share_count(functions, event);
}

/* By the outermost function, so that what is inlined into a region counts as that. */
static const struct pw_job_function *function_of(const struct pw_rank_functions *functions,
                                                 const struct pw_hit *hit)
{
    guint count;
    return PW_ROW(struct pw_job_function, functions->job->functions,
                  pw_places_at(functions->code, functions->own, hit->address, &count)->function);
}

static bool is_openmp(const struct pw_job_function *function)
{
    return strcmp(function->kind, PW_OPENMP_RUNTIME) == 0 ||
           strcmp(function->kind, PW_PARALLEL_REGION) == 0;
}

/* libomp yields as it spins, and hits by thread do not show who has called. */
static bool is_spinning(const struct pw_job_thread *thread, const struct pw_job_function *function)
{
    return strcmp(function->kind, PW_OPENMP_RUNTIME) == 0 ||
           (thread->in_team && g_str_has_suffix(function->name, "sched_yield"));
}

static void add_thread_hit(const struct pw_rank_functions *functions, struct pw_job_thread *thread,
                           const struct pw_hit *hit, struct amount amount)
{
    thread->seconds += amount.seconds;
    thread->joules += amount.joules;
    if (hit->in_call) {
        thread->mpi_seconds += amount.seconds;
        thread->mpi_joules += amount.joules;
    } else if (is_spinning(thread, function_of(functions, hit))) {
        thread->spin_seconds += amount.seconds;
        thread->spin_joules += amount.joules;
    }
}

/* Ids wrap around, so they count from the rank's own. The row of all later threads has none. */
static guint place_of(const struct pw_job_thread *thread, const struct pw_rank *rank)
{
    return thread->tid ? (guint)thread->tid - (guint)rank->pid : G_MAXUINT;
}

static int by_age(const void *left, const void *right, void *rank)
{
    guint a = place_of(left, rank), b = place_of(right, rank);
    return (a > b) - (a < b);
}

void pw_add_threads(struct pw_rank_functions *functions)
{
    const struct pw_rank *rank = functions->own->rank;
    g_autoptr(GArray) threads = PW_ARRAY_OF(struct pw_job_thread);
    g_autofree double *totals = g_new0(double, rank->phases->len + 1);
    PW_EACH (const struct pw_thread_name, thread, rank->threads)
        PW_APPEND(threads, struct pw_job_thread, rank->rank, thread->tid, thread->name);
    PW_EACH (const struct pw_hit, hit, rank->thread_hits) {
        totals[hit->phase] += amount_of(functions, hit).joules;
        if (hit->thread >= 0 && is_openmp(function_of(functions, hit)))
            PW_ROW(struct pw_job_thread, threads, hit->thread)->in_team = true;
    }
    PW_EACH (const struct pw_hit, hit, rank->thread_hits) {
        struct amount amount = amount_of(functions, hit);
        double joules =
            functions->own->phases[hit->phase].busy_joules * functions->scales[hit->phase].scale;
        amount.joules *= totals[hit->phase] > 0 ? joules / totals[hit->phase] : 0;
        if (hit->thread >= 0)
            add_thread_hit(functions, PW_ROW(struct pw_job_thread, threads, hit->thread), hit,
                           amount);
    }
    g_array_sort_with_data(threads, by_age, (void *)rank);
    g_array_append_vals(functions->job->threads, threads->data, threads->len);
}
