/* part.h - one node's share of a job. It stands alone, so that nodes can be worked out anywhere. */
#ifndef PW_PART_H
#define PW_PART_H

#include "analysis/source/symbols.h"
#include "format/job.h"
#include "format/pack.h"

struct pw_part {
    /* A job of that node alone. Its power has rows for each domain, timed from the node's start.
     * Only the phases of its ranks have counts and levels. */
    struct pw_job *job;
    GArray *notes; /* struct pw_note */
    int32_t interposed, has_measured, has_estimated;
};

/* model is PW_FITTED_MODEL or PW_CPU_TIME_MODEL. With symbols NULL, functions are left out. */
struct pw_part *pw_part_of_node(const struct pw_record *record, const char *model,
                                struct pw_symbols *symbols);

void pw_part_destroy(struct pw_part *part);
typedef struct pw_part pw_part;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pw_part, pw_part_destroy)

/* Between processes of one build, which trust each other. NULL if the bytes run out. */
void pw_part_pack(GByteArray *packed, const struct pw_part *part);
struct pw_part *pw_part_unpack(struct pw_bytes *bytes);

#endif
