/* capacity.h - how many processes a merge runs in. */
#pragma once

#include "common/error.h"

#include <stdint.h>

/* What the user asks for with --processes or, if `option` is NULL, in the environment. 0 if
 * nothing; -1 if it is no such number. */
int pw_requested_processes(const char *option, struct pw_error *error);

/* What this process may use. Limits of any cgroup above it count too. */
struct pw_capacity {
    int cpus;
    int64_t memory_bytes; /* that are free, or only hold files; INT64_MAX if unknown */
};

/* root_fd stands for "/". `cpus` are those of its affinity. */
struct pw_capacity pw_capacity_of(int root_fd, int cpus);

/* With this one, if each needs that much memory. At least 1. */
int pw_affordable_processes(int64_t bytes_each);
