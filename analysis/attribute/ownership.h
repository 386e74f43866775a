/* ownership.h - whose job it is, which program it ran, and how that ended. */
#pragma once

#include "format/job/job.h"

/* For the job of one node. */
void pw_describe_ownership(struct pw_job *job, const struct pw_record *record);

/* Adds what a further node knows. The owner and the program are those of the node that leads. */
void pw_join_ownership(struct pw_job *job, const struct pw_job *node_job, bool leads);
