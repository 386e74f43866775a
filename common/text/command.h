/* command.h - asks another program, which may be missing or hang. */
#pragma once

/* What the command, from PATH, has printed, for the caller to free. NULL if it could not be run or
 * took longer than that. Its complaints are dropped. */
char *pw_command_output(const char *const *words, int timeout_ms);
