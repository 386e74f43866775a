/* machine.h - what /sys and /proc tell about the processors. root_fd stands for "/". */
#ifndef PW_MACHINE_H
#define PW_MACHINE_H

#include "common/error.h"

/* The folder that stands for "/": PWRWRAP_SYSROOT if that is set. */
int pw_open_sysroot(struct pw_error *error);

/* The first value of a key in /proc/cpuinfo, below the root if it is there; else empty. */
void pw_cpuinfo(int root_fd, const char *key, char *value, size_t size);

#endif
