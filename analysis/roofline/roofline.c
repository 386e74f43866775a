#include "analysis/roofline/roofline.h"

#include "analysis/figures/figures.h"
#include "analysis/figures/wording.h"
#include "analysis/model/model.h"

#include <float.h>

/* Code is bound by a ceiling from this share of it on. Memory's is that of its slowest loop. */
static const double LEAST_BOUND_SHARE = 0.5;
/* Ceilings are a little off, but code that passes them all by more has miscounted its work. */
static const double NEAR_ROOF = 1.15, FAR_ABOVE_ROOF = 1.5;
/* Of some code's time, which its figures must cover; and of a phase, for a function to have its. */
static const double LEAST_COVERED_SHARE = 0.8, LEAST_SHARE_OF_PHASE = 0.9;
/* Of the computing time. A smaller phase's counts are mostly those of the phases around it. */
static const double LEAST_COUNTED_SHARE = 0.02;

/* Less CPU time than this is lost in the steps of its clock. */
static const double LEAST_CPU_SECONDS = 0.05;

enum { LEAST_SAMPLES = 100 }; /* of a function, for its time and counts to be good to a fifth */

struct spread {
    int ranks, nodes;
    const void *last_rank, *last_node;
};

/* Phases, added up. */
struct tally {
    double seconds, cpu_seconds, joules, gpu_joules, unseparated_joules;
    double amounts[PW_QUANTITIES];
    double declared_seconds[PW_QUANTITIES], counted_seconds[PW_QUANTITIES];
    bool has_own_counts; /* that were sampled, not fitted to phases */
    struct spread spread;
};

struct judge {
    const struct pw_job *job;
    struct pw_roof_basis basis; /* only with ceilings */
    const struct tally *whole;
    bool can_count, is_sampled[PW_QUANTITIES];
};

static void add_phase(struct tally *tally, const struct pw_job_phase *phase,
                      const struct pw_phase_work *work, const bool takes_declared[PW_QUANTITIES])
{
    tally->seconds += phase->seconds;
    tally->cpu_seconds += work->cpu_seconds;
    tally->joules += phase->package_joules + phase->dram_joules;
    tally->gpu_joules += phase->gpu_joules;
    tally->unseparated_joules += pw_is_separated(phase) ? 0 : phase->joules;
    for (int quantity = 0; quantity < PW_QUANTITIES; quantity++) {
        const struct pw_phase_amount *amount = &work->amounts[quantity];
        if (takes_declared[quantity] && !isnan(amount->declared)) {
            tally->amounts[quantity] += amount->declared;
            tally->declared_seconds[quantity] += phase->seconds;
        } else if (!isnan(amount->counted)) {
            tally->amounts[quantity] += amount->counted;
            tally->counted_seconds[quantity] += phase->seconds;
        }
    }
}

static int parent_of(const struct pw_job *job, int region)
{
    return region < 0 ? PW_UNDECLARED : PW_ROW(struct pw_job_region, job->regions, region)->parent;
}

/* tallies is by region, from -1 for the job. A region has no claim to what was declared around it.
 */
static void tally_regions(const struct pw_roofline *roofline, struct tally *tallies)
{
    const struct pw_job *job = roofline->job;
    for (guint i = 0; i < job->phases->len; i++) {
        const struct pw_job_phase *phase = PW_ROW(struct pw_job_phase, job->phases, i);
        const struct pw_phase_work *work = &roofline->phase_work[i];
        bool is_inside[PW_QUANTITIES] = {false};
        for (int at = phase->region; work->computes && at >= -1; at = parent_of(job, at)) {
            for (int quantity = 0; quantity < PW_QUANTITIES; quantity++)
                is_inside[quantity] |= work->amounts[quantity].declared_in == at;
            add_phase(&tallies[at], phase, work, is_inside);
        }
    }
}

static int by_node(const void *left, const void *right)
{
    return strcmp(((const struct pw_job_rank *)left)->node,
                  ((const struct pw_job_rank *)right)->node);
}

