/* verdicts.h - lays the ranks' snapshots side by side, and judges each. */
#pragma once

#include "analysis/waits/blockers.h"
#include "analysis/waits/clocks.h"

/* Of one snapshot. */
struct pw_judged {
    int32_t cause;           /* a row of the evidence's ranks */
    uint16_t cause_activity; /* of that rank */
    uint8_t verdict;
};

/* The evidence is at one level, and its ranks are in order. Returns one for each snapshot, which
 * the caller frees. */
struct pw_judged *pw_judge_snapshots(const struct pw_wait_evidence *evidence,
                                     const struct pw_clocks *clocks, const struct pw_job *job);
