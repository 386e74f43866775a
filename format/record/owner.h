/* owner.h - whose job a run is, and which program it is of. */
#pragma once

#include "format/schema/schema.h"

/* A text is empty if it is unknown. */
struct pw_owner {
    const char *user, *account, *name, *partition, *qos, *cluster;
    const char *batch_id; /* the same for a job's allocation, steps, components and requeues */
    const char *array_id, *array_task, *component;
    int32_t restart_count;
    int32_t is_allocation; /* it has one rank a node, which stands for all the job's processes */
    const char *node_list; /* only of an allocation, such as "n[1-4]" */
};

/* For the schema of a structure with the member `owner`. This list cannot grow, since other fields
 * are stored after it. */
#define PW_OWNER_FIELDS                                                                           \
    PW_FIELD("user", owner.user, ""), PW_FIELD("account", owner.account, ""),                     \
        PW_FIELD("job_name", owner.name, ""), PW_FIELD("partition", owner.partition, ""),         \
        PW_FIELD("qos", owner.qos, ""), PW_FIELD("cluster", owner.cluster, ""),                   \
        PW_FIELD("batch_id", owner.batch_id, ""), PW_FIELD("array_id", owner.array_id, ""),       \
        PW_FIELD("array_task", owner.array_task, ""), PW_FIELD("component", owner.component, ""), \
        PW_FIELD("restart_count", owner.restart_count, ""),                                       \
        PW_FIELD("is_allocation", owner.is_allocation, ""),                                       \
        PW_FIELD("node_list", owner.node_list, "")

/* The name under which a command line is known: "app" for "env A=1 ./app in", and "train.py" for
 * "python3 -u train.py". Interned, and empty if there is none. */
const char *pw_program_of_words(char *const *words);

/* The same for a command that is quoted for a shell, and may be cut off. */
const char *pw_program_of_command(const char *command);
