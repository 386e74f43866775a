#include "analysis/symbols/function_totals.h"

#include "analysis/symbols/call_tree.h"
#include "analysis/symbols/instructions.h"
#include "analysis/symbols/listing.h"
#include "common/largest.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_MODULES_NAMED = 5 };
static const double NOTEWORTHY_SHARE = 0.01, NOTEWORTHY_CUT_SHARE = 0.05, ROUNDING = 1e-9;
enum { LEAST_PRECISE_SAMPLES = 20 };
static const double LEAST_PRECISE_SHARE = 0.25; /* of as many as the clock's */

static void join_places(struct pw_function_index *index, const struct pw_job *node_job,
                        const int *functions)
{
    g_autofree int *modules = g_new(int, node_job->modules->len + 1);
    g_autoptr(GArray) places = PW_ARRAY_OF(struct pw_job_place);
    for (guint i = 0; i < node_job->modules->len; i++)
        modules[i] = pw_add_module(index, PW_ROW(struct pw_job_module, node_job->modules, i));
    g_array_append_vals(places, node_job->places->data, node_job->places->len);
    PW_EACH (struct pw_job_place, place, places) {
        place->module = modules[place->module];
        place->function = functions[place->function];
    }
    for (guint first = 0, count; first < places->len; first += count) {
        count = pw_count_places(node_job->places, first);
        pw_add_places(index, PW_ROW(struct pw_job_place, places, first), count);
    }
}

static void join_frames(struct pw_function_index *index, const struct pw_job *node_job,
                        const int *phases, const int *functions)
{
    g_autofree int *rows = g_new(int, node_job->frames->len + 1);
    for (guint i = 0; i < node_job->frames->len; i++) {
        const struct pw_job_frame *own = PW_ROW(struct pw_job_frame, node_job->frames, i);
        rows[i] =
            pw_add_frame(index, &(struct pw_job_frame){own->parent < 0 ? -1 : rows[own->parent],
                                                       phases[own->phase], functions[own->function],
                                                       own->seconds, own->joules});
    }
}

static struct pw_job_share moved(const struct pw_job_share *share, const int *phases,
                                 const int *functions)
{
    return (struct pw_job_share){share->rank, phases[share->phase], functions[share->function],
                                 share->seconds, share->joules};
}

void pw_note_precise(struct pw_job *job, const char *kind, const char *reason)
{
    job->precise_kind = *job->precise_kind ? job->precise_kind : kind;
    job->precise_reason = *job->precise_reason ? job->precise_reason : reason;
}

void pw_join_functions(struct pw_function_index *index, const struct pw_job *node_job,
                       const int *phases)
{
    struct pw_job *job = index->job;
    g_autofree int *functions = g_new(int, node_job->functions->len + 1);
    job->sample_hz = MAX(job->sample_hz, node_job->sample_hz);
    job->samples += node_job->samples;
    job->lost_samples += node_job->lost_samples;
    job->stacks += node_job->stacks;
    pw_note_precise(job, node_job->precise_kind, node_job->precise_reason);
    for (guint i = 0; i < node_job->functions->len; i++)
        functions[i] =
            pw_add_function(index, PW_ROW(struct pw_job_function, node_job->functions, i));
    join_places(index, node_job, functions);
    join_frames(index, node_job, phases, functions);
    PW_EACH (const struct pw_job_function_count, own, node_job->function_counts)
        pw_add_function_count(index, &(struct pw_job_function_count){functions[own->function],
                                                                     own->event, own->count});
    PW_EACH (const struct pw_job_share, own, node_job->phase_functions) {
        struct pw_job_share share = moved(own, phases, functions);
        pw_add_phase_function(index, &share);
    }
    PW_EACH (const struct pw_job_share, own, node_job->rank_functions) {
        struct pw_job_share share = moved(own, phases, functions);
        g_array_append_val(job->rank_functions, share);
    }
    g_array_append_vals(job->threads, node_job->threads->data, node_job->threads->len);
}

static void add_unsampled_ranks(struct pw_function_index *index)
{
    struct pw_job *job = index->job;
    g_autofree double *joules = g_new0(double, job->phases->len + 1);
    PW_EACH (const struct pw_job_share, share, job->phase_functions)
        joules[share->phase] += share->joules;
    for (int i = 0; i < (int)job->phases->len; i++) {
        double all = PW_ROW(struct pw_job_phase, job->phases, i)->joules;
        if (all - joules[i] > ROUNDING * all)
            pw_add_no_code(index,
                           &(struct pw_job_share){-1, i, pw_no_code_row(index, PW_NOT_SAMPLED), 0,
                                                  all - joules[i]});
    }
}

