/* idle.h - how long each CPU has been idle, from /proc/stat.
 *
 * Idle time is exact but for being printed in steps of 10 ms, while busy time is only sampled at
 * timer ticks. So busy time is taken to be the rest. */
#pragma once

#include <stdbool.h>

struct pw_idle;

struct pw_idle *pw_idle_create(const char *path, int cpu_limit);
void pw_idle_destroy(struct pw_idle *idle);

void pw_idle_read(struct pw_idle *idle);

/* Between the last two readings. False for a CPU whose figures are absent or stand still, as when
 * it is offline or the file is a sandbox's stand-in. */
bool pw_idle_seconds(const struct pw_idle *idle, int cpu, double elapsed_seconds, double *seconds);
