/* command.h - the command line that pwrwrap-merge and pwrwrap-report share. */
#ifndef PW_COMMAND_H
#define PW_COMMAND_H

#include "common/error.h"

#include <glib.h>

enum { PW_EXIT_USAGE = 2 };

struct pw_command {
    const char *dir;
    const char *model; /* NULL if none was given */
};

/* Adds --model, --version and --help to the program's own options, which may be NULL. Exits after
 * those two, and on a mistake. */
struct pw_command pw_parse_command(int argc, char **argv, const char *summary,
                                   const GOptionEntry *own);

/* Prints the program's name and the text on stderr. */
void pw_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

#endif
