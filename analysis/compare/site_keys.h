/* site_keys.h - tells which call sites of different runs are the same, although an edit has moved
 * their lines.
 *
 * If a function makes a call at as many places as in an earlier run, they are matched in their
 * order. Otherwise they are matched by their lines. */
#pragma once

#include "format/job/job.h"

/* An interned key for each of the job's sites. The caller frees the array. `earlier` maps interned
 * texts, and is kept from run to run. */
const char **pw_site_keys(const struct pw_job *job, GHashTable *earlier);
