/* The text report: one screen of what matters most, one table, or everything. */
#include "analysis/figures/wording.h"
#include "analysis/findings/findings.h"
#include "analysis/report/text/sections.h"
#include "analysis/report/text/terminal.h"

enum { LEAST_ROWS = 3 };

/* What is at stake on a whole node is not all the job's if others shared that. */
static const char *stake_share_text(const struct pw_job *job, const struct pw_finding *finding)
{
    bool is_of_nodes = finding->node_count > 0 && finding->rank_count == 0;
    if (is_of_nodes && pw_own_energy_of(pw_whole_job(job)).shared_node_count > 0)
        return pw_intern_printf("%.0f%% of the nodes'", pw_percent(finding->joules, job->joules));
    return pw_intern_printf("%.0f%%", pw_percent_of_own(job, finding->joules));
}

static void add_findings(const struct pw_job *job, const GArray *findings, guint titled,
                         guint explained, GString *out)
{
    for (guint i = 0; i < MIN(findings->len, titled); i++) {
        const struct pw_finding *finding = PW_ROW(struct pw_finding, findings, i);
        pw_add_labelled(out, PW_FINDING_LABEL, 2, "%s (%s at stake, %s)", finding->title,
                        pw_si(finding->joules, "J"), stake_share_text(job, finding));
        if (i < explained)
            pw_add_labelled(out, "", PW_ANY_LINES, "%s Remedy: %s", finding->evidence,
                            finding->remedy);
    }
}

static void add_all_findings(const struct pw_job *job, guint top, GString *out)
{
    g_autoptr(GArray) findings = pw_find_all(job);
    g_string_append(out, findings->len ? "\n" : "\nNo findings\n");
    add_findings(job, findings, top, top, out);
}

/* Those after the first `whole` get one line each. */
static void add_warnings(const GArray *warnings, guint count, guint whole, GString *out)
{
    for (guint i = 0; i < MIN(warnings->len, count); i++)
        pw_add_labelled(out, PW_WARNING_LABEL, i < whole ? PW_ANY_LINES : 1, "%s",
                        PW_ROW(struct pw_warning, warnings, i)->text);
}

#define NEEDS_MPI ": it made no such MPI calls, or an older pwrwrap recorded it"
#define NEEDS_SAMPLES ": record it with pwrwrap --sample-source"

/* In the order of --all, and with its number of rows. */
static const struct view {
    const char *name;
    pw_text_table *add;
    int top;
    const char *advice; /* for a run that has none */
} views[] = {
    {"phase", pw_text_phases, 20, ""},
    {"call", pw_text_calls, 10, ""},
    {"site", pw_text_sites, 10, NEEDS_MPI},
    {"wait", pw_text_waits, 8, NEEDS_MPI},
    {"io", pw_text_io, 8, ": it had no file I/O or sleep, or was recorded with --no-io"},
    {"size", pw_text_sizes, 24, NEEDS_MPI},
    {"partner", pw_text_partners, 8, NEEDS_MPI},
    {"region", pw_text_regions, 30, ": mark some with pwrwrap_region_begin"},
    {"work", pw_text_work, 20, ": give --work UNIT=AMOUNT, or call pwrwrap_work"},
    {"kernel", pw_text_kernels, 20, ": record it with pwrwrap --gpu-kernels"},
    {"module", pw_text_modules, 10, NEEDS_SAMPLES},
    {"function", pw_text_functions, 20, NEEDS_SAMPLES},
    {"line", pw_text_lines, 10, NEEDS_SAMPLES ", from a program that was built with -g"},
    {"thread", pw_text_threads, 16, NEEDS_SAMPLES},
    {"rank", pw_text_ranks, 16, ""},
    {"node", pw_text_nodes, 12, ""},
    {"domain", pw_text_domains, 12, ""},
    {"level", pw_text_levels, 8, ": no frequency, temperature or GPU could be read"},
    {"gauge", pw_text_gauges, 12, ": no frequency, temperature or GPU could be read"},
    {"counter", pw_text_counters, 8, ": record it with pwrwrap --events"},
    {"roofline", pw_text_roofline, 12,
     ": record it with --events roofline, or call pwrwrap_work(\"flop\", n) and "
     "pwrwrap_work(\"byte\", n); then give --ceilings FILE"},
    {"clock", pw_text_clocks, 16, ""},
    {"finding", add_all_findings, G_MAXINT, ""},
};

const char *pw_text_view(size_t index)
{
    return index < G_N_ELEMENTS(views) ? views[index].name : NULL;
}

static void add_selection(const struct pw_job *job, GString *out)
{
    if (job->whole)
        pw_add_labelled(out, "Showing", 2, "rank%s %s, with %s of all ranks' %s",
                        job->ranks->len > 1 ? "s" : "", job->selection,
                        pw_si(job->rank_joules, "J"), pw_si(job->whole->rank_joules, "J"));
}

static void write_all(const struct pw_job *job, const struct pw_request *request, GString *out)
{
    pw_text_heading(pw_whole_job(job), &request->tariff, PW_ANY_LINES, out);
    add_selection(job, out);
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++)
        views[i].add(job, request->top ? request->top : views[i].top, out);
    add_warnings(job->warnings, G_MAXUINT, G_MAXUINT, out);
}

static void write_view(const struct pw_job *job, const struct pw_request *request,
                       const struct view *view, guint top, GString *out)
{
    g_string_truncate(out, 0);
    pw_text_brief_heading(pw_whole_job(job), &request->tariff, out);
    add_selection(job, out);
    size_t length = out->len;
    view->add(job, top, out);
    if (out->len == length)
        pw_add_labelled(out, "Empty", PW_ANY_LINES, "this run has nothing to show by %s%s",
                        view->name, job->whole ? " for these ranks alone" : view->advice);
    if (job->warnings->len)
        g_string_append_printf(out, "--all shows %s\n", pw_plural(job->warnings->len, "warning"));
}

