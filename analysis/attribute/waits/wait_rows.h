/* wait_rows.h - keeps a rank's snapshots in its node's result, until all nodes are in. */
#pragma once

#include "analysis/attribute/rows/energy_rows.h"
#include "analysis/waits/evidence.h"

/* After the rank's sites have their energy. io_sites is from pw_attribute_io. */
void pw_keep_snapshots(struct pw_wait_evidence *evidence, const struct pw_rank *rank,
                       const struct pw_rank_rows *rows, const int *io_sites);
