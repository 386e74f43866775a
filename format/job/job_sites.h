/* job_sites.h - a job's call sites, and who sent to whom. docs/reference/files.md explains each
 * field.
 *
 * The sites divide the phases of MPI calls, so these tables add nothing to the total. */
#pragma once

#include "format/record/sites.h"

#define PW_POOLED_SITES "(other sites)" /* in place of a function */

/* `bytes` has what each message sends or, if it sends nothing, what it has room for. */
struct pw_traffic {
    int64_t messages, bytes, sent_bytes, received_bytes;
};

/* On all ranks, in no order. One line is one site, however often the compiler has copied it. */
struct pw_job_site {
    const char *call, *function, *file;
    const char *module; /* without its folder */
    int32_t line;       /* 0 if unknown */
    int64_t offset;     /* in the module; the lowest, if it has several */
    int64_t calls;
    double seconds, joules, joules_error;
    struct pw_traffic traffic;
    int32_t rank_count; /* that have called it */
    int32_t has_wait;   /* else nothing is known of the rest */
    double wait_seconds, wait_joules, wait_seconds_error;
};

/* An address and the site that it was found to be, kept for a later merge that lacks the file. */
struct pw_job_site_place {
    const char *path, *identity;
    int64_t offset;
    int32_t site;
};

/* One rank's part of a site. A job's are in order of rank. */
struct pw_job_rank_site {
    int32_t rank; /* its number */
    int32_t site; /* -1 for all the smaller ones of a rank, in a job that has too many */
    int64_t calls;
    double seconds, joules, joules_error;
    struct pw_traffic traffic;
};

/* A job's are in order of site and class. */
struct pw_job_site_size {
    int32_t site, size_class;
    int64_t messages, bytes;
};

/* What the `width` ranks or nodes that begin at `from` sent to as many that begin at `to`. Nodes
 * are rows of the job's. Either is -1 for partners that are unknown. */
struct pw_job_flow {
    int32_t is_collective;
    int32_t from, to, width;
    int64_t messages, bytes;
};

/* Only in a node's result. */
struct pw_job_partner {
    int32_t rank;
    struct pw_partner partner;
};

extern const struct pw_schema pw_job_site_schema, pw_job_site_place_schema, pw_job_rank_site_schema;
extern const struct pw_schema pw_job_site_size_schema, pw_job_flow_schema, pw_job_partner_schema;

/* Else its function is only an offset in its module. */
static inline bool pw_site_has_name(const struct pw_job_site *site)
{
    return !g_str_has_prefix(site->function, site->module) ||
           site->function[strlen(site->module)] != '+';
}

static inline void pw_add_traffic(struct pw_traffic *sum, const struct pw_traffic *traffic)
{
    pw_add_count(&sum->messages, traffic->messages);
    pw_add_count(&sum->bytes, traffic->bytes);
    pw_add_count(&sum->sent_bytes, traffic->sent_bytes);
    pw_add_count(&sum->received_bytes, traffic->received_bytes);
}

/* Both take a site or a rank's part of one. The bars add in full. */
#define PW_ADD_SITE_FIGURES(sum, part)                                              \
    (pw_add_count(&(sum)->calls, (part)->calls), (sum)->seconds += (part)->seconds, \
     (sum)->joules += (part)->joules, (sum)->joules_error += (part)->joules_error,  \
     pw_add_traffic(&(sum)->traffic, &(part)->traffic))

/* For tables from a file: whether their rows refer to sites that exist, or to ranks or nodes below
 * `limit`. */
bool pw_site_tables_are_valid(const GArray *sites, const GArray *places, const GArray *rank_sites,
                              const GArray *sizes);
bool pw_flows_are_valid(const GArray *flows, int64_t limit);
