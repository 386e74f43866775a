/* spank_pwrwrap.so: Slurm's entry points. Every one returns success, since a failure would end the
 * job or drain the node.
 *
 * The plugin never changes a task's command. It preloads the interposer, and the first process of
 * each rank enrols itself (preload/unwrapped.c). The prolog starts a recorder of the whole job. */
#include "slurm/allocation.h"
#include "slurm/privileged.h"
#include "slurm/task.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

/* How Slurm passes a job's options on to the commands inside it. */
#define INHERITED_OPTION "SLURM_SPANK__SLURM_SPANK_OPTION_pwrwrap_"

#define UNUSED __attribute__((unused))

SPANK_PLUGIN(pwrwrap, 1)

static bool has_counters;

static int on_option(int is_on, const char *folder, int is_remote)
{
    if (is_remote)
        return 0;
    const char *name =
        spank_context() == S_CTX_ALLOCATOR ? PW_JOB_FOLDER_VARIABLE : PW_RUN_FOLDER_VARIABLE;
    setenv(PW_WISH_VARIABLE, is_on ? "on" : "off", 1);
    setenv(name, folder ? folder : "", 1);
    return 0;
}

static struct spank_option options[] = {
    {"pwrwrap", "DIR", "Record the energy of each rank and phase; DIR is optional", 2, true,
     on_option},
    {"no-pwrwrap", NULL, "Do not record energy", 0, false, on_option},
};

int slurm_spank_init(spank_t spank, int count, char **arguments)
{
    struct pw_site site;
    struct pw_error error;
    spank_context_t context = spank_context();
    if (context == S_CTX_SLURMD && pw_read_site(count, arguments, &site, &error) < 0)
        slurm_error("pwrwrap: %s", error.text);
    if (context == S_CTX_LOCAL || context == S_CTX_ALLOCATOR) {
        /* Else sbatch's folder of steps would look like srun's folder of one run. */
        unsetenv(INHERITED_OPTION "pwrwrap");
        unsetenv(INHERITED_OPTION "no_pwrwrap");
        unsetenv(PW_RUN_FOLDER_VARIABLE);
    }
    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        spank_option_register(spank, &options[i]);
    return 0;
}

int slurm_spank_init_post_opt(spank_t spank, UNUSED int count, UNUSED char **arguments)
{
    if (spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR)
        pw_pass_wish_to_prolog(spank);
    return 0;
}

int slurm_spank_job_prolog(spank_t spank, int count, char **arguments)
{
    struct pw_site site;
    pw_read_site(count, arguments, &site, NULL);
    pw_start_allocation(spank, &site);
    return 0;
}

int slurm_spank_job_epilog(spank_t spank, UNUSED int count, UNUSED char **arguments)
{
    pw_end_allocation(spank);
    return 0;
}

int slurm_spank_task_post_fork(spank_t spank, UNUSED int count, UNUSED char **arguments)
{
    pw_note_task(spank, false);
    return 0;
}

int slurm_spank_task_exit(spank_t spank, UNUSED int count, UNUSED char **arguments)
{
    pw_note_task(spank, true);
    return 0;
}

int slurm_spank_task_init_privileged(spank_t spank, int count, char **arguments)
{
    struct pw_site site;
    pw_read_site(count, arguments, &site, NULL);
    has_counters = pw_pass_counters(spank, &site);
    return 0;
}

int slurm_spank_task_init(spank_t spank, int count, char **arguments)
{
    struct pw_site site;
    pw_read_site(count, arguments, &site, NULL);
    /* Under Yama, this lets the task's descendants copy the counters, which mpirun closes. */
    if (has_counters)
        prctl(PR_SET_PTRACER, getpid());
    pw_prepare_task(spank, &site);
    return 0;
}
