#include "slurm/privileged.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define COUNTERS "/sys/class/powercap/intel-rapl*:*/energy_uj"

enum { FIRST_HANDED_FD = 300 }; /* clear of those that shell scripts assign */

/* Of a list such as "0-3,8". */
static long count_cores(spank_t spank, spank_item_t item)
{
    long count = 0;
    char *list = NULL;
    spank_get_item(spank, item, &list);
    while (list && *list >= '0' && *list <= '9') {
        long first = strtol(list, &list, 10);
        count += (*list == '-' ? strtol(list + 1, &list, 10) : first) - first + 1;
        list += *list == ',';
    }
    return count;
}

/* Slurm tells the job's cores, but CPUs only of the step, which gives the CPUs of a core. */
static bool holds_whole_node(spank_t spank, const struct pw_site *site)
{
    uint16_t step_cpus = 0;
    long step_cores = count_cores(spank, S_STEP_ALLOC_CORES);
    long node_cpus = site->node_cpus ? site->node_cpus : sysconf(_SC_NPROCESSORS_ONLN);
    spank_get_item(spank, S_JOB_NCPUS, &step_cpus);
    return step_cores > 0 && node_cpus > 0 &&
           count_cores(spank, S_JOB_ALLOC_CORES) * (step_cpus / step_cores) >= node_cpus;
}

bool pw_hand_over_counters(spank_t spank, const struct pw_site *site)
{
    char pattern[PATH_MAX];
    glob_t counters;
    bool handed = false;
    if (site->rapl != PW_RAPL_ALL &&
        !(site->rapl == PW_RAPL_EXCLUSIVE && holds_whole_node(spank, site)))
        return false;
    snprintf(pattern, sizeof pattern, "%s" COUNTERS, site->sysroot);
    if (glob(pattern, 0, NULL, &counters) != 0)
        return false;
    for (size_t i = 0; i < counters.gl_pathc; i++) {
        int fd = open(counters.gl_pathv[i], O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (fd >= 0) {
            handed |= fcntl(fd, F_DUPFD, FIRST_HANDED_FD) >= 0;
            close(fd);
        }
    }
    globfree(&counters);
    return handed;
}
