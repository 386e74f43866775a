#include "analysis/roofline/scaling.h"

#include <math.h>

/* Cores that queue for one memory hardly delay each other until it is nearly exhausted. So their
 * own time and memory's add as powers, of about the square root of a socket's cores. */
static const double QUEUE_EXPONENT = 6;
/* Even code that exhausts memory slows a little, since its data passes the cores' caches. */
static const double LEAST_CLOCKED_SHARE = 0.02;
/* Of a working core's power: what it still draws while it waits for memory. */
static const double STALLED_POWER_SHARE = 0.5;
/* Of the time in MPI, where no waiting was measured: the most that is transfer. */
static const double MOST_TRANSFER_SHARE = 0.5;

/* One way in which things may be. All zero is the expected one. */
struct variant {
    enum pw_side time_side;
    int transfer_side;  /* -1 if transfers ignore the clock, 1 if they follow it in full */
    double exponent;    /* added to the workload's */
    double dynamic;     /* the share by which dynamic energy is larger, and static smaller */
    double memory_path; /* added to the workload's share */
};

/* Each pair spans the 95% range of one cause, and the causes are independent. */
static const struct variant variants[][2] = {
    {{.time_side = PW_LEAST_STRETCH}, {.time_side = PW_MOST_STRETCH}},
    {{.transfer_side = -1}, {.transfer_side = 1}},
    {{.exponent = -0.6}, {.exponent = 0.6}},
    {{.dynamic = -0.25}, {.dynamic = 0.25}},
    {{.memory_path = -0.25}, {.memory_path = 0.25}},
};

struct outcome {
    double seconds, joules;
};

struct pw_memory_pace pw_memory_pace_of(double memory_use, double core_share, double most_off_core)
{
    core_share = CLAMP(core_share, 0, 1);
    double queueing =
        fmin(pow(fmin(memory_use, 1), QUEUE_EXPONENT), 1 - pow(core_share, QUEUE_EXPONENT));
    double own_share = pow(1 - queueing, 1 / QUEUE_EXPONENT);
    double room = own_share > core_share ? 1 - core_share / own_share : 0;
    return (struct pw_memory_pace){queueing, fmin(most_off_core, room)};
}

/* A core's work and its waits for single lines overlap in part, so they add as squares. */
double pw_stretch(const struct pw_workload_activity *activity, double speed, enum pw_side side)
{
    struct pw_memory_pace pace = activity->paces[side];
    double own = sqrt(pace.off_core + (1 - pace.off_core) / (speed * speed));
    double busy =
        pow(pace.queueing + (1 - pace.queueing) * pow(own, QUEUE_EXPONENT), 1 / QUEUE_EXPONENT);
    return 1 + activity->busy_share *
                   (busy - 1 + LEAST_CLOCKED_SHARE * pace.queueing * (1 / speed - busy));
}

/* For the energy of a cycle, or of an operation: the square of the voltage. */
static double voltage_factor(const struct pw_workload *workload, double speed, double more_exponent)
{
    double knee = fmin(workload->lowest_voltage_speed, 1);
    return pow(fmax(speed, knee), workload->exponent + more_exponent - 1);
}

/* By how much one device's static power is less. */
static double unleaked_watts(const struct pw_workload *workload, double speed,
                             const struct variant *variant)
{
    return workload->static_watts * workload->leaking_share *
           (1 - voltage_factor(workload, speed, variant->exponent));
}

/* Of the cores' energy: what their operations take, which are as many at any clock. The rest goes
 * with the cycles, of which a slower core spends fewer on waiting. */
static double operations_share_of(const struct pw_workload *workload, struct pw_memory_pace pace)
{
    double working = pow(1 - pace.queueing, 1 / QUEUE_EXPONENT) * (1 - pace.off_core);
    double beyond_stalled =
        fmax(working, workload->least_working_share) * (1 - STALLED_POWER_SHARE);
    return beyond_stalled / (beyond_stalled + STALLED_POWER_SHARE);
}

/* Its dynamic energy, if its busy time is that much longer. */
static double joules_at(const struct pw_workload *workload,
                        const struct pw_workload_activity *activity, double speed,
                        double busy_stretch, const struct variant *variant)
{
    double fixed_share =
        activity->memory_use * (workload->memory_path_share + variant->memory_path);
    double operations = operations_share_of(workload, activity->paces[variant->time_side]);
    double cores = (operations + (1 - operations) * busy_stretch * speed) *
                   voltage_factor(workload, speed, variant->exponent);
    return activity->dynamic_joules * (1 + variant->dynamic) *
           (fixed_share + (1 - fixed_share) * cores);
}

static double busy_stretch_of(const struct pw_workload_activity *activity, double stretch)
{
    return activity->busy_share > 0 ? 1 + (stretch - 1) / activity->busy_share : 1;
}

/* By how much the busiest rank's time in MPI is longer. Its waits are for others that are slower at
 * times, so they stretch as its work does. Transfer is part software and part wire. */
static double mpi_stretch_of(double transfer_share, double work_stretch, double clock_stretch,
                             int side)
{
    if (isnan(transfer_share))
        transfer_share = side ? MOST_TRANSFER_SHARE : 0;
    double transfer_stretch = 1 + (clock_stretch - 1) * (side + 1) / 2;
    return work_stretch + fmin(transfer_share, 1) * (transfer_stretch - work_stretch);
}

/* The job gains what its busiest rank gains. speeds is by activity. */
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
    double new_waits = 0;
    if (waits > 0)
        new_waits = waits * mpi_stretch_of(workload->transfer_seconds / waits,
                                           work_before > 0 ? work[0] / work_before : 1,
                                           slowed_waits / waits, variant->transfer_side);
    return workload->seconds + most_work - work_before + new_waits - waits;
}

/* All ranks last as long as the job, so waits take up what work leaves. */
static struct outcome predict(const struct pw_workload *workload, const double *speeds,
                              double mean_speed, const struct variant *variant)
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
    static_joules -=
        unleaked_watts(workload, mean_speed, variant) * workload->device_count * workload->seconds;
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
    return workload->static_watts - unleaked_watts(workload, speed, variant) +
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
    return predict(workload, speeds, setting->speed, variant);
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
    double power_share = PW_LEAST_SPEED * voltage_factor(workload, PW_LEAST_SPEED, 0);
    return isnan(workload->static_watts) ? NAN : joules * (1 - power_share);
}
