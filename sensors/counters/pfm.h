/* pfm.h - event names, through libpfm4. It is loaded at the first call, since most programs that
 * link the sensors never name an event. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

/* NULL, or why libpfm4 cannot be used at all. */
const char *pw_pfm_problem(void);

/* Why none of a preset's spellings could be encoded. */
static inline const char *pw_pfm_why_none(void)
{
    return pw_pfm_problem() ? pw_pfm_problem() : "libpfm4 knows no such event for this processor";
}

/* Returns NULL, or why not. */
const char *pw_pfm_encode(const char *name, struct perf_event_attr *attr);

struct pw_pfm_uncore {
    const char *pmu;   /* as libpfm4 names it */
    uint64_t codes[3]; /* for the box's control register, and its filters */
};

/* False if the name is unknown, or is not that of an uncore event. */
bool pw_pfm_encode_uncore(const char *name, struct pw_pfm_uncore *event);
