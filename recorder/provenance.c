#include "config.h"

#include "recorder/provenance.h"

#include "common/clock.h"
#include "common/file.h"
#include "recorder/node/domains.h"
#include "sensors/estimate/node_profile.h"
#include "sensors/meters/total.h"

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

static const char *variable(const char *name)
{
    return g_intern_string(getenv(name) ? getenv(name) : "");
}

static void describe_run(const struct pw_launch *launch, const struct pw_options *options,
                         struct pw_run *run)
{
    run->id = g_intern_string(launch->id);
    run->launcher = g_intern_string(launch->launcher);
    run->pwrwrap_version = PACKAGE_VERSION;
    run->ranks = launch->size;
    run->quiet = options->quiet;
    run->loaded_modules = variable("LOADEDMODULES");
    run->omp_num_threads = variable("OMP_NUM_THREADS");
    run->watts_per_cpu = options->watts_per_cpu;
    for (const char *tag = options->tags; *tag; tag += strlen(tag) + 1)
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
    pw_read_text(root_fd, "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", text,
                 sizeof text);
    node->governor = g_intern_string(text);
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    node->cpu_tick_ns = tick.tv_nsec;
}

static void describe_start(struct pw_node *node, int64_t origin_ns)
{
    node->recorder_pid = getpid();
    node->started_unix_ns = pw_clock_ns(CLOCK_REALTIME) - (pw_now_ns() - origin_ns);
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

/* The profile goes into the record, so that a merge anywhere and at any time gives the same. */
static void describe_hardware(struct pw_record *record, const struct pw_sensors *sensors,
                              int root_fd)
{
    struct pw_node *node = &record->node;
    struct pw_hardware hardware = pw_read_hardware(root_fd);
    node->cpu_model = g_intern_string(hardware.cpu_model);
    node->cpu_id = g_intern_string(hardware.cpu_id);
    node->is_virtual = hardware.is_virtual;
    node->memory_bytes = hardware.memory_bytes;
    node->base_mhz = hardware.base_mhz;
    if (record->run.watts_per_cpu > 0 || pw_find_unmetered(sensors, root_fd).count == 0)
        return;
    struct pw_profile_file profile;
    struct pw_error error;
    if (pw_find_profile(root_fd, &hardware, &profile, &error) < 0)
        pw_warn(node->warnings, "profile", g_intern_string(error.text));
    node->profile_path = g_intern_string(profile.path);
    node->profile = g_intern_string(profile.text);
}

void pw_describe_recording(struct pw_recording *recording, const struct pw_launch *launch,
                           const struct pw_sensors *sensors, int root_fd)
{
    struct pw_record *record = recording->record;
    record->node.name = g_intern_string(launch->node);
    describe_run(launch, &recording->options, &record->run);
    describe_machine(&record->node, root_fd);
    describe_hardware(record, sensors, root_fd);
    describe_start(&record->node, recording->origin_ns);
    describe_events(&recording->events, &record->node);
    record->node.has_socket_levels = true;
    pw_describe_sensors(record, &recording->topology, sensors);
    describe_sockets(&recording->topology, record);
}
