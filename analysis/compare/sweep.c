#include "analysis/compare/sweep.h"

#include "analysis/compare/curve.h"
#include "analysis/figures/sorting.h"

#include <math.h>

enum { LEAST_SETTINGS = 3, MOST_STEPS = 24 };

/* Values that differ by less are one setting. No device is swept over a wider range. */
static const double LEAST_STEP = 0.03, WIDEST_RANGE = 8;
/* No bar is narrower: published fits to three clocks miss by about this share. */
static const double LEAST_ERROR_SHARE = 0.01;

/* What may have been swept. */
struct axis {
    enum pw_device device;
    bool is_cap;
};

struct sample {
    double value; /* MHz or W */
    double seconds, watts;
};

static bool is_one_of(const char *word, const char *words)
{
    return strstr(words, pw_intern_printf(" %s ", word));
}

/* As in "cpu-freq", "MHz" or "gpu_power_cap", but not "output-freq". */
static bool names_axis(const char *key, struct axis axis)
{
    g_autofree char *lower = g_ascii_strdown(key, -1);
    g_auto(GStrv) words = g_strsplit_set(lower, "-_. ", -1);
    bool has_quantity = false, has_gpu = false;
    for (char **word = words; *word; word++) {
        if (is_one_of(*word, axis.is_cap ? " cap powercap limit watts "
                                         : " freq frequency cpufreq clock khz mhz ghz "))
            has_quantity = true;
        else if (is_one_of(*word, " gpu sm "))
            has_gpu = true;
        else if (!is_one_of(*word, " cpu core package socket power max "))
            return false;
    }
    return has_quantity && has_gpu == (axis.device == PW_GPU);
}

/* No clock is near enough to the borders between GHz, MHz, kHz and Hz for its unit to be in doubt.
 */
static double value_of_tag(const char *text, struct axis axis)
{
    char *rest;
    double value = g_ascii_strtod(text, &rest);
    g_autofree char *unit = g_strstrip(g_ascii_strdown(rest, -1));
    if (rest == text || (*unit && !is_one_of(unit, axis.is_cap ? " w " : " hz khz mhz ghz ")))
        return NAN;
    if (!axis.is_cap)
        value *= value < 20 ? 1e3 : value < 2e4 ? 1 : value < 2e7 ? 1e-3 : 1e-6;
    return value >= (axis.is_cap ? 1 : 100) && value < 2e4 ? value : NAN;
}

/* What was asked for is what the user would ask for again, so a tag comes first. */
static double value_on(const struct pw_compared_run *run, struct axis axis, bool by_tag)
{
    if (!by_tag)
        return axis.is_cap ? run->cap_watts[axis.device] : run->mhz[axis.device];
    PW_EACH (const struct pw_tag, tag, run->tags)
        if (names_axis(tag->key, axis))
            return value_of_tag(tag->value, axis);
    return NAN;
}

static bool is_alike(const struct pw_compared_run *run, const struct pw_compared_run *model,
                     const GPtrArray *keys, struct axis axis)
{
    for (guint i = 0; i < keys->len; i++)
        if (!names_axis(keys->pdata[i], axis) &&
            g_strcmp0(pw_tag_of(run, keys->pdata[i]), pw_tag_of(model, keys->pdata[i])) != 0)
            return false;
    return run->complete && run->ranks == model->ranks && run->nodes == model->nodes &&
           run->metered == model->metered && run->seconds > 0 && run->joules.value > 0;
}

/* By rising value. NULL unless they make a sweep. */
static GArray *samples_on(const GPtrArray *runs, const struct pw_compared_run *model,
                          const GPtrArray *keys, struct axis axis, bool by_tag)
{
    g_autoptr(GArray) samples = PW_ARRAY_OF(struct sample);
    for (guint i = 0; i < runs->len; i++) {
        const struct pw_compared_run *run = runs->pdata[i];
        double value = value_on(run, axis, by_tag);
        if (value > 0 && is_alike(run, model, keys, axis))
            PW_APPEND(samples, struct sample, value, run->seconds,
                      run->joules.value / run->seconds);
    }
    pw_sort_rising(samples, offsetof(struct sample, value));
    int settings = 0;
    double last = 0;
    PW_EACH (const struct sample, sample, samples) {
        settings += sample->value > last * (1 + LEAST_STEP);
        last = sample->value;
    }
    return settings >= LEAST_SETTINGS &&
                   last < WIDEST_RANGE * PW_ROW(struct sample, samples, 0)->value
               ? g_steal_pointer(&samples)
               : NULL;
}

