#include "analysis/roofline/prediction.h"

#include "analysis/figures/wording.h"

#include <math.h>

/* Between settings, as a share: where the clock is unknown, and for caps. */
static const double STEP_SHARE = 0.05;
/* A setting nearer than this share is the present one, and a smaller saving is none. */
static const double SAME_SETTING = 0.01, LEAST_SAVING = 0.005;

/* Below this share of its clock, one run vouches only for a setting whose time is sure. */
static const double LEAST_PLAIN_SPEED = 0.8;

enum { MOST_CAPS = 10 };

const char *const pw_device_names[PW_DEVICES] = {"cpu", "gpu"};

struct pw_prediction *pw_prediction_create(enum pw_device device, double slowdown_percent)
{
    struct pw_prediction *prediction = g_new(struct pw_prediction, 1);
    *prediction = (struct pw_prediction){device,
                                         .slowdown_percent = slowdown_percent,
                                         .present = {NAN, 1, NAN, NAN, 0, NAN, 0},
                                         .clocks = PW_ARRAY_OF(struct pw_setting),
                                         .caps = PW_ARRAY_OF(struct pw_setting),
                                         .waiting_joules = NAN};
    return prediction;
}

void pw_prediction_destroy(struct pw_prediction *prediction)
{
    if (!prediction)
        return;
    g_array_unref(prediction->clocks);
    g_array_unref(prediction->caps);
    g_free(prediction);
}

/* Whole steps of the clock, with the present one among them. */
static void add_clocks(const struct pw_workload *workload, GArray *clocks)
{
    double step = isnan(workload->mhz) ? STEP_SHARE : workload->step_mhz / workload->mhz;
    double most_speed = fmax(workload->most_mhz / workload->mhz, 1);
    bool has_present = false;
    for (int steps = (int)(most_speed / step + 1e-6); steps * step > PW_LEAST_SPEED - 1e-6;) {
        bool is_present = !has_present && steps * step < 1 + SAME_SETTING;
        double speed = is_present ? 1 : steps-- * step;
        if (!is_present && fabs(speed - 1) < SAME_SETTING)
            continue;
        struct pw_setting setting = pw_at_speed(workload, speed);
        g_array_append_val(clocks, setting);
        has_present |= is_present;
    }
}

static void add_caps(const struct pw_workload *workload, GArray *caps)
{
    double peak_watts = pw_peak_watts(workload);
    double step_watts = STEP_SHARE * peak_watts;
    step_watts = step_watts >= 4 ? 5 * round(step_watts / 5) : ceil(step_watts);
    double highest_watts = step_watts * floor((1 - SAME_SETTING) * peak_watts / step_watts);
    struct pw_setting setting;
    for (int i = 0; i < MOST_CAPS && highest_watts > i * step_watts &&
                    pw_under_cap(workload, highest_watts - i * step_watts, &setting);
         i++)
        g_array_append_val(caps, setting);
}

struct pw_prediction *pw_predict(const struct pw_job *job, enum pw_device device)
{
    struct pw_workload workload;
    bool exists = (device == PW_CPU ? pw_cpu_workload_of : pw_gpu_workload_of)(job, &workload);
    g_autoptr(GArray) activities = workload.activities;
    if (!exists)
        return NULL;
    struct pw_prediction *prediction = pw_prediction_create(
        device, job->slowdown_percent ? *job->slowdown_percent : PW_DEFAULT_SLOWDOWN_PERCENT);
    prediction->present.mhz = workload.mhz;
    prediction->present.seconds = workload.seconds;
    prediction->present.joules = workload.joules;
    prediction->missing = workload.missing;
    if (device == PW_CPU && job->mpi_seen)
        prediction->waiting_joules = pw_waiting_saving_joules(&workload);
    if (workload.knows_time)
        add_clocks(&workload, prediction->clocks);
    if (!workload.missing)
        add_caps(&workload, prediction->caps);
    pw_choose_setting(prediction);
    return prediction;
}

static bool is_within(const struct pw_prediction *prediction, const struct pw_setting *setting,
                      double percent, bool is_wary)
{
    double most_seconds = prediction->present.seconds * (1 + percent / 100) * (1 + 1e-9);
    if (!is_wary || setting->speed > LEAST_PLAIN_SPEED - 1e-6)
        return setting->seconds <= most_seconds;
    return isfinite(percent) && setting->seconds + setting->seconds_error <= most_seconds;
}

