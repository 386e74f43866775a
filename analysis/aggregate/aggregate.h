/* aggregate.h - builds a job from the records of its nodes, one node at a time. */
#pragma once

#include "analysis/attribute/attribute.h"

struct pw_aggregate;

/* model is PW_FITTED_MODEL or PW_CPU_TIME_MODEL. */
struct pw_aggregate *pw_aggregate_create(const char *model);

/* Borrowed until pw_aggregate_finish. Without them, nodes that are added get no functions. */
void pw_aggregate_use_symbols(struct pw_aggregate *aggregate, struct pw_symbols *symbols);

/* The same results in the same order give the same job, to the last bit. */
void pw_aggregate_add_result(struct pw_aggregate *aggregate, const struct pw_node_result *result);
void pw_aggregate_add_node(struct pw_aggregate *aggregate, const struct pw_record *record);

/* A rank without data then has no file of its own to name. */
void pw_aggregate_note_node_files(struct pw_aggregate *aggregate);

/* The job is incomplete, for this reason. */
void pw_aggregate_add_loss(struct pw_aggregate *aggregate, const char *text);

/* Frees the aggregate. The caller owns the job. */
struct pw_job *pw_aggregate_finish(struct pw_aggregate *aggregate);
