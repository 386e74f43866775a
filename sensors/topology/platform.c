#include "sensors/topology/platform.h"

#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PCI_FOLDER "sys/bus/pci/devices"
#define PMU_FOLDER "sys/bus/event_source/devices"
#define LOAD_COMMAND "modprobe "

enum { NAME_SIZE = 64 };

static bool exists(int root_fd, const char *path)
{
    return faccessat(root_fd, path, F_OK, 0) == 0;
}

/* Arm has no flag for a hypervisor, so there the firmware's names tell. */
static void find_hypervisor(int root_fd, char *name, size_t size)
{
    char flags[4096] = "", release[NAME_SIZE], vendor[40], product[40];
    if (exists(root_fd, "proc/cpuinfo")) /* a made-up node is no guest just because we are */
        pw_cpuinfo(root_fd, "flags", flags, sizeof flags);
    pw_read_text(root_fd, "proc/sys/kernel/osrelease", release, sizeof release);
    pw_read_text(root_fd, "sys/class/dmi/id/sys_vendor", vendor, sizeof vendor);
    pw_read_text(root_fd, "sys/class/dmi/id/product_name", product, sizeof product);
    if (strstr(release, "icrosoft")) {
        snprintf(name, size, "Windows Subsystem for Linux");
        return;
    }
    if (pw_read_text(root_fd, "sys/hypervisor/type", name, size) > 0)
        return;
    snprintf(name, size, "%s%s%s", vendor, *vendor && *product ? " " : "", product);
    if (!strstr(flags, "hypervisor") && !strstr(name, "QEMU") && !strstr(name, "Virtual") &&
        !strstr(name, "VMware"))
        *name = '\0';
    else if (!*name)
        snprintf(name, size, "of an unknown make");
}

static const char *find_container(int root_fd)
{
    static const struct {
        const char *mark, *name;
    } kinds[] = {{".singularity.d", "Apptainer"},
                 {"run/.containerenv", "Podman"},
                 {".dockerenv", "Docker"},
                 {"run/secrets/kubernetes.io", "Kubernetes"},
                 {"run/systemd/container", "systemd"}};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (exists(root_fd, kinds[i].mark))
            return kinds[i].name;
    return NULL;
}

struct pw_platform pw_find_platform(int root_fd)
{
    struct pw_platform platform = {root_fd, pw_processor(root_fd),
                                   .container = find_container(root_fd)};
    find_hypervisor(root_fd, platform.hypervisor, sizeof platform.hypervisor);
    return platform;
}

/* A display controller or an accelerator. Where the bus cannot be seen, there may be one. */
static bool may_have_gpu(int root_fd, const char *vendor)
{
    PW_EACH_NAME (device, root_fd, PCI_FOLDER, "*:*") {
        char maker[16], class[16];
        pw_read_textf(root_fd, class, sizeof class, PCI_FOLDER "/%s/class", device);
        if ((strncmp(class, "0x03", 4) == 0 || strncmp(class, "0x12", 4) == 0) &&
            pw_read_textf(root_fd, maker, sizeof maker, PCI_FOLDER "/%s/vendor", device) > 0 &&
            strcmp(maker, vendor) == 0)
            return true;
    }
    return !exists(root_fd, PCI_FOLDER);
}

/* NULL if nothing is known to be lacking. */
static const char *what_is_lacking(const struct pw_platform *platform, unsigned needs)
{
    bool is_x86 = platform->processor.is_amd || platform->processor.is_intel;
    if (needs & PW_NEEDS_AMD && !platform->processor.is_amd)
        return "only AMD's processors have it";
    if (needs & PW_NEEDS_ARM && is_x86)
        return "only NVIDIA's processors have it";
    if (needs & PW_NEEDS_BARE_METAL && *platform->hypervisor)
        return "no driver can add it to a virtual machine, so measure on bare metal";
    if (needs & PW_NEEDS_X86 && !is_x86)
        return "only Intel's and AMD's processors have it";
    if (needs & PW_NEEDS_AMD_GPU && !may_have_gpu(platform->root_fd, "0x1002"))
        return "this node has no GPU of AMD's";
    if (needs & PW_NEEDS_INTEL_GPU && !may_have_gpu(platform->root_fd, "0x8086"))
        return "this node has no GPU of Intel's";
    if (needs & PW_NEEDS_NVIDIA_GPU && !may_have_gpu(platform->root_fd, "0x10de"))
        return "this node has no GPU of NVIDIA's";
    return NULL;
}

