#include "analysis/model/estimate.h"

#include "analysis/model/constants.h"
#include "sensors/estimate/node_profile.h"

#include <math.h>

static struct pw_hardware hardware_of(const struct pw_record *record)
{
    const struct pw_node *node = &record->node;
    struct pw_hardware hardware = {.is_virtual = node->is_virtual,
                                   .memory_bytes = MAX(node->memory_bytes, 0),
                                   .base_mhz = node->base_mhz};
    g_strlcpy(hardware.cpu_model, node->cpu_model, sizeof hardware.cpu_model);
    g_strlcpy(hardware.cpu_id, node->cpu_id, sizeof hardware.cpu_id);
    int64_t cpu_count = 0;
    for (int i = 0; i < node->socket_count; i++) {
        const struct pw_socket *socket = record->sockets->pdata[i];
        hardware.socket_count += socket->cpu_count > 0;
        cpu_count += socket->cpu_count;
    }
    hardware.socket_count = MAX(hardware.socket_count, 1);
    hardware.cpu_count = (int)CLAMP(cpu_count, 1, INT32_MAX);
    hardware.core_count =
        node->core_count > 0 ? MIN(node->core_count, hardware.cpu_count) : hardware.cpu_count;
    return hardware;
}

struct pw_node_power pw_power_of_record(const struct pw_record *record)
{
    struct pw_hardware hardware = hardware_of(record);
    double watts_per_cpu = record->run.watts_per_cpu;
    if (!(watts_per_cpu > 0) && !*record->node.cpu_id)
        watts_per_cpu = PW_DEFAULT_WATTS_PER_CPU;
    return pw_choose_power(&hardware, watts_per_cpu, record->node.profile_path,
                           record->node.profile);
}

static double load_in(const struct pw_node_power *power, const struct pw_node *node,
                      const struct pw_row *row, int cpu_count, double busy_seconds)
{
    double seconds = pw_row_seconds(row);
    if (seconds <= 0)
        return 0;
    return pw_load_of(power, busy_seconds / seconds / cpu_count,
                      pw_socket_level(node, row, PW_LEVEL_SIBLING_CPUS) / cpu_count);
}

static double busy_seconds_in(const struct pw_usage *usage, size_t bin)
{
    double seconds = 0;
    for (guint at = PW_RANK_CPU_S; at < usage->bin_use[bin]->len; at += (guint)usage->width)
        seconds += *PW_ROW(double, usage->bin_use[bin], at);
    return seconds;
}

struct pw_model *pw_model_estimate(const struct pw_usage *usage, const struct pw_node_power *power,
                                   enum pw_estimated_kind kind, double **bin_joules)
{
    const struct pw_node *node = &usage->record->node;
    double share = (double)usage->cpu_count / power->cpu_count, joules = 0, error_joules = 0;
    *bin_joules = g_new0(double, usage->bins.spans->len + 1);
    for (size_t bin = 0; bin < usage->bins.spans->len; bin++) {
        struct pw_row row = pw_series_row(&usage->bins, bin);
        double load = load_in(power, node, &row, usage->cpu_count, busy_seconds_in(usage, bin));
        struct pw_estimated_watts drawn =
            pw_watts_at(power, kind, load, pw_socket_level(node, &row, PW_LEVEL_MHZ));
        joules += (*bin_joules)[bin] = drawn.watts * share * pw_row_seconds(&row);
        error_joules += drawn.error_watts * share * pw_row_seconds(&row);
    }
    struct pw_model *model = pw_model_cpu_share(usage, pw_static_share_of(power, kind));
    model->name = PW_ESTIMATE_MODEL;
    model->least_error = joules > 0 ? error_joules / joules : 1;
    return model;
}

struct pw_mean_load pw_mean_load_of(const struct pw_record *record)
{
    struct pw_hardware hardware = hardware_of(record);
    struct pw_node_power power = pw_blank_power(&hardware);
    double cpu_seconds = 0, loaded_seconds = 0, clocked_seconds = 0, megacycles = 0;
    for (int i = 0; i < record->node.socket_count; i++) {
        const struct pw_socket *socket = record->sockets->pdata[i];
        for (size_t bin = 0; socket->cpu_count > 0 && bin < socket->timeline.spans->len; bin++) {
            struct pw_row row = pw_series_row(&socket->timeline, bin);
            double busy_seconds = fmax(row.values[PW_SOCKET_BUSY_S], 0);
            double mhz = pw_socket_level(&record->node, &row, PW_LEVEL_MHZ);
            cpu_seconds += socket->cpu_count * pw_row_seconds(&row);
            loaded_seconds += socket->cpu_count * pw_row_seconds(&row) *
                              load_in(&power, &record->node, &row, socket->cpu_count, busy_seconds);
            clocked_seconds += isnan(mhz) ? 0 : busy_seconds;
            megacycles += isnan(mhz) ? 0 : mhz * busy_seconds;
        }
    }
    return (struct pw_mean_load){cpu_seconds > 0 ? fmin(loaded_seconds / cpu_seconds, 1) : 0,
                                 clocked_seconds > 0 ? megacycles / clocked_seconds : 0};
}
