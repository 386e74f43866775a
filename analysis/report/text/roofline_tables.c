/* The text report's roofline, and its table of other clocks and caps. */
#include "analysis/figures/wording.h"
#include "analysis/report/text/sections.h"
#include "analysis/report/text/settings.h"
#include "analysis/report/text/terminal.h"
#include "analysis/roofline/roofline.h"

enum { NAME_COLUMNS = 22, MOST_REASONS = 3 };

/* In at most 7 columns. */
static const char *figure(double value)
{
    if (!isfinite(value))
        return "-";
    return pw_intern_printf(value >= 1e7 || (value > 0 && value < 1e-3) ? "%.0e"
                            : value >= 99.5                             ? "%.0f"
                                                                        : "%.3g",
                            value);
}

static const char *share_text(double share)
{
    return isfinite(share) ? pw_intern_printf("%.0f%%", fmin(100 * share, 999)) : "-";
}

static void add_point(const struct pw_named_point *named, GString *out)
{
    const struct pw_roofline_point *point = named->point;
    const char *bound = point->bound ? pw_bound_name(point->bound) : "?";
    if (point->bound == PW_BOUND_BY_NEITHER && point->level != PW_MEMORY)
        bound = pw_intern_printf("in L%d", point->level + 1);
    PRINT("%s %7s %7s %7s %8s  %-7s %5s %9s\n",
          (strcmp(named->kind, "function") == 0 ? pw_fitted_function : pw_fitted)(named->name,
                                                                                  NAME_COLUMNS),
          figure(pw_flops_per_byte(point)), figure(point->rates[PW_FLOPS] * 1e-9),
          figure(point->rates[PW_BYTES] * 1e-9), pw_si(point->joules, "J"), bound,
          share_text(point->share_of_roof), share_text(point->share_of_energy_roof));
}

static void add_heading(const char *title, GString *out)
{
    PRINT("\n%-*s %7s %7s %7s %8s  %-7s %5s %9s\n", NAME_COLUMNS, title, "flop/B", "Gflop/s",
          "GB/s", "Energy", "Bound", "Roof", "In energy");
}

/* Adds those of a kind, and notes what they lack. */
static void add_points(const GArray *points, const char *kind, guint top, GPtrArray *reasons,
                       GString *out)
{
    guint count = 0;
    PW_EACH (const struct pw_named_point, named, points) {
        const char *missing = named->point->missing;
        if (strcmp(named->kind, kind) != 0 || count++ >= top)
            continue;
        add_point(named, out);
        if (missing && reasons->len < MOST_REASONS && !g_ptr_array_find(reasons, missing, NULL))
            g_ptr_array_add(reasons, (void *)missing);
    }
    pw_text_rest(count, top, out);
}

static bool has_any_work(const GArray *points, const char *kind)
{
    PW_EACH (const struct pw_named_point, named, points)
        if (pw_has_work(named->point) && (!kind || strcmp(named->kind, kind) == 0))
            return true;
    return false;
}

void pw_text_roofline(const struct pw_job *job, guint top, GString *out)
{
    g_autoptr(pw_roofline) roofline = pw_roofline_create(job);
    g_autoptr(GArray) points = pw_roofline_list(roofline);
    g_autoptr(GPtrArray) reasons = g_ptr_array_new();
    if (!has_any_work(points, NULL)) {
        if (job->ceilings)
            pw_add_labelled(g_string_append_c(out, '\n'), "Roofline", PW_ANY_LINES, "needs %s",
                            roofline->whole.missing);
        return;
    }
    add_heading("Roofline, of a node", out);
    if (pw_has_work(&roofline->whole))
        add_points(points, "job", 1, reasons, out);
    add_points(points, "region", top, reasons, out);
    if (has_any_work(points, "function")) {
        add_heading("Of functions", out);
        add_points(points, "function", top, reasons, out);
    }
    for (guint i = 0; i < reasons->len; i++)
        pw_add_labelled(out, "?", PW_ANY_LINES, "needs %s", (const char *)reasons->pdata[i]);
    for (guint i = 0; job->ceilings && i < job->ceilings->warnings->len; i++)
        pw_add_labelled(out, "Ceilings", 2, "%s", (const char *)job->ceilings->warnings->pdata[i]);
}

void pw_text_clocks(const struct pw_job *job, guint top, GString *out)
{
    for (enum pw_device device = 0; device < PW_DEVICES; device++) {
        g_autoptr(pw_prediction) prediction = pw_predict(job, device);
        if (prediction)
            pw_text_settings(prediction, top, out);
    }
}

void pw_text_clock_advice(const struct pw_job *job, GString *out)
{
    for (enum pw_device device = 0; device < PW_DEVICES; device++) {
        g_autoptr(pw_prediction) prediction = pw_predict(job, device);
        if (prediction && (job->slowdown_percent || (job->ceilings && !prediction->missing)))
            pw_add_labelled(out, device == PW_GPU ? "GPU MHz" : "Clock", 3, "%s",
                            pw_advice_text(prediction));
    }
}
