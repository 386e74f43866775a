#include "slurm/privileged.h"

#include "common/file.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define COUNTERS "/sys/class/powercap/intel-rapl*:*/energy_uj"
#define SIBLINGS "/sys/devices/system/cpu/cpu0/topology/thread_siblings_list"

enum { FIRST_PASSED_FD = 300 }; /* clear of those that shell scripts assign */

/* Of a list such as "0-3,8", which may be NULL. */
static long count_in_list(char *list)
{
    long count = 0;
    while (list && *list >= '0' && *list <= '9') {
        long first = strtol(list, &list, 10);
        count += (*list == '-' ? strtol(list + 1, &list, 10) : first) - first + 1;
        list += *list == ',';
    }
    return count;
}

/* Slurm tells the job's cores, but CPUs only of the step, which gives the CPUs of one core. A
 * batch step's count is that of the job's first node, so the hardware has to bear it out. */
static bool holds_whole_node(spank_t spank, const struct pw_site *site)
{
    char *job_cores = NULL, *step_cores = NULL, siblings[64];
    uint16_t step_cpus = 0;
    spank_get_item(spank, S_JOB_ALLOC_CORES, &job_cores);
    spank_get_item(spank, S_STEP_ALLOC_CORES, &step_cores);
    spank_get_item(spank, S_JOB_NCPUS, &step_cpus);
    pw_read_text(AT_FDCWD, SIBLINGS, siblings, sizeof siblings);
    long core_cpus =
        MIN(step_cpus / MAX(count_in_list(step_cores), 1), MAX(count_in_list(siblings), 1));
    long node_cpus = site->node_cpus ? site->node_cpus : sysconf(_SC_NPROCESSORS_ONLN);
    return node_cpus > 0 && count_in_list(job_cores) * core_cpus >= node_cpus;
}

bool pw_open_counters(const struct pw_site *site)
{
    char pattern[PATH_MAX];
    glob_t counters;
    bool has_passed = false;
    snprintf(pattern, sizeof pattern, "%s" COUNTERS, site->sysroot);
    if (glob(pattern, 0, NULL, &counters) != 0)
        return false;
    for (size_t i = 0; i < counters.gl_pathc; i++) {
        int fd = open(counters.gl_pathv[i], O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (fd >= 0) {
            has_passed |= fcntl(fd, F_DUPFD, FIRST_PASSED_FD) >= 0;
            close(fd);
        }
    }
    globfree(&counters);
    return has_passed;
}

bool pw_pass_counters(spank_t spank, const struct pw_site *site)
{
    bool is_allowed = site->rapl == PW_RAPL_ALL ||
                      (site->rapl == PW_RAPL_EXCLUSIVE && holds_whole_node(spank, site));
    return is_allowed && pw_open_counters(site);
}
