/* sites.h - where a rank called MPI from, and what it sent to whom. docs/reference/files.md
 * explains each field. Calls during a pause are left out. */
#pragma once

#include "format/live/sites.h"
#include "format/schema/schema.h"

#include <stdbool.h>

struct pw_site_module {
    const char *path;
    const char *identity; /* as pw_file_identity gives it */
};

struct pw_rank_site {
    int32_t phase; /* -1 if it may be any with that call */
    const char *call;
    int32_t module; /* -1 if it pools several places */
    int64_t offset; /* within the call instruction, as the module's symbols count */
    int64_t calls;
    double seconds;
};

/* A site's messages of one class of sizes, or of PW_ANY_SIZE. */
struct pw_site_size {
    int32_t site, size_class;
    int32_t is_send; /* their size is what they send, and not what they have room for */
    int64_t messages, sent_bytes, received_bytes;
};

/* What went to some world ranks, all together. first is -1 if they are unknown. */
struct pw_partner {
    int32_t kind; /* enum pw_partner_kind */
    int32_t first, stride, count;
    int64_t messages, bytes;
};

extern const struct pw_schema pw_site_module_schema, pw_rank_site_schema, pw_site_size_schema;
extern const struct pw_schema pw_partner_schema;

/* Counts from files and pages may be anything, so sums of them stop at the largest. */
static inline void pw_add_count(int64_t *sum, int64_t count)
{
    if (__builtin_add_overflow(*sum, count, sum))
        *sum = INT64_MAX;
}

/* Whether each of its ranks is one below `limit`, unless they are unknown. */
static inline bool pw_partner_is_valid(const struct pw_partner *partner, int32_t limit)
{
    int64_t last = partner->first + (int64_t)partner->stride * ((int64_t)partner->count - 1);
    return partner->kind >= PW_SENT_TO && partner->kind <= PW_COLLECTIVE_TO && partner->count > 0 &&
           partner->messages >= 0 && partner->bytes >= 0 &&
           (partner->first == PW_UNKNOWN_RANK ||
            (partner->stride != 0 && partner->first >= 0 && partner->first < limit && last >= 0 &&
             last < limit));
}
