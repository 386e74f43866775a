/* report.h - a job, written for a person or a program.
 *
 * Writers leave errors in the stream, for the caller to find when it closes it. */
#pragma once

#include "analysis/figures/totals.h"

#include <stdio.h>

struct pw_function_view;

/* What the user has asked for. */
struct pw_request {
    const char *by; /* the name of a view; NULL for the format's own */
    size_t view;    /* its index in the format */
    int top;        /* the most rows of a table; 0 for the default */
    bool shows_all; /* every section of the text report */
    int screen_lines;
    bool has_colour;
    struct pw_tariff tariff;
    const struct pw_function_view *function; /* of --function, or NULL */
};

typedef void pw_report_writer(const struct pw_job *job, const struct pw_request *request,
                              FILE *out);

pw_report_writer pw_report_text, pw_report_json, pw_report_html, pw_report_csv,
    pw_report_prometheus, pw_report_folded, pw_report_methods;

/* The same for a Chrome trace, which needs the raw records: job is the merge of dir. What it has
 * had to leave out or coarsen it says on stderr, and in the trace's metadata. */
int pw_trace_write(const char *dir, const struct pw_job *job, FILE *out, struct pw_error *error);

/* Every table of the CSV export, as one database. */
int pw_report_sqlite(const struct pw_job *job, const struct pw_request *request, FILE *out,
                     struct pw_error *error);

/* What the job's nodes drew, for estimates on others like them. See node_profile.h. */
int pw_report_profile(const struct pw_job *job, const struct pw_request *request, FILE *out,
                      struct pw_error *error);

/* The names that --by takes in that format; NULL after the last. */
const char *pw_text_view(size_t index);
const char *pw_csv_view(size_t index);

/* About ten lines for the end of a job. The last is pw_summary_next_step. */
void pw_report_summary(const struct pw_job *job, const char *dir, GString *out);
void pw_summary_next_step(const char *dir, GString *out);
