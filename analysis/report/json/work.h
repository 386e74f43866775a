/* work.h - declared work, in the JSON report. */
#pragma once

#include "analysis/figures/work.h"
#include "common/text/json.h"

json_t *pw_work_total_json(const struct pw_work_total *total);

/* The list of one region, or with -1 of the job. totals are in order of region. */
json_t *pw_work_json(const GArray *totals, int region);
