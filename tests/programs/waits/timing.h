/* timing.h - a clock that all ranks of a machine share, and work that lasts for a given time. */
#pragma once

#include <time.h>

static inline double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static inline void work(double seconds)
{
    for (double end = now() + seconds; now() < end;)
        for (volatile int i = 0; i < 1000; i++)
            continue;
}
