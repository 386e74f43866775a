/* ceilings.h - the most that a kind of node can compute and move, and the JSON file that holds it.
 * docs/reference/roofline.md explains each key.
 *
 * A real number that is not known is NaN, a count 0, and a text empty. Texts are interned. */
#pragma once

#include "common/error.h"
#include "common/rows.h"

#include <jansson.h>

enum pw_memory_level { PW_L1, PW_L2, PW_L3, PW_MEMORY, PW_MEMORY_LEVELS };
extern const char *const pw_memory_level_names[PW_MEMORY_LEVELS];

struct pw_peaks {
    double flops_per_second, single_flops_per_second; /* the first is of double precision */
    double bytes_per_second[PW_MEMORY_LEVELS];
    double slowest_bytes_per_second; /* of memory, in the kind of loop that gets least from it */
};

struct pw_ceilings {
    const char *cpu_model, *node, *vector_unit;
    int cpu_count, core_count, numa_count; /* that were measured */
    int node_cpu_count;
    GPtrArray *numa_cpus; /* a list such as "0-15" for each NUMA domain of the node */
    double mhz;
    struct pw_peaks all, one_core;
    double working_set_bytes[PW_MEMORY_LEVELS]; /* of all CPUs together */

    /* What the node's packages and DRAM drew, in all. */
    double idle_watts, joules_per_flop, joules_per_byte[PW_MEMORY_LEVELS];
    GPtrArray *warnings;
};

struct pw_ceilings *pw_ceilings_create(void);
void pw_ceilings_destroy(struct pw_ceilings *ceilings);
typedef struct pw_ceilings pw_ceilings;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pw_ceilings, pw_ceilings_destroy)

json_t *pw_ceilings_json(const struct pw_ceilings *ceilings);

/* The same as a file's content. The caller frees it. */
char *pw_ceilings_text(const struct pw_ceilings *ceilings);

/* The result has at least the peak of arithmetic and the bandwidth of memory. */
struct pw_ceilings *pw_ceilings_read(const char *path, struct pw_error *error);
