#include "tools/monitor/consumers.h"

#include "common/priors.h"
#include "common/rows.h"

#include <math.h>

enum { MOST_ENDED_ROWS = 256 };

/* For each CPU: several of the kernel's ticks. */
static const double MOST_EXCESS_SECONDS = 0.1;

static struct pw_consumer *add_row(struct pw_consumers *consumers, const char *name)
{
    struct pw_consumer *consumer = g_new0(struct pw_consumer, 1);
    g_strlcpy(consumer->name, name, sizeof consumer->name);
    consumer->user = "";
    g_ptr_array_add(consumers->rows, consumer);
    return consumer;
}

struct pw_consumers *pw_consumers_create(const struct pw_grouping *grouping, struct pw_cpus *cpus,
                                         struct pw_process_scan *process_scan, int root_fd,
                                         int64_t linger_ns)
{
    struct pw_consumers *consumers = g_new(struct pw_consumers, 1);
    *consumers = (struct pw_consumers){
        grouping,
        cpus,
        process_scan,
        root_fd,
        .rows = g_ptr_array_new_with_free_func(g_free),
        .by_id = g_hash_table_new(g_str_hash, g_str_equal),
        .linger_ns = linger_ns,
        .uses = PW_ARRAY_OF(struct pw_consumer_use),
    };
    consumers->idle = add_row(consumers, "(idle)");
    consumers->other = add_row(consumers, "(other)");
    return consumers;
}

static void move_to_ended(struct pw_consumers *consumers, struct pw_consumer *consumer)
{
    if (pw_consumer_joules(consumer) > 0 || consumer->cpu_seconds > 0) {
        struct pw_consumer *ended =
            consumers->ended ? consumers->ended : add_row(consumers, "(ended)");
        ended->cpu_seconds += consumer->cpu_seconds;
        ended->cpu_joules += consumer->cpu_joules;
        ended->gpu_joules += consumer->gpu_joules;
        ended->cycles += consumer->cycles;
        ended->instructions += consumer->instructions;
        ended->joules_before = pw_consumer_joules(ended);
        consumers->ended = ended;
    }
    g_hash_table_remove(consumers->by_id, consumer->id);
    g_ptr_array_remove(consumers->rows, consumer);
}

struct pw_consumer *pw_consumers_get(struct pw_consumers *consumers, const char *id, bool afresh)
{
    struct pw_consumer *consumer = g_hash_table_lookup(consumers->by_id, id);
    if (consumer && afresh)
        move_to_ended(consumers, consumer);
    if (!consumer || afresh) {
        consumer = add_row(consumers, "");
        g_strlcpy(consumer->id, id, sizeof consumer->id);
        g_hash_table_insert(consumers->by_id, consumer->id, consumer);
    }
    consumer->seen_ns = consumers->now_ns;
    return consumer;
}

/* Busy time that no consumer accounts for goes to "(other)", on the sockets that show it. The times
 * of processes and of CPUs are updated at different moments, so an excess of the former is carried
 * over to the next interval, or the noise would add up. */
static void add_other_use(struct pw_consumers *consumers)
{
    const struct pw_cpus *cpus = consumers->cpus;
    g_autofree double *excess = g_new(double, cpus->socket_count);
    memcpy(excess, cpus->busy_seconds, (size_t)cpus->socket_count * sizeof *excess);
    PW_EACH (const struct pw_consumer_use, use, consumers->uses)
        excess[use->socket] -= pw_consumer_use_seconds(use);
    double unexplained = -consumers->excess_seconds, shown = 0;
    for (int socket = 0; socket < cpus->socket_count; socket++) {
        unexplained += excess[socket];
        shown += fmax(excess[socket], 0);
    }
    consumers->excess_seconds = CLAMP(-unexplained, 0, MOST_EXCESS_SECONDS * cpus->cpu_limit);
    for (int socket = 0; unexplained > 0 && socket < cpus->socket_count; socket++)
        PW_APPEND(consumers->uses, struct pw_consumer_use, consumers->other, socket,
                  unexplained * fmax(excess[socket], 0) / shown);
}

static int socket_of(const struct pw_consumers *consumers, int package)
{
    return package < 0 ? -1 : pw_topology_socket_of_package(&consumers->cpus->topology, package);
}

/* What the last scan found there or, with -1, on all sockets. */
static double busy_seconds_on(const struct pw_consumers *consumers, int socket)
{
    double seconds = 0;
    PW_EACH (const struct pw_consumer_use, use, consumers->uses)
        seconds += socket < 0 || use->socket == socket ? pw_consumer_use_seconds(use) : 0;
    return seconds;
}

static enum pw_estimated_kind estimated_kind(const struct pw_channel *channel)
{
    return channel->kind == PW_DOMAIN_DRAM ? PW_ESTIMATED_DRAM : PW_ESTIMATED_PACKAGE;
}

