/* power_log_option.h - pwrwrap-merge --power-log. */
#pragma once

#include "common/error.h"

#include <glib.h>

/* Keeps what the files have of the run in its folder, for this merge and later ones, and says which
 * nodes they miss. "none" removes what is kept. A failure changes nothing. zone may be NULL. */
int pw_import_power_logs(const char *dir, char *const *paths, GTimeZone *zone,
                         struct pw_error *error);
