/* settings.h - what the administrator has written after the plugin in plugstack.conf. */
#pragma once

#include "common/error.h"

#include <stdbool.h>

enum pw_rapl_policy { PW_RAPL_OFF, PW_RAPL_EXCLUSIVE, PW_RAPL_ALL };

/* The texts point into the arguments. */
struct pw_site {
    bool on_by_default, skips_allocations, has_node_files;
    const char *partitions; /* commas separate them; NULL for all */
    const char *output;     /* a pattern for the folder of a job's steps, or NULL */
    enum pw_rapl_policy rapl;
    long node_cpus; /* that make a whole node; 0 for all that are online */
    const char *sysroot;
};

/* One bad argument turns all off, since it may have been meant to restrict another. */
int pw_read_site(int count, char *const *arguments, struct pw_site *site, struct pw_error *error);

/* Whether jobs in that partition, which may be NULL, are profiled unasked. */
bool pw_site_profiles(const struct pw_site *site, const char *partition);
