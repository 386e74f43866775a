/* lineage.h - a process's ancestors. */
#ifndef PW_LINEAGE_H
#define PW_LINEAGE_H

#include "common/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/types.h>

/* 0 if it has none, or is gone. */
static inline pid_t pw_parent_of(pid_t pid)
{
    char path[64], line[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    pw_read_text(AT_FDCWD, path, line, sizeof line);
    return (pid_t)strtol(pw_stat_field(line, PW_STAT_PARENT), NULL, 10);
}

#endif
