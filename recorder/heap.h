/* heap.h - sets malloc up for series that grow while threads add to them. */
#pragma once

#include <malloc.h>

static inline void pw_tune_recorder_heap(void)
{
#ifdef M_ARENA_MAX
    enum { MAPPED_BYTES = 256 << 10 };
    /* A thread's own heap grows by a system call for each page, and shares no gaps. */
    mallopt(M_ARENA_MAX, 1);
    /* Else the limit rises, and large series are copied to fresh pages whenever they grow. */
    mallopt(M_MMAP_THRESHOLD, MAPPED_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * MAPPED_BYTES); /* what a save frees, its next batch needs */
#endif
}
