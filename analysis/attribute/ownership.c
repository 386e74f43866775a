#include "analysis/attribute/ownership.h"

#include <signal.h>

/* When one rank fails, launchers end the others with these signals, which say least. */
static int weight_of(int status)
{
    bool was_ended = status == 128 + SIGTERM || status == 128 + SIGKILL;
    return status == 0 || was_ended ? status : status + 256;
}

/* One failure is the job's, but success needs all ranks. In an allocation only one rank knows. */
static void add_exit(struct pw_job *job, bool is_first, bool is_known, int status)
{
    if (is_known && weight_of(status) > weight_of(job->exit_status))
        job->exit_status = status;
    if (job->owner.is_allocation)
        job->has_exit_status |= is_known;
    else
        job->has_exit_status =
            job->exit_status != 0 || (is_known && (is_first || job->has_exit_status));
}

void pw_describe_ownership(struct pw_job *job, const struct pw_record *record)
{
    int lowest = INT32_MAX;
    job->owner = record->run.owner;
    PW_EACH_RANK (rank, record) {
        add_exit(job, lowest == INT32_MAX, rank->has_exit_status, rank->exit_status & 0xff);
        if (rank->rank < lowest)
            job->program = job->owner.is_allocation ? rank->program : pw_program_of_rank(rank);
        lowest = MIN(lowest, rank->rank);
    }
}

void pw_join_ownership(struct pw_job *job, const struct pw_job *node_job, bool leads)
{
    const struct pw_owner *owner = &node_job->owner;
    /* Ranks that were started through ssh know nothing of the batch job. */
    if (*owner->batch_id ? leads || !*job->owner.batch_id : leads && !*job->owner.batch_id)
        job->owner = *owner;
    if (*node_job->program && (leads || !*job->program))
        job->program = node_job->program;
    add_exit(job, job->nodes->len == 0, node_job->has_exit_status, node_job->exit_status);
}
