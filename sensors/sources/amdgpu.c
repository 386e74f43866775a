/* AMD GPUs, whose driver gives power. */
#include "common/file.h"
#include "sensors/gpu/pci.h"
#include "sensors/sources/sources.h"

#include <errno.h>
#include <string.h>

#define UPDATE_NS (100 * PW_NS_PER_MS)

enum { MI250X = 0x7408, MI250 = 0x740c };

/* The driver does not wake a GPU to tell its power. One that is switched off draws none. */
static enum pw_raw_result sample_power(struct pw_probe *probe, uint64_t *raw)
{
    if (pw_pread_u64(probe->fd, raw) == 0)
        return PW_RAW_OK;
    int errnum = errno, folder_length = (int)(strrchr(probe->path, '/') - probe->path);
    char status[16];
    pw_read_textf(probe->root_fd, status, sizeof status, "%.*s/device/power/runtime_status",
                  folder_length, probe->path);
    bool is_off = strcmp(status, "suspended") == 0 ||
                  ((errnum == EPERM || errnum == EBUSY) && strcmp(status, "active") != 0);
    *raw = 0;
    errno = errnum;
    return is_off ? PW_RAW_OK : PW_RAW_FAILED;
}

/* Some cards have a file that they cannot fill, so each is tried. */
static struct pw_probe *add(struct pw_scan *scan, const struct pw_gpu *gpu, struct pw_probe probe)
{
    static const char *const files[] = {"energy1_input", "power1_average", "power1_input"};
    struct pw_problem before = *scan->problem;
    probe.channel.slow = true;
    probe.channel.may_rest = probe.channel.kind == PW_DOMAIN_GPU;
    probe.channel.limit_watts = pw_read_watts(scan->root_fd, gpu->hwmon, "power1_cap");
    for (size_t i = 0; gpu->hwmon[0] && i < sizeof files / sizeof *files; i++) {
        probe.channel.integrated = i > 0;
        probe.sample = i > 0 ? sample_power : NULL;
        struct pw_probe *added = pw_scan_has_file(scan, gpu->hwmon, files[i])
                                     ? pw_scan_add_file(scan, &probe, gpu->hwmon, files[i])
                                     : NULL;
        if (added) {
            *scan->problem = before;
            return added;
        }
    }
    pw_set_problem(scan->problem, NULL, 0, "the AMD GPU at %s has no power sensor", gpu->pci);
    return NULL;
}

static bool is_half_a_card(const struct pw_scan *scan, const struct pw_gpu *gpu)
{
    unsigned long model = pw_pci_device_id(gpu, scan->root_fd);
    return model == MI250X || model == MI250;
}

/* An MI250 is two GPUs. The first by PCI address has the meter of both, and the second none or one
 * that shows 0. Returns the probe of a GPU that awaits its second. */
static struct pw_probe *add_gpu(struct pw_scan *scan, size_t index, struct pw_probe *first_half)
{
    const struct pw_gpu *gpu = &scan->gpus->devices[index];
    if (first_half && is_half_a_card(scan, gpu) &&
        pw_read_watts(scan->root_fd, gpu->hwmon, "power1_average") == 0 &&
        pw_read_watts(scan->root_fd, gpu->hwmon, "power1_input") == 0) {
        first_half->gpus |= PW_GPU_BIT(index);
        return NULL;
    }
    struct pw_probe *added = add(scan, gpu, pw_gpu_probe(index, UPDATE_NS));
    if (added &&
        gpu->built_in) /* an APU's figure includes its CPU, and so serves for the package */
        add(scan, gpu,
            pw_package_probe(PW_DOMAIN_PACKAGE, gpu->package < 0 ? 0 : gpu->package, -1,
                             UPDATE_NS));
    return is_half_a_card(scan, gpu) ? added : NULL;
}

/* Of the set, which is not empty. */
static size_t first_by_address(const struct pw_gpus *gpus, pw_gpu_set set)
{
    size_t first = (size_t)__builtin_ctzll(set);
    for (size_t i = first; i < gpus->count; i++)
        if (set & PW_GPU_BIT(i) && strcmp(gpus->devices[i].pci, gpus->devices[first].pci) < 0)
            first = i;
    return first;
}

static void find_gpu_meters(struct pw_scan *scan)
{
    pw_gpu_set left = 0;
    for (size_t i = 0; i < scan->gpus->count; i++)
        left |= scan->gpus->devices[i].vendor == PW_GPU_AMD ? PW_GPU_BIT(i) : 0;
    for (struct pw_probe *first_half = NULL; left;) {
        size_t index = first_by_address(scan->gpus, left);
        first_half = add_gpu(scan, index, first_half);
        left &= ~PW_GPU_BIT(index);
    }
}

const struct pw_sensor_ops pw_amdgpu_ops = {
    .name = "amdgpu",
    .covers = "AMD GPUs and APUs, as power",
    .absence = "no GPU has the amdgpu driver",
    .advice = "modprobe amdgpu",
    .needs = PW_NEEDS_AMD_GPU,
    .find_gpu_meters = find_gpu_meters,
};
