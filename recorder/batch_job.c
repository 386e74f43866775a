#include "recorder/batch_job.h"

#include "common/process.h"
#include "common/text/host_list.h"
#include "common/text/user_name.h"
#include "wrapper/launch.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* The names of its variables; NULL where it has none. */
static const struct batch_system {
    const char *id, *user, *account, *name, *partition, *qos, *cluster, *array_id, *array_task;
} systems[] = {
    {"SLURM_JOB_ID", "SLURM_JOB_USER", "SLURM_JOB_ACCOUNT", "SLURM_JOB_NAME", "SLURM_JOB_PARTITION",
     "SLURM_JOB_QOS", "SLURM_CLUSTER_NAME", "SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID"},
    {"PBS_JOBID", NULL, "PBS_ACCOUNT", "PBS_JOBNAME", "PBS_QUEUE"},
    {"LSB_JOBID", NULL, "LSB_PROJECT_NAME", "LSB_JOBNAME", "LSB_QUEUE"},
};

static const char *value_of(const char *variable)
{
    const char *value = variable ? getenv(variable) : NULL;
    return value ? g_intern_string(value) : "";
}

static void read_variables(const struct batch_system *system, struct pw_owner *owner)
{
    owner->batch_id = value_of(system->id);
    owner->user = value_of(system->user);
    owner->account = value_of(system->account);
    owner->name = value_of(system->name);
    owner->partition = value_of(system->partition);
    owner->qos = value_of(system->qos);
    owner->cluster = value_of(system->cluster);
    owner->array_id = value_of(system->array_id);
    owner->array_task = value_of(system->array_task);
    if (*owner->array_id && *owner->array_task)
        owner->batch_id = pw_intern_printf("%s_%s", owner->array_id, owner->array_task);
}

static void describe_slurm_job(struct pw_record *record, const struct pw_launch *launch)
{
    struct pw_owner *owner = &record->run.owner;
    const char *plus = launch->id + strcspn(launch->id, "+."); /* as in "12+1.0" */
    if (*plus == '+')
        owner->component = pw_intern_printf("%.*s", (int)strcspn(plus + 1, "."), plus + 1);
    long restarts = strtol(value_of("SLURM_RESTART_COUNT"), NULL, 10);
    owner->restart_count = (int32_t)CLAMP(restarts, 0, INT32_MAX);
    owner->is_allocation = strcmp(launch->launcher, PW_ALLOCATION_LAUNCHER) == 0;
    if (owner->is_allocation)
        owner->node_list = value_of("SLURM_JOB_NODELIST");
    int place = pw_place_in_host_list(value_of("SLURM_JOB_NODELIST"), launch->node);
    if (place >= 0)
        record->node.held_cpu_count =
            pw_slurm_tasks_on_node(getenv("SLURM_JOB_CPUS_PER_NODE"), place);
}

void pw_describe_batch_job(struct pw_record *record, const struct pw_launch *launch)
{
    struct pw_owner *owner = &record->run.owner;
    for (size_t i = 0; i < G_N_ELEMENTS(systems) && !*owner->batch_id; i++)
        if (*value_of(systems[i].id))
            read_variables(&systems[i], owner);
    if (!*owner->user)
        owner->user = pw_user_name(getuid());
    if (launch->in_slurm)
        describe_slurm_job(record, launch);
}

const char *pw_program_of_process(pid_t pid)
{
    g_autofree struct pw_arguments *arguments = g_new(struct pw_arguments, 1);
    pw_read_arguments(pid, arguments);
    return pw_program_of_words(arguments->words);
}

void pw_note_wait_status(struct pw_rank *rank, int status)
{
    rank->has_exit_status = true;
    rank->exit_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
