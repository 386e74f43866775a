/* report_options.h - pwrwrap-report's command line, and its formats. */
#pragma once

#include "analysis/commands/command_line.h"
#include "analysis/report/steps/steps.h"

struct pw_format {
    const char *name;
    pw_report_writer *write;
    pw_steps_writer *write_steps;           /* NULL if it is for one run only */
    const char *(*view_name)(size_t index); /* NULL if it takes no --by */

    /* In place of `write`, for a format that needs the run's raw records. */
    int (*convert)(const char *dir, const struct pw_job *job, FILE *out, struct pw_error *error);

    /* In place of `write`, for a format that can fail by itself. */
    int (*export)(const struct pw_job *job, const struct pw_request *request, FILE *out,
                  struct pw_error *error);
};

struct pw_report_options {
    struct pw_command command; /* with the first of dirs */
    GPtrArray *dirs;
    const struct pw_format *format;
    const char *output;   /* NULL for stdout */
    const char *function; /* as named by --function, or NULL */
    GArray *ranks;        /* of --rank: struct pw_rank_span; or NULL */
    struct pw_request request;
    GArray *work;            /* struct pw_job_work */
    const char *ceilings;    /* the file's name, or NULL */
    double slowdown_percent; /* NaN unless it was given */
};

/* Exits on a mistake. */
struct pw_report_options pw_parse_report_options(int argc, char **argv);
