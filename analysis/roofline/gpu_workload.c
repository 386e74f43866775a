/* The workload of the GPUs: one activity, since their gauges are too slow to tell phases apart. */
#include "analysis/roofline/workload.h"

#include "analysis/figures/totals.h"
#include "analysis/model/constants.h"

#include <math.h>

/* A GPU's voltage is at its lowest up to about this share of its highest clock, and rises steeply
 * from there. */
static const double LOWEST_VOLTAGE_SHARE = 0.72, GPU_EXPONENT = 2.5;
/* A GPU's meter includes its memory. */
static const double MEMORY_PATH_SHARE = 0.4;
/* Even kernels that exhaust memory slow a little with the clock. */
static const double MOST_EXPECTED_OFF_CORE = 0.98, MOST_CERTAIN_OFF_CORE = 0.8;
/* A GPU hides such kernels' arithmetic behind their loads, but still has to do it. */
static const double LEAST_WORKING_SHARE = 0.33;
/* Of the time. With less, a GPU's gauges tell little of its kernels. */
static const double LEAST_BUSY_SHARE = 0.05;
/* A multiple of the steps of NVIDIA's clocks. */
static const double STEP_MHZ = 60;

/* One GPU that the job has used. */
struct gpu {
    const struct pw_job_domain *domain;
    double mhz, most_mhz, busy_share, memory_share;
};

static const char *key_of(const char *node, const char *name, const char *quantity)
{
    return pw_intern_printf("%s %s%s", node, name, quantity);
}

static struct pw_job_gauge gauge_of(GHashTable *gauges, const struct pw_job_domain *domain,
                                    const char *quantity)
{
    const struct pw_job_gauge *gauge =
        g_hash_table_lookup(gauges, key_of(domain->node, domain->name, quantity));
    return gauge ? *gauge : (struct pw_job_gauge){.mean = NAN};
}

static GArray *used_gpus(const struct pw_job *job)
{
    GArray *gpus = PW_ARRAY_OF(struct gpu);
    g_autoptr(GHashTable) gauges = g_hash_table_new(NULL, NULL);
    PW_EACH (const struct pw_job_gauge, gauge, job->gauges)
        if (g_str_has_prefix(gauge->kind, "gpu-"))
            g_hash_table_insert(gauges, (void *)key_of(gauge->node, gauge->name, ""),
                                (void *)gauge);
    PW_EACH (const struct pw_job_domain, domain, job->domains) {
        if (!domain->in_total || domain->rank_count == 0 || strcmp(domain->kind, "gpu") != 0)
            continue;
        struct pw_job_gauge clock = gauge_of(gauges, domain, "-frequency");
        PW_APPEND(gpus, struct gpu, domain, clock.mean, clock.limit,
                  gauge_of(gauges, domain, "-compute").mean / 100,
                  gauge_of(gauges, domain, "-memory").mean / 100);
    }
    return gpus;
}

static double mean_mhz(const GArray *gpus)
{
    double mhz = 0;
    PW_EACH (const struct gpu, gpu, gpus)
        mhz += gpu->mhz / gpus->len;
    return mhz >= 100 && mhz <= 20000 ? mhz : NAN;
}

double pw_gpu_mhz_of(const struct pw_job *job)
{
    g_autoptr(GArray) gpus = used_gpus(job);
    return mean_mhz(gpus);
}

static double static_watts_of(const struct pw_job_domain *domain, double seconds)
{
    if (domain->intervals > 0)
        return domain->static_watts;
    double mean_watts = domain->joules / seconds;
    return fmin(GPU_STATIC_SHARE * fmax(domain->limit_watts, mean_watts), mean_watts);
}

/* While memory is idle, the cores set the pace. While it is busy either may: surely memory if it is
 * never idle, and surely the cores if it nearly always is. A smooth step joins those ends. */
static void set_paces(struct pw_workload_activity *busy)
{
    double use = busy->memory_use, memory_leads = use * use * (3 - 2 * use);
    busy->paces[PW_EXPECTED].off_core = fmin(use * memory_leads, MOST_EXPECTED_OFF_CORE);
    busy->paces[PW_LEAST_STRETCH].off_core = use;
    busy->paces[PW_MOST_STRETCH].off_core = MOST_CERTAIN_OFF_CORE * pow(use, 4);
}

bool pw_gpu_workload_of(const struct pw_job *job, struct pw_workload *workload)
{
    g_autoptr(GArray) gpus = used_gpus(job);
    double mhz = mean_mhz(gpus), limit_mhz = mhz, busiest_share = 0, memory_seconds = 0;
    struct pw_workload_activity busy = {.busy_share = 1, .is_long = true};
    *workload = (struct pw_workload){PW_ARRAY_OF(struct pw_workload_activity),
                                     job->seconds,
                                     pw_own_energy_of(job).joules,
                                     .device_count = (int)gpus->len,
                                     .lane_count = (int)gpus->len,
                                     .mhz = mhz,
                                     .most_mhz = mhz,
                                     .step_mhz = STEP_MHZ,
                                     .exponent = GPU_EXPONENT,
                                     .memory_path_share = MEMORY_PATH_SHARE,
                                     .least_working_share = LEAST_WORKING_SHARE};
    PW_EACH (const struct gpu, gpu, gpus) {
        double static_watts = static_watts_of(gpu->domain, job->seconds);
        workload->static_watts += static_watts / gpus->len;
        busy.dynamic_joules += fmax(gpu->domain->joules - static_watts * job->seconds, 0);
        busy.seconds += gpu->busy_share * job->seconds;
        memory_seconds += gpu->memory_share * job->seconds;
        busiest_share = fmax(busiest_share, gpu->busy_share);
        limit_mhz = fmax(limit_mhz, gpu->most_mhz);
    }
    workload->lowest_voltage_speed = LOWEST_VOLTAGE_SHARE * (isnan(mhz) ? 1 : limit_mhz / mhz);
    workload->knows_time =
        busiest_share >= LEAST_BUSY_SHARE && !isnan(busy.seconds + memory_seconds);
    if (!workload->knows_time)
        workload->missing = isnan(busy.seconds + memory_seconds)
                                ? "how busy the GPUs and their memory were, which their driver did "
                                  "not tell; pwrwrap-compare fits runs at three clocks"
                                : "work on the GPUs, which were idle nearly all the time";
    busy.memory_use = fmin(memory_seconds / busy.seconds, 1);
    set_paces(&busy);
    for (int at = 0; at < PW_CRITICAL_RANKS; at++)
        busy.critical_seconds[at] = fmin(busiest_share, 1) * job->seconds;
    g_array_append_val(workload->activities, busy);
    return gpus->len > 0 && job->seconds > 0;
}
