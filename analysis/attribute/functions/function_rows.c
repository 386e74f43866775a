/* Turns the energy of a rank's functions into rows of the node's result. */
#include "analysis/attribute/functions/function_rows.h"

#include "analysis/attribute/functions/rank_functions.h"
#include "analysis/symbols/function_totals.h"
#include "common/largest.h"

#include <math.h>

enum { MOST_RANK_FUNCTIONS = 100 };
static const double CLOCK_TOLERANCE = 0.02; /* by which CPU time and samples may always differ */

static void add_no_code(struct pw_rank_functions *functions, int phase, const char *name,
                        double seconds, double joules)
{
    if (seconds <= 0 && joules <= 0)
        return;
    struct pw_job_share share = {-1, functions->rows->job_phases[phase],
                                 pw_no_code_row(&functions->code->function_index, name), seconds,
                                 joules};
    pw_add_no_code(&functions->code->function_index, &share);
    pw_add_phase_function(&functions->shares, &share);
}

/* The share of the phase's CPU time that its samples stand for: all, if chance explains the rest.
 */
static double coverage_of(const struct pw_phase_code *phase, double hz)
{
    double seen = (double)phase->samples, expected = phase->cpu_seconds * hz;
    if (seen == 0)
        return 0;
    return expected - seen > PW_Z_95 * sqrt(expected) + CLOCK_TOLERANCE * expected ? seen / expected
                                                                                   : 1;
}

static void add_use(struct pw_rank_functions *functions, const struct pw_function_use *use)
{
    const struct pw_sample_scale *per_sample = &functions->scales[use->phase];
    const struct pw_job_phase *phase = PW_ROW(struct pw_job_phase, functions->job->phases,
                                              functions->rows->job_phases[use->phase]);
    double samples = (double)use->samples;
    struct pw_job_share share = {-1, functions->rows->job_phases[use->phase], use->function,
                                 samples * per_sample->sample_seconds,
                                 use->joules * per_sample->scale};
    struct pw_job_function *function =
        PW_ROW(struct pw_job_function, functions->job->functions, use->function);
    function->samples += use->samples;
    function->fitted |= use->fitted;
    function->seconds += share.seconds;
    function->joules += share.joules;
    function->joules_error +=
        hypot(use->watts_error_joules * per_sample->scale,
              phase->joules > 0 ? share.joules * phase->joules_error / phase->joules : 0);
    function->sampling_variance +=
        pow(share.joules, 2) *
        (1 / samples - 1 / (double)functions->own->phases[use->phase].samples);
    pw_add_phase_function(&functions->code->function_index, &share);
    pw_add_phase_function(&functions->shares, &share);
}

/* scale takes in what the node drew beyond its sockets. */
static void add_phase(struct pw_rank_functions *functions, int index, double scale)
{
    const struct pw_rank *rank = functions->own->rank;
    const struct pw_phase_code *phase = &functions->own->phases[index];
    double coverage = coverage_of(phase, rank->sample_hz);
    double off_seconds =
        MAX(PW_ROW(struct pw_phase, rank->phases, index)->seconds - phase->cpu_seconds,
            phase->held_seconds);
    functions->scales[index] = (struct pw_sample_scale){
        coverage * phase->cpu_seconds / MAX((double)phase->samples, 1), coverage * scale};
    for (size_t i = 0; i < phase->use_count; i++)
        add_use(functions, &phase->uses[i]);
    bool is_paused = pw_phase_is_paused(rank, index);
    add_no_code(functions, index, is_paused ? PW_PAUSED_NAME : PW_NOT_SAMPLED,
                (1 - coverage) * phase->cpu_seconds, (1 - coverage) * scale * phase->busy_joules);
    add_no_code(functions, index, is_paused ? PW_PAUSED_NAME : PW_OFF_CPU, off_seconds,
                scale * phase->held_joules);
}

