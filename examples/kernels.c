/* Kernels of different power, for examples/validate.py. They stay within a core's own caches, so
 * that what one draws depends little on what the other cores run.
 *
 *   kernels SECONDS NAME...
 *
 * Each rank runs the named kernels, in spells of random order and length, each in its own region.
 */
#include <mpi.h>
#include <pwrwrap.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DENSE_LENGTH = 512, COPY_BYTES = 96 << 10, REPEATS = 64 };

static const double SHORTEST_SPELL_S = 0.005, LONGEST_SPELL_S = 0.06;
static volatile uint64_t sink = 1;

static void dense(void)
{
    static double x[DENSE_LENGTH], y[DENSE_LENGTH];
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        for (int i = 0; i < DENSE_LENGTH; i++) {
            x[i] = x[i] * -0.993 + y[i] * 0.051 + i;
            y[i] = y[i] * 0.987 - x[i] * 0.053 + repeat;
        }
    }
    sink = x[1] > y[1];
}

static void copy(void)
{
    static uint64_t from[COPY_BYTES / 8], to[COPY_BYTES / 8];
    static size_t filled;
    for (; filled < COPY_BYTES / 8; filled++)
        from[filled] = (uint64_t)random() << 33 ^ (uint64_t)random();
    for (int repeat = 0; repeat < 8; repeat++) {
        memcpy(to, from, sizeof to);
        from[repeat] = to[sink % (COPY_BYTES / 8)];
    }
}

/* One division after another: the core is busy, but mostly waits. */
static void chain(void)
{
    uint64_t value = sink | 1;
    for (int i = 0; i < 16 * REPEATS; i++)
        value = UINT64_MAX / (value | 3) + (uint64_t)i;
    sink = value;
}

static void doze(void)
{
    usleep(2000);
}

static const struct kernel {
    const char *name;
    void (*run)(void);
} kernels[] = {{"dense", dense}, {"copy", copy}, {"chain", chain}, {"doze", doze}};

static const struct kernel *find_kernel(const char *name)
{
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
        if (strcmp(kernels[i].name, name) == 0)
            return &kernels[i];
    fprintf(stderr, "kernels: no kernel is called %s\n", name);
    exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: kernels SECONDS dense|copy|chain|doze...\n", stderr);
        return EXIT_FAILURE;
    }
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    srand48(rank + 1);
    for (double end = MPI_Wtime() + strtod(argv[1], NULL); MPI_Wtime() < end;) {
        const struct kernel *kernel = find_kernel(argv[2 + lrand48() % (argc - 2)]);
        double until =
            MPI_Wtime() + SHORTEST_SPELL_S + drand48() * (LONGEST_SPELL_S - SHORTEST_SPELL_S);
        pwrwrap_region_begin(kernel->name);
        while (MPI_Wtime() < until)
            kernel->run();
        pwrwrap_region_end(kernel->name);
    }
    return MPI_Finalize();
}
