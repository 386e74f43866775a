/* command.h - pwrwrap-doctor --ceilings. */
#pragma once

#include <stdbool.h>

/* Measures, writes the file, and prints a table or with as_json the file's content. "-" is stdout.
 * Returns the exit status. */
int pw_ceilings_command(const char *path, const char *node, bool as_json);
