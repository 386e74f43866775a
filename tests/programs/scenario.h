/* scenario.h - a test program is a table of scenarios, and its first argument names one. */
#ifndef SCENARIO_H
#define SCENARIO_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct scenario {
    const char *name;
    void (*run)(void);
};

/* clang-format off */
#define SCENARIO(function) {#function, function}
/* clang-format on */

#define REQUIRE(condition)                                                  \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "line %d: not so: %s\n", __LINE__, #condition); \
            exit(99);                                                       \
        }                                                                   \
    } while (0)

static inline void run_scenario(const struct scenario *table, const char *name)
{
    while (table->name && strcmp(table->name, name) != 0)
        table++;
    REQUIRE(table->run);
    table->run();
}

static inline double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static inline double seconds_now(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

static inline double thread_seconds(void)
{
    return seconds_on(CLOCK_THREAD_CPUTIME_ID);
}

static inline void spin(double seconds)
{
    for (double end = seconds_now() + seconds; seconds_now() < end;)
        continue;
}

#endif
