/* Turns what has been posted to a rank's functions into rows of the part. */
#include "analysis/source/posting.h"

#include "analysis/largest.h"

#include <math.h>
#include <string.h>

enum { MOST_RANK_FUNCTIONS = 100 };
static const double Z_95 = 1.96;
static const double CLOCK_TOLERANCE = 0.02; /* by which CPU time and samples may always differ */

/* What a phase's samples are worth. */
struct worth {
    double sample_seconds;
    double scale; /* of the joules that were posted to its functions */
};

struct sheet {
    struct pw_code *code;
    struct pw_job *job;
    const struct pw_rank_code *own;
    const struct pw_rank_rows *rows;
    struct worth *worths;       /* by the rank's phase */
    struct pw_catalogue shares; /* the rank's own, as the phase_functions of a job for that */
    double *sampling_variances; /* by function, for all ranks */
};

static const struct pw_job_phase *rank_phase_of(const struct sheet *sheet, int phase)
{
    return PW_ROW(struct pw_job_phase, sheet->job->rank_phases, sheet->rows->rank_phases[phase]);
}

static void add_no_code(struct sheet *sheet, int phase, const char *name, double seconds,
                        double joules)
{
    if (seconds <= 0 && joules <= 0)
        return;
    struct pw_job_share share = {-1, sheet->rows->job_phases[phase],
                                 pw_no_code_row(&sheet->code->catalogue, name), seconds, joules};
    pw_add_no_code(&sheet->code->catalogue, &share);
    pw_add_phase_function(&sheet->shares, &share);
}

/* The share of the phase's CPU time that its samples stand for: all, if chance explains the rest.
 */
static double coverage_of(const struct pw_phase_code *phase, double hz)
{
    double seen = (double)phase->samples, expected = phase->cpu_seconds * hz;
    if (seen == 0)
        return 0;
    return expected - seen > Z_95 * sqrt(expected) + CLOCK_TOLERANCE * expected ? seen / expected
                                                                                : 1;
}

static void add_use(struct sheet *sheet, const struct pw_function_use *use)
{
    const struct worth *worth = &sheet->worths[use->phase];
    const struct pw_job_phase *phase =
        PW_ROW(struct pw_job_phase, sheet->job->phases, sheet->rows->job_phases[use->phase]);
    double samples = (double)use->samples;
    struct pw_job_share share = {-1, sheet->rows->job_phases[use->phase], use->function,
                                 samples * worth->sample_seconds, use->joules * worth->scale};
    struct pw_job_function *function =
        PW_ROW(struct pw_job_function, sheet->job->functions, use->function);
    function->samples += use->samples;
    function->fitted |= use->fitted;
    function->seconds += share.seconds;
    function->joules += share.joules;
    function->joules_error +=
        hypot(use->price_error_joules * worth->scale,
              phase->joules > 0 ? share.joules * phase->joules_error / phase->joules : 0);
    sheet->sampling_variances[use->function] +=
        pow(share.joules, 2) * (1 / samples - 1 / (double)sheet->own->phases[use->phase].samples);
    pw_add_phase_function(&sheet->code->catalogue, &share);
    pw_add_phase_function(&sheet->shares, &share);
}

/* scale takes in what the node drew beyond its sockets. */
static void add_phase(struct sheet *sheet, int index, double scale)
{
    const struct pw_rank *rank = sheet->own->rank;
    const struct pw_phase_code *phase = &sheet->own->phases[index];
    double coverage = coverage_of(phase, rank->sample_hz);
    double off_seconds =
        MAX(PW_ROW(struct pw_phase, rank->phases, index)->seconds - phase->cpu_seconds,
            phase->held_seconds);
    sheet->worths[index] = (struct worth){
        coverage * phase->cpu_seconds / MAX((double)phase->samples, 1), coverage * scale};
    for (size_t i = 0; i < phase->use_count; i++)
        add_use(sheet, &phase->uses[i]);
    bool is_paused = pw_phase_is_paused(rank, index);
    add_no_code(sheet, index, is_paused ? PW_PAUSED_NAME : PW_NOT_SAMPLED,
                (1 - coverage) * phase->cpu_seconds, (1 - coverage) * scale * phase->busy_joules);
    add_no_code(sheet, index, is_paused ? PW_PAUSED_NAME : PW_OFF_CPU, off_seconds,
                scale * phase->held_joules);
}

