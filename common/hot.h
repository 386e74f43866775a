/* hot.h - brings what each of the recorder's samples needs back into the caches.
 *
 * The ranks have had them since the last sample. Code, and data behind pointers, would come one
 * miss at a time. Asked for all at once, those misses overlap. */
#pragma once

#include <stddef.h>

/* Keeps the code of such functions in one piece. */
#define PW_HOT __attribute__((section("pw_hot")))
/* Keeps the code of one that they seldom call out of that piece. */
#define PW_SELDOM __attribute__((noinline))

enum { PW_CACHE_LINE = 64, PW_MOST_HOT_LINES = 128 };

/* A hint only, so a line may have been freed since it was listed. Starts as zero. */
struct pw_hot_lines {
    size_t count;
    const void *each[PW_MOST_HOT_LINES];
};

static inline void pw_hot_lines_add(struct pw_hot_lines *lines, const void *start, size_t size)
{
    for (size_t at = 0; at < size && lines->count < PW_MOST_HOT_LINES; at += PW_CACHE_LINE)
        lines->each[lines->count++] = (const char *)start + at;
}

static inline void pw_prefetch_hot(const struct pw_hot_lines *lines)
{
    enum { SECOND_CACHE = 2 };
    /* NOLINTNEXTLINE(bugprone-reserved-identifier): the linker makes these */
    extern const char __start_pw_hot[], __stop_pw_hot[];
    for (size_t i = 0; i < lines->count; i++)
        __builtin_prefetch(lines->each[i]);
    for (const char *line = __start_pw_hot; line < __stop_pw_hot; line += PW_CACHE_LINE)
        __builtin_prefetch(line, 0, SECOND_CACHE);
}

/* For hundreds of lines. A processor drops prefetches when so many misses are under way. */
static inline void pw_load_lines(const void *start, size_t size)
{
    for (size_t at = 0; at < size; at += PW_CACHE_LINE)
        (void)((const volatile char *)start)[at];
}