bool pw_is_precise(const struct pw_job_function *function, int64_t precise_samples)
{
    return precise_samples >= LEAST_PRECISE_SAMPLES &&
           (double)precise_samples >= LEAST_PRECISE_SHARE * (double)function->samples;
}

static void follow_precise_samples(struct pw_job *job)
{
    g_autofree struct pw_job_place *sums = g_new0(struct pw_job_place, job->functions->len + 1);
    PW_EACH (const struct pw_job_place, place, job->places)
        pw_add_place_figures(&sums[place->function], place);
    PW_EACH (struct pw_job_place, place, job->places) {
        const struct pw_job_place *sum = &sums[place->function];
        if (!pw_is_precise(PW_ROW(struct pw_job_function, job->functions, place->function),
                           sum->precise_samples))
            continue;
        double share = (double)place->precise_samples / (double)sum->precise_samples;
        place->seconds = share * sum->seconds;
        place->joules = share * sum->joules;
    }
}

static void add_lines(struct pw_function_index *index)
{
    PW_EACH (const struct pw_job_place, place, index->job->places)
        if (place->line > 0 && (place->seconds > 0 || place->joules > 0))
            pw_add_line(index, &(struct pw_job_line){place->function, place->file, place->line,
                                                     place->seconds, place->joules, ""});
}

static void add_callees(struct pw_job *job)
{
    g_autofree double *joules = pw_joules_with_callees(job, NULL);
    for (guint i = 0; i < job->functions->len; i++)
        PW_ROW(struct pw_job_function, job->functions, i)->total_joules = joules[i];
}

static double joules_in(const struct pw_job *job, const char *module)
{
    double joules = 0;
    PW_EACH (const struct pw_job_function, function, job->functions)
        joules += strcmp(function->module, module) == 0 ? function->joules : 0;
    return joules;
}

static void warn_of_cut_stacks(struct pw_job *job)
{
    double share = pw_joules_below(job, PW_CUT_STACK) / job->rank_joules;
    if (share > NOTEWORTHY_CUT_SHARE)
        pw_warn(job->warnings, "cut stacks",
                pw_intern_printf("%.0f%% of the ranks' energy is in stacks that are cut, so their "
                                 "outer functions lack it; flame graphs have it under " PW_CUT_STACK
                                 ". If the code has large local arrays or no unwind tables, build "
                                 "it with -fno-omit-frame-pointer",
                                 100 * share));
}

static void warn(struct pw_job *job)
{
    int named = 0;
    PW_EACH (const struct pw_job_module, module, job->modules)
        if (*module->problem &&
            joules_in(job, pw_file_name(module->path)) > NOTEWORTHY_SHARE * job->rank_joules &&
            named++ < MOST_MODULES_NAMED)
            pw_warn(job->warnings, pw_intern_printf("module %d", named),
                    pw_intern_printf("%s %s, so its code is given by offset; pwrwrap-merge "
                                     "--debug-dir takes a folder with a copy",
                                     module->path, module->problem));
    if ((double)job->lost_samples > NOTEWORTHY_SHARE * (double)job->samples)
        pw_warn(job->warnings, "lost samples",
                pw_intern_printf("%" PRId64 " of %" PRId64 " samples of code were lost; "
                                 "a lower --sample-rate or a shorter --interval may help",
                                 job->lost_samples, job->lost_samples + job->samples));
}

static int by_rank(const void *left, const void *right)
{
    return *(const int32_t *)left - *(const int32_t *)right;
}

void pw_close_functions(struct pw_function_index *index, struct pw_symbols *symbols)
{
    G_STATIC_ASSERT(offsetof(struct pw_job_share, rank) + offsetof(struct pw_job_thread, rank) ==
                    0);
    struct pw_job *job = index->job;
    if (job->sample_hz <= 0)
        return;
    add_unsampled_ranks(index);
    pw_lend_callers(job);
    add_callees(job);
    follow_precise_samples(job);
    add_lines(index);
    pw_list_instructions(index, symbols);
    g_array_sort(job->rank_functions, by_rank);
    g_array_sort(job->threads, by_rank);
    g_autoptr(GArray) largest = pw_functions_by_energy(job);
    pw_list_source(index, symbols, largest);
    warn(job);
    warn_of_cut_stacks(job);
}

GArray *pw_functions_by_energy(const struct pw_job *job)
{
    g_autofree double *joules = g_new(double, job->functions->len + 1);
    for (guint i = 0; i < job->functions->len; i++) {
        const struct pw_job_function *function = PW_ROW(struct pw_job_function, job->functions, i);
        joules[i] = function->joules > 0 || function->seconds > 0 ? function->joules : -1;
    }
    return pw_largest(joules, job->functions->len, job->functions->len, -1);
}
