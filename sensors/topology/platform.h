/* platform.h - what lies between a program and the hardware, and which remedies can work there. */
#pragma once

#include "sensors/topology/machine.h"

struct pw_platform {
    int root_fd;
    struct pw_processor processor;
    char hypervisor[96];   /* empty on bare metal */
    const char *container; /* NULL outside one */
};

struct pw_platform pw_find_platform(int root_fd);

/* What a node must be or have for a driver to be of any use. */
enum pw_needs {
    PW_NEEDS_BARE_METAL = 1,
    PW_NEEDS_X86 = 2,
    PW_NEEDS_AMD = 4,
    PW_NEEDS_ARM = 8,
    PW_NEEDS_AMD_GPU = 16,
    PW_NEEDS_INTEL_GPU = 32,
    PW_NEEDS_NVIDIA_GPU = 64,
};

/* Replaces a remedy that cannot work on this node by the reason why not, or by one that can. */
void pw_fit_remedy(struct pw_problem *problem, const struct pw_platform *platform, unsigned needs);

/* The same for the counters of a socket, such as those of its memory controllers. */
void pw_fit_uncore_remedy(struct pw_problem *problem, const struct pw_platform *platform);

/* The kernel checks permission first, so in a virtual machine a denial can hide that the processor
 * shows no counters. It then gives ENOENT for such an errno, and any other as it is. */
int pw_hardware_counter_errno(int errnum);
