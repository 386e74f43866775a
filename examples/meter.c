/* Compares the energy of two ways to sum a matrix, with no MPI and no pwrwrap command.
 *
 *   cc meter.c $(pkg-config --cflags --libs pwrwrap) && ./a.out [EVENTS] */
#include <pwrwrap.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 2048, REPEATS = 8 };

static volatile double matrix[SIDE * SIDE];

static void sum(size_t outer_stride, size_t inner_stride)
{
    double total = 0;
    for (int repeat = 0; repeat < REPEATS; repeat++)
        for (size_t outer = 0; outer < SIDE; outer++)
            for (size_t inner = 0; inner < SIDE; inner++)
                total += matrix[outer * outer_stride + inner * inner_stride];
    matrix[0] = total;
}

static void print_values(const struct pwrwrap_value *const *values, const char *unit)
{
    for (; *values; values++)
        printf("  %-24s %12.4g %s\n", (*values)->name, (*values)->value, unit);
}

static void measure(struct pwrwrap_meter *meter, const char *name, size_t outer, size_t inner)
{
    pwrwrap_meter_start(meter);
    sum(outer, inner);
    pwrwrap_meter_stop(meter);

    const struct pwrwrap_reading *reading = pwrwrap_meter_read(meter);
    unsigned doubts = PWRWRAP_TOO_SHORT | PWRWRAP_TOO_LONG | PWRWRAP_GAP;
    printf("%s: %.3f J %s in %.3f s%s\n", name, reading->joules,
           reading->flags & PWRWRAP_ESTIMATED ? "estimated" : "measured", reading->seconds,
           reading->flags & doubts ? " (doubtful)" : "");
    print_values(reading->domains, "J");
    print_values(reading->counters, "");
    print_values(reading->engines, "busy");
}

int main(int argc, char **argv)
{
    struct pwrwrap_meter *meter = pwrwrap_meter_open(argc > 1 ? argv[1] : NULL);
    if (!meter) {
        fprintf(stderr, "%s\n", pwrwrap_meter_error());
        return EXIT_FAILURE;
    }
    for (size_t i = 0; i < (size_t)SIDE * SIDE; i++)
        matrix[i] = 1;
    measure(meter, "by rows", SIDE, 1);
    measure(meter, "by columns", 1, SIDE);
    fputs(pwrwrap_meter_read(meter)->notes, stderr);
    pwrwrap_meter_close(meter);
    return EXIT_SUCCESS;
}
