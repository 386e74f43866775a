/* io_rows.h - gives file I/O and sleep their part of a phase's energy.
 *
 * What the phase's CPUs drew while busy goes by CPU time, and the rest by time. CPU time is known
 * only for the whole phase: what is missing from it is put down to sleep first, and then to the
 * longer calls for files. */
#pragma once

#include "analysis/attribute/rows/energy_rows.h"
#include "analysis/symbols/symbols.h"

struct pw_io_rows;

/* Once the job has the node's rank_phases. symbols may be NULL. */
struct pw_io_rows *pw_io_rows_create(struct pw_job *job, struct pw_symbols *symbols);
void pw_io_rows_destroy(struct pw_io_rows *io);

/* rows is by rank index in these two. The usage is that of a socket, and so is the split. */
void pw_io_rows_add_usage(struct pw_io_rows *io, const struct pw_rank_rows *rows,
                          const struct pw_usage *usage);
void pw_io_rows_add_split(struct pw_io_rows *io, const struct pw_rank_rows *rows,
                          const struct pw_split *split);

/* After all energy. Returns the job's row of io_sites for each of the rank's own rows, which the
 * caller frees. */
int *pw_attribute_io(struct pw_io_rows *io, const struct pw_rank *rank,
                     const struct pw_rank_rows *rows);

/* The rank's own row for a phase that may be -1, for unmarked time. -1 if it has none. */
int pw_own_phase(const struct pw_rank *rank, int phase);
