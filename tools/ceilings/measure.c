#include "tools/ceilings/measure.h"

#include "common/clock.h"
#include "common/hash.h"
#include "sensors/estimate/hardware.h"
#include "sensors/topology/topology.h"
#include "tools/ceilings/kernels.h"
#include "tools/ceilings/team.h"

#include <errno.h>
#include <math.h>
#include <sys/mman.h>

#if PW_HAS_KERNELS

enum { STEP_ROUNDS = 20000, STEP_BYTES = 2 << 20 };

/* A working set is so many times what the level before it holds. */
enum { BEYOND_CACHE = 4, BEYOND_ALL_CACHES = 6, LEAST_MEMORY_BYTES = 256 << 20 };
enum { LEAST_WORKER_BYTES = 8 << 20, LEAST_CACHE_BYTES = 3 * PW_KERNEL_BLOCK };

#define SLOWEST_METER_NS (20 * PW_NS_PER_MS)
static const double LEAST_UNDISTURBED_SHARE = 0.8;

struct measurement {
    struct pw_team team;
    struct pw_ceilings *ceilings;
    double cpu_shares;
    int trial_count, errnum;
};

static double compute(const struct pw_team_worker *worker, const struct pw_vector_unit *unit,
                      pw_arithmetic_kernel *kernel, size_t number_bytes)
{
    char sums[PW_MOST_ACCUMULATORS * PW_WIDEST_VECTOR];
    size_t lanes = unit->bytes / number_bytes;
    kernel(STEP_ROUNDS, worker->buffer, sums);
    return 2.0 * STEP_ROUNDS * unit->accumulators * (double)lanes;
}

static double step_doubles(struct pw_team_worker *worker, const void *context)
{
    const struct pw_vector_unit *unit = context;
    return compute(worker, unit, unit->doubles, sizeof(double));
}

static double step_floats(struct pw_team_worker *worker, const void *context)
{
    const struct pw_vector_unit *unit = context;
    return compute(worker, unit, unit->floats, sizeof(float));
}

static double step_cycles(G_GNUC_UNUSED struct pw_team_worker *worker,
                          G_GNUC_UNUSED const void *context)
{
    pw_spend_cycles(STEP_ROUNDS / 4);
    return STEP_ROUNDS / 4.0 * PW_CYCLES_PER_ROUND;
}

/* Passes over so many arrays: many times if they are small, and a piece at a time if not. The bytes
 * are those that the loop names, without what a cache reads before it writes. */
static double stream(struct pw_team_worker *worker, const struct pw_vector_unit *unit,
                     size_t arrays)
{
    size_t length = worker->bytes / arrays / PW_KERNEL_BLOCK * PW_KERNEL_BLOCK;
    size_t piece = MIN(length - worker->offset, STEP_BYTES), done = 0;
    char *first = worker->buffer + worker->offset;
    do {
        if (arrays == 1)
            unit->load(first, piece);
        else
            unit->add(first + (arrays - 1) * length, first, first + length, piece);
        done += piece;
    } while (piece == length && done < STEP_BYTES);
    worker->offset = (worker->offset + piece) % length;
    return (double)done * (arrays == 1 ? 1 : 3);
}

static double step_load(struct pw_team_worker *worker, const void *unit)
{
    return stream(worker, unit, 1);
}

/* b += a */
static double step_update(struct pw_team_worker *worker, const void *unit)
{
    return stream(worker, unit, 2);
}

/* c = a + b */
static double step_add(struct pw_team_worker *worker, const void *unit)
{
    return stream(worker, unit, 3);
}

/* Whoever first touches a page gets it nearby. Each word is about 1 as a double, and as two floats.
 * Its other bits vary, since moving and multiplying zeros would take less energy. */
static double step_fill(struct pw_team_worker *worker, G_GNUC_UNUSED const void *context)
{
    uint64_t words[PW_KERNEL_BLOCK / sizeof(uint64_t)];
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        words[i] = 0x3fe000003f000000 | (pw_hash_number(i + 1) & 0x000fffff007fffff);
    for (size_t at = 0; at < worker->buffer_bytes; at += sizeof words)
        memcpy(worker->buffer + at, words, sizeof words);
    return 0;
}

static struct pw_trial try(struct measurement *measurement, int cpus, pw_step *step)
{
    struct pw_team team = measurement->team;
    struct pw_trial trial = {0};
    team.count = cpus;
    if (!measurement->errnum && pw_team_measure(&team, step, &trial) < 0)
        measurement->errnum = errno;
    measurement->cpu_shares += trial.cpu_share;
    measurement->trial_count += cpus > 0;
    return trial;
}

/* What the CPU has of that cache, if so many are at work; 0 if there is no such cache. */
static size_t share_of_cache(hwloc_obj_t cpu, int level, int cpus)
{
    for (hwloc_obj_t above = cpu; above; above = above->parent)
        if (above->type == HWLOC_OBJ_L1CACHE + (unsigned)level)
            return above->attr->cache.size / (size_t)MIN(hwloc_bitmap_weight(above->cpuset), cpus);
    return 0;
}

