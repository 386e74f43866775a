/* host_list.h - lists of nodes as Slurm writes them, such as "login,n[01-03,07]". */
#pragma once

#include <glib.h>

enum { PW_MOST_HOSTS = 1 << 20 };

/* The names, in order. None if the list is malformed, or longer than that. */
GPtrArray *pw_expand_host_list(const char *list);

/* From 0; -1 if it is not there. */
int pw_place_in_host_list(const char *list, const char *name);
