/* MPI and OpenMP with a known imbalance, and no markup. Each particle meets all before it, so with
 * the loop cut in two equal halves, the second thread has three times the work of the first. With T
 * threads, thread t has (2t + 1) / T^2 of it.
 *
 *   make examples/hybrid
 *   export OMP_NUM_THREADS=2
 *   mpirun -n 2 --bind-to none pwrwrap --sample-source examples/hybrid [STEPS [even]]
 *
 * "even" deals the particles out in turn, which is the remedy. */
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { PARTICLES = 4000, DEFAULT_STEPS = 200 };

static double positions[PARTICLES];

static inline double pair_energy(double a, double b)
{
    return 1 / (1 + (a - b) * (a - b));
}

static double potential(void)
{
    double sum = 0;
#pragma omp parallel for schedule(runtime) reduction(+ : sum)
    for (int i = 0; i < PARTICLES; i++)
        for (int j = 0; j < i; j++)
            sum += pair_energy(positions[i], positions[j]);
    return sum;
}

int main(int argc, char **argv)
{
    int provided, rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    long steps = argc > 1 ? strtol(argv[1], NULL, 10) : DEFAULT_STEPS;
    omp_set_schedule(omp_sched_static, argc > 2 ? 1 : 0);
    double energy = 0;
    for (long step = 0; step < steps; step++) {
        for (int i = 0; i < PARTICLES; i++)
            positions[i] = (double)i / (double)(step + rank + 1);
        energy = potential();
        MPI_Allreduce(MPI_IN_PLACE, &energy, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("energy %.6g\n", energy);
    MPI_Finalize();
    return 0;
}
