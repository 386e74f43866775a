/* csv_view.h - one table of the CSV export, and the cells that several have. */
#pragma once

#include "analysis/figures/parts.h"
#include "analysis/report/export/csv_row.h"
#include "analysis/report/report.h"

#include <math.h>

struct pw_csv_table {
    struct pw_csv csv;
    const struct pw_job *job;
    const struct pw_request *request;
    unsigned components;
    GArray *level_kinds;
    double overhead_share;
    const struct pw_folded_job *folded; /* which holds `job` */
};

/* Each is also a table of the SQLite export, and so a frame of pwrwrap.load. */
struct pw_csv_view {
    const char *name;
    void (*write_row)(struct pw_csv_table *table, const void *row);
    GArray *(*make_rows)(const struct pw_job *job);
    size_t offset;        /* without make_rows: of one of the job's tables */
    const char *table;    /* its name there, unless that is the name with an s */
    bool needs_gpu_waits; /* as phases, which only the original job has */
};

extern const struct pw_csv_view pw_job_csv, pw_phase_csv, pw_call_csv, pw_site_csv, pw_wait_csv,
    pw_io_csv, pw_size_csv, pw_partner_csv, pw_region_csv, pw_work_csv, pw_kernel_csv,
    pw_launch_csv, pw_module_csv, pw_function_csv, pw_line_csv, pw_instruction_csv, pw_thread_csv,
    pw_rank_csv, pw_node_csv, pw_domain_csv, pw_time_csv, pw_level_csv, pw_gauge_csv,
    pw_counter_csv, pw_roofline_csv, pw_clock_csv, pw_finding_csv, pw_tag_csv, pw_warning_csv;

/* The table without --by. */
void pw_write_rank_phases(struct pw_csv_table *table);

#define TEXT(name, value) pw_csv_text(&table->csv, name, value)
#define NUMBER(name, value) pw_csv_number(&table->csv, name, value)
#define COUNT(name, value) pw_csv_count(&table->csv, name, value)
#define FLAG(name, value) pw_csv_flag(&table->csv, name, value)

static inline const char *pw_or_empty(const char *text)
{
    return text ? text : "";
}

static inline double pw_if_positive(double value)
{
    return value > 0 ? value : NAN;
}

/* Every row names its job, so that the tables of several runs can be put together. */
void pw_end_table_row(struct pw_csv_table *table, double joules);
void pw_add_energy_cells(struct pw_csv_table *table, double seconds, double joules,
                         double error_joules);
void pw_add_region_cells(struct pw_csv_table *table, int region);
