/* NVIDIA GPUs: an energy counter from Volta on, and power before that. */
#include "sensors/gpu/nvml_library.h"
#include "sensors/sources/sources.h"

#include <errno.h>
#include <stdint.h>

#define UPDATE_NS (100 * PW_NS_PER_MS)

/* handle is the library, and key the device. */
static int query(const struct pw_probe *probe, uint64_t *raw)
{
    const struct pw_nvml *nvml = probe->handle;
    void *device = (void *)(uintptr_t)probe->key;
    unsigned long long millijoules = 0;
    unsigned milliwatts = 0;
    int code = probe->channel.integrated ? nvml->power_mw(device, &milliwatts)
                                         : nvml->energy_mj(device, &millijoules);
    *raw = millijoules + milliwatts;
    return code;
}

static enum pw_raw_result sample(struct pw_probe *probe, uint64_t *raw)
{
    if (query(probe, raw) == PW_NVML_SUCCESS)
        return PW_RAW_OK;
    errno = EIO;
    return PW_RAW_FAILED;
}

static void add_gpu(struct pw_scan *scan, size_t index)
{
    const struct pw_gpu *gpu = &scan->gpus->devices[index];
    struct pw_probe probe = pw_gpu_probe(index, UPDATE_NS);
    unsigned limit_mw = 0;
    scan->gpus->nvml->limit_mw(gpu->handle, &limit_mw);
    probe.channel.limit_watts = limit_mw * 1e-3;
    probe.sample = sample;
    probe.scale = 1000;
    probe.handle = scan->gpus->nvml;
    probe.key = (uintptr_t)gpu->handle;
    if (pw_scan_add(scan, &probe))
        return;
    probe.channel.integrated = true;
    if (pw_scan_add(scan, &probe))
        return;
    uint64_t raw;
    int code = query(&probe, &raw);
    const char *fix, *text = pw_nvml_explain(code, &fix);
    pw_set_problem(scan->problem, fix, 0,
                   "GPU %d gives neither energy nor power: %s (NVML code %d)", gpu->index,
                   code ? text : "no sensible number", code);
}

static void find_gpu_meters(struct pw_scan *scan)
{
    for (size_t i = scan->first_gpu; i < scan->gpus->count; i++)
        if (scan->gpus->devices[i].vendor == PW_GPU_NVIDIA)
            add_gpu(scan, i);
}

const struct pw_sensor_ops pw_nvml_ops = {
    .name = "nvml",
    .covers = "NVIDIA GPUs",
    .absence = "libnvidia-ml.so.1 is not installed, or finds no GPU",
    .advice = "# it comes with the NVIDIA driver; a container needs --nv or --gpus",
    .needs = PW_NEEDS_NVIDIA_GPU,
    .find_gpu_meters = find_gpu_meters,
};