/* NULL unless one of them takes less than the present setting. */
static const struct pw_setting *least_energy(const struct pw_prediction *prediction,
                                             const GArray *settings, double percent, bool is_wary)
{
    const struct pw_setting *best = NULL, *present = &prediction->present;
    PW_EACH (const struct pw_setting, setting, settings)
        if (is_within(prediction, setting, percent, is_wary) &&
            setting->joules < (best ? best->joules : (1 - LEAST_SAVING) * present->joules))
            best = setting;
    return best;
}

/* Users can set clocks but seldom caps, so a cap is the best only where there are no clocks. */
void pw_choose_setting(struct pw_prediction *prediction)
{
    if (prediction->missing)
        return;
    const GArray *settings = prediction->clocks->len ? prediction->clocks : prediction->caps;
    double percent = prediction->slowdown_percent;
    bool is_wary = !prediction->is_fitted;
    prediction->best = least_energy(prediction, settings, percent, is_wary);
    prediction->best_cap = least_energy(prediction, prediction->caps, percent, is_wary);
    prediction->cheapest = least_energy(prediction, settings, INFINITY, is_wary);
    prediction->needs_sweep =
        prediction->best && prediction->best != least_energy(prediction, settings, percent, false);
    if (prediction->best)
        prediction->advice = prediction->best->speed < 1 ? PW_SLOW_DOWN : PW_RACE;
    else
        prediction->advice = prediction->cheapest ? PW_TOO_SLOW : PW_RACE;
}

const char *pw_advice_name(enum pw_advice advice)
{
    static const char *const names[] = {NULL, "lower", "too-slow", "race"};
    return names[advice];
}

const char *pw_setting_text(const struct pw_setting *setting)
{
    if (!isnan(setting->cap_watts))
        return pw_intern_printf("a cap of %.0f W", setting->cap_watts);
    return isnan(setting->mhz) ? pw_intern_printf("%.0f%% of the clock", 100 * setting->speed)
                               : pw_si(setting->mhz * 1e6, "Hz");
}

const char *pw_slurm_option(const struct pw_prediction *prediction,
                            const struct pw_setting *setting)
{
    if (!setting || isnan(setting->mhz) || !isnan(setting->cap_watts))
        return NULL;
    return prediction->device == PW_GPU
               ? pw_intern_printf("--gpu-freq=%.0f", setting->mhz)
               : pw_intern_printf("--cpu-freq=%.0f", 1000 * round(setting->mhz));
}

const char *pw_saving_text(const struct pw_prediction *prediction, const struct pw_setting *setting)
{
    const struct pw_setting *present = &prediction->present;
    double time_percent = pw_percent(setting->seconds, present->seconds) - 100;
    return pw_intern_printf(
        "%s would save %.1f%% +- %.1f points of the energy, in %.1f%% +- %.1f points %s time",
        pw_setting_text(setting), 100 - pw_percent(setting->joules, present->joules),
        pw_percent(setting->joules_error, present->joules), fabs(time_percent),
        pw_percent(setting->seconds_error, present->seconds), time_percent < 0 ? "less" : "more");
}

static const char *offer(const struct pw_prediction *prediction, const struct pw_setting *setting)
{
    const char *option = pw_slurm_option(prediction, setting);
    return pw_intern_printf("%s%s%s%s", pw_saving_text(prediction, setting),
                            option ? " (srun " : "", option ? option : "", option ? ")" : "");
}

const char *pw_advice_text(const struct pw_prediction *prediction)
{
    switch (prediction->advice) {
    case PW_SLOW_DOWN:
        return pw_intern_printf("%s%s", offer(prediction, prediction->best),
                                prediction->needs_sweep ? "; " PW_SWEEP_HINT : "");
    case PW_TOO_SLOW:
        return pw_intern_printf("no saving within %g%% more time (--slowdown), but %s",
                                prediction->slowdown_percent,
                                offer(prediction, prediction->cheapest));
    case PW_RACE:
        return pw_intern_printf("racing to the end is cheapest: %s",
                                prediction->best ? offer(prediction, prediction->best)
                                                 : "no slower setting would save energy");
    default:
        return pw_intern_printf("no advice, for want of %s", prediction->missing);
    }
}