/* Time is a parabola in 1/x, and power one in x. Their logarithms, as parabolas in log x, fit about
 * as well, and how far that curve lies off is a part of the bar. */
static struct pw_figure fit_at(const GArray *samples, bool of_time, double value)
{
    g_autofree struct pw_point *plain = g_new(struct pw_point, samples->len);
    g_autofree struct pw_point *logarithms = g_new(struct pw_point, samples->len);
    for (guint i = 0; i < samples->len; i++) {
        const struct sample *sample = PW_ROW(struct sample, samples, i);
        double x = sample->value / value, y = of_time ? sample->seconds : sample->watts;
        plain[i] = (struct pw_point){(of_time ? 1 / x : x) - 1, y};
        logarithms[i] = (struct pw_point){log(x), log(y)};
    }
    struct pw_figure figure = pw_parabola_at(plain, samples->len, 0);
    double other = exp(pw_parabola_at(logarithms, samples->len, 0).value);
    return (struct pw_figure){figure.value, hypot(figure.error, figure.value - other)};
}

static struct pw_setting setting_at(const GArray *samples, struct axis axis, double value)
{
    struct pw_figure seconds = fit_at(samples, true, value), watts = fit_at(samples, false, value);
    double joules = seconds.value * watts.value;
    double time_share = seconds.error / seconds.value;
    return (struct pw_setting){
        axis.is_cap ? NAN : value,
        value / PW_ROW(struct sample, samples, samples->len - 1)->value,
        axis.is_cap ? value : NAN,
        seconds.value,
        seconds.value * fmax(time_share, LEAST_ERROR_SHARE),
        joules,
        joules * fmax(hypot(time_share, watts.error / watts.value), LEAST_ERROR_SHARE)};
}

/* From the highest setting down, in whole steps, and never beyond those that were run. */
static void add_curve(const GArray *samples, struct axis axis, struct pw_prediction *prediction)
{
    GArray *settings = axis.is_cap ? prediction->caps : prediction->clocks;
    double lowest = PW_ROW(struct sample, samples, 0)->value;
    double highest = PW_ROW(struct sample, samples, samples->len - 1)->value;
    double unit = axis.is_cap ? 5 : axis.device == PW_GPU ? 15 : 100;
    double step = unit * ceil((highest - lowest) / MOST_STEPS / unit);
    prediction->present = setting_at(samples, axis, highest);
    g_array_append_val(settings, prediction->present);
    for (int steps = (int)(0.995 * highest / step); steps * step >= 0.995 * lowest; steps--) {
        struct pw_setting setting = setting_at(samples, axis, steps * step);
        g_array_append_val(settings, setting);
    }
}

static struct pw_prediction *fit(const GArray *samples, struct axis axis, bool is_estimated,
                                 double slowdown_percent)
{
    struct pw_prediction *prediction = pw_prediction_create(axis.device, slowdown_percent);
    prediction->is_fitted = true;
    if (is_estimated)
        prediction->missing = "a meter, since an estimate cannot tell what a clock saves";
    else
        add_curve(samples, axis, prediction);
    pw_choose_setting(prediction);
    return prediction;
}

/* A cap moves the clock too, and a GPU's setting the CPU's clock, so those come first. */
struct pw_prediction *pw_fit_sweep(const GPtrArray *runs, const struct pw_compared_run *model,
                                   const GPtrArray *keys, double slowdown_percent)
{
    static const struct axis axes[] = {{PW_GPU, true}, {PW_CPU, true}, {PW_GPU}, {PW_CPU}};
    for (int by_tag = 1; by_tag >= 0; by_tag--) {
        for (size_t i = 0; i < G_N_ELEMENTS(axes); i++) {
            g_autoptr(GArray) samples = samples_on(runs, model, keys, axes[i], by_tag);
            if (samples)
                return fit(samples, axes[i], model->lacks_meter && axes[i].device == PW_CPU,
                           slowdown_percent);
        }
    }
    return NULL;
}
