/* work.h - the work that a job has declared, and the energy that each unit of it took. */
#pragma once

#include "format/job/job.h"

struct pw_work_total {
    int region; /* with all inside it; -1 for the whole job */
    const char *unit;
    double amount;
    double joules_each, joules_each_error, seconds_each; /* a region's time is that of all ranks */
};

/* Those of the job, which go by its own energy. The caller frees the array. */
GArray *pw_work_totals(const struct pw_job *job);

/* The same, followed by those of each region in the regions' order. */
GArray *pw_work_by_region(const struct pw_job *job);

/* Of the whole job, whatever the unit's case; 0 if there is none. */
double pw_work_amount(const struct pw_job *job, const char *unit);

/* Takes the place of whatever the program has declared in that unit. */
void pw_set_work(struct pw_job *job, const char *unit, double amount);

/* Of "UNIT=AMOUNT" or just "UNIT", for which the amount is NaN. The unit is interned. */
int pw_parse_work(const char *text, struct pw_job_work *work, struct pw_error *error);

/* "3.20 kJ per ns (2.5 ns)", for each unit; NULL without work. Interned, as are the next two. */
const char *pw_work_line(const struct pw_job *job);
const char *pw_amount_text(double amount);

/* As pw_si and pw_duration, but also for picojoules or picoseconds and less. */
const char *pw_small_si(double value, const char *unit);
const char *pw_small_duration(double seconds);