static void count_ranks(const struct pw_job *job, struct tally *tallies)
{
    g_autoptr(GArray) ranks = PW_ARRAY_OF(struct pw_job_rank);
    g_array_append_vals(ranks, job->ranks->data, job->ranks->len);
    g_array_sort(ranks, by_node);
    const struct pw_job_rank *first_on_node = NULL;
    PW_EACH (const struct pw_job_rank, rank, ranks) {
        first_on_node = first_on_node && by_node(first_on_node, rank) == 0 ? first_on_node : rank;
        for (int i = 0; i < rank->phase_count; i++) {
            for (int at = pw_rank_phase(job, rank, i)->region;
                 at >= -1 && tallies[at].spread.last_rank != rank; at = parent_of(job, at)) {
                struct spread *spread = &tallies[at].spread;
                spread->nodes += spread->last_node != first_on_node;
                *spread = (struct spread){spread->ranks + 1, spread->nodes, rank, first_on_node};
            }
        }
    }
}

static const char *how_to_get(const struct judge *judge, const struct pw_roofline_point *point)
{
    bool has_flops = point->sources[PW_FLOPS], has_bytes = point->sources[PW_BYTES];
    return pw_intern_printf("%s: %scall %s%s%s inside a region",
                            has_flops   ? "bytes"
                            : has_bytes ? "flops"
                                        : "flops and bytes",
                            judge->can_count ? "record with --events roofline, or " : "",
                            has_flops ? "" : "pwrwrap_work(\"flop\", n)",
                            has_flops || has_bytes ? "" : " and ",
                            has_bytes ? "" : "pwrwrap_work(\"byte\", n)");
}

static const char *how_to_get_for_function(const struct judge *judge)
{
    if (judge->job->function_counts->len > 0)
        return "100 samples of the function: run for longer, or raise --sample-rate";
    return pw_intern_printf("flops and bytes of its own: %sgive it a region, and call pwrwrap_work "
                            "there",
                            judge->can_count ? "record with --events roofline, or " : "");
}

static struct pw_roofline_point measure(const struct tally *tally)
{
    struct pw_roofline_point point = {.seconds = tally->seconds,
                                      .joules = tally->joules,
                                      .level = PW_MEMORY,
                                      .shares = {NAN, NAN},
                                      .share_of_roof = NAN,
                                      .share_of_energy_roof = NAN};
    double ranks_per_node = MAX(tally->spread.ranks, 1) / (double)MAX(tally->spread.nodes, 1);
    point.cores = ranks_per_node * fmax(tally->cpu_seconds / tally->seconds, 1);
    /* Time asleep, or in which another process had the core, says nothing of the code. */
    double busy_seconds = tally->cpu_seconds < LEAST_CPU_SECONDS
                              ? tally->seconds
                              : fmin(tally->seconds, tally->cpu_seconds);
    for (int quantity = 0; quantity < PW_QUANTITIES; quantity++) {
        double declared = tally->declared_seconds[quantity];
        double counted = tally->counted_seconds[quantity];
        bool is_known = declared + counted > LEAST_COVERED_SHARE * tally->seconds;
        const char *source = declared > 0 ? counted > 0 ? "both" : "declared" : "counted";
        point.sources[quantity] = is_known ? source : NULL;
        point.amounts[quantity] = is_known ? tally->amounts[quantity] : NAN;
        point.rates[quantity] = point.amounts[quantity] / busy_seconds * ranks_per_node;
    }
    return point;
}

/* Between two levels' bandwidths, a rate goes with the nearer. */
static enum pw_memory_level level_of(const struct pw_peaks *peaks, double bytes_per_second)
{
    enum pw_memory_level level = PW_MEMORY;
    for (int faster = PW_MEMORY - 1; faster >= 0; faster--) {
        double own = peaks->bytes_per_second[level], next = peaks->bytes_per_second[faster];
        if (next > own && bytes_per_second > fmax(NEAR_ROOF * own, sqrt(own * next)))
            level = (enum pw_memory_level)faster;
    }
    return level;
}

static void find_shares(const struct tally *tally, struct pw_roofline_point *point)
{
    const struct pw_peaks *peaks = &point->roofs.peaks;
    bool is_single = point->rates[PW_FLOPS] > NEAR_ROOF * peaks->flops_per_second &&
                     !isnan(peaks->single_flops_per_second);
    point->shares[PW_FLOPS] = point->rates[PW_FLOPS] / (is_single ? peaks->single_flops_per_second
                                                                  : peaks->flops_per_second);
    if (tally->declared_seconds[PW_BYTES] > 0) /* counters see only what comes from memory */
        point->level = level_of(peaks, point->rates[PW_BYTES]);
    point->shares[PW_BYTES] = point->rates[PW_BYTES] / peaks->bytes_per_second[point->level];
}

