#include "common/process.h"

#include "common/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

const char *pw_stat_field(const char *line, enum pw_stat_field field)
{
    /* The second field is the program's name, which may hold spaces and brackets. */
    const char *at = strrchr(line, ')');
    for (int number = 2; at && number < (int)field; number++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

void pw_read_arguments(pid_t pid, struct pw_arguments *arguments)
{
    char **word = arguments->words;
    int length =
        pw_read_textf(AT_FDCWD, arguments->text, sizeof arguments->text, "/proc/%d/cmdline", pid);
    for (int at = 0; at < length; at += (int)strlen(arguments->text + at) + 1)
        *word++ = arguments->text + at;
    *word = NULL;
}

pid_t pw_parent_of(pid_t pid)
{
    char line[1024];
    pw_read_textf(AT_FDCWD, line, sizeof line, "/proc/%d/stat", pid);
    return (pid_t)strtol(pw_stat_field(line, PW_STAT_PARENT), NULL, 10);
}
