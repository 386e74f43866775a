/* A fixed amount of work, with a collective every 100 microseconds or so. Rank 0 prints how many
 * seconds it took. Each operation waits for the last, so caches and neighbours matter little. */
#include <mpi.h>
#include <stdio.h>

enum { STEPS = 8000, OPERATIONS = 40000 };

int main(int argc, char **argv)
{
    int rank;
    double value = 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    for (int step = 0; step < STEPS; step++) {
        for (int i = 0; i < OPERATIONS; i++)
            value = value * 0.999 + 1;
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("%f\n", MPI_Wtime() - start);
    MPI_Finalize();
    return 0;
}
