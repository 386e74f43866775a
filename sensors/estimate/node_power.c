#include "sensors/estimate/node_power.h"

#include "common/priors.h"

#include <math.h>
#include <stdio.h>

const char *const pw_estimated_kinds[PW_ESTIMATED_KINDS] = {"package", "dram", "rest"};
const double pw_curve_loads[PW_CURVE_POINTS] = {0, 0.1, 0.5, 1};

/* docs/design/estimates.md gives the reason for each of these. */
static const double SECOND_THREAD_LOAD = 0.17;
static const double DRAM_WATTS_PER_GIB_AT_REST = 0.06, DRAM_WATTS_PER_GIB_AT_FULL_LOAD = 0.2;
static const double UNLISTED_RATING_ERROR = 0.44;
static const double MOST_GIB_PER_CPU_OF_A_PART = 8;
enum { LEAST_CORES_OF_A_SERVER = 4, FULL = PW_CURVE_POINTS - 1 };

struct pw_node_power pw_blank_power(const struct pw_hardware *hardware)
{
    return (struct pw_node_power){.core_count = hardware->core_count,
                                  .cpu_count = hardware->cpu_count,
                                  .second_thread = SECOND_THREAD_LOAD};
}

/* Every bar is as large as its figure. */
static struct pw_power_curve straight_guess(double rest_watts, double full_watts)
{
    struct pw_power_curve curve;
    for (int i = 0; i < PW_CURVE_POINTS; i++)
        curve.watts[i] = curve.error_watts[i] =
            rest_watts + (full_watts - rest_watts) * pw_curve_loads[i];
    return curve;
}

struct pw_node_power pw_power_by_cpu_time(const struct pw_hardware *hardware, double watts_per_cpu)
{
    struct pw_node_power power = pw_blank_power(hardware);
    power.second_thread = 1;
    power.curves[PW_ESTIMATED_PACKAGE] = straight_guess(0, watts_per_cpu * hardware->cpu_count);
    snprintf(power.basis, sizeof power.basis, "CPU time x %g W (--watts-per-cpu)", watts_per_cpu);
    return power;
}

/* The processor of which the node has all or a part. */
struct processor {
    const struct pw_cpu_family *family;
    double cores, watts;
    bool is_listed, is_partly_seen;
};

static struct processor processor_of(const struct pw_hardware *hardware)
{
    struct pw_cpu_rating rating = pw_rate_cpu(hardware);
    const struct pw_cpu_family *family = rating.family;
    double seen = (double)hardware->core_count / hardware->socket_count;
    if (rating.cores > 0)
        return (struct processor){family, rating.cores, rating.watts, true, seen < rating.cores};
    bool is_part = hardware->is_virtual || (*family->ids && seen < LEAST_CORES_OF_A_SERVER);
    double cores = is_part ? fmax(family->typical.cores, seen) : seen;
    double watts =
        family->typical.watts * pow(cores / family->typical.cores, family->typical.exponent);
    return (struct processor){family, cores, watts, false, seen < cores};
}

/* A part of a processor has neighbours that keep it awake, so there is no step out of rest. */
static double share_of_rating(const struct processor *processor, int point)
{
    const double *curve = processor->family->curve, *loads = pw_curve_loads;
    if (!processor->is_partly_seen)
        return curve[point];
    double slope = (curve[FULL] - curve[1]) / (loads[FULL] - loads[1]);
    return curve[1] + slope * (loads[point] - loads[1]);
}

/* The published load is a Java server's. Numerical code can drive any processor to its rating. */
static struct pw_power_curve package_curve(const struct processor *processor, int core_count)
{
    const struct pw_cpu_family *family = processor->family;
    double rated_watts = processor->watts * core_count / processor->cores;
    double low = family->spread.at_rest;
    double high = fmax(family->spread.at_full_load, 1 - family->curve[FULL]);
    struct pw_power_curve curve;
    for (int i = 0; i < PW_CURVE_POINTS; i++) {
        curve.watts[i] = rated_watts * share_of_rating(processor, i);
        double error_watts =
            hypot(rated_watts * (low + (high - low) * pw_curve_loads[i]),
                  processor->is_listed ? 0 : UNLISTED_RATING_ERROR * curve.watts[i]);
        curve.error_watts[i] = fmin(error_watts, curve.watts[i]);
    }
    return curve;
}

static void describe(const struct processor *processor, struct pw_node_power *power)
{
    char part[32] = "";
    if (processor->is_partly_seen)
        snprintf(part, sizeof part, "%d core%s of ", power->core_count,
                 power->core_count == 1 ? "" : "s");
    snprintf(power->basis, sizeof power->basis,
             "published curves, for %s%s%s processors of %.0f cores and %.0f W", part,
             processor->is_listed ? "" : "typical ", processor->family->name, processor->cores,
             processor->watts);
}

struct pw_node_power pw_power_by_model(const struct pw_hardware *hardware)
{
    struct processor processor = processor_of(hardware);
    struct pw_node_power power = pw_blank_power(hardware);
    double gib = (double)hardware->memory_bytes / (1 << 30);
    if (processor.is_partly_seen) /* a container may see all the memory of its host */
        gib = fmin(gib, MOST_GIB_PER_CPU_OF_A_PART * hardware->cpu_count);
    power.curves[PW_ESTIMATED_PACKAGE] = package_curve(&processor, hardware->core_count);
    power.curves[PW_ESTIMATED_DRAM] =
        straight_guess(gib * DRAM_WATTS_PER_GIB_AT_REST, gib * DRAM_WATTS_PER_GIB_AT_FULL_LOAD);
    power.mhz = hardware->base_mhz;
    power.most_mhz_factor = 1; /* a processor runs faster only while it has power to spare */
    describe(&processor, &power);
    return power;
}

double pw_load_of(const struct pw_node_power *power, double busy_share, double sibling_share)
{
    double first_share = (double)power->core_count / power->cpu_count;
    double second = fmax(busy_share - first_share, fmin(sibling_share, busy_share) / 2);
    second = isnan(sibling_share) ? fmax(busy_share - first_share, 0) : second;
    second = fmin(second, 1 - first_share);
    return fmax(busy_share - second + second * power->second_thread, 0) /
           (first_share + (1 - first_share) * power->second_thread);
}

/* Beyond full load, where the steps of the CPU clocks can put a short stretch, the line goes on. */
static double interpolate(const double *values, double load)
{
    const double *loads = pw_curve_loads;
    int i = 1;
    while (i < FULL && load > loads[i])
        i++;
    return values[i - 1] +
           (values[i] - values[i - 1]) * (load - loads[i - 1]) / (loads[i] - loads[i - 1]);
}

struct pw_estimated_watts pw_watts_at(const struct pw_node_power *power,
                                      enum pw_estimated_kind kind, double load, double mhz)
{
    const struct pw_power_curve *curve = &power->curves[kind];
    double watts = interpolate(curve->watts, load);
    double error_share = watts > 0 ? interpolate(curve->error_watts, load) / watts : 0;
    if (kind == PW_ESTIMATED_PACKAGE && mhz > 0 && power->mhz > 0) {
        double factor = fmin(pow(mhz / power->mhz, PW_FREQUENCY_EXPONENT), power->most_mhz_factor);
        watts = curve->watts[0] + factor * (watts - curve->watts[0]);
    }
    return (struct pw_estimated_watts){watts, error_share * watts};
}

double pw_watts_per_busy_cpu(const struct pw_node_power *power)
{
    return power->curves[PW_ESTIMATED_PACKAGE].watts[FULL] / power->cpu_count;
}
