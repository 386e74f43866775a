/* gain.h - follows a count that someone else keeps, and that should only rise. */
#pragma once

#include <stdint.h>

/* What the count has gained since it was last read. */
static inline int64_t pw_take_gain(uint64_t *known, uint64_t count)
{
    if (count <= *known || count > INT64_MAX)
        return 0;
    uint64_t gain = count - *known;
    *known = count;
    return (int64_t)gain;
}