/* Several of the rank's phases may be one to the user. */
static void add_phases(struct sheet *sheet)
{
    const struct pw_job_rank *rank =
        PW_ROW(struct pw_job_rank, sheet->job->ranks, sheet->rows->rank);
    const int *rows = sheet->rows->rank_phases, count = (int)sheet->own->rank->phases->len;
    g_autofree double *posted = g_new0(double, (size_t)rank->phase_count + 1);
    g_autofree bool *seen = g_new0(bool, (size_t)rank->phase_count + 1);
    for (int i = 0; i < count; i++)
        posted[rows[i] - rank->first_phase] +=
            sheet->own->phases[i].busy_joules + sheet->own->phases[i].held_joules;
    for (int i = 0; i < count; i++) {
        const struct pw_job_phase *phase = rank_phase_of(sheet, i);
        int at = rows[i] - rank->first_phase;
        double joules = MAX(phase->joules - phase->gpu_joules, 0);
        add_phase(sheet, i, posted[at] > 0 ? joules / posted[at] : 0);
        if (seen[at])
            continue;
        seen[at] = true;
        add_no_code(sheet, i, "(GPU)", 0, phase->gpu_joules);
        add_no_code(sheet, i, PW_OFF_CPU, 0, posted[at] > 0 ? 0 : joules);
    }
}

static void add_rank_functions(struct sheet *sheet)
{
    const GArray *shares = sheet->shares.job->phase_functions;
    g_autofree double *joules = g_new(double, shares->len + 1);
    for (guint i = 0; i < shares->len; i++)
        joules[i] = PW_ROW(struct pw_job_share, shares, i)->joules;
    g_autoptr(GArray) order = pw_largest(joules, shares->len, shares->len, -1);
    g_autoptr(pw_job) kept = pw_job_create();
    struct pw_catalogue pooled;
    pw_catalogue_init(&pooled, kept);
    for (guint i = 0; i < order->len; i++) {
        struct pw_job_share share = *PW_ROW(struct pw_job_share, shares, *PW_ROW(int, order, i));
        if (i >= MOST_RANK_FUNCTIONS)
            share.function = pw_no_code_row(&sheet->code->catalogue, "(other functions)");
        pw_add_phase_function(&pooled, &share);
    }
    PW_EACH (struct pw_job_share, share, kept->phase_functions) {
        share->rank = sheet->own->rank->rank;
        g_array_append_vals(sheet->job->rank_functions, share, 1);
    }
    pw_catalogue_clear(&pooled);
}

struct amount {
    double seconds, joules;
};

static struct amount amount_of(const struct sheet *sheet, const struct pw_hit *hit)
{
    const struct pw_function_use *use =
        pw_use_at(sheet->code, sheet->own, hit->phase, hit->address);
    const struct pw_phase_code *phase = &sheet->own->phases[hit->phase];
    double joules = use ? use->joules / (double)use->samples
                        : phase->busy_joules / MAX((double)phase->samples, 1);
    return (struct amount){(double)hit->samples * sheet->worths[hit->phase].sample_seconds,
                           (double)hit->samples * joules * sheet->worths[hit->phase].scale};
}

static int add_frames(struct sheet *sheet, int parent, int phase, int32_t address)
{
    guint count;
    const struct pw_job_place *places = pw_places_at(sheet->code, sheet->own, address, &count);
    for (guint i = 0; i < count; i++)
        parent = pw_add_frame(&sheet->code->catalogue,
                              &(struct pw_job_frame){parent, phase, places[i].function});
    return parent;
}

/* The frame that a caller last was, which holds for one phase. */
struct known_caller {
    int phase; /* plus 1 */
    int frame;
};

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than a stack */
static int frame_of_caller(struct sheet *sheet, struct known_caller *known, int row, int phase)
{
    if (row < 0)
        return -1;
    const struct pw_caller *caller = PW_ROW(struct pw_caller, sheet->own->rank->callers, row);
    if (known[row].phase != phase + 1)
        known[row] = (struct known_caller){
            phase + 1, add_frames(sheet, frame_of_caller(sheet, known, caller->parent, phase),
                                  phase, caller->address)};
    return known[row].frame;
}

static void add_stacks_and_lines(struct sheet *sheet)
{
    const struct pw_rank *rank = sheet->own->rank;
    g_autofree struct known_caller *known = g_new0(struct known_caller, rank->callers->len + 1);
    PW_EACH (const struct pw_hit, hit, rank->stack_hits) {
        struct amount amount = amount_of(sheet, hit);
        int phase = sheet->rows->job_phases[hit->phase];
        int row = add_frames(sheet, frame_of_caller(sheet, known, hit->caller, phase), phase,
                             hit->address);
        PW_ROW(struct pw_job_frame, sheet->job->frames, row)->seconds += amount.seconds;
        PW_ROW(struct pw_job_frame, sheet->job->frames, row)->joules += amount.joules;
        guint count;
        const struct pw_job_place *place =
            pw_places_at(sheet->code, sheet->own, hit->address, &count);
        place += count - 1;
        if (place->line > 0)
            pw_add_line(&sheet->code->catalogue,
                        &(struct pw_job_line){place->function, place->file, place->line,
                                              amount.seconds, amount.joules, ""});
        sheet->job->samples += hit->samples;
    }
}

