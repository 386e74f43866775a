#include "common/parts.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static const struct place {
    const char *name;
    const char *in_build_tree, *in_prefix; /* relative to the folder of whoever asks */
    const char *configured;
} places[] = {
    [PW_PART_WRAPPER] = {"pwrwrap", "..", "../bin", PW_BINDIR},
    [PW_PART_PRELOAD] = {"libpwrwrap-preload.so", ".libs", "../lib", PW_LIBDIR},
    [PW_PART_RECORDER] = {"pwrwrap-recorder", ".", "../libexec/pwrwrap", PW_LIBEXECDIR},
    [PW_PART_FINISHER] = {"pwrwrap-finisher", ".", ".", PW_LIBEXECDIR},
};

static int try_folder(const char *base, const char *folder, const char *name, char *path)
{
    char candidate[2 * PATH_MAX];
    struct stat status;
    snprintf(candidate, sizeof candidate, "%s/%s/%s", base, folder, name);
    return realpath(candidate, path) && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

int pw_find_part(enum pw_part part, const char *asker, char path[PATH_MAX], struct pw_error *error)
{
    const struct place *place = &places[part];
    char resolved[PATH_MAX];
    const char *base = realpath(asker, resolved) ? dirname(resolved) : "";
    if (try_folder(base, place->in_build_tree, place->name, path) ||
        try_folder(base, place->in_prefix, place->name, path) ||
        try_folder("", place->configured, place->name, path))
        return 0;
    return pw_fail(error, 0, "%s is missing from %s: install pwrwrap again", place->name,
                   place->configured);
}
