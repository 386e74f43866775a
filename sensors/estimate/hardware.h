/* hardware.h - what an estimate needs to know of a node, as far as the system shows it. A virtual
 * machine shows only its part of the host. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pw_hardware {
    char cpu_model[128]; /* may be empty, or as vague as "AMD EPYC" */
    char cpu_id[48];     /* "GenuineIntel-6-143", or on Arm "0x41-0xd0c"; never empty */
    bool is_virtual;
    int socket_count, core_count, cpu_count; /* each at least 1 */
    int64_t memory_bytes;                    /* 0 if unknown */
    double base_mhz;                         /* 0 if unknown */
};

struct pw_hardware pw_read_hardware(int root_fd);

/* The model's name or, if it has none, its id. */
static inline const char *pw_cpu_name(const struct pw_hardware *hardware)
{
    return *hardware->cpu_model ? hardware->cpu_model : hardware->cpu_id;
}