/* Several of the rank's phases may be one to the user. */
static void add_phases(struct pw_rank_functions *functions)
{
    const struct pw_job_rank *rank =
        PW_ROW(struct pw_job_rank, functions->job->ranks, functions->rows->rank);
    const int *rows = functions->rows->rank_phases, count = (int)functions->own->rank->phases->len;
    g_autofree double *split_joules = g_new0(double, (size_t)rank->phase_count + 1);
    g_autofree bool *seen = g_new0(bool, (size_t)rank->phase_count + 1);
    for (int i = 0; i < count; i++)
        split_joules[rows[i] - rank->first_phase] +=
            functions->own->phases[i].busy_joules + functions->own->phases[i].held_joules;
    for (int i = 0; i < count; i++) {
        const struct pw_job_phase *phase =
            PW_ROW(struct pw_job_phase, functions->job->rank_phases, rows[i]);
        int at = rows[i] - rank->first_phase;
        double joules = MAX(phase->joules - phase->gpu_joules, 0);
        add_phase(functions, i, split_joules[at] > 0 ? joules / split_joules[at] : 0);
        if (seen[at])
            continue;
        seen[at] = true;
        add_no_code(functions, i, "(GPU)", 0, phase->gpu_joules);
        add_no_code(functions, i, PW_OFF_CPU, 0, split_joules[at] > 0 ? 0 : joules);
    }
}

static void add_rank_functions(struct pw_rank_functions *functions)
{
    const GArray *shares = functions->shares.job->phase_functions;
    g_autofree double *joules = g_new(double, shares->len + 1);
    for (guint i = 0; i < shares->len; i++)
        joules[i] = PW_ROW(struct pw_job_share, shares, i)->joules;
    g_autoptr(GArray) order = pw_largest(joules, shares->len, shares->len, -1);
    g_autoptr(pw_job) kept = pw_job_create();
    struct pw_function_index pooled;
    pw_function_index_init(&pooled, kept);
    for (guint i = 0; i < order->len; i++) {
        struct pw_job_share share = *PW_ROW(struct pw_job_share, shares, *PW_ROW(int, order, i));
        if (i >= MOST_RANK_FUNCTIONS)
            share.function = pw_no_code_row(&functions->code->function_index, "(other functions)");
        pw_add_phase_function(&pooled, &share);
    }
    PW_EACH (struct pw_job_share, share, kept->phase_functions) {
        share->rank = functions->own->rank->rank;
        g_array_append_vals(functions->job->rank_functions, share, 1);
    }
    pw_function_index_clear(&pooled);
}

static void add_rank(struct pw_rank_functions functions)
{
    const struct pw_rank *rank = functions.own->rank;
    g_autoptr(pw_job) scratch = pw_job_create();
    g_autofree struct pw_sample_scale *scales = functions.scales =
        g_new0(struct pw_sample_scale, rank->phases->len + 1);
    pw_function_index_init(&functions.shares, scratch);
    add_phases(&functions);
    add_rank_functions(&functions);
    pw_add_stacks_and_places(&functions);
    pw_add_event_hits(&functions);
    pw_add_threads(&functions);
    pw_function_index_clear(&functions.shares);
    functions.job->sample_hz = rank->sample_hz;
    functions.job->lost_samples += rank->lost_samples;
    pw_note_precise(functions.job, rank->precise_kind, rank->precise_reason);
}

void pw_attribute_functions(struct pw_code *code, const struct pw_rank_rows *rows)
{
    if (!code)
        return;
    struct pw_job *job = code->function_index.job;
    for (guint rank_index = 0; rank_index < code->ranks->len; rank_index++)
        if (code->ranks->pdata[rank_index])
            add_rank((struct pw_rank_functions){code, job, code->ranks->pdata[rank_index],
                                                &rows[rank_index]});
    PW_EACH (struct pw_job_function, function, job->functions)
        function->joules_error =
            hypot(function->joules_error, PW_Z_95 * sqrt(function->sampling_variance));
}
