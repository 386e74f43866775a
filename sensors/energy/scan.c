#include "sensors/energy/scan.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct pw_probe pw_package_probe(enum pw_domain_kind kind, int package, int die, int64_t update_ns)
{
    struct pw_probe probe = {.channel = {.kind = kind, .package = package, .update_ns = update_ns},
                             .fd = -1};
    const char *stem = kind == PW_DOMAIN_PLATFORM ? "psys" : pw_domain_kind_name(kind);
    snprintf(probe.channel.name, sizeof probe.channel.name,
             package < 0 ? "%s"
             : die < 0   ? "%s-%d"
                         : "%s-%d-die-%d",
             stem, package, die);
    return probe;
}

struct pw_probe pw_gpu_probe(size_t gpu, int64_t update_ns)
{
    struct pw_probe probe = pw_package_probe(PW_DOMAIN_GPU, (int)gpu, -1, update_ns);
    probe.channel.package = -1;
    probe.channel.slow = true;
    probe.gpus = PW_GPU_BIT(gpu);
    return probe;
}

struct pw_probe pw_rapl_probe(enum pw_domain_kind kind, struct pw_die die)
{
    return pw_package_probe(kind, kind == PW_DOMAIN_PLATFORM ? -1 : die.package, die.die,
                            PW_RAPL_UPDATE_NS);
}

const struct pw_dies *pw_scan_dies(struct pw_scan *scan)
{
    if (scan->dies.count == 0)
        pw_find_dies(scan->root_fd, scan->platform.processor.is_intel, &scan->dies);
    return &scan->dies;
}

struct pw_probe *pw_scan_add(struct pw_scan *scan, const struct pw_probe *probe)
{
    struct pw_probe draft = *probe, *kept = NULL;
    for (size_t i = 0; i < scan->count; i++)
        if (strcmp(scan->found[i]->channel.name, probe->channel.name) == 0)
            kept = scan->found[i];
    errno = ENOMEM;
    if (kept || scan->count == PW_MAX_PROBES || pw_probe_start(&draft, scan->root_fd) < 0 ||
        !(kept = malloc(sizeof *kept))) {
        pw_probe_stop(&draft);
        return kept;
    }
    *kept = draft;
    return scan->found[scan->count++] = kept;
}

/* The same file of every zone or chip, since a user needs them all. */
static void suggest_chmod(const char *folder, const char *file, char *command, size_t size)
{
    const char *class_end =
        strncmp(folder, "sys/class/", 10) == 0 ? strchr(folder + 10, '/') : NULL;
    if (!class_end) {
        snprintf(command, size, "chmod a+r /%s/*", folder);
        return;
    }
    const char *below = strchrnul(class_end + 1, '/');
    const char *number = strpbrk(file, "0123456789");
    snprintf(command, size, "chmod a+r /%.*s/*%s/%.*s%s%s", (int)(class_end - folder), folder,
             below, number ? (int)(number - file) : NAME_MAX, file, number ? "*" : "",
             number ? number + strspn(number, "0123456789") : "");
}

struct pw_probe *pw_scan_add_file(struct pw_scan *scan, struct pw_probe *probe, const char *folder,
                                  const char *file)
{
    snprintf(probe->path, sizeof probe->path, "%s/%s", folder, file);
    struct pw_probe *added = pw_scan_add(scan, probe);
    if (added)
        return added;
    int errnum = errno;
    char fix[sizeof scan->problem->command] = "# see what the driver says in dmesg";
    if (errnum == EACCES)
        suggest_chmod(folder, file, fix, sizeof fix);
    if (errnum == EINVAL || errnum == ERANGE)
        pw_set_problem(scan->problem, fix, 0, "/%s holds no sensible number", probe->path);
    else
        pw_set_problem(scan->problem, fix, errnum, "/%s cannot be read", probe->path);
    return NULL;
}

void pw_scan_drop_last(struct pw_scan *scan)
{
    pw_probe_stop(scan->found[--scan->count]);
    free(scan->found[scan->count]);
}

bool pw_scan_has_file(const struct pw_scan *scan, const char *folder, const char *file)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    return faccessat(scan->root_fd, path, F_OK, 0) == 0;
}