static void as_module_name(char *text)
{
    for (; (text = strchr(text, '-')); text++)
        *text = '_';
}

/* 1 or 0; -1 if the running kernel has no such list here. */
static int is_listed(int root_fd, const char *list, const char *module)
{
    char release[NAME_SIZE], path[3 * NAME_SIZE], wanted[2 * NAME_SIZE], *line = NULL;
    size_t capacity = 0;
    pw_read_text(root_fd, "proc/sys/kernel/osrelease", release, sizeof release);
    snprintf(path, sizeof path, "lib/modules/%s/%s", release, list);
    snprintf(wanted, sizeof wanted, "/%s.ko", module);
    int fd = openat(root_fd, path, O_RDONLY | O_CLOEXEC), found = 0;
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (!file)
        return -1;
    while (!found && getline(&line, &capacity, file) > 0) {
        as_module_name(line);
        found = strstr(line, wanted) != NULL;
    }
    free(line);
    fclose(file);
    return found;
}

static bool is_loaded(int root_fd, const char *module)
{
    char path[2 * NAME_SIZE];
    snprintf(path, sizeof path, "sys/module/%s", module);
    return exists(root_fd, path) || is_listed(root_fd, "modules.builtin", module) > 0;
}

__attribute__((format(printf, 2, 3))) static void advise(struct pw_problem *problem,
                                                         const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->remedy, sizeof problem->remedy, format, arguments);
    va_end(arguments);
    problem->command[0] = '\0';
}

/* Of several modules, the last stands for all. */
static void fit_loading(struct pw_problem *problem, const struct pw_platform *platform)
{
    char module[NAME_SIZE];
    const char *end = strchrnul(problem->command, '&'), *start;
    end -= *end == '&';
    start = (const char *)memrchr(problem->command, ' ', (size_t)(end - problem->command)) + 1;
    snprintf(module, sizeof module, "%.*s", (int)(end - start), start);
    as_module_name(module);
    bool only_loads = !*end && !strstr(problem->command, " -");
    if (platform->container)
        advise(problem,
               "a container cannot load a driver: the host needs %s, and must let the container "
               "see it",
               module);
    else if (only_loads && is_loaded(platform->root_fd, module))
        advise(problem, "the driver %s is loaded, so this node lacks it or its firmware hides it",
               module);
    else if (is_listed(platform->root_fd, "modules.dep", module) == 0 &&
             !is_loaded(platform->root_fd, module))
        advise(problem, "it needs the driver %s, which this kernel does not come with", module);
}

static bool asks_to_load(const struct pw_problem *problem)
{
    return strncmp(problem->command, LOAD_COMMAND, strlen(LOAD_COMMAND)) == 0;
}

void pw_fit_remedy(struct pw_problem *problem, const struct pw_platform *platform, unsigned needs)
{
    const char *lack = what_is_lacking(platform, needs);
    size_t length = strlen(problem->remedy);
    if (lack)
        advise(problem, "%s", lack);
    else if (asks_to_load(problem))
        fit_loading(problem, platform);
    else if (problem->command[0] && platform->container)
        snprintf(problem->remedy + length, sizeof problem->remedy - length,
                 " (on the host, not in the container)");
}

void pw_fit_uncore_remedy(struct pw_problem *problem, const struct pw_platform *platform)
{
    bool asks_for_driver = asks_to_load(problem);
    if (asks_for_driver) {
        struct pw_problem own = {0};
        pw_set_problem(&own,
                       platform->processor.is_amd ? LOAD_COMMAND "amd_uncore"
                                                  : LOAD_COMMAND "intel_uncore",
                       0, "%s", problem->reason.text);
        *problem = own;
    }
    pw_fit_remedy(problem, platform, asks_for_driver ? PW_NEEDS_X86 | PW_NEEDS_BARE_METAL : 0);
}

static bool is_guest_without_counters(int root_fd)
{
    PW_EACH_NAME (unit, root_fd, PMU_FOLDER, "*")
        if (strncmp(unit, "cpu", 3) == 0 || strncmp(unit, "armv", 4) == 0)
            return false;
    return exists(root_fd, PMU_FOLDER) && *pw_find_platform(root_fd).hypervisor;
}

int pw_hardware_counter_errno(int errnum)
{
    int root_fd = errnum == EACCES || errnum == EPERM ? pw_open_sysroot(NULL) : -1;
    if (root_fd < 0)
        return errnum;
    bool lacks_counters = is_guest_without_counters(root_fd);
    close(root_fd);
    return lacks_counters ? ENOENT : errnum;
}