/* One quantity is enough to prove a bound, but it takes both to rule them out. */
static enum pw_bound bound_of(const struct pw_roofline_point *point)
{
    double memory = point->level == PW_MEMORY
                        ? point->rates[PW_BYTES] / point->roofs.peaks.slowest_bytes_per_second
                        : 0;
    double compute = point->shares[PW_FLOPS];
    if (memory >= LEAST_BOUND_SHARE && !(compute > memory))
        return PW_MEMORY_BOUND;
    if (compute >= LEAST_BOUND_SHARE)
        return PW_COMPUTE_BOUND;
    return isnan(compute + memory) ? PW_BOUND_UNKNOWN : PW_BOUND_BY_NEITHER;
}

static double share_of_energy_roof(const struct pw_roofline_point *point)
{
    double least_joules =
        fmax(point->amounts[PW_FLOPS] * point->roofs.joules_per_flop,
             point->amounts[PW_BYTES] * point->roofs.joules_per_byte[point->level]);
    return point->joules > 0 ? least_joules / point->joules : NAN;
}

/* Counters are read once a sample, and their rates in each phase come from a fit. */
static bool has_blurred_counts(const struct judge *judge, const struct tally *tally)
{
    double counted = fmax(tally->counted_seconds[PW_FLOPS], tally->counted_seconds[PW_BYTES]);
    double share = tally->seconds / judge->whole->seconds;
    bool is_mixed_up = strcmp(judge->job->model, PW_FITTED_MODEL) == 0 &&
                       tally->unseparated_joules > (tally->joules + tally->gpu_joules) / 2;
    return !tally->has_own_counts && counted > (1 - LEAST_COVERED_SHARE) * tally->seconds &&
           (share < LEAST_COUNTED_SHARE || (is_mixed_up && share < LEAST_COVERED_SHARE));
}

/* Gives the point its shares. Returns what keeps it from having them, or NULL. */
static const char *place(const struct judge *judge, const struct tally *tally,
                         struct pw_roofline_point *point)
{
    if (!pw_has_work(point))
        return how_to_get(judge, point);
    if (!judge->job->ceilings)
        return "the node's ceilings: measure them with pwrwrap-doctor --ceilings FILE, and give "
               "that file to pwrwrap-report --ceilings";
    if (tally->declared_seconds[PW_FLOPS] + tally->declared_seconds[PW_BYTES] > 0 &&
        tally->gpu_joules > tally->joules)
        return "ceilings of its GPU, which may have done that work; pwrwrap has only the CPUs'";
    point->cores = fmin(point->cores, judge->basis.cpu_count);
    if (!pw_roofs_for(&judge->basis, point->cores, &point->roofs))
        return pw_intern_printf("ceilings for %.0f CPUs, as these are of %d: give pwrwrap-doctor "
                                "--ceilings a whole node",
                                point->cores, judge->job->ceilings->cpu_count);
    find_shares(tally, point);
    return NULL;
}

static struct pw_roofline_point judge_tally(const struct judge *judge, const struct tally *tally)
{
    struct pw_roofline_point point = measure(tally);
    point.missing = place(judge, tally, &point);
    double share = fmax(point.shares[PW_FLOPS], point.shares[PW_BYTES]);
    if (point.missing)
        return point;
    if (share > FAR_ABOVE_ROOF && (point.level != PW_MEMORY || point.shares[PW_FLOPS] == share ||
                                   isnan(point.roofs.peaks.bytes_per_second[PW_L1])))
        point.missing = "figures that fit: its work is far above every ceiling, so check the "
                        "declared amounts, and measure the ceilings on an idle node";
    else if (has_blurred_counts(judge, tally))
        point.missing = "counts of its own, as it is too small or too regular to be told from "
                        "other phases: declare its work with pwrwrap_work";
    else if ((point.bound = bound_of(&point)) == PW_BOUND_UNKNOWN)
        point.missing = how_to_get(judge, &point);
    if (point.missing)
        return point;
    point.share_of_roof = share;
    if (strcmp(judge->job->energy_kind, "estimated") != 0)
        point.share_of_energy_roof = share_of_energy_roof(&point);
    return point;
}

static void judge_phases(const struct judge *judge, const struct tally *by_region,
                         struct pw_roofline *roofline)
{
    for (guint i = 0; i < judge->job->phases->len; i++) {
        const struct pw_job_phase *phase = PW_ROW(struct pw_job_phase, judge->job->phases, i);
        struct tally tally = {.spread = by_region[phase->region].spread};
        if (roofline->phase_work[i].computes)
            add_phase(&tally, phase, &roofline->phase_work[i], (const bool[]){true, true});
        roofline->phases[i] = measure(&tally);
        if (pw_has_work(&roofline->phases[i]))
            roofline->phases[i].missing = place(judge, &tally, &roofline->phases[i]);
    }
}

