/* The ./app of the manual's examples. It ignores its arguments. */
#include <mpi.h>
#include <pwrwrap.h>

static double work(const char *region, int steps)
{
    double sum = 0;
    pwrwrap_region_begin(region);
    for (int i = 1; i <= steps; i++)
        sum += 1.0 / i;
    pwrwrap_region_end(region);
    return sum;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 20; step++) {
        double sum = work("assemble", 1000000) + work("solve", 2000000 * (1 + rank % 2));
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
