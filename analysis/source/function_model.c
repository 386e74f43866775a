#include "analysis/source/function_model.h"

#include "analysis/largest.h"
#include "analysis/source/code.h"
#include "common/clock.h"
#include "format/numbering.h"

#include <math.h>

enum { MAX_FUNCTIONS = 48, LEAST_SAMPLES = 50 };
static const double LEAST_SHARE = 0.005; /* of the socket's samples */
static const double MOST_SHARE = 0.98;   /* of its phase: beyond that, the two are one */

static const struct pw_phase_code *code_of_user(const struct pw_usage *usage, size_t user)
{
    const struct pw_user *found = pw_user_at(usage, user);
    const struct pw_rank_code *own = pw_code_of_rank(usage->code, found->member);
    return own && found->phase >= 0 ? &own->phases[found->phase] : NULL;
}

/* A function in a family, while they are being counted. */
struct candidate {
    int family, function;
    double samples;
    double followed, repeated; /* by another sample of that rank, and by one of its own */
};

struct census {
    GHashTable *numbers;
    GArray *candidates;
    double *family_samples, samples;
};

/* -1 if the sample is of nothing that could be fitted. */
static int count_sample(struct census *census, const struct pw_design *design,
                        const struct pw_usage *usage, const struct pw_sample *sample)
{
    const struct pw_rank_code *own = pw_code_of_rank(usage->code, sample->member);
    const struct pw_function_use *use =
        own ? pw_use_at(usage->code, own, sample->phase, sample->address) : NULL;
    if (!use || usage->first_user[sample->member] < 0)
        return -1;
    int family = design->family_of_user[usage->first_user[sample->member] + sample->phase];
    if (PW_ROW(struct pw_family, design->families, family)->unknown == PW_POOL_UNKNOWN)
        return -1;
    int number = pw_number_of(census->numbers, family, GINT_TO_POINTER(use->function));
    if (number == (int)census->candidates->len)
        PW_APPEND(census->candidates, struct candidate, family, use->function);
    PW_ROW(struct candidate, census->candidates, number)->samples++;
    census->family_samples[family]++;
    census->samples++;
    return number;
}

/* Leaves each sample's candidate in design->function_of_sample. */
static void take_census(struct census *census, struct pw_design *design,
                        const struct pw_usage *usage)
{
    const GArray *samples = usage->socket->intervals.samples;
    g_autofree int *latest = g_new0(int, usage->record->ranks->len); /* by member; plus 1 */
    for (guint i = 0; i < samples->len; i++) {
        const struct pw_sample *sample = PW_ROW(struct pw_sample, samples, i);
        int number = design->function_of_sample[i] = count_sample(census, design, usage, sample);
        if (number < 0)
            continue;
        if (latest[sample->member]) {
            struct candidate *before =
                PW_ROW(struct candidate, census->candidates, latest[sample->member] - 1);
            before->followed++;
            before->repeated += latest[sample->member] - 1 == number;
        }
        latest[sample->member] = number + 1;
    }
}

/* 1 if a sample of the function says nothing about the next, and 0 if the next is its own too. */
static double brevity_of(const struct candidate *candidate, const struct census *census)
{
    double by_chance = MIN(candidate->samples / census->samples, MOST_SHARE);
    return MIN((1 - candidate->repeated / MAX(candidate->followed, 1)) / (1 - by_chance), 1);
}

static void choose(const struct census *census, struct pw_design *design, guint sample_count)
{
    guint count = census->candidates->len;
    const struct candidate *candidates = (const void *)census->candidates->data;
    g_autofree double *sizes = g_new(double, count + 1);
    g_autofree int *rows = g_new0(int, count + 1); /* both plus 1 */
    for (guint i = 0; i < count; i++)
        sizes[i] = candidates[i].samples > MOST_SHARE * census->family_samples[candidates[i].family]
                       ? 0
                       : candidates[i].samples;
    g_autoptr(GArray) largest =
        pw_largest(sizes, count, MAX_FUNCTIONS, MAX(LEAST_SHARE * census->samples, LEAST_SAMPLES));
    PW_EACH (const int, number, largest) {
        const struct candidate *chosen = &candidates[*number];
        PW_APPEND(design->functions, struct pw_fitted_function, chosen->family, chosen->function,
                  design->unknown_count++,
                  PW_ROW(struct pw_family, design->families, chosen->family)->unknown,
                  brevity_of(chosen, census));
        rows[*number + 1] = (int)design->functions->len;
    }
    for (guint i = 0; i < sample_count; i++)
        design->function_of_sample[i] = rows[design->function_of_sample[i] + 1] - 1;
}