/* A function has the figures of those phases that it has nearly to itself. covered gets its own
 * time in them. */
static void tally_functions(const struct pw_roofline *roofline, const struct tally *by_region,
                            struct tally *tallies, double *covered_seconds)
{
    const struct pw_job *job = roofline->job;
    g_autofree double *sampled_seconds = g_new0(double, job->phases->len + 1);
    PW_EACH (const struct pw_job_share, share, job->phase_functions)
        if (strcmp(PW_ROW(struct pw_job_function, job->functions, share->function)->kind,
                   PW_NO_CODE) != 0)
            sampled_seconds[share->phase] += share->seconds;
    PW_EACH (const struct pw_job_share, share, job->phase_functions) {
        const struct pw_job_phase *phase = PW_ROW(struct pw_job_phase, job->phases, share->phase);
        const struct pw_phase_work *work = &roofline->phase_work[share->phase];
        if (!work->computes ||
            share->seconds < LEAST_SHARE_OF_PHASE * sampled_seconds[share->phase])
            continue;
        bool is_own[PW_QUANTITIES];
        for (int quantity = 0; quantity < PW_QUANTITIES; quantity++) {
            int at = work->amounts[quantity].declared_in;
            is_own[quantity] = at != PW_UNDECLARED &&
                               (at == phase->region ||
                                phase->seconds >= LEAST_SHARE_OF_PHASE * by_region[at].seconds);
        }
        struct tally *tally = &tallies[share->function];
        add_phase(tally, phase, work, is_own);
        if (by_region[phase->region].spread.ranks > tally->spread.ranks)
            tally->spread = by_region[phase->region].spread;
        covered_seconds[share->function] += share->seconds;
    }
}

/* By function, from the samples of the roofline's events. */
static double (*sampled_amounts(const struct pw_job *job))[PW_QUANTITIES]
{
    double(*amounts)[PW_QUANTITIES] = g_malloc0_n(job->functions->len + 1, sizeof *amounts);
    PW_EACH (const struct pw_job_function_count, count, job->function_counts)
        for (enum pw_quantity_of_work quantity = 0; quantity < PW_QUANTITIES; quantity++)
            if (pw_event_counts(count->event, quantity))
                amounts[count->function][quantity] += count->count;
    return amounts;
}

/* Its time is that of threads, which are taken to be as many as the job's computation has. */
static struct tally tally_samples(const struct judge *judge, const struct pw_job_function *function,
                                  const double amounts[PW_QUANTITIES])
{
    const struct tally *whole = judge->whole;
    struct tally tally = {.seconds =
                              function->seconds / fmax(whole->cpu_seconds / whole->seconds, 1),
                          .cpu_seconds = function->seconds,
                          .joules = function->joules * whole->joules /
                                    fmax(whole->joules + whole->gpu_joules, DBL_MIN),
                          .has_own_counts = true,
                          .spread = whole->spread};
    for (enum pw_quantity_of_work quantity = 0; quantity < PW_QUANTITIES; quantity++) {
        tally.amounts[quantity] = amounts[quantity];
        tally.counted_seconds[quantity] = judge->is_sampled[quantity] ? tally.seconds : 0;
    }
    return tally;
}

static void judge_functions(const struct judge *judge, const struct tally *by_region,
                            struct pw_roofline *roofline)
{
    const struct pw_job *job = judge->job;
    g_autofree struct tally *tallies = g_new0(struct tally, job->functions->len + 1);
    g_autofree double *covered_seconds = g_new0(double, job->functions->len + 1);
    double(*amounts)[PW_QUANTITIES] = sampled_amounts(job);
    tally_functions(roofline, by_region, tallies, covered_seconds);
    for (guint i = 0; i < job->functions->len; i++) {
        const struct pw_job_function *function = PW_ROW(struct pw_job_function, job->functions, i);
        struct tally *tally = &tallies[i];
        bool is_code = strcmp(function->kind, PW_NO_CODE) != 0;
        bool has_phases = covered_seconds[i] >= LEAST_COVERED_SHARE * function->seconds;
        bool has_samples = job->function_counts->len > 0 && function->samples >= LEAST_SAMPLES;
        bool is_declared =
            tally->declared_seconds[PW_FLOPS] + tally->declared_seconds[PW_BYTES] > 0;
        if (is_code && has_samples && !(has_phases && is_declared))
            *tally = tally_samples(judge, function, amounts[i]);
        else if (!is_code || !has_phases)
            *tally = (struct tally){.joules = function->joules};
        struct pw_roofline_point *point = &roofline->functions[i];
        *point = judge_tally(judge, tally);
        point->seconds = function->seconds;
        if (!pw_has_work(point))
            point->missing = how_to_get_for_function(judge);
    }
    g_free(amounts);
}

