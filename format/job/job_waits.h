/* job_waits.h - a job's file I/O and sleep, and who has waited for whom. docs/reference/files.md
 * explains each field. The tables with a rank are in order of that. */
#pragma once

#include "format/schema/schema.h"

#include <stdbool.h>

#define PW_LATE_SENDER "late-sender"
#define PW_LATE_RECEIVER "late-receiver"
#define PW_LATE_ARRIVAL "late-arrival"

/* A place in the code that calls a function for files or sleep. */
struct pw_job_io_site {
    const char *kind, *call, *function, *file, *module;
    int32_t line;
    int64_t offset; /* in the module */
};

/* It is a part of the phase that the rank's region has without a call. */
struct pw_job_io {
    int32_t rank, region, site;
    int64_t calls, bytes_read, bytes_written;
    double seconds, joules, joules_error;
};

/* A rank's waiting at one site, for one cause. */
struct pw_job_wait {
    int32_t rank, site;
    const char *kind;
    /* The rank at the end of the chain, what it was doing, and its next MPI call. Each may be -1.
     */
    int32_t cause_rank, cause_phase, cause_io_site, cause_next_site;
    double seconds, joules;
};

struct pw_job_rank_wait {
    int32_t rank;
    double seconds, joules;               /* that it has waited */
    double caused_seconds, caused_joules; /* that others have waited for it */
};

struct pw_job_waits {
    GArray *io_sites, *io, *rows, *ranks;
    int32_t snapshots; /* of the rank with the most; 0 if waiting is unknown */
    double period_seconds;
    double clock_offset_seconds; /* the largest that was corrected */
    double clock_error_seconds;  /* that may remain between two nodes */
    int32_t clocks_compared;     /* else that error is an assumption */
};

extern const struct pw_schema pw_job_io_site_schema, pw_job_io_schema, pw_job_wait_schema,
    pw_job_rank_wait_schema;

/* Adds each row to the first that is equal in that order, and then puts the longest first. */
void pw_join_waits(GArray *waits, GCompareDataFunc order, void *context);

/* The same for rows that differ only in their figures. */
void pw_join_equal_waits(GArray *waits);

/* For tables from a file: whether each index in them is a row. */
bool pw_job_waits_are_valid(const struct pw_job_waits *waits, const GArray *regions,
                            const GArray *phases, const GArray *sites);
