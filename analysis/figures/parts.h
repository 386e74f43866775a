/* parts.h - a job as programs read it, in which a phase's call is always one of MPI.
 *
 * A wait for the GPU is a phase of its own in job.h5 and for people. Here it is a part of the
 * phase that its region has without a call, whose figures include it. File I/O and sleep are such
 * parts in job.h5 too, and have rows of their own only in the text report. */
#pragma once

#include "format/job/job.h"

#define PW_GPU_WAIT_KIND "gpu-wait"

struct pw_folded_job {
    struct pw_job job; /* borrows the tables that are the same */
    const struct pw_job *original;
    GHashTable *parts; /* NULL if there are none */
    GArray *io_parts;
};

struct pw_folded_job pw_fold_parts(const struct pw_job *job);
void pw_folded_job_clear(struct pw_folded_job *folded);
typedef struct pw_folded_job pw_folded_job;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pw_folded_job, pw_folded_job_clear)

/* The phases of the original that are parts of this row of the folded job's phases or rank_phases.
 * NULL if there are none. */
const GPtrArray *pw_parts_of(const struct pw_folded_job *folded, const struct pw_job_phase *phase);

bool pw_has_gpu_waits(const struct pw_job *job);

static inline const struct pw_job_io_site *pw_io_site_of(const struct pw_job *job, int site)
{
    return PW_ROW(struct pw_job_io_site, job->waits.io_sites, site);
}

/* site may be -1, which is neither. */
bool pw_is_file_io(const struct pw_job *job, int site);
bool pw_is_sleep(const struct pw_job *job, int site);

/* "file I/O" or "sleep". */
const char *pw_io_name(const struct pw_job *job, int site);

/* "step > (file I/O)" */
const char *pw_io_part_name(const struct pw_job *job, const struct pw_job_io *part);

/* The bars add in full. */
void pw_add_io(struct pw_job_io *sum, const struct pw_job_io *io);

/* A row for each region and kind: first over all ranks, with rank -1, and with has_ranks then for
 * each rank. The site of a row only tells its kind. The caller frees them. */
GArray *pw_io_parts(const struct pw_job *job, bool has_ranks);

/* Those of a phase, of one rank or of all. */
const struct pw_job_io *pw_io_parts_of(const struct pw_folded_job *folded,
                                       const struct pw_job_phase *phase, guint *count);
