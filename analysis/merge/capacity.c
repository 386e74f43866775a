#include "analysis/merge/capacity.h"

#include "common/file.h"
#include "sensors/topology/machine.h"

#include <glib.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#define VARIABLE "PWRWRAP_MERGE_PROCESSES"
#define CGROUPS "sys/fs/cgroup"

/* Outside a batch job the machine is probably a login node, whose cores are everyone's. */
enum { MOST_REQUESTED = 512, MOST_OUTSIDE_JOB = 8, MOST_IN_JOB = 128, TEXT_BYTES = 8192 };

int pw_requested_processes(const char *option, struct pw_error *error)
{
    const char *text = option ? option : getenv(VARIABLE);
    uint64_t count;
    if (!option && (!text || !*text))
        return 0;
    if (pw_parse_u64(text, &count) < 0 || count < 1 || count > MOST_REQUESTED)
        return pw_fail(error, 0, "%s takes a number from 1 to %d, not '%s'",
                       option ? "--processes" : VARIABLE, MOST_REQUESTED, text);
    return (int)count;
}

static void limit_cpus(struct pw_capacity *capacity, uint64_t quota_us, uint64_t period_us)
{
    if (quota_us > 0 && period_us > 0)
        capacity->cpus = (int)MIN((uint64_t)capacity->cpus, (quota_us - 1) / period_us + 1);
}

/* A cgroup's use includes the files that it has read, which the kernel drops when it must. */
static void limit_memory(struct pw_capacity *capacity, int root_fd, const char *folder,
                         const char *limit_file, const char *used_key)
{
    char text[TEXT_BYTES];
    uint64_t limit;
    if (pw_read_u64f(root_fd, &limit, "%s/%s", folder, limit_file) < 0)
        return;
    pw_read_textf(root_fd, text, sizeof text, "%s/memory.stat", folder);
    uint64_t used = strtoull(pw_value_of(text, used_key, ' '), NULL, 10);
    capacity->memory_bytes =
        (int64_t)MIN((uint64_t)capacity->memory_bytes, limit - MIN(used, limit));
}

/* The files of both versions of cgroups. "max" and -1, which mean no limit, read as no number. */
static void apply_cgroup(struct pw_capacity *capacity, int root_fd, const char *folder)
{
    char text[64], *rest;
    uint64_t quota_us, period_us;
    pw_read_textf(root_fd, text, sizeof text, "%s/cpu.max", folder);
    quota_us = strtoull(text, &rest, 10);
    limit_cpus(capacity, quota_us, strtoull(rest, NULL, 10));
    pw_read_u64f(root_fd, &quota_us, "%s/cpu.cfs_quota_us", folder);
    pw_read_u64f(root_fd, &period_us, "%s/cpu.cfs_period_us", folder);
    limit_cpus(capacity, quota_us, period_us);
    limit_memory(capacity, root_fd, folder, "memory.max", "anon");
    limit_memory(capacity, root_fd, folder, "memory.high", "anon");
    limit_memory(capacity, root_fd, folder, "memory.limit_in_bytes", "total_rss");
}

/* A line is NUMBER:CONTROLLERS:PATH. A container may have its own cgroup mounted as the top. */
static void apply_hierarchy(struct pw_capacity *capacity, int root_fd, const char *line)
{
    g_auto(GStrv) parts = g_strsplit(line, ":", 3);
    if (g_strv_length(parts) < 3)
        return;
    for (char *end = parts[2] + strlen(parts[2]); end; end = strrchr(parts[2], '/')) {
        *end = '\0';
        g_autofree char *folder = g_build_filename(CGROUPS, parts[1], parts[2], NULL);
        apply_cgroup(capacity, root_fd, folder);
    }
}

struct pw_capacity pw_capacity_of(int root_fd, int cpus)
{
    char text[TEXT_BYTES];
    pw_read_textf(root_fd, text, sizeof text, "proc/meminfo");
    int64_t available_kib = strtoll(pw_value_of(text, "MemAvailable", ':'), NULL, 10);
    struct pw_capacity capacity = {cpus, available_kib > 0 ? available_kib * 1024 : INT64_MAX};
    pw_read_textf(root_fd, text, sizeof text, "proc/self/cgroup");
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        apply_hierarchy(&capacity, root_fd, *line);
    return capacity;
}

static int count_allowed_cpus(void)
{
    cpu_set_t sets[PW_MAX_CPUS / CPU_SETSIZE];
    return sched_getaffinity(0, sizeof sets, sets) < 0 ? 1 : CPU_COUNT_S(sizeof sets, sets);
}

static bool is_in_batch_job(void)
{
    return getenv("SLURM_JOB_ID") || getenv("PBS_JOBID") || getenv("LSB_JOBID") ||
           getenv("FLUX_JOB_ID");
}

/* The other half of the memory is for the result, and for others. */
int pw_affordable_processes(int64_t bytes_each)
{
    int root_fd = pw_open_sysroot(NULL);
    struct pw_capacity capacity = pw_capacity_of(root_fd, count_allowed_cpus());
    if (root_fd >= 0)
        close(root_fd);
    int most = MIN(capacity.cpus, is_in_batch_job() ? MOST_IN_JOB : MOST_OUTSIDE_JOB);
    return (int)CLAMP(capacity.memory_bytes / 2 / bytes_each, 1, most);
}
