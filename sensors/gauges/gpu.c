/* A GPU's clock, P-state, temperature, engines and use of memory. */
#include "common/clock.h"
#include "common/file.h"
#include "sensors/gauges/gauges.h"
#include "sensors/gpu/nvml_library.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static double read_nvml(const struct pw_gauge_reader *reader)
{
    const struct pw_nvml *nvml = reader->context;
    unsigned value;
    switch (reader->gauge.kind) {
    case PW_GAUGE_FREQUENCY:
        return nvml->mhz(reader->handle, PW_NVML_CLOCK_SM, &value) ? NAN : (double)value;
    case PW_GAUGE_TEMPERATURE:
        return nvml->celsius(reader->handle, PW_NVML_TEMPERATURE_GPU, &value) ? NAN : (double)value;
    default:
        return nvml->pstate(reader->handle, &value) || value > PW_NVML_LAST_PSTATE ? NAN
                                                                                   : (double)value;
    }
}

static void add_nvidia(struct pw_gauges *gauges, const struct pw_gpus *gpus, int index)
{
    void *device = gpus->devices[index].handle;
    unsigned limits[PW_GAUGE_UTILISATION] = {0};
    gpus->nvml->most_mhz(device, PW_NVML_CLOCK_SM, &limits[PW_GAUGE_FREQUENCY]);
    gpus->nvml->limit_celsius(device, PW_NVML_SLOWDOWN, &limits[PW_GAUGE_TEMPERATURE]);
    for (enum pw_gauge_kind kind = 0; kind < PW_GAUGE_UTILISATION; kind++) {
        struct pw_gauge_reader reader = pw_gauge_reader(kind, NULL, -1, index);
        reader.gauge.limit = limits[kind];
        reader.read = read_nvml;
        reader.context = gpus->nvml;
        reader.handle = device;
        pw_gauges_add(gauges, &reader);
    }
}

/* amdgpu lists its levels on a line each, the slowest first, with a star at the present one. */
static double read_amd_pstate(const struct pw_gauge_reader *reader)
{
    char text[1024];
    if (reader->fd_count == 0 || pw_pread_text(reader->fds[0], text, sizeof text) < 0)
        return NAN;
    int faster = -1;
    for (const char *at = strchr(text, '*'); at; at = strchr(at + 1, '\n'))
        faster++;
    return faster;
}

static void add_clock(struct pw_gauges *gauges, int root_fd, int index, const char *folder,
                      const char *file, const char *limit_file, double scale)
{
    struct pw_gauge_reader reader = pw_gauge_reader(PW_GAUGE_FREQUENCY, NULL, -1, index);
    uint64_t limit = 0;
    if (!folder[0])
        return;
    if (limit_file)
        pw_read_u64f(root_fd, &limit, "%s/%s", folder, limit_file);
    reader.gauge.limit = (double)limit * scale;
    reader.scale = scale;
    pw_gauge_reader_open(&reader, root_fd, "%s/%s", folder, file);
    pw_gauges_add(gauges, &reader);
}

static void add_drm(struct pw_gauges *gauges, int root_fd, const struct pw_gpu *gpu, int index)
{
    add_clock(gauges, root_fd, index, gpu->hwmon, "freq1_input", NULL, 1e-6);
    add_clock(gauges, root_fd, index, gpu->card, "gt_act_freq_mhz", "gt_RP0_freq_mhz", 1);
    add_clock(gauges, root_fd, index, gpu->device, "tile0/gt0/freq0/act_freq",
              "tile0/gt0/freq0/rp0_freq", 1);

    struct pw_gauge_reader reader = pw_gauge_reader(PW_GAUGE_PSTATE, NULL, -1, index);
    reader.read = read_amd_pstate;
    pw_gauge_reader_open(&reader, root_fd, "%s/pp_dpm_sclk", gpu->device);
    pw_gauges_add(gauges, &reader);

    for (long number = 1; gpu->hwmon[0] && number <= 2; number++) { /* some have only the second */
        reader = pw_hwmon_temperature(root_fd, gpu->hwmon, number, -1, index);
        pw_gauges_add(gauges, &reader);
    }
}

static double read_engine(const struct pw_gauge_reader *reader)
{
    return 100 * ((const struct pw_gpu_use *)reader->context)->engine_share[reader->key];
}

static void add_engines(struct pw_gauges *gauges, const struct pw_gpu_use *use, int index)
{
    for (int engine = 0; engine < PW_ENGINES; engine++) {
        struct pw_gauge_reader reader =
            pw_gauge_reader(PW_GAUGE_UTILISATION, pw_engine_name(engine), -1, index);
        reader.read = read_engine;
        reader.context = use;
        reader.key = engine;
        if (!isnan(use->engine_seconds[engine]))
            pw_gauges_add(gauges, &reader);
    }
}

static double read_nvml_memory(const struct pw_gauge_reader *reader)
{
    const struct pw_nvml *nvml = reader->context;
    struct pw_nvml_rates rates = {.memory_percent = UINT_MAX};
    return nvml->rates(reader->handle, &rates) ? NAN : (double)rates.memory_percent;
}

/* The share of the time in which its memory is read or written. */
static void add_memory_use(struct pw_gauges *gauges, int root_fd, const struct pw_gpus *gpus,
                           int index)
{
    const struct pw_gpu *gpu = &gpus->devices[index];
    struct pw_gauge_reader reader = pw_gauge_reader(PW_GAUGE_UTILISATION, "memory", -1, index);
    reader.gauge.update_ns = 100 * PW_NS_PER_MS;
    if (gpu->vendor == PW_GPU_NVIDIA) {
        reader.read = read_nvml_memory;
        reader.context = gpus->nvml;
        reader.handle = gpu->handle;
    } else {
        pw_gauge_reader_open(&reader, root_fd, "%s/mem_busy_percent", gpu->device);
    }
    if (isnan(pw_gauge_reader_read(&reader)))
        pw_gauge_reader_close(&reader);
    else
        pw_gauges_add(gauges, &reader);
}

struct pw_gauges *pw_gpu_gauges_create(int root_fd, const struct pw_gpus *gpus,
                                       const struct pw_gpu_poller *poller)
{
    struct pw_gauges *gauges = calloc(1, sizeof *gauges);
    for (size_t i = 0; gauges && i < gpus->count; i++) {
        if (poller && !pw_gpu_poller_use(poller, i))
            continue;
        if (gpus->devices[i].vendor == PW_GPU_NVIDIA)
            add_nvidia(gauges, gpus, (int)i);
        else
            add_drm(gauges, root_fd, &gpus->devices[i], (int)i);
        if (!poller)
            continue;
        add_engines(gauges, pw_gpu_poller_use(poller, i), (int)i);
        add_memory_use(gauges, root_fd, gpus, (int)i);
    }
    return gauges;
}
