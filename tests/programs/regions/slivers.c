/* Spends a few microseconds in one region between sleeps in another. Prints its rank, and the
 * seconds of the first region as timed from inside it and from around it. */
#include <mpi.h>
#include <pwrwrap.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank;
    double inside_seconds = 0, around_seconds = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 60; step++) {
        double before = MPI_Wtime();
        pwrwrap_region_begin("sliver");
        double start = MPI_Wtime(), end = start;
        while (end < start + 7e-6)
            end = MPI_Wtime();
        pwrwrap_region_end("sliver");
        around_seconds += MPI_Wtime() - before;
        inside_seconds += end - start;
        pwrwrap_region_begin("sleep");
        usleep(15000);
        pwrwrap_region_end("sleep");
    }
    printf("%d %.9f %.9f\n", rank, inside_seconds, around_seconds);
    return MPI_Finalize();
}
