/* The workload of the CPUs: an activity for each phase. */
#include "analysis/roofline/workload.h"

#include "analysis/figures/figures.h"
#include "analysis/figures/totals.h"
#include "analysis/model/constants.h"
#include "analysis/roofline/roofline.h"
#include "common/roofline_names.h"
#include "format/schema/numbering.h"

/* No access to memory holds a core for longer. About four are usually under way at once. */
static const double MISS_SECONDS = 120e-9, USUAL_OVERLAP = 4;
/* Stalls leave out some waiting for stores and prefetches, and include some that work could hide.
 */
static const double STALL_ERROR = 0.1;
/* A core that cannot exhaust memory alone is held back by its caches too, which follow the clock.
 */
static const double UNSATURATED_FACTOR = 0.7, LEAST_UNSATURATED_FACTOR = 0.3;
/* Traffic may be off by this share, against the loop with which the ceiling was measured. */
static const double TRAFFIC_ERROR = 0.04;
/* A phase is known if its range is no wider; the busiest rank may spend this share in others. */
static const double WIDEST_KNOWN_RANGE = 0.6, MOST_UNKNOWN_SHARE = 0.2;
/* RAPL keeps to a cap on average over about a second. */
static const double CAP_WINDOW_SECONDS = 1;
/* A clock that moves by less than this share is fixed, and could be raised by up to this factor. */
static const double MOST_FIXED_RANGE = 0.03, MOST_SPEED = 1.3;
/* About there the voltage reaches its floor; or at that share of a clock that is not known. */
static const double LOWEST_VOLTAGE_MHZ = 1300, LOWEST_VOLTAGE_SPEED = 0.5;
/* The last cache and the memory controllers. */
static const double MEMORY_PATH_SHARE = 0.25;
/* Of the static power: what the cores leak. The rest is the uncore's and the links'. */
static const double LEAKING_SHARE = 0.2;
/* The step out of idle, over the static power. The fit counts it as the busy CPUs', but no clock
 * changes it. A short run may show less, so it is at most the second share of the dynamic power. */
static const double WAKING_SHARE = 0.13, MOST_WAKING_OF_DYNAMIC = 0.25;
static const double CRITICAL_SPEEDS[PW_CRITICAL_RANKS] = {1, 0.85, 0.7, 0.5};

enum { LINE_BYTES = 64 };

/* Of a core's own time, the share in which it waits for memory. */
struct off_core {
    double expected, least, most;
};

static const struct off_core UNKNOWN = {0.25, 0, 1}, ELSEWHERE = {1, 1, 1};

/* From the lines that it has fetched. A loop usually uses all of a line, but may use just a word.
 */
static struct off_core off_core_by_misses(const struct pw_job *job,
                                          const struct pw_job_phase *phase,
                                          const struct pw_phase_work *work)
{
    const struct pw_phase_amount *bytes = &work->amounts[PW_BYTES];
    double counted = isnan(bytes->counted) ? pw_count_of(job, phase, "cache-misses")
                                           : bytes->counted / LINE_BYTES;
    double usual = isnan(counted) ? bytes->declared / LINE_BYTES : counted;
    double most = isnan(counted) ? bytes->declared / sizeof(double) : counted;
    if (isnan(usual) || !(work->cpu_seconds > 0))
        return UNKNOWN;
    double share_each = MISS_SECONDS / work->cpu_seconds;
    return (struct off_core){fmin(usual * share_each / USUAL_OVERLAP, UNKNOWN.expected), 0,
                             most * share_each};
}

/* NaN if unknown. */
static double memory_use_of(const struct pw_roofline_point *point)
{
    if (isnan(point->shares[PW_BYTES]))
        return NAN;
    return point->level == PW_MEMORY
               ? fmin(point->rates[PW_BYTES] / point->roofs.peaks.slowest_bytes_per_second, 1)
               : 0;
}

/* Where no stalls were counted. */
static struct off_core off_core_of(const struct pw_roofline *roofline, guint row)
{
    const struct pw_job *job = roofline->job;
    const struct pw_roofline_point *point = &roofline->phases[row];
    if (point->level != PW_MEMORY)
        return (struct off_core){0, 0, point->level == PW_L3 ? 0.5 : 0};
    struct off_core share = off_core_by_misses(job, PW_ROW(struct pw_job_phase, job->phases, row),
                                               &roofline->phase_work[row]);
    double use = memory_use_of(point);
    if (!(use > 0) || point->roofs.saturates_memory)
        return share;
    return (struct off_core){fmax(share.expected, UNSATURATED_FACTOR * use * use),
                             LEAST_UNSATURATED_FACTOR * pow(use, 4), fmax(share.most, use)};
}

