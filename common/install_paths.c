#include "common/install_paths.h"

#include <libgen.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const struct place {
    const char *name;
    const char *in_build_tree; /* relative to the folder of whoever asks */
    const char *configured;
} places[] = {
    [PW_WRAPPER_FILE] = {"pwrwrap", "..", PW_BINDIR},
    [PW_PRELOAD_FILE] = {"libpwrwrap-preload.so", ".libs", PW_LIBDIR},
    [PW_RECORDER_FILE] = {"pwrwrap-recorder", ".", PW_LIBEXECDIR},
    [PW_FINISHER_FILE] = {"pwrwrap-finisher", ".", PW_LIBEXECDIR},
    [PW_ALLOCATION_FILE] = {"pwrwrap-allocation", "..", PW_LIBEXECDIR},
};

static bool try_folder(const char *base, const char *folder, const char *name, char *path)
{
    char candidate[2 * PATH_MAX];
    struct stat status;
    snprintf(candidate, sizeof candidate, "%s/%s/%s", base, folder, name);
    return realpath(candidate, path) && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* Goes from base, which was configured as home, the way that led from home to the part. */
static bool try_from(const char *base, const char *home, const struct place *place, char *path)
{
    size_t shared = 0;
    for (size_t i = 0; home[i] && home[i] == place->configured[i]; i++)
        if (home[i] == '/')
            shared = i;
    size_t own = strlen(home + shared), length = strlen(base);
    if (own > length || strcmp(base + length - own, home + shared) != 0)
        return false;
    char root[PATH_MAX];
    snprintf(root, sizeof root, "%.*s", (int)(length - own), base);
    return try_folder(root, place->configured + shared, place->name, path);
}

int pw_install_path(enum pw_installed_file part, const char *caller, char path[PATH_MAX],
                    struct pw_error *error)
{
    const struct place *place = &places[part];
    char resolved[PATH_MAX];
    const char *base = realpath(caller, resolved) ? dirname(resolved) : "";
    if (try_folder(base, place->in_build_tree, place->name, path))
        return 0;
    /* The caller lies in the folder of one of the parts, perhaps below a prefix that has moved. */
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        if (try_from(base, places[i].configured, place, path))
            return 0;
    if (try_folder("", place->configured, place->name, path))
        return 0;
    return pw_fail(error, 0, "%s is missing from %s: install pwrwrap again", place->name,
                   place->configured);
}