double pw_consumers_estimate(const struct pw_consumers *consumers, const struct pw_channel *channel,
                             double seconds)
{
    const struct pw_node_power *power = consumers->estimate;
    int socket = socket_of(consumers, channel->package);
    double cpus = pw_cpus_count(consumers->cpus, socket, NULL);
    double load =
        pw_load_of(power, busy_seconds_on(consumers, socket) / seconds / MAX(cpus, 1), NAN);
    return pw_watts_at(power, estimated_kind(channel), load, NAN).watts * seconds * cpus /
           power->cpu_count;
}

void pw_consumers_scan(struct pw_consumers *consumers, int64_t now_ns, double seconds)
{
    consumers->now_ns = now_ns;
    g_array_set_size(consumers->uses, 0);
    if (consumers->grouping)
        consumers->grouping->scan(consumers, seconds);
    add_other_use(consumers);
    PW_EACH (const struct pw_consumer_use, use, consumers->uses) {
        use->consumer->cpu_seconds += pw_consumer_use_seconds(use);
        use->consumer->cycles += use->cycles;
        use->consumer->instructions += use->instructions;
    }
    consumers->idle->cpu_seconds += fmax(
        seconds * pw_cpus_count(consumers->cpus, -1, NULL) - busy_seconds_on(consumers, -1), 0);
}

static void attribute_to_cpus(struct pw_consumers *consumers, const struct pw_meter_state *state,
                              double seconds)
{
    const struct pw_channel *channel = state->meter->channel;
    struct pw_metered_cpus pool = {
        .socket = socket_of(consumers, channel->package),
        .joules = state->step_joules,
        .static_share = pw_is_estimate(state)
                            ? pw_static_share_of(consumers->estimate, estimated_kind(channel))
                        : channel->kind == PW_DOMAIN_DRAM ? PW_DRAM_STATIC_SHARE
                                                          : PW_PACKAGE_STATIC_SHARE,
    };
    pool.cpu_seconds = seconds * pw_cpus_count(consumers->cpus, pool.socket, NULL);
    pw_split_cpus(&pool, consumers->uses, consumers->idle);
}

static bool has_package(const GArray *meters)
{
    PW_EACH (const struct pw_meter_state, state, meters)
        if (state->meter->channel->kind == PW_DOMAIN_PACKAGE)
            return true;
    return false;
}

/* Where no package is metered, the CPUs are in the rest. */
static void attribute_meter(struct pw_consumers *consumers, const GArray *meters,
                            const struct pw_meter_state *state, const GArray *gpu_uses,
                            double seconds)
{
    const struct pw_meter *meter = state->meter;
    if (meter->channel->kind == PW_DOMAIN_GPU) {
        pw_split_gpus(state->step_joules, meter->gpus, gpu_uses,
                      meter->gpus ? consumers->idle : consumers->other);
    } else if (meter->channel->kind == PW_DOMAIN_REST && has_package(meters)) {
        consumers->rest = consumers->rest ? consumers->rest : add_row(consumers, "(rest)");
        consumers->rest->rest_joules += state->step_joules;
    } else {
        attribute_to_cpus(consumers, state, seconds);
    }
}

static int by_energy(const void *left, const void *right)
{
    const struct pw_consumer *a = *(struct pw_consumer *const *)left;
    const struct pw_consumer *b = *(struct pw_consumer *const *)right;
    double lead = pw_consumer_joules(a) - pw_consumer_joules(b);
    return lead > 0 ? -1 : lead < 0 ? 1 : strverscmp(a->id, b->id);
}

/* Of those that have ended, the largest keep their rows. */
static void drop_ended_rows(struct pw_consumers *consumers)
{
    guint ended_rows = 0;
    for (guint i = 0; i < consumers->rows->len;) {
        struct pw_consumer *consumer = consumers->rows->pdata[i];
        consumer->running = consumer->id[0] && consumer->seen_ns == consumers->now_ns;
        if (consumer->id[0] && !consumer->running &&
            (pw_consumer_joules(consumer) <= 0 ||
             consumers->now_ns - consumer->seen_ns > consumers->linger_ns ||
             ++ended_rows > MOST_ENDED_ROWS))
            move_to_ended(consumers, consumer);
        else
            i++;
    }
}

void pw_consumers_attribute(struct pw_consumers *consumers, const GArray *meters, GArray *gpu_uses,
                            double seconds)
{
    PW_EACH (struct pw_gpu_process_use, use, gpu_uses) {
        struct pw_consumer *consumer = pw_process_scan_consumer(consumers->process_scan, use->pid);
        use->consumer = consumer ? consumer : consumers->other;
    }
    PW_EACH (const struct pw_meter_state, state, meters)
        if (state->meter->in_total)
            attribute_meter(consumers, meters, state, gpu_uses, seconds);
    for (guint i = 0; i < consumers->rows->len; i++) {
        struct pw_consumer *consumer = consumers->rows->pdata[i];
        consumer->watts =
            seconds > 0 ? (pw_consumer_joules(consumer) - consumer->joules_before) / seconds : 0;
        consumer->joules_before = pw_consumer_joules(consumer);
    }
    pw_process_scan_end(consumers->process_scan);
    g_ptr_array_sort(consumers->rows, by_energy);
    drop_ended_rows(consumers);
    g_ptr_array_sort(consumers->rows, by_energy);
}
