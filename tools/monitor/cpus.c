#include "tools/monitor/cpus.h"

#include "common/clock.h"
#include "sensors/topology/idle.h"

#include <sched.h>

/* A CPU whose figures have stood still for longer is offline. */
#define LIVE_NS (100 * PW_NS_PER_MS)

struct pw_cpus *pw_cpus_create(struct pw_error *error)
{
    struct pw_topology topology;
    cpu_set_t allowed;
    bool is_bound = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    if (pw_topology_load(&topology, error) < 0)
        return NULL;
    if (is_bound) /* the load unbinds, but a site may have set a core aside for us */
        sched_setaffinity(0, sizeof allowed, &allowed);

    struct pw_cpus *cpus = g_new0(struct pw_cpus, 1);
    cpus->topology = topology;
    cpus->socket_count = (int)topology.places->len;
    cpus->cpu_limit = hwloc_bitmap_last(hwloc_topology_get_topology_cpuset(topology.hwloc)) + 1;
    cpus->socket_of_cpu = g_new0(int, cpus->cpu_limit);
    cpus->moved_ns = g_new0(int64_t, cpus->cpu_limit);
    cpus->busy_seconds = g_new0(double, cpus->socket_count);
    for (int socket = 0; socket < cpus->socket_count; socket++)
        for (int cpu = 0; cpu < cpus->cpu_limit; cpu++)
            if (hwloc_bitmap_isset(pw_socket_cpus(&topology, socket), (unsigned)cpu))
                cpus->socket_of_cpu[cpu] = socket;
    cpus->idle = pw_idle_create("/proc/stat", cpus->cpu_limit);
    return cpus;
}

void pw_cpus_update(struct pw_cpus *cpus, int64_t now_ns, double seconds)
{
    pw_idle_read(cpus->idle);
    memset(cpus->busy_seconds, 0, (size_t)cpus->socket_count * sizeof *cpus->busy_seconds);
    for (int cpu = 0; cpu < cpus->cpu_limit; cpu++) {
        double idle_seconds;
        if (pw_idle_seconds(cpus->idle, cpu, seconds, &idle_seconds))
            cpus->moved_ns[cpu] = now_ns;
        if (now_ns - cpus->moved_ns[cpu] < LIVE_NS)
            cpus->busy_seconds[cpus->socket_of_cpu[cpu]] += seconds - idle_seconds;
    }
}

int pw_cpus_socket_of(const struct pw_cpus *cpus, int cpu)
{
    return cpu >= 0 && cpu < cpus->cpu_limit ? cpus->socket_of_cpu[cpu] : 0;
}

int pw_cpus_count(const struct pw_cpus *cpus, int socket, hwloc_const_bitmap_t among)
{
    hwloc_const_bitmap_t present = socket < 0
                                       ? hwloc_topology_get_topology_cpuset(cpus->topology.hwloc)
                                       : pw_socket_cpus(&cpus->topology, socket);
    int count = 0;
    for (unsigned cpu = 0; cpu < (unsigned)cpus->cpu_limit; cpu++)
        count += hwloc_bitmap_isset(present, cpu) && (!among || hwloc_bitmap_isset(among, cpu));
    return count;
}
