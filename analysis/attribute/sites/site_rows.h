/* site_rows.h - divides the time and energy of a node's MPI phases among their call sites. */
#pragma once

#include "analysis/attribute/rows/energy_rows.h"
#include "analysis/symbols/symbols.h"

/* After all energy. rows is by rank index, and gets its `sites`. symbols may be NULL. */
void pw_attribute_sites(struct pw_job *job, struct pw_rank_rows *rows,
                        const struct pw_record *record, struct pw_symbols *symbols);
