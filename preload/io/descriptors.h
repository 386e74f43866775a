/* descriptors.h - tells files from sockets, pipes and the like, with one fstat for each.
 *
 * All of it is safe in a signal handler, and keeps errno. */
#pragma once

#include <stdbool.h>

/* Standard input, output and error always count, since a launcher makes pipes of them. */
bool pw_fd_is_file(int fd);

/* Without a system call: whether it was opened by name, or has been found to be a file. */
bool pw_fd_is_known_file(int fd);

void pw_fd_note_opened(int fd);
void pw_fd_forget(int fd);
