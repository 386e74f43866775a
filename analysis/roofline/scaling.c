#include "analysis/roofline/scaling.h"

#include <math.h>

/* Even code that exhausts memory slows a little with the clock. */
static const double MOST_EXPECTED_OFF_CORE = 0.98, MOST_CERTAIN_OFF_CORE = 0.8;
/* Of the time in MPI: the most that is transfer, and not waiting for another rank's work. */
static const double MOST_TRANSFER_SHARE = 0.5;

/* One way in which things may be. All zero is the expected one. */
struct variant {
    int time_side;      /* as for pw_stretch */
    int transfer_side;  /* -1 if transfers ignore the clock, 1 if they follow it in full */
    double exponent;    /* added to the workload's */
    double dynamic;     /* the share by which dynamic energy is larger, and static smaller */
    double memory_path; /* added to the workload's share */
};

/* Each pair spans the 95% range of one cause, and the causes are independent. */
static const struct variant variants[][2] = {
    {{.time_side = -1}, {.time_side = 1}},           {{.transfer_side = -1}, {.transfer_side = 1}},
    {{.exponent = -0.6}, {.exponent = 0.6}},         {{.dynamic = -0.25}, {.dynamic = 0.25}},
    {{.memory_path = -0.25}, {.memory_path = 0.25}},
};

struct outcome {
    double seconds, joules;
};

struct pw_off_core pw_off_core_by_bandwidth(double share)
{
    return (struct pw_off_core){MOST_EXPECTED_OFF_CORE * share * share,
                                MOST_CERTAIN_OFF_CORE * pow(share, 4), share};
}

/* The core's time and memory's overlap in part, so they add as squares. */
double pw_stretch(const struct pw_workload_activity *activity, double speed, int side)
{
    const struct pw_off_core *range = &activity->off_core;
    double off_core = side == 0 ? range->expected : side < 0 ? range->most : range->least;
    off_core = fmin(fmax(off_core, 0), 1);
    return 1 + activity->busy_share * (sqrt(off_core + (1 - off_core) / (speed * speed)) - 1);
}

static double power_factor(const struct pw_workload *workload, double speed, double more_exponent)
{
    double knee = fmin(workload->lowest_voltage_speed, 1);
    return pow(fmax(speed, knee), workload->exponent + more_exponent - 1) * speed;
}

/* Its dynamic energy, if its busy time is that much longer. */
static double joules_at(const struct pw_workload *workload,
                        const struct pw_workload_activity *activity, double speed,
                        double busy_stretch, const struct variant *variant)
{
    double fixed_share =
        activity->memory_use * (workload->memory_path_share + variant->memory_path);
    return activity->dynamic_joules * (1 + variant->dynamic) *
           (fixed_share +
            (1 - fixed_share) * busy_stretch * power_factor(workload, speed, variant->exponent));
}

static double busy_stretch_of(const struct pw_workload_activity *activity, double stretch)
{
    return activity->busy_share > 0 ? 1 + (stretch - 1) / activity->busy_share : 1;
}

/* The job gains what its busiest rank gains. That rank's own waits are for others that are slower
 * at times, so they stretch as its work does. speeds is by activity. */
static double seconds_at(const struct pw_workload *workload, const double *speeds,
                         const struct variant *variant)
{
    double work[PW_CRITICAL_RANKS] = {0}, work_before = 0, waits = 0, slowed_waits = 0;
    PW_EACH (const struct pw_workload_activity, activity, workload->activities) {
        double speed = *speeds++, stretch = pw_stretch(activity, speed, variant->time_side);
        if (activity->is_wait) {
            waits += activity->critical_seconds[0];
            slowed_waits += activity->critical_seconds[0] / speed;
            continue;
        }
        work_before += activity->critical_seconds[0];
        for (int at = 0; at < PW_CRITICAL_RANKS; at++)
            work[at] += activity->critical_seconds[at] * stretch;
    }
    double most_work = 0;
    for (int at = 0; at < PW_CRITICAL_RANKS; at++)
        most_work = fmax(most_work, work[at]);
    double new_waits = work_before > 0 ? waits * work[0] / work_before : waits;
    if (variant->transfer_side)
        new_waits +=
            MOST_TRANSFER_SHARE * ((variant->transfer_side > 0 ? slowed_waits : waits) - new_waits);
    return workload->seconds + most_work - work_before + new_waits - waits;
}

/* All ranks last as long as the job, so waits take up what work leaves. */
static struct outcome predict(const struct pw_workload *workload, const double *speeds,
                              const struct variant *variant)
{
    double seconds = seconds_at(workload, speeds, variant);
    double spare_seconds = (seconds - workload->seconds) * workload->lane_count;
    double dynamic_before = 0, work_joules = 0, wait_joules = 0, wait_seconds = 0;
    PW_EACH (const struct pw_workload_activity, activity, workload->activities) {
        double speed = *speeds++, stretch = pw_stretch(activity, speed, variant->time_side);
        double joules =
            joules_at(workload, activity, speed, busy_stretch_of(activity, stretch), variant);
        dynamic_before += activity->dynamic_joules * (1 + variant->dynamic);
        spare_seconds -= activity->seconds * (stretch - 1);
        wait_seconds += activity->is_wait ? activity->seconds : 0;
        *(activity->is_wait ? &wait_joules : &work_joules) += joules;
    }
    if (wait_seconds > 0)
        wait_joules *= fmax(1 + spare_seconds / wait_seconds, 0);
    double static_joules = workload->joules - workload->fixed_joules - dynamic_before;
    return (struct outcome){seconds, static_joules * seconds / workload->seconds +
                                         workload->fixed_joules + work_joules + wait_joules};
}

