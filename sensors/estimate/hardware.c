#include "sensors/estimate/hardware.h"

#include "common/file.h"
#include "common/quantity.h"
#include "sensors/topology/platform.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A server's base clock is about this much of its highest. */
static const double BASE_OF_HIGHEST_MHZ = 2.0 / 3;

static void read_cpu_id(int root_fd, char *id, size_t size)
{
    char vendor[16], family[8], model[8];
    pw_cpuinfo(root_fd, "vendor_id", vendor, sizeof vendor);
    if (*vendor) {
        pw_cpuinfo(root_fd, "cpu family", family, sizeof family);
        pw_cpuinfo(root_fd, "model", model, sizeof model);
        snprintf(id, size, "%s-%s-%s", vendor, family, model);
        return;
    }
    pw_cpuinfo(root_fd, "CPU implementer", vendor, sizeof vendor);
    pw_cpuinfo(root_fd, "CPU part", model, sizeof model);
    snprintf(id, size, *vendor ? "%s-%s" : "unknown", vendor, model);
}

static int count_cpus_in(int root_fd, const char *path)
{
    char list[4096];
    int count = 0;
    pw_read_textf(root_fd, list, sizeof list, PW_CPU_FOLDER "/%s", path);
    for (struct pw_range range = {list}; pw_range_next(&range) >= 0;)
        count++;
    return count;
}

static void count_cpus(int root_fd, struct pw_hardware *hardware)
{
    struct pw_dies packages;
    pw_find_dies(root_fd, false, &packages);
    int cpus = count_cpus_in(root_fd, "online");
    int threads = count_cpus_in(root_fd, "cpu0/topology/thread_siblings_list");
    cpus = cpus > 0 ? cpus : (int)sysconf(_SC_NPROCESSORS_ONLN);
    hardware->socket_count = (int)packages.count;
    hardware->cpu_count = cpus > 0 ? cpus : 1;
    hardware->core_count = threads > 0 && threads <= cpus ? cpus / threads : hardware->cpu_count;
}

static int64_t read_memory_bytes(int root_fd)
{
    char text[256];
    pw_read_textf(root_fd, text, sizeof text, "proc/meminfo");
    long long kib = strtoll(pw_value_of(text, "MemTotal", ':'), NULL, 10);
    return kib > 0 && kib < INT64_MAX / 1024 ? kib * 1024 : 0;
}

static double read_base_mhz(int root_fd, const char *cpu_model)
{
    uint64_t value;
    if (pw_read_u64f(root_fd, &value, PW_CPU_FOLDER "/cpu0/cpufreq/base_frequency") == 0)
        return (double)value / 1000;
    if (strstr(cpu_model, "@ ")) /* "... @ 2.40GHz" */
        return 1000 * pw_strtod(strstr(cpu_model, "@ ") + 1, NULL);
    if (pw_read_u64f(root_fd, &value, PW_CPU_FOLDER "/cpu0/acpi_cppc/nominal_freq") == 0 && value)
        return (double)value;
    pw_read_u64f(root_fd, &value, PW_CPU_FOLDER "/cpu0/cpufreq/cpuinfo_max_freq");
    return BASE_OF_HIGHEST_MHZ * (double)value / 1000;
}

struct pw_hardware pw_read_hardware(int root_fd)
{
    struct pw_hardware hardware = {.memory_bytes = read_memory_bytes(root_fd)};
    pw_cpuinfo(root_fd, "model name", hardware.cpu_model, sizeof hardware.cpu_model);
    hardware.is_virtual = pw_find_platform(root_fd).hypervisor[0] != '\0';
    read_cpu_id(root_fd, hardware.cpu_id, sizeof hardware.cpu_id);
    count_cpus(root_fd, &hardware);
    double mhz = read_base_mhz(root_fd, hardware.cpu_model);
    hardware.base_mhz = mhz > 0 && mhz < 1e5 ? mhz : 0;
    return hardware;
}
