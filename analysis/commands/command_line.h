/* command_line.h - the options and output file that the analysis commands share. */
#pragma once

#include "common/error.h"
#include "common/text/cli.h"

#include <stdio.h>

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
                                    const GOptionEntry *own, const char *operands,
                                    const char **model);

/* The value of --slowdown, such as "5" or "2.5%". Exits on a mistake. */
double pw_slowdown_in(const char *text);

/* For -o FILE, where NULL and "-" are stdout. The first refuses a run's data, and a ledger. */
void pw_check_output_name(const char *path);
FILE *pw_open_output(const char *path, struct pw_error *error);
int pw_close_output(FILE *out, const char *path, struct pw_error *error);