/* By the outermost function, so that what is inlined into a region counts as that. */
static const struct pw_job_function *function_of(const struct sheet *sheet,
                                                 const struct pw_hit *hit)
{
    guint count;
    return PW_ROW(struct pw_job_function, sheet->job->functions,
                  pw_places_at(sheet->code, sheet->own, hit->address, &count)->function);
}

static bool is_openmp(const struct pw_job_function *function)
{
    return strcmp(function->kind, PW_OPENMP_RUNTIME) == 0 ||
           strcmp(function->kind, PW_PARALLEL_REGION) == 0;
}

/* libomp yields as it spins, and libc has no frame pointers to show who called. */
static bool is_spinning(const struct pw_job_thread *thread, const struct pw_job_function *function)
{
    return strcmp(function->kind, PW_OPENMP_RUNTIME) == 0 ||
           (thread->in_team && g_str_has_suffix(function->name, "sched_yield"));
}

static void add_thread_hit(const struct sheet *sheet, struct pw_job_thread *thread,
                           const struct pw_hit *hit, struct amount amount)
{
    thread->seconds += amount.seconds;
    thread->joules += amount.joules;
    if (hit->in_call) {
        thread->mpi_seconds += amount.seconds;
        thread->mpi_joules += amount.joules;
    } else if (is_spinning(thread, function_of(sheet, hit))) {
        thread->spin_seconds += amount.seconds;
        thread->spin_joules += amount.joules;
    }
}

static int by_tid(const void *left, const void *right)
{
    guint a = (guint)((const struct pw_job_thread *)left)->tid - 1; /* 0 comes last */
    guint b = (guint)((const struct pw_job_thread *)right)->tid - 1;
    return (a > b) - (a < b);
}

/* The threads of a phase get, together, what its functions did. */
static void add_threads(struct sheet *sheet)
{
    const struct pw_rank *rank = sheet->own->rank;
    g_autoptr(GArray) threads = PW_ARRAY_OF(struct pw_job_thread);
    g_autofree double *totals = g_new0(double, rank->phases->len + 1);
    PW_EACH (const struct pw_thread_name, thread, rank->threads)
        PW_APPEND(threads, struct pw_job_thread, rank->rank, thread->tid, thread->name);
    PW_EACH (const struct pw_hit, hit, rank->thread_hits) {
        totals[hit->phase] += amount_of(sheet, hit).joules;
        if (hit->thread >= 0 && is_openmp(function_of(sheet, hit)))
            PW_ROW(struct pw_job_thread, threads, hit->thread)->in_team = true;
    }
    PW_EACH (const struct pw_hit, hit, rank->thread_hits) {
        struct amount amount = amount_of(sheet, hit);
        double joules =
            sheet->own->phases[hit->phase].busy_joules * sheet->worths[hit->phase].scale;
        amount.joules *= totals[hit->phase] > 0 ? joules / totals[hit->phase] : 0;
        if (hit->thread >= 0)
            add_thread_hit(sheet, PW_ROW(struct pw_job_thread, threads, hit->thread), hit, amount);
    }
    g_array_sort(threads, by_tid);
    g_array_append_vals(sheet->job->threads, threads->data, threads->len);
}

static void add_rank(struct sheet sheet)
{
    const struct pw_rank *rank = sheet.own->rank;
    g_autoptr(pw_job) scratch = pw_job_create();
    g_autofree struct worth *worths = sheet.worths = g_new0(struct worth, rank->phases->len + 1);
    pw_catalogue_init(&sheet.shares, scratch);
    add_phases(&sheet);
    add_rank_functions(&sheet);
    add_stacks_and_lines(&sheet);
    add_threads(&sheet);
    pw_catalogue_clear(&sheet.shares);
    sheet.job->sample_hz = rank->sample_hz;
    sheet.job->lost_samples += rank->lost_samples;
}

void pw_book_functions(struct pw_code *code, const struct pw_rank_rows *rows)
{
    if (!code)
        return;
    struct pw_job *job = code->catalogue.job;
    guint count = job->functions->len;
    g_autofree double *variances = g_new0(double, count + 1);
    for (guint member = 0; member < code->ranks->len; member++)
        if (code->ranks->pdata[member])
            add_rank((struct sheet){code, job, code->ranks->pdata[member], &rows[member],
                                    .sampling_variances = variances});
    for (guint i = 0; i < count; i++) {
        struct pw_job_function *function = PW_ROW(struct pw_job_function, job->functions, i);
        function->joules_error = hypot(function->joules_error, Z_95 * sqrt(variances[i]));
    }
}
