#include "recorder/sockets/cpu_use.h"

#include "sensors/topology/idle.h"

#include <math.h>

struct cpu {
    hwloc_const_bitmap_t core;
    bool is_small;
    double idle_seconds, busy_seconds, sibling_seconds;
    double claimed_seconds; /* for which ranks were bound to it, added up */
};

/* Of the busy time of some CPUs. */
struct shares {
    double sibling, small;
};

struct pw_cpu_use {
    const struct pw_topology *topology;
    hwloc_const_bitmap_t cpus;
    hwloc_bitmap_t own, taken, spare;
    struct pw_idle *idle;
    struct cpu *by_number;
    double seconds;
};

#define EACH_CPU(cpu, use, set)                                                      \
    for (int at = hwloc_bitmap_first(set); at >= 0; at = hwloc_bitmap_next(set, at)) \
        for (struct cpu *cpu = &(use)->by_number[at]; cpu; cpu = NULL)

struct pw_cpu_use *pw_cpu_use_create(const struct pw_topology *topology, int socket,
                                     const char *stat_path)
{
    hwloc_const_bitmap_t cpus = pw_socket_cpus(topology, socket);
    int limit = hwloc_bitmap_last(cpus) + 1;
    struct pw_cpu_use *use =
        PW_NEW(struct pw_cpu_use, topology, cpus, hwloc_bitmap_alloc(), hwloc_bitmap_alloc(),
               hwloc_bitmap_dup(cpus), pw_idle_create(stat_path, limit),
               g_new0(struct cpu, (size_t)limit + 1));
    pw_topology_small_cpus(topology, use->own);
    EACH_CPU (cpu, use, cpus) {
        cpu->core = pw_topology_core_of(topology, at);
        cpu->is_small = hwloc_bitmap_isset(use->own, (unsigned)at);
    }
    return use;
}

void pw_cpu_use_destroy(struct pw_cpu_use *use)
{
    if (!use)
        return;
    hwloc_bitmap_free(use->own);
    hwloc_bitmap_free(use->taken);
    hwloc_bitmap_free(use->spare);
    pw_idle_destroy(use->idle);
    g_free(use->by_number);
    g_free(use);
}

void pw_cpu_use_read(struct pw_cpu_use *use)
{
    pw_idle_read(use->idle);
}

/* A core's threads are taken to be busy independently of one another. */
static double sibling_busy_share(const struct pw_cpu_use *use, const struct cpu *own)
{
    double all_idle = 1;
    EACH_CPU (cpu, use, own->core)
        all_idle *= cpu == own ? 1 : 1 - cpu->busy_seconds / use->seconds;
    return 1 - all_idle;
}

struct pw_cpu_totals pw_cpu_use_add_up(struct pw_cpu_use *use, double seconds)
{
    struct pw_cpu_totals totals = {0};
    bool is_any_known = false;
    use->seconds = seconds;
    EACH_CPU (cpu, use, use->cpus) {
        bool is_known = pw_idle_seconds(use->idle, at, seconds, &cpu->idle_seconds);
        is_any_known |= is_known;
        cpu->idle_seconds = is_known ? cpu->idle_seconds : 0;
        cpu->busy_seconds = is_known ? MAX(seconds - cpu->idle_seconds, 0) : 0;
        cpu->claimed_seconds = 0;
        /* The steps of the figures cancel out only if a negative one counts too. */
        totals.busy_seconds += is_known ? seconds - cpu->idle_seconds : 0;
    }
    EACH_CPU (cpu, use, use->cpus)
        totals.sibling_seconds += cpu->sibling_seconds =
            cpu->busy_seconds * sibling_busy_share(use, cpu);
    totals.busy_seconds = is_any_known ? totals.busy_seconds : NAN;
    return totals;
}

/* CPUs with no known busy time count alike. */
static struct shares shares_of(const struct pw_cpu_use *use, hwloc_const_bitmap_t cpus)
{
    struct shares sums = {0};
    double busy_seconds = 0;
    EACH_CPU (cpu, use, cpus) {
        double weight = cpu->busy_seconds + 1e-6 * use->seconds;
        busy_seconds += weight;
        sums.sibling += cpu->sibling_seconds;
        sums.small += cpu->is_small ? weight : 0;
    }
    return busy_seconds > 0
               ? (struct shares){sums.sibling / busy_seconds, sums.small / busy_seconds}
               : sums;
}

static void update_shares(struct pw_rank_sampler *sampler, struct shares shares)
{
    struct pw_rank *rank = sampler->local->rank;
    double cpu_seconds = sampler->window.values[PW_RANK_CPU_S];
    if (cpu_seconds <= 0)
        return;
    double weight = MIN(cpu_seconds * 1e9 / (double)MAX(sampler->cpu_ns, 1), 1);
    rank->sibling_share =
        CLAMP(rank->sibling_share + weight * (shares.sibling - rank->sibling_share), 0, 1);
    rank->small_core_share =
        CLAMP(rank->small_core_share + weight * (shares.small - rank->small_core_share), 0, 1);
}

/* Sets use->own to its CPUs on this socket. False if it was not here, or is bound to none. */
static bool find_bound_cpus(struct pw_cpu_use *use, const struct pw_rank_sampler *sampler)
{
    hwloc_const_bitmap_t affinity = sampler->local->placement.affinity;
    hwloc_bitmap_and(use->own, affinity, use->cpus);
    return sampler->window_times.count > 0 && pw_topology_is_bound(use->topology, affinity);
}

static void find_spare(struct pw_cpu_use *use)
{
    hwloc_bitmap_zero(use->spare);
    EACH_CPU (cpu, use, use->cpus)
        if (!hwloc_bitmap_intersects(cpu->core, use->taken))
            hwloc_bitmap_set(use->spare, (unsigned)at);
    if (hwloc_bitmap_iszero(use->spare))
        hwloc_bitmap_andnot(use->spare, use->cpus, use->taken);
    if (hwloc_bitmap_iszero(use->spare))
        hwloc_bitmap_copy(use->spare, use->cpus);
}

/* An idle CPU is held by the ranks that are bound to it, for as long as they live. */
void pw_cpu_use_share_out(struct pw_cpu_use *use, const struct pw_socket_ranks *ranks)
{
    struct shares of_socket = shares_of(use, use->cpus);
    hwloc_bitmap_zero(use->taken);
    for (size_t i = 0; i < ranks->count; i++) {
        struct pw_rank_sampler *sampler = ranks->each[i];
        bool is_bound = find_bound_cpus(use, sampler);
        hwloc_bitmap_or(use->taken, use->taken, use->own);
        update_shares(sampler, is_bound ? shares_of(use, use->own) : of_socket);
        if (is_bound)
            EACH_CPU (cpu, use, use->own)
                cpu->claimed_seconds += sampler->window_seconds;
    }
    for (size_t i = 0; i < ranks->count; i++) {
        struct pw_rank_sampler *sampler = ranks->each[i];
        if (find_bound_cpus(use, sampler))
            EACH_CPU (cpu, use, use->own)
                sampler->window.values[PW_RANK_HELD_S] += cpu->idle_seconds *
                                                          sampler->window_seconds /
                                                          MAX(cpu->claimed_seconds, use->seconds);
    }
    find_spare(use);
}

hwloc_const_bitmap_t pw_cpu_use_spare(const struct pw_cpu_use *use)
{
    return use->spare;
}