/* Where not even cycles could be counted, or these events were tried, asking for them is no use. */
static bool can_count(const struct pw_job *job)
{
    PW_EACH (const struct pw_event, event, job->events)
        if ((!event->counted && strcmp(event->name, "cycles") == 0) ||
            pw_event_counts(event->name, PW_FLOPS))
            return false;
    return true;
}

struct pw_roofline *pw_roofline_create(const struct pw_job *job)
{
    struct pw_roofline *roofline = g_new(struct pw_roofline, 1);
    *roofline =
        (struct pw_roofline){job, pw_phase_work_of(job),
                             .regions = g_new(struct pw_roofline_point, job->regions->len + 1),
                             .functions = g_new(struct pw_roofline_point, job->functions->len + 1),
                             .phases = g_new(struct pw_roofline_point, job->phases->len + 1)};
    g_autofree struct tally *tallies = g_new0(struct tally, job->regions->len + 1);
    struct tally *by_region = tallies + 1;
    struct judge judge = {job, .whole = tallies, .can_count = can_count(job)};
    if (job->ceilings)
        judge.basis = pw_roof_basis_of(job);
    PW_EACH (const struct pw_job_function_count, count, job->function_counts)
        for (enum pw_quantity_of_work quantity = 0; quantity < PW_QUANTITIES; quantity++)
            judge.is_sampled[quantity] |= pw_event_counts(count->event, quantity);
    tally_regions(roofline, by_region);
    if (job->work->len > 0 || pw_is_counted(job, PW_FLOPS) || pw_is_counted(job, PW_BYTES))
        count_ranks(job, by_region);
    roofline->whole = judge_tally(&judge, judge.whole);
    for (guint i = 0; i < job->regions->len; i++)
        roofline->regions[i] = judge_tally(&judge, &by_region[i]);
    judge_phases(&judge, by_region, roofline);
    judge_functions(&judge, by_region, roofline);
    return roofline;
}

void pw_roofline_destroy(struct pw_roofline *roofline)
{
    if (!roofline)
        return;
    g_free(roofline->phase_work);
    g_free(roofline->regions);
    g_free(roofline->functions);
    g_free(roofline->phases);
    g_free(roofline);
}

static void list_point(GArray *list, const char *kind, const char *name, int row,
                       const struct pw_roofline_point *point)
{
    if (point->seconds > 0)
        PW_APPEND(list, struct pw_named_point, point->joules, kind, g_intern_string(name), row,
                  point);
}

/* Empties `part`. */
static void move_sorted(GArray *part, GArray *list)
{
    pw_sort_falling(part, PW_JOULES_OF(pw_named_point));
    g_array_append_vals(list, part->data, part->len);
    g_array_set_size(part, 0);
}

GArray *pw_roofline_list(const struct pw_roofline *roofline)
{
    const struct pw_job *job = roofline->job;
    GArray *list = PW_ARRAY_OF(struct pw_named_point);
    g_autoptr(GArray) part = PW_ARRAY_OF(struct pw_named_point);
    list_point(list, "job", "(all computation)", -1, &roofline->whole);
    for (int i = 0; i < (int)job->regions->len; i++) {
        g_autofree char *path = pw_region_path_text(job->regions, i);
        list_point(part, "region", path, i, &roofline->regions[i]);
    }
    move_sorted(part, list);
    for (int i = 0; i < (int)job->functions->len; i++) {
        const struct pw_job_function *function = PW_ROW(struct pw_job_function, job->functions, i);
        if (strcmp(function->kind, PW_NO_CODE) != 0)
            list_point(part, "function", function->name, i, &roofline->functions[i]);
    }
    move_sorted(part, list);
    return list;
}

const char *pw_bound_name(enum pw_bound bound)
{
    static const char *const names[] = {NULL, "memory", "compute", "neither"};
    return names[bound];
}
