#include "slurm/allocation.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/hash.h"
#include "common/install_paths.h"
#include "common/quantity.h"
#include "slurm/allocation_link.h"
#include "slurm/folders.h"
#include "slurm/privileged.h"
#include "slurm/task.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pwd.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SOCKET_FOLDER "/run/pwrwrap"
#define START_PATIENCE_NS (3 * PW_NS_PER_S)
#define END_PATIENCE_NS (5 * PW_NS_PER_S)

/* Slurm puts SPANK_ before these in the prolog's environment. */
#define WISH "PWRWRAP"
#define FOLDER "PWRWRAP_STEPS"
#define MASK "PWRWRAP_UMASK"

enum { NAME_SIZE = 80, NUMBER_SIZE = 24, USUAL_UMASK = 022 };

static const char *variable(const char *name)
{
    return pw_variable_in(environ, name);
}

void pw_pass_wish_to_prolog(spank_t spank)
{
    char text[NUMBER_SIZE];
    const char *wish = variable(PW_RUN_FOLDER_VARIABLE) ? "off" : variable(PW_WISH_VARIABLE);
    const char *folder =
        variable(variable(PW_JOB_FOLDER_VARIABLE) ? PW_JOB_FOLDER_VARIABLE : PW_STEPS_VARIABLE);
    mode_t mask = umask(USUAL_UMASK);
    umask(mask);
    snprintf(text, sizeof text, "%o", mask);
    spank_job_control_setenv(spank, MASK, text, 1);
    if (wish)
        spank_job_control_setenv(spank, WISH, wish, 1);
    if (folder)
        spank_job_control_setenv(spank, FOLDER, folder, 1);
}

/* Several of Slurm's nodes can share a host. */
static void name_socket(spank_t spank, char name[NAME_SIZE])
{
    uint32_t job = 0;
    spank_get_item(spank, S_JOB_ID, &job);
    snprintf(name, NAME_SIZE, SOCKET_FOLDER "/%u-%016" PRIx64, job,
             pw_hash_text(PW_HASH_START, variable("SLURMD_NODENAME")));
}

/* The connection, or -1. */
static int tell(const char *name, struct pw_allocation_message message)
{
    int fd = pw_link_connect(name);
    if (fd < 0 || pw_link_send(fd, &message, sizeof message, -1) == 0)
        return fd;
    close(fd);
    return -1;
}

static void end_recording(const char *name, int wait_status)
{
    char byte;
    int fd = tell(name, (struct pw_allocation_message){PW_JOB_ENDS, .wait_status = wait_status});
    if (fd >= 0) {
        pw_link_receive(fd, &byte, 1, NULL, pw_now_ns() + END_PATIENCE_NS);
        close(fd);
    }
    unlink(name);
}

void pw_end_allocation(spank_t spank)
{
    char name[NAME_SIZE];
    uint64_t status;
    const char *text = variable("SLURM_JOB_EXIT_CODE");
    name_socket(spank, name);
    end_recording(
        name, text && pw_parse_u64(text, &status) == 0 && status <= UINT16_MAX ? (int)status : -1);
}

