/* sections.h - the sections of the text report. Each fits 80 columns. */
#pragma once

#include "analysis/report/report.h"

#define PRINT(...) g_string_append_printf(out, __VA_ARGS__)

#define PW_ASSUMED_NOTE "* could not be separated from other"

/* Each value takes at most most_lines. */
void pw_text_heading(const struct pw_job *job, const struct pw_tariff *tariff, int most_lines,
                     GString *out);

/* For the top of a single table. */
void pw_text_brief_heading(const struct pw_job *job, const struct pw_tariff *tariff, GString *out);

/* The line with CO2e and cost, if the tariff gives any. */
void pw_text_footprint(double joules, const struct pw_tariff *tariff, GString *out);

/* A line or two for each kind of device, if the user has given --slowdown or --ceilings. */
void pw_text_clock_advice(const struct pw_job *job, GString *out);

/* A table starts with an empty line and its headings, and has at most `top` rows before the one
 * that stands for the rest. If the job has nothing for it, it adds nothing. */
typedef void pw_text_table(const struct pw_job *job, guint top, GString *out);

pw_text_table pw_text_phases, pw_text_calls, pw_text_regions, pw_text_ranks, pw_text_nodes;
pw_text_table pw_text_phases_briefly; /* without the line on what is not the job's */
pw_text_table pw_text_sites, pw_text_sizes, pw_text_partners;
pw_text_table pw_text_modules, pw_text_waits, pw_text_io;
pw_text_table pw_text_functions, pw_text_lines, pw_text_threads;
pw_text_table pw_text_kernels, pw_text_kernels_briefly; /* with two lines a row at most, or one */
pw_text_table pw_text_work, pw_text_roofline, pw_text_clocks;
pw_text_table pw_text_domains, pw_text_levels, pw_text_gauges, pw_text_counters;

/* All that --function shows. */
void pw_text_function(const struct pw_function_view *view, GString *out);

/* What a table's figures are sums over. */
static inline const char *pw_text_scope(const struct pw_job *job)
{
    return job->whole ? "these ranks" : "all ranks";
}

static inline void pw_text_rest(guint count, guint shown, GString *out)
{
    if (shown < count)
        PRINT("(%u more)\n", count - shown);
}
