/* For two ranks, with four faults: a late sender at one of three receives, a flood of tiny
 * messages, serial output on rank 0, and a loop that is bound by memory. With an argument it has
 * none. */
#include "timing.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { STEPS = 10, LARGE = 8 << 20, VALUES = 4 << 20 };
#define STEP_SECONDS 0.06

static int rank;

__attribute__((noinline)) static void exchange(char *buffer, double late_seconds)
{
    if (rank == 1) {
        MPI_Send(buffer, LARGE / 8, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
        work(late_seconds);
        MPI_Send(buffer, 8, MPI_CHAR, 0, 1, MPI_COMM_WORLD); /* late send */
        MPI_Send(buffer, LARGE, MPI_CHAR, 0, 2, MPI_COMM_WORLD);
        return;
    }
    MPI_Status status;
    MPI_Recv(buffer, LARGE / 8, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &status); /* first */
    MPI_Recv(buffer, 8, MPI_CHAR, 1, 1, MPI_COMM_WORLD, &status);         /* second */
    MPI_Recv(buffer, LARGE, MPI_CHAR, 1, 2, MPI_COMM_WORLD, &status);     /* third */
}

/* Until the last message says so. */
__attribute__((noinline)) static void flood(void)
{
    int goes_on = 1;
    for (double end = now() + STEP_SECONDS; rank == 1 && goes_on;) {
        goes_on = now() < end;
        MPI_Send(&goes_on, 1, MPI_INT, 0, 3, MPI_COMM_WORLD); /* flood */
    }
    while (rank == 0 && goes_on)
        MPI_Recv(&goes_on, 1, MPI_INT, 1, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

__attribute__((noinline)) static long save(const double *values)
{
    long bytes = 0;
    FILE *file = rank == 0 ? fopen("values.txt", "w") : NULL;
    for (double end = now() + STEP_SECONDS; file && now() < end;)
        for (int i = 0; i < 100; i++)
            bytes += fprintf(file, "%d %.17g\n", i, values[i]); /* output */
    if (file)
        fclose(file);
    MPI_Barrier(MPI_COMM_WORLD); /* after output */
    return bytes;
}

__attribute__((noinline)) static void stream(double *values)
{
    for (double end = now() + STEP_SECONDS; now() < end;)
        for (int i = 0; i < VALUES; i += 8)
            values[i] = values[i] / 3 + 1;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    char *buffer = memset(malloc(LARGE), 1, LARGE);
    double *values = calloc(VALUES, sizeof *values);
    long bytes = 0;
    for (int step = 0; step < STEPS; step++) {
        stream(values);
        MPI_Barrier(MPI_COMM_WORLD);
        exchange(buffer, argc > 1 ? 0 : STEP_SECONDS);
        if (argc > 1)
            continue;
        flood();
        bytes += save(values);
    }
    if (rank == 0)
        printf("%ld\n", bytes);
    MPI_Finalize();
    free(values);
    free(buffer);
    return 0;
}