void pw_choose_functions(struct pw_design *design, const struct pw_usage *usage)
{
    guint sample_count = usage->socket->intervals.samples->len;
    if (!usage->code || sample_count == 0)
        return;
    g_autoptr(GHashTable) numbers = pw_numbering_create();
    g_autoptr(GArray) candidates = PW_ARRAY_OF(struct candidate);
    g_autofree double *family_samples = g_new0(double, design->families->len + 1);
    struct census census = {numbers, candidates, family_samples, 0};
    design->function_of_sample = g_new(int, sample_count);
    take_census(&census, design, usage);
    choose(&census, design, sample_count);
    PW_EACH_RANK (rank, usage->record)
        if (rank->sample_hz > 0)
            design->sample_seconds = 1 / rank->sample_hz;
}

/* A meter's reading is half an update old, on average. */
static int64_t meter_lag_ns(const struct pw_usage *usage)
{
    int64_t update_ns = 0;
    PW_EACH (const struct pw_domain, domain, usage->record->node.domains)
        if ((guint)domain->socket < usage->record->sockets->len &&
            usage->record->sockets->pdata[domain->socket] == usage->socket)
            update_ns = CLAMP(domain->update_ns, update_ns, PW_NS_PER_S);
    return update_ns / 2;
}

/* A sample stands for the time around it. Between two that differ, that puts the change halfway,
 * which is right on average, and so does not pull the functions' watts together. */
void pw_add_function_terms(const struct pw_design *design, const struct pw_usage *usage,
                           const struct pw_row *row, guint *cursor, GArray *terms)
{
    if (design->functions->len == 0)
        return;
    const GArray *samples = usage->socket->intervals.samples;
    int64_t lag_ns = meter_lag_ns(usage), reach_ns = llround(design->sample_seconds * 1e9 / 2);
    int64_t start_ns = row->start_ns - lag_ns, end_ns = row->end_ns - lag_ns;
    while (*cursor < samples->len &&
           PW_ROW(struct pw_sample, samples, *cursor)->ns <= start_ns - reach_ns)
        ++*cursor;
    double seconds[MAX_FUNCTIONS] = {0};
    for (guint i = *cursor; i < samples->len; i++) {
        int64_t ns = PW_ROW(struct pw_sample, samples, i)->ns;
        if (ns >= end_ns + reach_ns)
            break;
        if (design->function_of_sample[i] >= 0)
            seconds[design->function_of_sample[i]] +=
                pw_seconds(MIN(ns + reach_ns, end_ns) - MAX(ns - reach_ns, start_ns));
    }
    for (guint i = 0; i < design->functions->len; i++) {
        const struct pw_fitted_function *own =
            PW_ROW(struct pw_fitted_function, design->functions, i);
        if (seconds[i] <= 0)
            continue;
        PW_APPEND(terms, struct pw_term, own->unknown, seconds[i]);
        PW_APPEND(terms, struct pw_term, own->family_unknown, -seconds[i]);
    }
}

static const struct pw_fitted_function *find_fitted(const struct pw_design *design, int family,
                                                    int function)
{
    PW_EACH (const struct pw_fitted_function, fitted, design->functions)
        if (fitted->family == family && fitted->function == function)
            return fitted;
    return NULL;
}

void pw_price_functions(const struct pw_design *design, const struct pw_usage *usage,
                        const double *solution, size_t user, struct pw_model *model)
{
    const struct pw_phase_code *phase = code_of_user(usage, user);
    struct pw_doubt *doubt = &model->doubts[user];
    doubt->first_function = model->function_prices->len;
    if (!phase || design->functions->len == 0)
        return;
    /* What no sample has seen, such as time in the kernel, belongs to the rest. */
    double all_samples =
        MAX((double)phase->samples,
            pw_use_of(usage, usage->totals, user)[PW_RANK_CPU_S] / design->sample_seconds);
    for (const struct pw_function_use *use = phase->uses; use < phase->uses + phase->use_count;
         use++) {
        const struct pw_fitted_function *fitted =
            find_fitted(design, design->family_of_user[user], use->function);
        if (!fitted)
            continue;
        struct pw_function_price price = {*fitted, (double)use->samples / all_samples,
                                          solution[fitted->unknown] -
                                              solution[fitted->family_unknown]};
        model->cpu_watts[user] += price.share * price.extra_watts;
        g_array_append_val(model->function_prices, price);
        doubt->function_count++;
    }
    model->cpu_watts[user] = MAX(model->cpu_watts[user], 0);
}
