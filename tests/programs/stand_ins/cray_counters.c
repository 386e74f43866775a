/* Preloaded into slurmd: its energy plugin reads the files in $COUNTERS for those of an HPE Cray.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

FILE *fopen(const char *path, const char *mode)
{
    static const char folder[] = "/sys/cray/pm_counters";
    char other[4096];
    FILE *(*next)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
    if (strncmp(path, folder, strlen(folder)) != 0)
        return next(path, mode);
    snprintf(other, sizeof other, "%s%s", getenv("COUNTERS"), path + strlen(folder));
    return next(other, mode);
}
