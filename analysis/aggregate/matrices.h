/* matrices.h - who sent how much to whom, by rank and by node.
 *
 * A matrix has a bounded side. In a larger job, each cell is for a block of neighbouring ranks or
 * nodes, whose width is a power of two. No message or byte is lost by that. */
#pragma once

#include "format/job/job.h"

struct pw_matrices;

struct pw_matrices *pw_matrices_create(void);

/* In the order of the job's nodes. */
void pw_matrices_add(struct pw_matrices *matrices, const struct pw_job *node_job);

/* Fills the job's two tables, once it has its rank_count, and frees the matrices. */
void pw_matrices_finish(struct pw_matrices *matrices, struct pw_job *job);
