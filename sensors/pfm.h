/* pfm.h - event names, through libpfm4. It is loaded at the first call, since most programs that
 * link the sensors never name an event. */
#ifndef PW_PFM_H
#define PW_PFM_H

#include <linux/perf_event.h>
#include <stdbool.h>

/* NULL, or why libpfm4 cannot be used at all. */
const char *pw_pfm_obstacle(void);

/* Returns NULL, or why not. is_uncore may be NULL. */
const char *pw_pfm_encode(const char *name, struct perf_event_attr *attr, bool *is_uncore);

#endif