/* Well beyond the levels before it, and well within its own. 0 if there is no such level. */
static size_t working_set(hwloc_obj_t cpu, int level, int cpus)
{
    size_t before = 0, own = level < PW_MEMORY ? share_of_cache(cpu, level, cpus) : 0;
    for (int earlier = 0; earlier < level; earlier++)
        before += share_of_cache(cpu, earlier, cpus);
    if (level == PW_MEMORY)
        return MAX(MAX(BEYOND_ALL_CACHES * before, LEAST_WORKER_BYTES),
                   LEAST_MEMORY_BYTES / (size_t)cpus);
    size_t bytes = before ? MIN(BEYOND_CACHE * before, before + own / 2) : own / 2;
    return own ? MAX(bytes, LEAST_CACHE_BYTES) : 0;
}

/* The best of three kinds of loop, since which is fastest differs between processors. */
static struct pw_trial try_level(struct measurement *measurement, int cpus, int level,
                                 double *slowest_rate)
{
    static pw_step *const steps[] = {step_load, step_update, step_add};
    struct pw_trial best = {NAN, NAN, NAN, NAN};
    double bytes = 0;
    for (int i = 0; i < cpus; i++) {
        struct pw_team_worker *worker = &measurement->team.workers[i];
        worker->bytes = MIN(working_set(worker->cpu, level, cpus), worker->buffer_bytes);
        if (worker->bytes == 0)
            return best;
        bytes += (double)worker->bytes;
    }
    measurement->ceilings->working_set_bytes[level] = bytes;
    *slowest_rate = INFINITY;
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        struct pw_trial trial = try(measurement, cpus, steps[i]);
        best = trial.best_rate <= best.best_rate ? best : trial;
        *slowest_rate = fmin(*slowest_rate, trial.best_rate);
    }
    return best;
}

/* The energies and working sets of the last call stand. */
static struct pw_peaks measure_peaks(struct measurement *measurement, int cpus)
{
    struct pw_ceilings *ceilings = measurement->ceilings;
    struct pw_trial trial = try(measurement, cpus, step_doubles);
    struct pw_peaks peaks = {trial.best_rate, try(measurement, cpus, step_floats).best_rate};
    ceilings->joules_per_flop = trial.watts / trial.mean_rate;
    for (int level = 0; level < PW_MEMORY_LEVELS; level++) {
        trial = try_level(measurement, cpus, level,
                          &peaks.slowest_bytes_per_second); /* memory is last */
        peaks.bytes_per_second[level] = trial.best_rate;
        ceilings->joules_per_byte[level] = trial.watts / trial.mean_rate;
    }
    return peaks;
}

static int give_buffers(struct pw_team *team)
{
    for (int i = 0; i < team->count; i++) {
        struct pw_team_worker *worker = &team->workers[i];
        size_t bytes = working_set(worker->cpu, PW_MEMORY, i ? team->count : 1);
        bytes += PW_KERNEL_BLOCK - bytes % PW_KERNEL_BLOCK;
        void *buffer =
            mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (buffer == MAP_FAILED)
            return -1;
        madvise(buffer, bytes, MADV_HUGEPAGE);
        worker->buffer = buffer;
        worker->buffer_bytes = bytes;
    }
    return pw_team_step(team, step_fill);
}

static void add_warnings(const struct measurement *measurement)
{
    const struct pw_ceilings *ceilings = measurement->ceilings;
    double share = measurement->cpu_shares / measurement->trial_count;
    if (share < LEAST_UNDISTURBED_SHARE)
        g_ptr_array_add(ceilings->warnings,
                        (void *)pw_intern_printf("other processes took %.0f%% of the CPUs' time, "
                                                 "so the ceilings may be too low",
                                                 100 * (1 - share)));
}

static int measure(struct measurement *measurement, struct pw_error *error)
{
    struct pw_ceilings *ceilings = measurement->ceilings;
    int cpus = measurement->team.count;
    ceilings->idle_watts = try(measurement, 0, NULL).watts;
    if (give_buffers(&measurement->team) < 0)
        return pw_fail(error, errno, "cannot set up the arrays for measuring memory");
    ceilings->one_core = measure_peaks(measurement, 1);
    ceilings->all = cpus > 1 ? measure_peaks(measurement, cpus) : ceilings->one_core;
    struct pw_trial cycles = try(measurement, cpus, step_cycles);
    ceilings->mhz = fmax(cycles.best_rate, cycles.mean_rate / cycles.cpu_share) / cpus * 1e-6;
    if (measurement->errnum)
        return pw_fail(error, measurement->errnum, "cannot start a thread on each of %d CPUs",
                       cpus);
    add_warnings(measurement);
    return 0;
}

