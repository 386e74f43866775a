#include "recorder/stacks/precise.h"

#include "common/file.h"
#include "sensors/counters/pmu.h"

#include <errno.h>
#include <unistd.h>

/* Asked for a rate, the kernel starts each thread with a burst of samples. So we give a period. */
static const double USUAL_CYCLES_PER_SECOND = 2.5e9;

enum { IBS_PERIOD_STEP = 16, IBS_SOFTWARE_FILTER = 1, NO_SKID = 2 };

/* Returns 0 or an errno. */
static int try_event(const struct perf_event_attr *attr, const struct perf_event_attr *leader)
{
    int leader_fd = leader ? pw_open_event(leader, 0, -1, -1) : -1;
    int fd = pw_open_event(attr, 0, -1, leader_fd), errnum = fd < 0 ? errno : 0;
    if (fd >= 0)
        close(fd);
    if (leader_fd >= 0)
        close(leader_fd);
    return errnum;
}

/* The hardware cannot leave the kernel out. Since Linux 6.14 the driver can, if it is asked to. */
static struct pw_precise add_ibs(GArray *events, uint32_t type, uint64_t period)
{
    struct perf_event_attr attr = pw_sampling_attr(type, 0, period - period % IBS_PERIOD_STEP);
    attr.sample_type |= PERF_SAMPLE_DATA_SRC;
    struct perf_event_attr filtered = attr;
    filtered.config2 = IBS_SOFTWARE_FILTER;
    attr.exclude_kernel = attr.exclude_hv = 0;
    bool can_filter = try_event(&filtered, NULL) == 0;
    int errnum = can_filter ? 0 : try_event(&attr, NULL);
    if (errnum == EACCES || errnum == EPERM)
        return (struct pw_precise){"", "IBS needs Linux 6.14, or kernel.perf_event_paranoid=1"};
    if (errnum)
        return (struct pw_precise){"", "this kernel has no IBS for one process; Linux 6.2 has"};
    PW_APPEND(events, struct pw_sample_event, PW_PRECISE_ROLE, can_filter ? filtered : attr);
    return (struct pw_precise){"ibs", ""};
}

/* A hybrid processor has these events on its large cores. */
static bool find_core_event(int root_fd, const char *name, struct perf_event_attr *attr)
{
    struct pw_pmu_event event;
    if (pw_pmu_encode_core(root_fd, "cpu", name, &event, NULL) < 0 &&
        pw_pmu_encode_core(root_fd, "cpu_core", name, &event, NULL) < 0)
        return false;
    *attr = pw_sampling_attr(event.type, event.config[0], 0);
    attr->config1 = event.config[1];
    return true;
}

/* Loads are picked at a rate that no period could be guessed for. On Sapphire Rapids and its like,
 * their event works only behind an auxiliary one. */
static void add_pebs_loads(GArray *events, int root_fd, double hz)
{
    struct perf_event_attr loads, leader;
    if (!find_core_event(root_fd, "mem-loads", &loads))
        return;
    bool has_leader = find_core_event(root_fd, "mem-loads-aux", &leader);
    loads.freq = 1;
    loads.sample_freq = (uint64_t)hz;
    loads.precise_ip = NO_SKID;
    loads.sample_type |= PERF_SAMPLE_DATA_SRC;
    if (try_event(&loads, has_leader ? &leader : NULL) != 0)
        return;
    if (has_leader)
        PW_APPEND(events, struct pw_sample_event, PW_LEADER_ROLE, leader);
    PW_APPEND(events, struct pw_sample_event, PW_LOAD_ROLE, loads);
}

struct pw_precise pw_add_precise_events(GArray *events, int root_fd, double hz)
{
    uint64_t period = (uint64_t)(USUAL_CYCLES_PER_SECOND / hz), ibs_type;
    if (pw_read_u64f(root_fd, &ibs_type, PW_PMU_FOLDER "/ibs_op/type") == 0)
        return add_ibs(events, (uint32_t)ibs_type, period);
    struct perf_event_attr attr =
        pw_sampling_attr(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, period);
    attr.precise_ip = NO_SKID;
    /* The drivers of other processors take precise_ip and ignore it, but do not have this file. */
    uint64_t most_precise;
    if ((pw_read_u64f(root_fd, &most_precise, PW_PMU_FOLDER "/cpu/caps/max_precise") < 0 &&
         pw_read_u64f(root_fd, &most_precise, PW_PMU_FOLDER "/cpu_core/caps/max_precise") < 0) ||
        most_precise < NO_SKID)
        return (struct pw_precise){"", "this processor or virtual machine has no IBS or PEBS"};
    int errnum = try_event(&attr, NULL);
    if (errnum)
        return (struct pw_precise){
            "", pw_intern_printf("the kernel refuses PEBS: %s", g_strerror(errnum))};
    PW_APPEND(events, struct pw_sample_event, PW_PRECISE_ROLE, attr);
    add_pebs_loads(events, root_fd, hz);
    return (struct pw_precise){"pebs", ""};
}

/* The kernel gives a level as a number, or in older bits, or both. Old headers lack the numbers. */
enum { NUMBER_SHIFT = 33, NUMBER_MASK = 15, REMOTE_SHIFT = 37 };
enum { L1 = 1, L2, L3, L4, ANY_CACHE = 11, FILL_BUFFER, RAM, NO_NUMBER = 15 };

static int level_by_number(unsigned number, bool is_remote)
{
    switch (number) {
    case L1:
        return PW_FROM_L1;
    case FILL_BUFFER:
        return PW_FROM_FILL_BUFFER;
    case L2:
        return PW_FROM_L2;
    case L3:
        return is_remote ? PW_FROM_OTHER_CACHE : PW_FROM_L3;
    case L4:
    case ANY_CACHE:
        return PW_FROM_OTHER_CACHE;
    case RAM:
        return is_remote ? PW_FROM_REMOTE_MEMORY : PW_FROM_MEMORY;
    default:
        return PW_FROM_ELSEWHERE;
    }
}

static int level_by_bits(uint64_t bits)
{
    static const struct {
        uint64_t bits;
        enum pw_load_level level;
    } levels[] = {
        {PERF_MEM_LVL_L1, PW_FROM_L1},
        {PERF_MEM_LVL_LFB, PW_FROM_FILL_BUFFER},
        {PERF_MEM_LVL_L2, PW_FROM_L2},
        {PERF_MEM_LVL_L3, PW_FROM_L3},
        {PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, PW_FROM_OTHER_CACHE},
        {PERF_MEM_LVL_LOC_RAM, PW_FROM_MEMORY},
        {PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, PW_FROM_REMOTE_MEMORY},
        {PERF_MEM_LVL_IO | PERF_MEM_LVL_UNC, PW_FROM_ELSEWHERE},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++)
        if (bits & levels[i].bits)
            return (int)levels[i].level;
    return -1;
}

int pw_load_level_of(uint64_t data_source)
{
    uint64_t bits = data_source >> PERF_MEM_LVL_SHIFT;
    unsigned number = (data_source >> NUMBER_SHIFT) & NUMBER_MASK;
    /* A miss names the level that did not serve it. */
    if (!(data_source & PERF_MEM_OP_LOAD) || bits & PERF_MEM_LVL_MISS)
        return -1;
    /* Before Zen 4, IBS cannot tell the own L3 from a neighbour's, and says "L3" and "any cache".
     */
    if (number == 0 || number == NO_NUMBER || (number == ANY_CACHE && bits & PERF_MEM_LVL_L3))
        return level_by_bits(bits);
    return level_by_number(number, (data_source >> REMOTE_SHIFT) & 1);
}