static void set_paces(struct pw_memory_pace *paces, double use, const double core_shares[PW_SIDES],
                      struct off_core off_core)
{
    paces[PW_EXPECTED] = pw_memory_pace_of(use, core_shares[PW_EXPECTED], off_core.expected);
    paces[PW_LEAST_STRETCH] =
        pw_memory_pace_of(use * (1 + TRAFFIC_ERROR), core_shares[PW_LEAST_STRETCH], off_core.most);
    paces[PW_MOST_STRETCH] =
        pw_memory_pace_of(use * (1 - TRAFFIC_ERROR), core_shares[PW_MOST_STRETCH], off_core.least);
}

/* Stalls tell how long the cores work. Otherwise that lies between what their arithmetic needs at
 * its peak and all the time, and is expected at the geometric mean. */
static void find_paces(const struct pw_roofline *roofline, guint row, struct pw_memory_pace *paces)
{
    const struct pw_job *job = roofline->job;
    const struct pw_job_phase *phase = PW_ROW(struct pw_job_phase, job->phases, row);
    const struct pw_roofline_point *point = &roofline->phases[row];
    double use = point->roofs.saturates_memory ? fmax(memory_use_of(point), 0) : 0;
    double flops = fmax(point->shares[PW_FLOPS], 0);
    double stalls = pw_count_of(job, phase, PW_STALLS_EVENT) / pw_count_of(job, phase, "cycles");
    if (isfinite(stalls))
        set_paces(paces, use,
                  (double[]){fmax(1 - stalls, flops), fmax(1 - stalls - STALL_ERROR, flops),
                             fmax(1 - stalls, flops) + STALL_ERROR},
                  ELSEWHERE);
    else
        set_paces(paces, use, (double[]){sqrt(flops), flops, sqrt(flops)},
                  off_core_of(roofline, row));
}

static struct pw_workload_activity activity_of(const struct pw_roofline *roofline, guint row)
{
    const struct pw_job *job = roofline->job;
    const struct pw_job_phase *phase = PW_ROW(struct pw_job_phase, job->phases, row);
    double cpu_seconds = roofline->phase_work[row].cpu_seconds;
    enum pw_time_class time_class = pw_time_class_of(job->regions, phase);
    struct pw_workload_activity activity = {
        phase->seconds, phase->seconds > 0 ? fmin(cpu_seconds / phase->seconds, 1) : 0,
        .is_wait = time_class == PW_COMMUNICATING};
    if (time_class == PW_COMPUTING) {
        find_paces(roofline, row, activity.paces);
        activity.memory_use =
            fmax(memory_use_of(&roofline->phases[row]), activity.paces[PW_MOST_STRETCH].off_core);
        activity.is_long =
            phase->calls > 0 && phase->seconds >= CAP_WINDOW_SECONDS * (double)phase->calls;
    } else {
        bool is_elsewhere = time_class == PW_WAITING_FOR_GPU || activity.is_wait;
        set_paces(activity.paces, 0, (double[PW_SIDES]){0}, is_elsewhere ? ELSEWHERE : UNKNOWN);
    }
    activity.is_long |= time_class == PW_STARTING_MPI || time_class == PW_ENDING_MPI;
    return activity;
}

static struct pw_workload_activity *activity_in(const struct pw_workload *workload,
                                                GHashTable *rows, const struct pw_job_phase *phase)
{
    int row = pw_number_of(rows, phase->region, phase->call);
    return pw_is_row(workload->activities, row)
               ? PW_ROW(struct pw_workload_activity, workload->activities, row)
               : NULL;
}

static void find_critical_ranks(const struct pw_job *job, struct pw_workload *workload)
{
    g_autoptr(GHashTable) rows = pw_numbering_create();
    const struct pw_job_rank *busiest[PW_CRITICAL_RANKS] = {0};
    double most_seconds[PW_CRITICAL_RANKS] = {0};
    PW_EACH (const struct pw_job_phase, phase, job->phases)
        pw_number_of(rows, phase->region, phase->call);
    PW_EACH (const struct pw_job_rank, rank, job->ranks) {
        double seconds[PW_CRITICAL_RANKS] = {0};
        for (int i = 0; i < rank->phase_count; i++) {
            const struct pw_job_phase *phase = pw_rank_phase(job, rank, i);
            const struct pw_workload_activity *activity = activity_in(workload, rows, phase);
            for (int at = 0; activity && !activity->is_wait && at < PW_CRITICAL_RANKS; at++)
                seconds[at] +=
                    phase->seconds * pw_stretch(activity, CRITICAL_SPEEDS[at], PW_EXPECTED);
        }
        for (int at = 0; at < PW_CRITICAL_RANKS; at++) {
            busiest[at] = seconds[at] > most_seconds[at] ? rank : busiest[at];
            most_seconds[at] = fmax(most_seconds[at], seconds[at]);
        }
    }
    for (int at = 0; at < PW_CRITICAL_RANKS; at++) {
        for (int i = 0; busiest[at] && i < busiest[at]->phase_count; i++) {
            const struct pw_job_phase *phase = pw_rank_phase(job, busiest[at], i);
            struct pw_workload_activity *activity = activity_in(workload, rows, phase);
            if (activity)
                activity->critical_seconds[at] += phase->seconds;
        }
    }
}