static void write_fitted_view(const struct pw_job *job, const struct pw_request *request,
                              GString *out)
{
    const struct view *view = &views[request->view];
    int top = request->top ? request->top : request->screen_lines;
    write_view(job, request, view, top, out);
    /* Whoever asks for the findings wants them all. */
    while (!request->top && view->add != add_all_findings && top > 1 &&
           pw_count_lines(out) > request->screen_lines) {
        top = MAX(top - (pw_count_lines(out) - request->screen_lines + 7) / 8, 1);
        write_view(job, request, view, top, out);
    }
}

/* How much of each section the overview shows. */
enum section {
    PHASES,
    TITLES,
    EXPLANATIONS,
    WARNINGS,
    WHOLE_WARNINGS,
    KERNELS,
    FUNCTIONS,
    REGIONS,
    RANKS,
    ROOFLINE,
    SECTION_COUNT
};

struct overview {
    const struct pw_job *job;
    const struct pw_request *request;
    GArray *findings;
    int amounts[SECTION_COUNT];
};

/* What the overview is given as long as there is room, most wanted first. */
static const struct {
    enum section section;
    int amount;
} priorities[] = {
    /* clang-format off */
    {ROOFLINE, 2}, {ROOFLINE, 4},
    {KERNELS, 2},
    {FUNCTIONS, 3}, {TITLES, 3}, {EXPLANATIONS, 1}, {PHASES, 2}, {WARNINGS, 2}, {PHASES, 3},
    {KERNELS, 3},
    {WHOLE_WARNINGS, 1}, {FUNCTIONS, 5}, {EXPLANATIONS, 2}, {PHASES, 4}, {WARNINGS, 4},
    {KERNELS, 5},
    {TITLES, 10}, {REGIONS, 3}, {WHOLE_WARNINGS, 4}, {PHASES, 6}, {EXPLANATIONS, 3}, {PHASES, 8},
    {KERNELS, 10},
    {FUNCTIONS, 10}, {RANKS, 4}, {EXPLANATIONS, 10}, {WARNINGS, 10}, {WHOLE_WARNINGS, 10},
    {ROOFLINE, 10}, {REGIONS, 8}, {PHASES, 12}, {RANKS, 8},
    /* clang-format on */
};

static void add_more_hint(const struct overview *overview, GString *out)
{
    int findings = (int)overview->findings->len - overview->amounts[TITLES];
    int warnings = (int)overview->job->warnings->len - overview->amounts[WARNINGS];
    g_autoptr(GString) text = g_string_new("--all");
    if (findings > 0)
        g_string_append_printf(text, " (%s)", pw_plural(findings, "more finding"));
    if (warnings > 0)
        g_string_append_printf(text, " (%s)", pw_plural(warnings, "more warning"));
    if (findings > 0 || warnings > 0)
        g_string_append(text, ", --by finding|rank|...");
    else
        g_string_append_printf(text, ", --by %ssite|wait|rank|phase|region|finding, --format html",
                               overview->job->kernels->len > 0 ? "kernel|" : "");
    pw_add_labelled(out, "More", 1, "%s", text->str);
}

static void write_overview(const struct overview *overview, GString *out)
{
    const struct pw_job *job = overview->job;
    const int *amounts = overview->amounts;
    pw_text_heading(pw_whole_job(job), &overview->request->tariff, 1, g_string_truncate(out, 0));
    add_selection(job, out);
    if (job->slowdown_percent || job->ceilings)
        pw_text_clock_advice(job, out);
    pw_text_phases_briefly(job, overview->request->top ? overview->request->top : amounts[PHASES],
                           out);
    if (amounts[KERNELS])
        pw_text_kernels_briefly(job, amounts[KERNELS], out);
    if (amounts[FUNCTIONS])
        pw_text_functions(job, amounts[FUNCTIONS], out);
    if (amounts[REGIONS])
        pw_text_regions(job, amounts[REGIONS], out);
    if (job->ceilings)
        pw_text_roofline(job, amounts[ROOFLINE], out);
    if (amounts[RANKS] && job->ranks->len > 1)
        pw_text_ranks(job, amounts[RANKS], out);
    if (overview->findings->len || job->warnings->len)
        g_string_append_c(out, '\n');
    add_findings(job, overview->findings, (guint)amounts[TITLES], (guint)amounts[EXPLANATIONS],
                 out);
    add_warnings(job->warnings, (guint)amounts[WARNINGS], (guint)amounts[WHOLE_WARNINGS], out);
    add_more_hint(overview, out);
}

static void write_fitted_overview(const struct pw_job *job, const struct pw_request *request,
                                  GString *out)
{
    g_autoptr(GArray) findings = pw_find_all(job);
    struct overview overview = {
        job, request, findings, {[PHASES] = 1, [TITLES] = 1, [WARNINGS] = 1, [ROOFLINE] = 1}};
    int room =
        request->screen_lines + MAX(MIN(request->top, (int)job->phases->len) - LEAST_ROWS, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(priorities); i++) {
        struct overview larger = overview;
        larger.amounts[priorities[i].section] = priorities[i].amount;
        write_overview(&larger, out);
        if (pw_count_lines(out) <= room)
            overview = larger;
    }
    write_overview(&overview, out);
}

void pw_report_text(const struct pw_job *job, const struct pw_request *request, FILE *out)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (request->function)
        pw_text_function(request->function, text);
    else if (request->shows_all)
        write_all(job, request, text);
    else if (request->by)
        write_fitted_view(job, request, text);
    else
        write_fitted_overview(job, request, text);
    pw_show_text(text, request->has_colour, out);
}
