/* log_formats.h - the kinds of file in which users bring a power log. */
#pragma once

#include "analysis/fill/log_import.h"

/* A table, or Prometheus' answer to a range query. */
int pw_read_power_log(struct pw_log_import *import, const char *path, struct pw_error *error);
