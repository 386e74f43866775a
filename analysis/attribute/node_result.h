/* node_result.h - one node's share of a job. It stands alone, so that nodes can be worked out
 * anywhere. */
#pragma once

#include "analysis/waits/evidence.h"
#include "format/job/job.h"
#include "format/schema/pack.h"

struct pw_node_result {
    /* A job of that node alone. Its power has rows for each domain, timed from the node's start.
     * Only the phases of its ranks have counts and levels. */
    struct pw_job *job;
    GArray *warnings; /* struct pw_counted_warning */
    struct pw_wait_evidence waits;
    int32_t interposed, has_measured, has_estimated;
};

/* With what the record says of the run, and no energy yet. */
struct pw_node_result *pw_node_result_create(const struct pw_record *record, const char *model);

/* Adds the node's row and its warnings, once all energy is in. */
void pw_node_result_finish(struct pw_node_result *result, const struct pw_record *record);

void pw_node_result_destroy(struct pw_node_result *result);
typedef struct pw_node_result pw_node_result;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pw_node_result, pw_node_result_destroy)

/* Between processes of one build, which trust each other. NULL if the bytes run out. */
void pw_node_result_pack(GByteArray *packed, const struct pw_node_result *result);
struct pw_node_result *pw_node_result_unpack(struct pw_bytes *bytes);
