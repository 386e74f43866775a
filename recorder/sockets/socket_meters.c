#include "recorder/sockets/socket_meters.h"

#include "common/clock.h"
#include "sensors/polling/polled_meter.h"

#include <math.h>

#define COARSE_NS (5 * PW_NS_PER_MS)
#define HANG_NS (500 * PW_NS_PER_MS)

struct socket_meter {
    const struct pw_meter *meter;
    struct pw_polled_meter *polled;
    struct pw_task *task; /* reads it, if it is slow */
    int domain, column;
    uint64_t total_uj, step_uj;
    enum pw_reading reading;
    bool was_unsure; /* the last sample did not end at a good reading */
};

struct pw_socket_meters {
    struct pw_node *node;
    GMutex *lock; /* guards the node */
    GArray *each;
    int64_t update_ns, sampled_ns;
    bool must_be_fresh;
};

static struct pw_domain *domain_of(const struct pw_socket_meters *meters,
                                   const struct socket_meter *entry)
{
    return PW_ROW(struct pw_domain, meters->node->domains, entry->domain);
}

struct pw_socket_meters *pw_socket_meters_create(struct pw_node *node,
                                                 const struct pw_sensors *sensors, GMutex *lock,
                                                 int socket)
{
    struct pw_socket_meters *meters = g_new(struct pw_socket_meters, 1);
    *meters = (struct pw_socket_meters){node, lock, PW_ARRAY_OF(struct socket_meter),
                                        .sampled_ns = pw_now_ns()};
    for (guint i = 0; i < node->domains->len; i++) {
        const struct pw_meter *meter = &sensors->meters[i];
        if (PW_ROW(struct pw_domain, node->domains, i)->socket != socket)
            continue;
        struct pw_polled_meter *polled = pw_polled_meter_create(meter);
        PW_APPEND(meters->each, struct socket_meter, meter, polled,
                  meter->channel->slow ? pw_polled_meter_start(polled, (struct pw_polling){0})
                                       : NULL,
                  (int)i, PW_ROW(struct pw_domain, node->domains, i)->column);
        if (meter->channel->kind == PW_DOMAIN_PACKAGE)
            meters->update_ns = MAX(meters->update_ns, meter->channel->update_ns);
    }
    return meters;
}

double pw_socket_meters_update_seconds(const struct pw_socket_meters *meters)
{
    return pw_seconds(meters->update_ns);
}

PW_HOT void pw_socket_meters_read(struct pw_socket_meters *meters, bool in_total)
{
    PW_EACH (struct socket_meter, entry, meters->each) {
        if (entry->meter->in_total != in_total)
            continue;
        uint64_t before_uj = entry->total_uj;
        bool fresh = meters->must_be_fresh || entry->meter->channel->update_ns < COARSE_NS;
        enum pw_reading reading = pw_polled_meter_read(entry->polled, fresh, &entry->total_uj);
        entry->reading = MAX(entry->reading, reading);
        entry->step_uj += entry->total_uj - before_uj;
    }
}

PW_HOT bool pw_socket_meters_have_news(struct pw_socket_meters *meters)
{
    if (meters->update_ns < COARSE_NS || pw_now_ns() - meters->sampled_ns > 2 * meters->update_ns)
        return true;
    pw_socket_meters_read(meters, true);
    PW_EACH (const struct socket_meter, entry, meters->each)
        if (entry->meter->channel->kind == PW_DOMAIN_PACKAGE && entry->step_uj > 0)
            return true;
    return false;
}

void pw_socket_meters_refresh(struct pw_socket_meters *meters)
{
    int64_t deadline_ns = pw_now_ns() + HANG_NS;
    meters->must_be_fresh = true;
    PW_EACH (const struct socket_meter, entry, meters->each)
        if (entry->task)
            pw_task_hurry(entry->task);
    PW_EACH (struct socket_meter, entry, meters->each)
        if (entry->task && !pw_task_wait(entry->task, deadline_ns))
            entry->reading = MAX(entry->reading, PW_READ_FAILED);
}

PW_HOT void pw_socket_meters_take(struct pw_socket_meters *meters, bool is_skewed, double *values,
                                  double *window_values)
{
    PW_EACH (struct socket_meter, entry, meters->each) {
        bool is_coarser = entry->meter->channel->update_ns > MAX(meters->update_ns, COARSE_NS);
        bool is_unsure =
            is_skewed || is_coarser || entry->reading != PW_READ_OK || !entry->meter->in_total;
        window_values[entry->column] += (double)entry->step_uj;
        values[entry->column] = is_unsure || entry->was_unsure ? NAN : (double)entry->step_uj;
        entry->was_unsure = is_unsure;
        entry->step_uj = 0;
        entry->reading = PW_READ_OK;
    }
    meters->sampled_ns = pw_now_ns();
    meters->must_be_fresh = false;
}

bool pw_socket_meters_give_up(struct pw_socket_meters *meters)
{
    PW_EACH (struct socket_meter, entry, meters->each) {
        if (!pw_polled_meter_abandon(entry->polled, HANG_NS))
            continue;
        g_mutex_lock(meters->lock);
        struct pw_node *node = meters->node;
        pw_warn(
            node->warnings, "hung meter",
            pw_intern_printf("a reading of %s on %s hung, and the other meters went on without it",
                             domain_of(meters, entry)->name, node->name));
        g_mutex_unlock(meters->lock);
        return true;
    }
    return false;
}

void pw_socket_meters_list_hot_lines(const struct pw_socket_meters *meters,
                                     struct pw_hot_lines *hot)
{
    pw_hot_lines_add(hot, meters, sizeof *meters);
    pw_hot_lines_add(hot, meters->each, sizeof *meters->each);
    PW_EACH (const struct socket_meter, entry, meters->each) {
        pw_hot_lines_add(hot, entry, sizeof *entry);
        pw_hot_lines_add(hot, entry->meter, sizeof *entry->meter);
        if (!entry->meter->in_total)
            continue;
        pw_hot_lines_add(hot, entry->polled, 1);
        if (entry->meter->probe)
            pw_hot_lines_add(hot, entry->meter->probe, PW_PROBE_HOT_SIZE);
    }
}
