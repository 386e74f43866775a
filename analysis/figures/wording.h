/* wording.h - quantities and names as reports and the summary print them.
 *
 * Results are interned, so several can go into one printf. */
#pragma once

#include "analysis/figures/totals.h"
#include "common/text/escape.h"
#include "format/job/job.h"

/* The rows that stand beside phases for the energy of no rank. */
#define PW_IDLE_ROW "(idle hardware)"
#define PW_OTHERS_ROW "(other processes)"

/* Over a column of error bars, each of which is half of a 95% interval. */
#define PW_BAR_HEADING "+-Error"

const char *pw_duration(double seconds);
const char *pw_plural(int64_t count, const char *noun);

/* " (and 3 more nodes)", or nothing if count is 1. */
const char *pw_and_more(guint count, const char *noun);

/* As pw_fitted, without the padding. */
const char *pw_clipped(const char *text, int columns);

/* "a", "a and b" or "a, b and c". */
const char *pw_listed(const GPtrArray *texts);

double pw_percent(double part, double whole);

/* "+12.3%", or for a large rise a factor, in at most 8 columns. */
const char *pw_percent_change(double percent);

/* A gauge's reading, with an SI prefix where the unit takes one. */
const char *pw_quantity(double value, const char *unit);

const char *pw_energy_kind_text(const char *energy_kind);
const char *pw_phase_name(const GArray *regions, const struct pw_job_phase *phase);

/* As pw_fitted, but a C++ name loses what is in brackets first, and then its namespaces. */
const char *pw_fitted_function(const char *name, int columns);

/* For a kind of domain: "CPU packages". */
const char *pw_hardware_name(const char *kind);

/* The hardware in the total: "CPU packages and DRAM only", "the whole node". */
const char *pw_covers_text(const struct pw_job *job);

/* One line each. The first has the job's own energy, and the second goes beneath it. */
const char *pw_total_line(const struct pw_job *job);
const char *pw_scope_line(const struct pw_job *job);
const char *pw_mpi_line(const struct pw_job *job);
const char *pw_spread_line(const GArray *ranks, double joules);
const char *pw_model_line(const struct pw_job *job, bool is_brief);
const char *pw_check_line(const struct pw_job *job); /* NULL if no fit has checked itself */
const char *pw_gpu_line(const struct pw_job *job);   /* NULL if no rank has used a GPU */
const char *pw_kernels_line(const struct pw_job *job);
const char *pw_external_total_line(const struct pw_job *job); /* NULL if it has no external total */
const char *pw_overhead_line(struct pw_overhead overhead);

/* What is special about it, if anything. The caller frees it. */
char *pw_domain_remarks(const struct pw_job_domain *domain);
