#include "config.h"

#include "recorder/provenance.h"

#include "common/clock.h"
#include "common/file.h"

#include <sys/utsname.h>
#include <unistd.h>

static void add_tag(GArray *tags, const char *text)
{
    size_t key_length = strcspn(text, "=");
    const char *key = pw_intern_printf("%.*s", (int)key_length, text);
    for (guint i = tags->len; i-- > 0;)
        if (PW_ROW(struct pw_tag, tags, i)->key == key)
            g_array_remove_index(tags, i);
    PW_APPEND(tags, struct pw_tag, key, g_intern_string(text + key_length + 1));
}

static void describe_run(const struct pw_recorder *recorder, struct pw_run *run)
{
    run->id = g_intern_string(recorder->launch.id);
    run->launcher = g_intern_string(recorder->launch.launcher);
    run->pwrwrap_version = PACKAGE_VERSION;
    run->ranks = recorder->launch.size;
    run->quiet = recorder->options.quiet;
    run->watts_per_cpu = recorder->options.watts_per_cpu;
    for (const char *tag = recorder->options.tags; *tag; tag += strlen(tag) + 1)
        add_tag(run->tags, tag);
}

static void describe_machine(struct pw_node *node, int root_fd)
{
    char text[128];
    struct utsname system = {0};
    struct timespec tick = {0};
    uname(&system);
    node->host = g_intern_string(system.nodename);
    node->kernel = pw_intern_printf("%s %s %s", system.sysname, system.release, system.machine);
    pw_cpuinfo(root_fd, "model name", text, sizeof text);
    node->cpu_model = g_intern_string(text);
    pw_read_text(root_fd, "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", text,
                 sizeof text);
    node->governor = g_intern_string(text);
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    node->cpu_tick_ns = tick.tv_nsec;
}

static void describe_start(const struct pw_recorder *recorder, struct pw_node *node)
{
    node->name = g_intern_string(recorder->launch.node);
    node->recorder_pid = getpid();
    node->started_unix_ns = pw_clock_ns(CLOCK_REALTIME) - (pw_now_ns() - recorder->origin_ns);
    g_autoptr(GDateTime) start = g_date_time_new_from_unix_utc(node->started_unix_ns / PW_NS_PER_S);
    g_autofree char *text = g_date_time_format(start, "%FT%TZ");
    node->started = g_intern_string(text);
}

static void describe_events(const struct pw_event_list *list, struct pw_node *node)
{
    for (const struct pw_event_choice *event = list->events; event < list->events + list->count;
         event++)
        PW_APPEND(node->events, struct pw_event, .name = g_intern_string(event->name),
                  .asked_for = event->asked_for, .reason = g_intern_string(event->reason));
}

/* Nothing is estimated in their place, so the total would be silently short. */
static void warn_of_missing_gpus(const struct pw_source_state *source, struct pw_node *node)
{
    if (source->status == PW_SOURCE_BLOCKED && !source->ops->find)
        pw_warn(node->warnings, source->ops->name,
                pw_intern_printf("GPUs on %s go unmetered: %s: unavailable because %s; %s",
                                 node->name, source->ops->name, source->obstacle.reason.text,
                                 source->obstacle.remedy));
}

static void describe_sources(const struct pw_sensors *sensors, struct pw_node *node)
{
    g_array_set_size(node->sources, 0);
    for (size_t i = 0; i < sensors->source_count; i++) {
        const struct pw_source_state *source = &sensors->sources[i];
        warn_of_missing_gpus(source, node);
        if (source->status != PW_SOURCE_PASSED_OVER)
            PW_APPEND(node->sources, struct pw_source, source->ops->name,
                      source->status == PW_SOURCE_USED,
                      g_intern_string(source->obstacle.reason.text),
                      g_intern_string(source->obstacle.remedy));
    }
}

/* Whose sampler reads it. A platform's meter is as quick as RAPL, and goes with the first. */
static int socket_of(struct pw_recorder *recorder, const struct pw_channel *channel)
{
    bool is_late = recorder->record->node.socket_count > 0;
    if (is_late || channel->kind == PW_DOMAIN_GPU || channel->kind == PW_DOMAIN_NODE ||
        channel->kind == PW_DOMAIN_REST)
        return PW_WHOLE_NODE;
    if (channel->package >= 0)
        return pw_topology_socket_of_package(&recorder->topology, channel->package);
    return channel->kind == PW_DOMAIN_PLATFORM || recorder->topology.places->len == 1
               ? 0
               : PW_WHOLE_NODE;
}

static void describe_meter(struct pw_recorder *recorder, const struct pw_meter *meter)
{
    struct pw_record *record = recorder->record;
    const struct pw_channel *channel = meter->channel;
    int socket = socket_of(recorder, channel), column = -1;
    if (socket != PW_WHOLE_NODE)
        column = pw_socket_width(&record->node, socket);
    else if (channel->kind != PW_DOMAIN_REST)
        column = pw_record_add_column(record);
    PW_APPEND(record->node.domains, struct pw_domain, .name = channel->name,
              .kind = pw_domain_kind_name(channel->kind), .source = meter->source->ops->name,
              .socket = socket, .column = column, .in_total = meter->in_total,
              .update_ns = channel->update_ns, .limit_watts = channel->limit_watts,
              .integrated = channel->integrated, .package = channel->package,
              .whole =
                  meter->whole < 0 ? "" : recorder->sensors->meters[meter->whole].channel->name);
}

void pw_describe_sensors(struct pw_recorder *recorder)
{
    struct pw_node *node = &recorder->record->node;
    describe_sources(recorder->sensors, node);
    while (node->domains->len < recorder->sensors->meter_count)
        describe_meter(recorder, &recorder->sensors->meters[node->domains->len]);
}

static void describe_sockets(const struct pw_topology *topology, struct pw_record *record)
{
    record->node.core_count = MAX(hwloc_get_nbobjs_by_type(topology->hwloc, HWLOC_OBJ_CORE), 0);
    PW_EACH (const struct pw_place, place, topology->places) {
        struct pw_socket *socket = pw_record_socket(record, record->node.socket_count++);
        socket->package = place->package;
        socket->cpu_count = hwloc_bitmap_weight(place->cpus);
        socket->cpus = pw_cpu_list(place->cpus);
    }
}

void pw_describe_recording(struct pw_recorder *recorder, int root_fd)
{
    struct pw_record *record = recorder->record;
    describe_run(recorder, &record->run);
    describe_machine(&record->node, root_fd);
    describe_start(recorder, &record->node);
    describe_events(&recorder->events, &record->node);
    pw_describe_sensors(recorder);
    describe_sockets(&recorder->topology, record);
}
