/* command.h - what the command lines of pwrwrap-merge, pwrwrap-report and pwrwrap-compare share. */
#ifndef PW_COMMAND_H
#define PW_COMMAND_H

#include "common/cli.h"
#include "common/error.h"

struct pw_command {
    const char *dir;
    const char *model; /* NULL if none was given */
};

/* Adds --model, --version and --help to the program's own options, which may be NULL. Exits after
 * those two, and on a mistake. */
struct pw_command pw_parse_command(int argc, char **argv, const char *summary,
                                   const GOptionEntry *own);

/* The same for any number of runs. Returns their folders, interned; the caller frees the array. */
GPtrArray *pw_parse_command_of_runs(int argc, char **argv, const char *summary,
                                    const GOptionEntry *own, const char **model);

#endif
