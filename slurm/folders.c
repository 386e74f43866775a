#include "slurm/folders.h"

#include <stdio.h>
#include <string.h>

const char *pw_variable_in(char *const *environment, const char *name)
{
    size_t length = strlen(name);
    for (; environment && *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return (*environment)[length + 1] ? *environment + length + 1 : NULL;
    return NULL;
}

static const char *pattern_value(char *const *environment, char letter)
{
    static const char *const names[] = {"SLURM_JOB_ID", "SLURM_JOB_USER", "SLURM_JOB_NAME",
                                        "SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID"};
    static const char letters[] = "juxAa";
    const char *found = letter ? strchr(letters, letter) : NULL;
    if (!found)
        return letter == '%' ? "%" : NULL;
    const char *value = pw_variable_in(environment, names[found - letters]);
    return value || letter != 'A' ? value : pw_variable_in(environment, names[0]);
}

char *pw_expand_folder(const char *pattern, char *const *environment, const char *here)
{
    char *path = NULL;
    size_t size;
    FILE *stream = open_memstream(&path, &size);
    if (!stream)
        return NULL;
    /* No shell expands --pwrwrap=~/energy. */
    const char *home = pw_variable_in(environment, "HOME");
    if (home && strncmp(pattern, "~/", 2) == 0) {
        fputs(home, stream);
        pattern++;
    } else if (*pattern != '/' && here) {
        fprintf(stream, "%s/", here);
    }
    for (; *pattern; pattern++) {
        const char *value = *pattern == '%' ? pattern_value(environment, pattern[1]) : NULL;
        if (value) {
            fputs(value, stream);
            pattern++;
        } else {
            fputc(*pattern, stream);
        }
    }
    fclose(stream);
    return path;
}
