/* work.h - the part of the page that holds what pwrwrap_work has declared. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum { PW_MAX_UNITS = 64, PW_MAX_UNIT_NAME = 63, PW_MAX_WORK_SUMS = 16384 };

/* No sum of such amounts overflows. */
#define PW_MOST_WORK 1e100

/* A unit's amount in one phase. Threads have several, each with a cache line of its own. */
struct pw_work_sum {
    _Alignas(64) _Atomic double amount;
    uint16_t cell; /* tells the phase; 0 for none */
    uint8_t unit, stripe;
};

struct pw_page_work {
    _Atomic uint32_t unit_count, sum_count;
    char units[PW_MAX_UNITS][PW_MAX_UNIT_NAME + 1];
    struct pw_work_sum sums[PW_MAX_WORK_SUMS];
};
