#include "analysis/report/text/settings.h"

#include "analysis/figures/wording.h"
#include "analysis/figures/work.h"
#include "analysis/report/text/sections.h"
#include "analysis/report/text/terminal.h"

#include <math.h>

#define LAYOUT "%-21s %8s %8s %7s %8s %8s %7s%s\n"

static const char *change_text(double value, double before)
{
    return isnan(value) || fabs(value - before) < 1e-9 * before
               ? "-"
               : pw_percent_change(pw_percent(value, before) - 100);
}

static const char *joules_text(double joules)
{
    return joules > 0 ? pw_small_si(joules, "J") : "-";
}

static void add_setting(const struct pw_prediction *prediction, const struct pw_setting *setting,
                        GString *out)
{
    const struct pw_setting *present = &prediction->present;
    bool is_best = pw_is_best(prediction, setting);
    PRINT(LAYOUT, pw_setting_text(setting), pw_small_duration(setting->seconds),
          setting->seconds_error > 0 ? pw_small_duration(setting->seconds_error) : "-",
          change_text(setting->seconds, present->seconds), joules_text(setting->joules),
          joules_text(setting->joules_error), change_text(setting->joules, present->joules),
          is_best                 ? " best"
          : setting->speed != 1   ? ""
          : prediction->is_fitted ? " base"
                                  : " now");
}

/* Evenly spaced, if there is no room for all. */
static void add_settings(const struct pw_prediction *prediction, const GArray *settings, guint top,
                         GString *out)
{
    guint stride = (settings->len + top - 1) / top;
    for (guint i = 0; i < settings->len; i++) {
        const struct pw_setting *setting = PW_ROW(struct pw_setting, settings, i);
        if (i % stride == 0 || setting->speed == 1 || pw_is_best(prediction, setting))
            add_setting(prediction, setting, out);
    }
}

void pw_text_settings(const struct pw_prediction *prediction, guint top, GString *out)
{
    const char *device = prediction->device == PW_GPU ? "GPU" : "CPU";
    guint share = MAX(prediction->clocks->len && prediction->caps->len ? top / 2 : top, 1);
    g_string_append_c(out, '\n');
    if (prediction->clocks->len + prediction->caps->len > 0)
        PRINT(LAYOUT,
              pw_intern_printf("%s, %s", device,
                               prediction->is_fitted ? "fitted to runs" : "as predicted"),
              "Time", PW_BAR_HEADING, "Change", "Energy", PW_BAR_HEADING, "Change", "");
    add_settings(prediction, prediction->clocks, share, out);
    add_settings(prediction, prediction->caps, share, out);
    pw_add_labelled(out, device, PW_ANY_LINES, "%s", pw_advice_text(prediction));
    if (prediction->waiting_joules >= 0.01 * prediction->present.joules)
        pw_add_labelled(out, "In MPI", PW_ANY_LINES,
                        "half the clock during MPI calls alone, as EAR or COUNTDOWN set it, would "
                        "save up to %s (%.0f%%)",
                        pw_si(prediction->waiting_joules, "J"),
                        pw_percent(prediction->waiting_joules, prediction->present.joules));
}
