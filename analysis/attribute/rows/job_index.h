/* job_index.h - finds a job's regions, phases and events by name, and adds those that are new. */
#pragma once

#include "format/job/job.h"
#include "format/schema/numbering.h"

struct pw_job_index {
    struct pw_job *job;
    GHashTable *regions, *phases, *work;
};

void pw_job_index_init(struct pw_job_index *index, struct pw_job *job);
void pw_job_index_clear(struct pw_job_index *index);

int pw_region_row(struct pw_job_index *index, int parent, const char *name);
int pw_phase_row(struct pw_job_index *index, int region, const char *call);
int pw_event_row(struct pw_job *job, const struct pw_event *event);

/* To the job's row for that region and unit. */
void pw_add_job_work(struct pw_job_index *index, int region, const char *unit, double amount);

/* Adds its calls, time and energy. The bars add in full. */
void pw_add_phase_figures(struct pw_job_phase *sum, const struct pw_job_phase *phase);

/* An event counts as counted if any node has counted it. */
void pw_add_events(struct pw_job *job, const GArray *events);

/* Weighs it, by its seconds, into the row of its kind among those from `first` on. */
void pw_add_level(GArray *levels, guint first, const struct pw_job_level *level);
