#include "recorder/slurm_energy.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/process.h"
#include "common/text/command.h"
#include "sensors/topology/slurm_config.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { TIMEOUT_MS = 2000, RETRY_MS = 10 };
static const double YOUNG_STEP_SECONDS = 1;

static bool is_number(const char *text)
{
    return text && *text && !text[strspn(text, "0123456789")];
}

/* Of a list such as "128(x3),64". */
static long fewest_cpus(const char *list)
{
    long fewest = list ? LONG_MAX : 0;
    for (; list; list = strchr(list, ',') ? strchr(list, ',') + 1 : NULL)
        fewest = MIN(fewest, strtol(list, NULL, 10));
    return fewest;
}

static long cpu_count_of(const struct pw_record *record)
{
    long count = 0;
    for (guint i = 0; i < record->sockets->len; i++)
        count += ((const struct pw_socket *)record->sockets->pdata[i])->cpu_count;
    return count;
}

static bool is_step_young(void)
{
    char line[1024];
    const char *task = getenv("SLURM_TASK_PID");
    if (!is_number(task) || pw_read_textf(AT_FDCWD, line, sizeof line, "/proc/%s/stat", task) < 0)
        return false;
    double start_seconds =
        g_ascii_strtod(pw_stat_field(line, PW_STAT_START), NULL) / (double)sysconf(_SC_CLK_TCK);
    return pw_seconds(pw_clock_ns(CLOCK_BOOTTIME)) - start_seconds < YOUNG_STEP_SECONDS;
}

enum sharing { MAY_SHARE_NODES, HAS_WHOLE_NODES, MAY_SHARE_CPUS };

/* A job's environment does not tell this. Until Slurm 26.05, OverSubscribe=NO means whole nodes.
 * From then on any job may have it, Exclusive follows, and OK means that the partition
 * oversubscribes. */
static enum sharing ask_sharing(void)
{
    g_autofree char *job = pw_command_output(
        (const char *[]){"scontrol", "-o", "show", "job", getenv("SLURM_JOB_ID"), NULL},
        TIMEOUT_MS);
    if (job && (strstr(job, " OverSubscribe=YES ") || strstr(job, " OverSubscribe=OK Exclusive=")))
        return MAY_SHARE_CPUS;
    return job && (strstr(job, " OverSubscribe=NO Contiguous=") ||
                   strstr(job, " Exclusive=NODE Contiguous="))
               ? HAS_WHOLE_NODES
               : MAY_SHARE_NODES;
}

/* NULL if the job has its nodes to itself. It may then still hold fewer CPUs than there are, where
 * Slurm counts cores or keeps some for the system. */
static const char *why_shared(const struct pw_record *record, struct pw_slurm_reading *reading)
{
    long held = fewest_cpus(getenv("SLURM_JOB_CPUS_PER_NODE")), all = cpu_count_of(record);
    enum sharing sharing = 4 * held >= all ? ask_sharing() : MAY_SHARE_NODES;
    reading->is_exclusive = held < all && sharing == HAS_WHOLE_NODES;
    if (sharing == MAY_SHARE_CPUS)
        return "other jobs may be given the same CPUs; submit it with --exclusive and without "
               "--oversubscribe, to a partition that does not force that";
    return held < all && !reading->is_exclusive
               ? "the job does not have them to itself; submit it with --exclusive"
               : NULL;
}

static char *ask_sstat(struct pw_slurm_reading *reading)
{
    const char *words[] = {"sstat", "-nP", "-o", PW_SLURM_COLUMNS, "-j", reading->step, NULL, NULL};
    if (!*reading->step) {
        words[5] = getenv("SLURM_JOB_ID");
        words[6] = "--allsteps";
    }
    int64_t asked_ns = pw_clock_ns(CLOCK_REALTIME);
    char *rows = pw_command_output(words, TIMEOUT_MS);
    reading->unix_ns = asked_ns + (pw_clock_ns(CLOCK_REALTIME) - asked_ns) / 2;
    return rows;
}

static int create(const struct pw_slurm_energy *energy, const char *name)
{
    g_autofree char *path = g_build_filename(energy->dir, name, NULL);
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static void write_and_close(int fd, const struct pw_slurm_reading *reading, const char *rows)
{
    g_autofree char *text = pw_slurm_reading_text(reading, rows);
    pw_write_all(fd, text, strlen(text));
    close(fd);
}

static bool is_for_slurm_to_tell(const struct pw_record *record, const struct pw_launch *launch)
{
    return launch->in_slurm && !record->run.owner.is_allocation &&
           is_number(getenv("SLURM_JOB_ID"));
}

void pw_slurm_energy_start(struct pw_slurm_energy *energy, struct pw_record *record,
                           const struct pw_launch *launch, const struct pw_claim *claim,
                           int root_fd)
{
    struct pw_slurm_reading *reading = &energy->reading;
    if (!is_for_slurm_to_tell(record, launch) ||
        !(reading->energy_type = pw_slurm_energy_type(root_fd, NULL)))
        return;
    bool is_step = strcmp(launch->launcher, PW_SRUN) == 0;
    reading->step =
        is_step ? pw_intern_printf("%s.%s", getenv("SLURM_JOB_ID"), getenv("SLURM_STEP_ID")) : "";
    energy->dir = claim->dir;
    if (!claim->first)
        return;
    const char *reason = why_shared(record, reading);
    if (reason) {
        pw_warn(record->node.warnings, "slurm",
                pw_intern_printf("Slurm's accounting of energy is not used, since it counts whole "
                                 "nodes and %s",
                                 reason));
        return;
    }
    g_autofree char *rows = is_step && is_step_young() ? NULL : ask_sstat(reading);
    int fd = create(energy, PW_SLURM_START_FILE);
    if (fd >= 0)
        write_and_close(fd, reading, rows);
}

static bool is_whole(const struct pw_slurm_energy *energy, const char *name)
{
    struct pw_slurm_reading reading;
    if (!pw_slurm_reading_load(energy->dir, name, &reading))
        return false;
    g_array_unref(reading.steps);
    return true;
}

/* The node that comes first asks, and the others hold their ranks until it has. */
static void take_end_reading(struct pw_slurm_energy *energy, bool is_sound)
{
    int fd = create(energy, PW_SLURM_END_FILE);
    if (fd >= 0) {
        g_autofree char *rows = is_sound ? ask_sstat(&energy->reading) : NULL;
        write_and_close(fd, &energy->reading, rows);
        return;
    }
    int64_t deadline_ns = errno == EEXIST ? pw_now_ns() + TIMEOUT_MS * PW_NS_PER_MS : 0;
    while (pw_now_ns() < deadline_ns && !is_whole(energy, PW_SLURM_END_FILE))
        pw_sleep_ms(RETRY_MS);
}

/* Slurm keeps a node's energy with one of its tasks, and sstat silently leaves out those that have
 * ended. So a step is read before any rank goes. mpirun's tasks are daemons, which outlive them. */
void pw_slurm_energy_end_rank(struct pw_slurm_energy *energy, bool is_waiting, bool is_last)
{
    bool is_step = energy->dir && *energy->reading.step;
    if (!energy->dir || !(is_step || is_last))
        return;
    if (is_whole(energy, PW_SLURM_START_FILE))
        take_end_reading(energy, is_waiting || !is_step);
    energy->dir = NULL;
}
