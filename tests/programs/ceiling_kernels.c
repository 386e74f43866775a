/* The ceilings' loops do the work that is counted for them. It needs only libc, so that it can be
 * run for other processors too. Prints the units that it has checked. */
#include "tools/ceilings/kernels.h"

#include <stdio.h>

enum { ROUNDS = 7, LENGTH = PW_KERNEL_BLOCK / sizeof(double) * 2 };

#define SUM_OF(type, kernel)                                                 \
    static double sum_of_##kernel(const struct pw_vector_unit *unit)         \
    {                                                                        \
        enum { LANES = PW_WIDEST_VECTOR / sizeof(type) };                    \
        type ones[LANES], sums[PW_MOST_ACCUMULATORS * LANES] = {0}, sum = 0; \
        for (int i = 0; i < LANES; i++)                                      \
            ones[i] = 1;                                                     \
        unit->kernel(ROUNDS, ones, sums);                                    \
        for (int i = 0; i < PW_MOST_ACCUMULATORS * LANES; i++)               \
            sum += sums[i];                                                  \
        return sum * (double)sizeof(type);                                   \
    }

SUM_OF(double, doubles)
SUM_OF(float, floats)

static int adds_all_and_no_more(const struct pw_vector_unit *unit)
{
    static _Alignas(PW_KERNEL_BLOCK) double arrays[3][2 * LENGTH];
    for (int i = 0; i < 2 * LENGTH; i++) {
        arrays[0][i] = -1;
        arrays[1][i] = i;
        arrays[2][i] = 2 * i;
    }
    unit->load(arrays[1], LENGTH * sizeof(double));
    unit->add(arrays[0], arrays[1], arrays[2], LENGTH * sizeof(double));
    for (int i = 0; i < 2 * LENGTH; i++)
        if (arrays[0][i] != (i < LENGTH ? 3 * i : -1))
            return 0;
    return 1;
}

int main(void)
{
    struct pw_vector_unit units[PW_MOST_VECTOR_UNITS];
    size_t count = pw_find_vector_units(units);
    pw_spend_cycles(ROUNDS);
    for (const struct pw_vector_unit *unit = units; unit < units + count; unit++) {
        double bytes = ROUNDS * unit->accumulators * (double)unit->bytes;
        int is_right = sum_of_doubles(unit) == bytes && sum_of_floats(unit) == bytes &&
                       adds_all_and_no_more(unit);
        printf("%s %zu %s\n", unit->name, unit->bytes, is_right ? "right" : "WRONG");
    }
    return 0;
}
