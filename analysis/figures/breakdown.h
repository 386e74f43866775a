/* breakdown.h - a job's energy over all ranks, listed by phase, by MPI call or by region. */
#pragma once

#include "format/job/job.h"

struct pw_breakdown_row {
    const char *name;
    int index; /* among the job's phases or regions; for a call, one of its phases */
    int depth; /* of a region */
    int64_t calls;
    double seconds, joules, joules_error;
    bool is_assumed; /* it was measured, but could not be told from others */
};

/* Both by falling energy. The caller frees them. The bars of a call's phases add in full. */
GArray *pw_breakdown_by_phase(const struct pw_job *job);
GArray *pw_breakdown_by_call(const struct pw_job *job);

/* The first of those, in which file I/O and sleep that matter have rows of their own. */
GArray *pw_breakdown_by_part(const struct pw_job *job);

/* The largest regions, each with all inside it and followed by its children. */
GArray *pw_breakdown_by_region(const GArray *regions, size_t most);

/* Replaces those after the first `most`, if several, by their sum, with index -1 and no bar. */
void pw_breakdown_pool(GArray *breakdown, size_t most);