static int64_t reaped_cpu_ns(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * PW_NS_PER_S +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

void pw_note_task(spank_t spank, bool has_ended)
{
    char name[NAME_SIZE];
    uint32_t step = 0;
    struct pw_allocation_message message = {has_ended ? PW_TASK_ENDS : PW_TASK_STARTS,
                                            .step_pid = getpid(), .wait_status = -1,
                                            .reaped_cpu_ns = reaped_cpu_ns()};
    spank_get_item(spank, S_JOB_STEPID, &step);
    if (step == SLURM_EXTERN_CONT ||
        spank_get_item(spank, S_TASK_PID, &message.task_pid) != ESPANK_SUCCESS)
        return;
    message.is_batch_script = step == SLURM_BATCH_SCRIPT;
    if (has_ended)
        spank_get_item(spank, S_TASK_EXIT_STATUS, &message.wait_status);
    name_socket(spank, name);
    int fd = tell(name, message);
    if (fd >= 0)
        close(fd);
}

static void set_text(const char *name, const char *value)
{
    if (value)
        setenv(name, value, 1);
}

static void set_number(const char *name, uint32_t value)
{
    char text[NUMBER_SIZE];
    snprintf(text, sizeof text, "%u", value);
    setenv(name, text, 1);
}

/* As the job's steps have them. All components of a heterogeneous job go by the id of the first. */
static void set_job_variables(const job_info_t *job, const struct pw_site *site)
{
    const struct passwd *user = getpwuid(job->user_id);
    set_text("HOME", user ? user->pw_dir : NULL);
    set_text("PWRWRAP_SYSROOT", site->sysroot);
    set_text("SLURM_JOB_NAME", job->name);
    set_text("SLURM_JOB_ACCOUNT", job->account);
    set_text("SLURM_JOB_PARTITION", job->partition);
    set_text("SLURM_JOB_QOS", job->qos);
    set_text("SLURM_JOB_NODELIST", job->nodes);
    set_number("SLURM_RESTART_COUNT", job->restart_cnt);
    if (job->het_job_id)
        set_number("SLURM_JOB_ID", job->het_job_id);
    if (job->array_job_id && job->array_task_id != NO_VAL) {
        set_number("SLURM_ARRAY_JOB_ID", job->array_job_id);
        set_number("SLURM_ARRAY_TASK_ID", job->array_task_id);
    }
}

/* As wrapper/slurm_names.h names a step. */
static void name_run(const job_info_t *job, char id[NAME_SIZE])
{
    int length = variable("SLURM_ARRAY_TASK_ID")
                     ? snprintf(id, NAME_SIZE, "%u_%u", job->array_job_id, job->array_task_id)
                 : job->het_job_id
                     ? snprintf(id, NAME_SIZE, "%u+%u", job->het_job_id, job->het_job_offset)
                     : snprintf(id, NAME_SIZE, "%u", job->job_id);
    snprintf(id + length, NAME_SIZE - (size_t)length,
             job->restart_cnt ? ".allocation.r%u" : ".allocation", job->restart_cnt);
}

/* Leaves it nothing of Slurm's, whose daemon may wait for the end of our output. */
static void keep_only(int listen_fd)
{
    int null_fd = open("/dev/null", O_RDWR),
        high_fd = fcntl(listen_fd, F_DUPFD, PW_RECORDER_LISTEN_FD + 1);
    for (int fd = 0; fd < PW_RECORDER_LISTEN_FD; fd++)
        dup2(null_fd, fd);
    dup2(high_fd, PW_RECORDER_LISTEN_FD);
    PW_EACH_NAME (name, AT_FDCWD, "/proc/self/fd", "[0-9]*")
        if (strtol(name, NULL, 10) > PW_RECORDER_LISTEN_FD)
            close((int)strtol(name, NULL, 10));
}

/* In a process of its own, so that a controller that is slow to answer cannot time the prolog out.
 * Returns only if there is nothing to record, or the program is missing. */
static void become_recorder(uint32_t job_id, const struct pw_site *site, const char *path,
                            int listen_fd)
{
    job_info_msg_t *answer = NULL;
    keep_only(listen_fd);
    if (slurm_load_job(&answer, job_id, SHOW_ALL) != SLURM_SUCCESS)
        return;
    const job_info_t *job = answer->job_array, *end = job + answer->record_count;
    while (job < end &&
           job->job_id != job_id) /* an array's or a heterogeneous job's others come too */
        job++;
    const char *pattern = variable("SPANK_" FOLDER) ? variable("SPANK_" FOLDER) : site->output;
    if (job == end || (!pattern && !job->batch_flag))
        return;
    char id[NAME_SIZE], numbers[4][NUMBER_SIZE];
    set_job_variables(job, site);
    name_run(job, id);
    snprintf(numbers[0], NUMBER_SIZE, "%u", job->user_id);
    snprintf(numbers[1], NUMBER_SIZE, "%u", job->group_id);
    snprintf(numbers[2], NUMBER_SIZE, "%lld", (long long)job->submit_time);
    snprintf(numbers[3], NUMBER_SIZE, "%lld", (long long)job->end_time);
    const char *mask = variable("SPANK_" MASK);
    umask(mask ? (mode_t)strtol(mask, NULL, 8) & 077 : USUAL_UMASK);
    char *steps =
        pw_expand_folder(pattern ? pattern : PW_DEFAULT_STEPS_PATTERN, environ, job->work_dir);
    pw_open_counters(site);
    execl(path, path, id, steps, numbers[0], numbers[1], numbers[2], numbers[3],
          job->batch_flag ? "1" : "0", (char *)NULL);
    free(steps);
}

static void launch(uint32_t job_id, const struct pw_site *site, const char *path, int listen_fd)
{
    pid_t child = fork();
    if (child == 0) {
        if (setsid() > 0 && fork() == 0)
            become_recorder(job_id, site, path, listen_fd);
        _exit(EXIT_SUCCESS);
    }
    if (child > 0)
        waitpid(child, NULL, 0);
}

static int start_recording(spank_t spank, const struct pw_site *site, struct pw_error *error)
{
    char name[NAME_SIZE], path[PATH_MAX];
    uint32_t job_id = 0;
    Dl_info self = {.dli_fname = ""};
    dladdr((void *)start_recording, &self);
    if (pw_install_path(PW_ALLOCATION_FILE, self.dli_fname, path, error) < 0)
        return -1;
    spank_get_item(spank, S_JOB_ID, &job_id);
    name_socket(spank, name);
    end_recording(name, -1); /* of a start that was given up */
    mkdir(SOCKET_FOLDER, 0700);
    int listen_fd = pw_link_bind(name);
    if (listen_fd < 0 || listen(listen_fd, SOMAXCONN) < 0)
        return pw_fail(error, errno, "cannot listen on %s", name);
    int fd = tell(name, (struct pw_allocation_message){PW_JOB_STARTS});
    launch(job_id, site, path, listen_fd);
    close(listen_fd);
    *error = (struct pw_error){0};
    pw_link_receive(fd, error->text, sizeof error->text - 1, NULL, pw_now_ns() + START_PATIENCE_NS);
    close(fd);
    return error->text[0] ? -1 : 0;
}

void pw_start_allocation(spank_t spank, const struct pw_site *site)
{
    struct pw_error error;
    const char *wish = variable("SPANK_" WISH);
    bool is_profiled =
        wish ? pw_parse_switch(wish) > 0 : pw_site_profiles(site, variable("SLURM_JOB_PARTITION"));
    if (is_profiled && !site->skips_allocations && start_recording(spank, site, &error) < 0)
        slurm_error("pwrwrap: the allocation of job %s is not recorded: %s",
                    variable("SLURM_JOB_ID"), error.text);
}