/* The share of the busy time that follows a small change of the clock. */
static double clocked_share_of(struct pw_memory_pace pace)
{
    return (1 - pace.queueing) * (1 - pace.off_core);
}

/* Of the busy time of the busiest rank, or with `of_all` of all ranks, over their whole time. */
static double unknown_share(const struct pw_workload *workload, bool of_all)
{
    double seconds = 0, unknown_seconds = 0;
    PW_EACH (const struct pw_workload_activity, activity, workload->activities) {
        double own = of_all ? activity->seconds : activity->critical_seconds[0];
        seconds += activity->is_wait ? 0 : own;
        if (clocked_share_of(activity->paces[PW_MOST_STRETCH]) -
                clocked_share_of(activity->paces[PW_LEAST_STRETCH]) >
            WIDEST_KNOWN_RANGE)
            unknown_seconds += own * activity->busy_share;
    }
    return seconds > 0 ? unknown_seconds / seconds : 1;
}

/* NaN unless the waiting is known for most of the time in MPI. */
static double transfer_seconds_of(const struct pw_job *job, const struct pw_workload *workload)
{
    double mpi_seconds = 0, known_seconds = 0, wait_seconds = 0;
    PW_EACH (const struct pw_workload_activity, activity, workload->activities)
        mpi_seconds += activity->is_wait ? activity->seconds : 0;
    PW_EACH (const struct pw_job_site, site, job->sites) {
        known_seconds += site->has_wait ? site->seconds : 0;
        wait_seconds += site->has_wait ? site->wait_seconds : 0;
    }
    if (!(known_seconds > (1 - MOST_UNKNOWN_SHARE) * mpi_seconds))
        return NAN;
    return fmax(1 - wait_seconds / known_seconds, 0) * mpi_seconds / workload->lane_count;
}

/* Domains of one kind, added up. Power beyond the static is the ranks' and other processes'. */
struct domain_sum {
    int count;
    double static_watts, dynamic_joules;
    bool is_fitted;
};

static struct domain_sum sum_domains(const struct pw_job *job, const char *kind)
{
    struct domain_sum sum = {.is_fitted = true};
    double joules = 0, node_seconds = 0;
    PW_EACH (const struct pw_job_node, node, job->nodes)
        node_seconds += node->seconds / job->nodes->len;
    PW_EACH (const struct pw_job_domain, domain, job->domains) {
        if (!domain->in_total || domain->rank_count == 0 || strcmp(domain->kind, kind) != 0)
            continue;
        sum.count++;
        sum.is_fitted &= domain->intervals > 0;
        sum.static_watts += domain->static_watts;
        joules += domain->joules;
    }
    double used_joules = job->rank_joules + job->other_joules;
    if (sum.is_fitted && used_joules > 0)
        sum.dynamic_joules =
            fmax(joules - sum.static_watts * node_seconds, 0) * job->rank_joules / used_joules;
    return sum;
}

static struct domain_sum sum_packages(const struct pw_job *job)
{
    struct domain_sum sum = sum_domains(job, "package");
    if (!(job->seconds > 0))
        return sum;
    double waking_joules = fmin(WAKING_SHARE * sum.static_watts * job->seconds,
                                MOST_WAKING_OF_DYNAMIC * sum.dynamic_joules);
    sum.static_watts += waking_joules / job->seconds;
    sum.dynamic_joules -= waking_joules;
    return sum;
}

/* What phases have beyond the dynamic energy is static, and goes with the CPUs that they hold. */
static void add_energy(const struct pw_roofline *roofline, double dynamic_joules,
                       struct pw_workload *workload)
{
    const struct pw_job *job = roofline->job;
    const struct pw_job_phase *phases = (const void *)job->phases->data;
    double static_joules = -dynamic_joules, held_seconds = 0;
    for (guint i = 0; i < job->phases->len; i++) {
        static_joules += phases[i].package_joules;
        held_seconds += fmax(phases[i].seconds, roofline->phase_work[i].cpu_seconds);
    }
    for (guint i = 0; held_seconds > 0 && i < job->phases->len; i++) {
        double held_share =
            fmax(phases[i].seconds, roofline->phase_work[i].cpu_seconds) / held_seconds;
        PW_ROW(struct pw_workload_activity, workload->activities, i)->dynamic_joules =
            fmax(phases[i].package_joules - fmax(static_joules, 0) * held_share, 0);
    }
}

