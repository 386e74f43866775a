#include "slurm/job_processes.h"

#include "common/clock.h"
#include "recorder/batch_job.h"

#define LEAST_PROGRAM_NS (20 * PW_NS_PER_MS)

void pw_job_processes_init(struct pw_job_processes *job, struct pw_local_rank *local)
{
    *job = (struct pw_job_processes){local, PW_ARRAY_OF(pid_t),
                                     g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                     .busiest_ns = LEAST_PROGRAM_NS};
}

void pw_job_processes_note(struct pw_job_processes *job,
                           const struct pw_allocation_message *message)
{
    void *step = GINT_TO_POINTER(message->step_pid);
    const int64_t *before_ns = g_hash_table_lookup(job->steps, step);
    if (message->news == PW_TASK_STARTS) {
        PW_APPEND(job->tasks, pid_t, message->task_pid);
    } else {
        job->reaped_ns += MAX(message->reaped_cpu_ns - (before_ns ? *before_ns : 0), 0);
        for (guint i = job->tasks->len; i-- > 0;)
            if (*PW_ROW(pid_t, job->tasks, i) == message->task_pid)
                g_array_remove_index_fast(job->tasks, i);
    }
    g_hash_table_insert(job->steps, step, PW_NEW(int64_t, message->reaped_cpu_ns));
}

static void add_children(pid_t pid, GArray *pids)
{
    g_autoptr(GArray) threads = pw_process_list(pid, "task");
    PW_EACH (const int, thread, threads) {
        g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/children", pid, *thread),
                        *list = NULL;
        g_file_get_contents(path, &list, NULL, NULL);
        for (char *rest = list; rest && g_ascii_isdigit(*rest); rest += *rest == ' ')
            PW_APPEND(pids, pid_t, (pid_t)strtol(rest, &rest, 10));
    }
}

/* A task is slurmstepd until its exec, and every batch script has the same name. */
static const char *program_of(pid_t pid)
{
    const char *name = pw_program_of_process(pid);
    return !*name || g_str_has_prefix(name, "slurmstepd") || strcmp(name, "slurm_script") == 0
               ? NULL
               : name;
}

/* Parents are read before their children, so that one which is reaped meanwhile is missed this
 * once, and not counted twice. */
void pw_job_processes_scan(struct pw_job_processes *job)
{
    int64_t used_ns = job->reaped_ns;
    const char *program = NULL;
    g_autoptr(GArray) pids =
        g_array_append_vals(PW_ARRAY_OF(pid_t), job->tasks->data, job->tasks->len);
    for (guint i = 0; i < pids->len; i++) {
        struct pw_process_handle process = {*PW_ROW(pid_t, pids, i), -1};
        int64_t own_ns = MAX(pw_process_cpu_ns(process), 0);
        used_ns += own_ns + pw_process_reaped_ns(process);
        add_children(process.pid, pids);
        const char *name = own_ns > job->busiest_ns ? program_of(process.pid) : NULL;
        job->busiest_ns = name ? own_ns : job->busiest_ns;
        program = name ? name : program;
    }
    struct pw_processes *processes = &job->local->processes;
    g_mutex_lock(&job->local->recording->lock);
    PW_EACH (const pid_t, pid, pids)
        pw_processes_add(processes, (struct pw_process_handle){*pid, -1});
    /* What was never seen running is known only from what Slurm and the parents have reaped. */
    processes->settled_ns += MAX(used_ns - pw_processes_cpu_ns(processes), 0);
    if (program)
        job->local->rank->program = program;
    g_mutex_unlock(&job->local->recording->lock);
}