/* A cap acts on a long activity alone, and on all the others together. */
static double watts_at(const struct pw_workload *workload, const struct pw_workload_activity *first,
                       guint count, double speed, const struct variant *variant)
{
    double joules = 0, joules_before = 0, seconds = 0, seconds_before = 0;
    for (const struct pw_workload_activity *activity = first; activity < first + count;
         activity++) {
        double stretch = pw_stretch(activity, speed, variant->time_side);
        if (count > 1 && activity->is_long)
            continue;
        joules += joules_at(workload, activity, speed, busy_stretch_of(activity, stretch), variant);
        joules_before += activity->dynamic_joules;
        seconds += activity->seconds * stretch;
        seconds_before += activity->seconds;
    }
    double lanes = (double)workload->lane_count / workload->device_count;
    return workload->static_watts +
           (seconds > 0
                ? lanes * (joules / seconds - variant->dynamic * joules_before / seconds_before)
                : 0);
}

static double speed_under_cap(const struct pw_workload *workload,
                              const struct pw_workload_activity *first, guint count,
                              double cap_watts, const struct variant *variant)
{
    double low = PW_LEAST_SPEED / 2, high = 1;
    if (watts_at(workload, first, count, high, variant) <= cap_watts)
        return high;
    while (high - low > 1e-4) {
        double middle = (low + high) / 2;
        *(watts_at(workload, first, count, middle, variant) > cap_watts ? &high : &low) = middle;
    }
    return low;
}

/* Either a speed for all activities, or a cap. Returns the mean speed in `setting`. */
static struct outcome try(const struct pw_workload *workload, struct pw_setting *setting,
                          const struct variant *variant)
{
    const struct pw_workload_activity *all = (const void *)workload->activities->data;
    guint count = workload->activities->len;
    g_autofree double *speeds = g_new0(double, count + 1);
    bool is_cap = !isnan(setting->cap_watts);
    double common = is_cap ? speed_under_cap(workload, all, count, setting->cap_watts, variant)
                           : setting->speed;
    double seconds = 0, cycles = 0;
    for (guint i = 0; i < count; i++) {
        speeds[i] = is_cap && all[i].is_long
                        ? speed_under_cap(workload, &all[i], 1, setting->cap_watts, variant)
                        : common;
        seconds += all[i].seconds;
        cycles += all[i].seconds * speeds[i];
    }
    setting->speed = is_cap && seconds > 0 ? cycles / seconds : common;
    return predict(workload, speeds, variant);
}

static struct pw_setting with_bars(const struct pw_workload *workload, struct pw_setting setting)
{
    struct outcome expected = try(workload, &setting, &(struct variant){0}), error = {0};
    for (size_t cause = 0; cause < G_N_ELEMENTS(variants); cause++) {
        struct outcome furthest = {0};
        for (int end = 0; end < 2; end++) {
            struct pw_setting copy = setting;
            struct outcome other = try(workload, &copy, &variants[cause][end]);
            furthest.seconds = fmax(furthest.seconds, fabs(other.seconds - expected.seconds));
            furthest.joules = fmax(furthest.joules, fabs(other.joules - expected.joules));
        }
        error = (struct outcome){hypot(error.seconds, furthest.seconds),
                                 hypot(error.joules, furthest.joules)};
    }
    if (setting.speed == 1 && isnan(setting.cap_watts)) /* the run itself, free of rounding */
        error = (struct outcome){0, 0};
    bool knows_power = !isnan(workload->static_watts);
    setting.mhz = setting.speed * workload->mhz;
    setting.seconds = expected.seconds;
    setting.seconds_error = error.seconds;
    setting.joules = knows_power ? expected.joules : NAN;
    setting.joules_error = knows_power ? error.joules : NAN;
    return setting;
}

struct pw_setting pw_at_speed(const struct pw_workload *workload, double speed)
{
    return with_bars(workload, (struct pw_setting){.speed = speed, .cap_watts = NAN});
}

bool pw_under_cap(const struct pw_workload *workload, double cap_watts, struct pw_setting *setting)
{
    *setting = with_bars(workload, (struct pw_setting){.cap_watts = cap_watts});
    return setting->speed >= PW_LEAST_SPEED;
}

double pw_peak_watts(const struct pw_workload *workload)
{
    const double least_share = 0.05; /* of the time, for a phase's power to be known */
    const struct pw_workload_activity *all = (const void *)workload->activities->data;
    const struct variant expected = {0};
    double watts = watts_at(workload, all, workload->activities->len, 1, &expected);
    PW_EACH (const struct pw_workload_activity, activity, workload->activities)
        if (activity->is_long &&
            activity->seconds >= least_share * workload->seconds * workload->lane_count)
            watts = fmax(watts, watts_at(workload, activity, 1, 1, &expected));
    return watts;
}

double pw_waiting_saving_joules(const struct pw_workload *workload)
{
    double joules = 0;
    PW_EACH (const struct pw_workload_activity, activity, workload->activities)
        joules += activity->is_wait ? activity->dynamic_joules : 0;
    return isnan(workload->static_watts) ? NAN
                                         : joules * (1 - power_factor(workload, PW_LEAST_SPEED, 0));
}
