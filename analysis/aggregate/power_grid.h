/* power_grid.h - adds up the timelines of any number of nodes, in a fixed amount of memory. */
#pragma once

#include "format/job/job.h"

struct pw_power_grid;

struct pw_power_grid *pw_power_grid_create(void);

/* The stretch is timed from its node's start. Power is taken to be steady within it. */
void pw_power_grid_add(struct pw_power_grid *grid, int64_t started_unix_ns,
                       const struct pw_job_power *stretch);

/* After that node's power. phase_rows has the job's row for each of the node's phases. */
void pw_power_grid_add_phases(struct pw_power_grid *grid, const struct pw_job *node_job,
                              const int *phase_rows);

/* Appends the job's rows of power and phase_power, and frees the grid. */
void pw_power_grid_close(struct pw_power_grid *grid, int64_t start_unix_ns, int64_t end_unix_ns,
                         struct pw_job *job);