double pw_cpu_mhz_of(const struct pw_job *job)
{
    double cycles = 0, cpu_seconds = 0, integral = 0, seconds = 0;
    PW_EACH (const struct pw_job_phase, phase, job->phases) {
        double mhz = pw_level_of(job->levels, phase, "frequency");
        if (pw_time_class_of(job->regions, phase) != PW_COMPUTING)
            continue;
        cycles += pw_count_of(job, phase, "cycles");
        cpu_seconds += phase->cpu_seconds;
        integral += mhz > 0 ? mhz * phase->seconds : 0;
        seconds += mhz > 0 ? phase->seconds : 0;
    }
    double mhz = cycles > 0 && cpu_seconds > 0 ? cycles / cpu_seconds * 1e-6 : integral / seconds;
    return mhz >= 100 && mhz <= 20000 ? mhz : NAN;
}

/* A clock that the hardware chooses is as high as it can be. */
static double most_mhz_of(const struct pw_job *job, double mhz)
{
    double most_mhz = NAN;
    PW_EACH (const struct pw_job_gauge, gauge, job->gauges) {
        if (strcmp(gauge->kind, "frequency") != 0)
            continue;
        if (gauge->highest - gauge->lowest > MOST_FIXED_RANGE * gauge->mean)
            return mhz;
        most_mhz = fmin(most_mhz, gauge->limit);
    }
    return most_mhz > mhz ? fmin(most_mhz, MOST_SPEED * mhz) : mhz;
}

static const char *what_bounds_need(const struct pw_roofline *roofline, double share)
{
    const char *remedy = NULL;
    double most_seconds = 0;
    for (guint i = 0; i < roofline->job->phases->len; i++) {
        const struct pw_roofline_point *point = &roofline->phases[i];
        if (point->seconds > most_seconds && isnan(point->shares[PW_BYTES])) {
            remedy = point->missing ? point->missing : roofline->whole.missing;
            most_seconds = point->seconds;
        }
    }
    return pw_intern_printf("how far memory holds back %.0f%% of the time, which takes %s",
                            100 * share,
                            remedy ? remedy
                                   : "a count of stalls (--events roofline on Intel and Arm), or "
                                     "runs at three clocks for pwrwrap-compare");
}

bool pw_cpu_workload_of(const struct pw_job *job, struct pw_workload *workload)
{
    g_autoptr(pw_roofline) roofline = pw_roofline_create(job);
    struct domain_sum packages = sum_packages(job);
    bool knows_power = packages.count > 0 && packages.is_fitted;
    double mhz = pw_cpu_mhz_of(job);
    mhz = isnan(mhz) && job->ceilings ? job->ceilings->mhz : mhz;
    *workload = (struct pw_workload){
        PW_ARRAY_OF(struct pw_workload_activity),
        job->seconds,
        pw_own_energy_of(job).joules,
        NAN,
        sum_domains(job, "dram").dynamic_joules + sum_domains(job, "gpu").dynamic_joules,
        knows_power ? packages.static_watts / packages.count : NAN,
        LEAKING_SHARE,
        packages.count,
        (int)job->ranks->len,
        mhz,
        most_mhz_of(job, mhz),
        .step_mhz = 100,
        .exponent = PW_FREQUENCY_EXPONENT,
        .lowest_voltage_speed = isnan(mhz) ? LOWEST_VOLTAGE_SPEED : LOWEST_VOLTAGE_MHZ / mhz,
        .memory_path_share = MEMORY_PATH_SHARE};
    for (guint i = 0; i < job->phases->len; i++) {
        struct pw_workload_activity activity = activity_of(roofline, i);
        g_array_append_val(workload->activities, activity);
    }
    workload->transfer_seconds = transfer_seconds_of(job, workload);
    add_energy(roofline, packages.dynamic_joules, workload);
    double unknown = unknown_share(workload, true);
    if (unknown <= MOST_UNKNOWN_SHARE) {
        find_critical_ranks(job, workload);
        unknown = unknown_share(workload, false);
    }
    workload->knows_time = unknown <= MOST_UNKNOWN_SHARE;
    if (!workload->knows_time)
        workload->missing =
            pw_intern_printf("%s%s", what_bounds_need(roofline, unknown),
                             knows_power ? "" : "; energy also takes a meter of the packages");
    else if (!knows_power)
        workload->missing = "the packages' static and dynamic power, which takes a meter of them "
                            "(see pwrwrap-doctor) and a run of a second or more";
    return job->ranks->len > 0 && job->seconds > 0;
}
