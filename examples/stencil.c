/* Heat flow on a grid whose rows are dealt out unevenly: the last rank has three times as many as
 * the first, so the others spend energy waiting for it.
 *
 *   mpirun -n 2 pwrwrap ./stencil [STEPS] */
#include <mpi.h>
#include <pwrwrap.h>
#include <stdio.h>
#include <stdlib.h>

enum { COLUMNS = 1024, LEAST_ROWS = 500, DEFAULT_STEPS = 1500, STEPS_PER_CHECK = 20 };

typedef double row[COLUMNS];

static void exchange_halos(row *grid, int rows, int rank, int size)
{
    int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    int below = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;
    pwrwrap_region_begin("halo");
    MPI_Sendrecv(grid[1], COLUMNS, MPI_DOUBLE, above, 0, grid[rows + 1], COLUMNS, MPI_DOUBLE, below,
                 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(grid[rows], COLUMNS, MPI_DOUBLE, below, 1, grid[0], COLUMNS, MPI_DOUBLE, above, 1,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    pwrwrap_region_end("halo");
}

static void relax(row *from, row *to, int rows)
{
    pwrwrap_region_begin("relax");
    for (int i = 1; i <= rows; i++)
        for (int j = 1; j < COLUMNS - 1; j++)
            to[i][j] = (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]) / 4;
    pwrwrap_region_end("relax");
}

static double total_heat(row *grid, int rows)
{
    double heat = 0;
    pwrwrap_region_begin("check");
    for (int i = 1; i <= rows; i++)
        for (int j = 0; j < COLUMNS; j++)
            heat += grid[i][j];
    MPI_Allreduce(MPI_IN_PLACE, &heat, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    pwrwrap_region_end("check");
    return heat;
}

static row *create_grid(int rows)
{
    row *grid = malloc(((size_t)rows + 2) * sizeof *grid);
    if (!grid) {
        perror("stencil");
        exit(EXIT_FAILURE);
    }
    for (int i = 0; i < rows + 2; i++)
        for (int j = 0; j < COLUMNS; j++)
            grid[i][j] = j == 0 ? 100 : 20;
    return grid;
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    long steps = argc > 1 ? strtol(argv[1], NULL, 10) : DEFAULT_STEPS;
    int rows = LEAST_ROWS + (size > 1 ? 2 * LEAST_ROWS * rank / (size - 1) : 0);
    row *grids[] = {create_grid(rows), create_grid(rows)};

    double heat = 0;
    pwrwrap_region_begin("solve");
    for (long step = 1; step <= steps; step++) {
        exchange_halos(grids[step % 2], rows, rank, size);
        relax(grids[step % 2], grids[1 - step % 2], rows);
        if (step % STEPS_PER_CHECK == 0)
            heat = total_heat(grids[1 - step % 2], rows);
    }
    pwrwrap_region_end("solve");

    if (rank == 0)
        printf("heat after %ld steps: %.6e\n", steps, heat);
    free(grids[0]);
    free(grids[1]);
    return MPI_Finalize();
}