/* Leaves in the topology only the CPUs that this process may use. */
static int survey_cpus(hwloc_topology_t hwloc, struct pw_ceilings *ceilings)
{
    hwloc_topology_set_flags(hwloc, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if (hwloc_topology_load(hwloc) < 0)
        return -1;
    hwloc_bitmap_t own = hwloc_bitmap_alloc();
    int result = hwloc_get_cpubind(hwloc, own, HWLOC_CPUBIND_THREAD);
    ceilings->node_cpu_count = hwloc_get_nbobjs_by_type(hwloc, HWLOC_OBJ_PU);
    for (hwloc_obj_t numa = NULL;
         (numa = hwloc_get_next_obj_by_type(hwloc, HWLOC_OBJ_NUMANODE, numa));) {
        const char *cpus = pw_cpu_list(numa->cpuset);
        if (!*cpus || g_ptr_array_find(ceilings->numa_cpus, cpus, NULL))
            continue; /* another kind of memory, for the same CPUs or for none */
        g_ptr_array_add(ceilings->numa_cpus, (void *)cpus);
        ceilings->numa_count += hwloc_bitmap_intersects(numa->cpuset, own);
    }
    result = result < 0 ? result : hwloc_topology_restrict(hwloc, own, 0);
    hwloc_bitmap_free(own);
    ceilings->cpu_count = hwloc_get_nbobjs_by_type(hwloc, HWLOC_OBJ_PU);
    ceilings->core_count = hwloc_get_nbobjs_by_type(hwloc, HWLOC_OBJ_CORE);
    ceilings->core_count = ceilings->core_count > 0 ? ceilings->core_count : ceilings->cpu_count;
    return result;
}

/* The packages and their DRAM, if they are fast enough to follow a trial. */
static GPtrArray *choose_meters(const struct pw_sensors *sensors)
{
    GPtrArray *meters = g_ptr_array_new();
    bool has_package = false, is_slow = false;
    for (size_t i = 0; sensors && i < sensors->meter_count; i++) {
        const struct pw_meter *meter = &sensors->meters[i];
        enum pw_domain_kind kind = meter->channel->kind;
        if (!meter->in_total || (kind != PW_DOMAIN_PACKAGE && kind != PW_DOMAIN_DRAM))
            continue;
        g_ptr_array_add(meters, (void *)meter);
        has_package |= kind == PW_DOMAIN_PACKAGE;
        is_slow |= meter->channel->update_ns > SLOWEST_METER_NS;
    }
    g_ptr_array_set_size(meters, has_package && !is_slow ? (gint)meters->len : 0);
    return meters;
}

static int measure_on(hwloc_topology_t hwloc, const struct pw_sensors *sensors,
                      struct pw_ceilings *ceilings, struct pw_error *error)
{
    struct pw_vector_unit units[PW_MOST_VECTOR_UNITS];
    pw_find_vector_units(units);
    ceilings->vector_unit = units[0].name;
    g_autoptr(GPtrArray) meters = choose_meters(sensors);
    g_autofree struct pw_team_worker *workers = g_new0(struct pw_team_worker, ceilings->cpu_count);
    for (int i = 0; i < ceilings->cpu_count; i++)
        workers[i].cpu = hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_PU, (unsigned)i);
    int result = measure(
        &(struct measurement){{hwloc, workers, ceilings->cpu_count, &units[0], meters}, ceilings},
        error);
    for (int i = 0; i < ceilings->cpu_count && workers[i].buffer; i++)
        munmap(workers[i].buffer, workers[i].buffer_bytes);
    return result;
}

int pw_measure_ceilings(int root_fd, struct pw_ceilings *ceilings, struct pw_error *error)
{
    struct pw_hardware hardware = pw_read_hardware(root_fd);
    ceilings->cpu_model = g_intern_string(pw_cpu_name(&hardware));
    hwloc_topology_t hwloc;
    setenv("HWLOC_PLUGINS_PATH", "/dev/null", 1); /* they would probe GPUs */
    if (hwloc_topology_init(&hwloc) < 0)
        return pw_fail(error, errno, "cannot start hwloc");
    struct pw_sensors *sensors = pw_sensors_open(root_fd, PW_OPEN_QUICK);
    int result = survey_cpus(hwloc, ceilings) < 0
                     ? pw_fail(error, errno, "hwloc cannot tell which CPUs this process may use")
                     : measure_on(hwloc, sensors, ceilings, error);
    pw_sensors_destroy(sensors);
    hwloc_topology_destroy(hwloc);
    return result;
}

#else

int pw_measure_ceilings(G_GNUC_UNUSED int root_fd, G_GNUC_UNUSED struct pw_ceilings *ceilings,
                        struct pw_error *error)
{
    return pw_fail(error, 0, "ceilings can be measured only on x86-64 and AArch64");
}

#endif
