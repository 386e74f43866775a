#include "wrapper/slurm_names.h"

#include "common/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NODE_ASSIGNMENT "SLURMD_NODENAME="

/* All components have the leader's job id, and only its nodes tell which one a step is in.
 * -1 for a step that spans several, or that they cannot tell. */
static int component_of_step(void)
{
    int found = -1;
    const char *own = getenv("SLURM_JOB_NODELIST");
    for (int component = 0; own; component++) {
        char variable[64];
        snprintf(variable, sizeof variable, "SLURM_JOB_NODELIST_HET_GROUP_%d", component);
        const char *nodes = getenv(variable);
        if (!nodes)
            break;
        if (strcmp(nodes, own) == 0 && found >= 0)
            return -1;
        found = strcmp(nodes, own) == 0 ? component : found;
    }
    return found;
}

static void name_job(const char *job, bool is_step, char *name, size_t size)
{
    const char *array = getenv("SLURM_ARRAY_JOB_ID"), *task = getenv("SLURM_ARRAY_TASK_ID");
    int component = is_step ? component_of_step() : -1;
    if (array && task)
        snprintf(name, size, "%.10s_%.10s", array, task);
    else
        snprintf(name, size, component < 0 ? "%.10s" : "%.10s+%d", job, component);
}

static bool read_node_name(pid_t pid, char *node, size_t size)
{
    char path[64], *entry = NULL;
    size_t capacity = 0;
    bool found = false;
    snprintf(path, sizeof path, "/proc/%d/environ", pid);
    FILE *stream = fopen(path, "re");
    while (stream && !found && getdelim(&entry, &capacity, '\0', stream) > 0)
        found = strncmp(entry, NODE_ASSIGNMENT, strlen(NODE_ASSIGNMENT)) == 0;
    if (found)
        snprintf(node, size, "%s", entry + strlen(NODE_ASSIGNMENT));
    if (stream)
        fclose(stream);
    free(entry);
    return found;
}

/* Hydra gives all ranks the variables of the first node, so this goes by the oldest ancestor that
 * has one: the process that Slurm started here. */
static void name_node(struct pw_launch *launch)
{
    for (pid_t pid = getppid(); read_node_name(pid, launch->node, sizeof launch->node);)
        pid = pw_parent_of(pid);
}

/* Ranks that Open MPI starts through ssh know nothing of the job, and all must agree on the id. */
static bool bypasses_slurm(const struct pw_launch *launch)
{
    const char *starter = getenv("OMPI_MCA_plm");
    return strcmp(launch->launcher, "open-mpi") == 0 && starter && strcmp(starter, "slurm") != 0;
}

void pw_take_slurm_names(struct pw_launch *launch)
{
    char job_name[32], own[sizeof launch->id];
    const char *job = getenv("SLURM_JOB_ID"), *restarts = getenv("SLURM_RESTART_COUNT");
    if (!job || !*job || bypasses_slurm(launch))
        return;
    bool is_step = strcmp(launch->launcher, PW_SRUN) == 0;
    bool is_mpirun = !is_step && strcmp(launch->launcher, PW_NO_LAUNCHER) != 0;
    bool is_requeued = restarts && strtol(restarts, NULL, 10) > 0;
    name_job(job, is_step, job_name, sizeof job_name);
    memcpy(own, launch->id, sizeof own);
    snprintf(launch->id, sizeof launch->id, "%s.%s%.48s%s%.5s", job_name,
             is_mpirun ? "mpirun-" : "", own, is_requeued ? ".r" : "", is_requeued ? restarts : "");
    if (!is_step)
        name_node(launch);
    launch->in_slurm = true;
}
