/* kernels.h - loops that keep one part of a core as busy as it can be.
 *
 * They are in assembly, so that no compiler or flag changes what is measured. */
#pragma once

#include <stddef.h>

#if defined __x86_64__ || defined __aarch64__
#define PW_HAS_KERNELS 1
#else
#define PW_HAS_KERNELS 0
#endif

enum {
    PW_KERNEL_BLOCK = 4096, /* arrays are aligned to this, and a multiple of it long */
    PW_WIDEST_VECTOR = 256, /* bytes */
    PW_MOST_ACCUMULATORS = 24,
    PW_MOST_VECTOR_UNITS = 4,
    PW_CYCLES_PER_ROUND = 64,
};

/* Each round adds the square of the vector at `operand` to each accumulator. They start at 0, and
 * are left in `sums`. */
typedef void pw_arithmetic_kernel(size_t rounds, const void *operand, void *sums);

struct pw_vector_unit {
    const char *name;
    size_t bytes;     /* of a vector */
    int accumulators; /* a round does two operations on each lane of each */
    pw_arithmetic_kernel *doubles, *floats;
    void (*load)(const void *array, size_t bytes);
    void (*add)(void *sum, const void *left, const void *right, size_t bytes); /* of doubles */
};

/* Those that this CPU has, the widest first. Returns how many. */
size_t pw_find_vector_units(struct pw_vector_unit units[PW_MOST_VECTOR_UNITS]);

/* A chain of instructions that take one cycle each. */
void pw_spend_cycles(size_t rounds);
