/* hot.h - keeps the code that each of the recorder's samples runs in one piece.
 *
 * The ranks have had the caches since the last sample, and the processor fetches code one miss at
 * a time. Asked for all at once, those misses overlap. */
#pragma once

#define PW_HOT __attribute__((section("pw_hot")))

static inline void pw_prefetch_hot_code(void)
{
    enum { CACHE_LINE = 64, SECOND_CACHE = 2 };
    /* NOLINTNEXTLINE(bugprone-reserved-identifier): the linker makes these */
    extern const char __start_pw_hot[], __stop_pw_hot[];
    for (const char *line = __start_pw_hot; line < __stop_pw_hot; line += CACHE_LINE)
        __builtin_prefetch(line, 0, SECOND_CACHE);
}
