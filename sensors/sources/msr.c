/* RAPL's registers themselves, through msr-safe or the kernel's msr driver. */
#include "sensors/sources/sources.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct counter {
    enum pw_domain_kind kind;
    uint32_t address;
};

static const struct vendor {
    uint32_t unit_address;
    size_t count;
    struct counter counters[5];
} intel = {0x606,
           5,
           {{PW_DOMAIN_PACKAGE, 0x611},
            {PW_DOMAIN_DRAM, 0x619},
            {PW_DOMAIN_CORE, 0x639},
            {PW_DOMAIN_UNCORE, 0x641},
            {PW_DOMAIN_PLATFORM, 0x64d}}},
  amd = {0xc0010299, 1, {{PW_DOMAIN_PACKAGE, 0xc001029b}}};

/* Intel's models whose domains do not count in the unit that their register gives. */
static const struct {
    int model;
    enum pw_domain_kind kind;
    double joules;
} fixed_units[] = {
    {0x3f, PW_DOMAIN_DRAM, 0x1p-16}, {0x4f, PW_DOMAIN_DRAM, 0x1p-16},
    {0x55, PW_DOMAIN_DRAM, 0x1p-16}, {0x56, PW_DOMAIN_DRAM, 0x1p-16},
    {0x57, PW_DOMAIN_DRAM, 0x1p-16}, {0x6a, PW_DOMAIN_DRAM, 0x1p-16},
    {0x6c, PW_DOMAIN_DRAM, 0x1p-16}, {0x85, PW_DOMAIN_DRAM, 0x1p-16},
    {0x8f, PW_DOMAIN_PLATFORM, 1},   {0xcf, PW_DOMAIN_PLATFORM, 1},
    {0xad, PW_DOMAIN_PLATFORM, 1},   {0xae, PW_DOMAIN_PLATFORM, 1},
};

struct device {
    struct pw_die die;
    char path[48];
    int fd;
};

static int read_register(int fd, uint64_t address, uint64_t *value)
{
    ssize_t length = pread(fd, value, sizeof *value, (off_t)address);
    if (length >= 0 && length != sizeof *value)
        errno = EIO; /* as for a register that is not there */
    return length == sizeof *value ? 0 : -1;
}

/* Only the low half counts, also where the register is wider. */
static enum pw_raw_result sample(struct pw_probe *probe, uint64_t *raw)
{
    if (read_register(probe->fd, probe->key, raw) < 0)
        return PW_RAW_FAILED;
    *raw &= UINT32_MAX;
    return PW_RAW_OK;
}

static double joules_per_tick(const struct pw_processor *processor, enum pw_domain_kind kind,
                              uint64_t units)
{
    for (size_t i = 0; i < sizeof fixed_units / sizeof *fixed_units; i++)
        if (!processor->is_amd && processor->model == fixed_units[i].model &&
            kind == fixed_units[i].kind)
            return fixed_units[i].joules;
    return 1 / (double)(UINT64_C(1) << (units >> 8 & 0x1f));
}

/* A write replaces msr-safe's whole list, and must come in one piece. */
static void note_unreadable(struct pw_scan *scan, const struct device *device, uint32_t address)
{
    int errnum = errno;
    char fix[sizeof scan->problem->command];
    snprintf(fix, sizeof fix,
             "f=/dev/cpu/msr_allowlist; l=$(cat $f; for r in %s; do grep -qi \"^0x0*$r\" $f || "
             "echo 0x$r 0x0; done); echo \"$l\" | dd of=$f bs=1M iflag=fullblock",
             scan->platform.processor.is_amd ? "c0010299 c001029b" : "606 611 619");
    pw_set_problem(scan->problem, errnum == EACCES ? fix : "# virtual machines have no RAPL",
                   errnum, "register 0x%x of /%s cannot be read", address, device->path);
}

/* A domain that the model lacks can read as 0. The servers in the table all have DRAM. */
static bool is_expected(const struct pw_processor *processor, enum pw_domain_kind kind)
{
    for (size_t i = 0; kind == PW_DOMAIN_DRAM && i < sizeof fixed_units / sizeof *fixed_units; i++)
        if (processor->model == fixed_units[i].model)
            return true;
    return kind == PW_DOMAIN_PACKAGE;
}

static void add_counter(struct pw_scan *scan, const struct device *device, struct counter counter,
                        uint64_t units)
{
    bool is_needed = is_expected(&scan->platform.processor, counter.kind);
    uint64_t value;
    if (read_register(device->fd, counter.address, &value) < 0) {
        if (counter.kind == PW_DOMAIN_PACKAGE || (is_needed && errno == EACCES))
            note_unreadable(scan, device, counter.address);
        return;
    }
    if (!is_needed && (value & UINT32_MAX) == 0)
        return;
    struct pw_probe probe = pw_rapl_probe(counter.kind, device->die);
    probe.fd = fcntl(device->fd, F_DUPFD_CLOEXEC, 3);
    probe.sample = sample;
    probe.key = counter.address;
    probe.scale = joules_per_tick(&scan->platform.processor, counter.kind, units) * 1e6;
    probe.counter.range_uj = (uint64_t)(0x1p32 * probe.scale);
    pw_scan_add(scan, &probe);
}

/* The kernel's driver needs CAP_SYS_RAWIO whatever its mode, which no user should be given. */
static bool open_device(struct pw_scan *scan, struct device *device)
{
    static const struct {
        const char *name, *fix;
    } drivers[] = {{"msr_safe", "chmod a+r /dev/cpu/*/msr_safe"},
                   {"msr", "modprobe msr-safe && chmod a+r /dev/cpu/*/msr_safe"}};
    struct pw_problem problem = *scan->problem;
    for (size_t i = 0; i < sizeof drivers / sizeof *drivers; i++) {
        snprintf(device->path, sizeof device->path, "dev/cpu/%d/%s", device->die.cpu,
                 drivers[i].name);
        device->fd = openat(scan->root_fd, device->path, O_RDONLY | O_CLOEXEC);
        if (device->fd >= 0)
            return true;
        if (errno != ENOENT)
            pw_set_problem(&problem, drivers[i].fix, errno, "/%s cannot be opened", device->path);
    }
    *scan->problem = problem;
    return false;
}

static void find(struct pw_scan *scan)
{
    const struct vendor *vendor = scan->platform.processor.is_amd ? &amd : &intel;
    if (!pw_scan_has_file(scan, "dev", "cpu"))
        return;
    for (size_t i = 0; i < pw_scan_dies(scan)->count; i++) {
        struct device device = {pw_scan_dies(scan)->list[i]};
        uint64_t units = 0;
        if (!open_device(scan, &device))
            continue;
        if (read_register(device.fd, vendor->unit_address, &units) < 0)
            note_unreadable(scan, &device, vendor->unit_address);
        for (size_t j = 0; (units & 0x1f00) && j < vendor->count; j++)
            add_counter(scan, &device, vendor->counters[j], units);
        close(device.fd);
    }
}

const struct pw_sensor_ops pw_msr_ops = {
    .name = "msr",
    .covers = "CPU packages and DRAM (RAPL)",
    .absence = "/dev/cpu has no msr_safe or msr with RAPL's registers",
    .advice = "modprobe msr-safe",
    .needs = PW_NEEDS_X86 | PW_NEEDS_BARE_METAL,
    .find = find,
};
