/* An MPI program that measures pwrwrap from inside, for bench/run.py.
 *
 *   probe costs      nanoseconds added to a call, for a region, and for two clock reads
 *   probe SECONDS    computes and communicates, then prints its peak memory in kB */
#include "common/clock.h"

#include <dlfcn.h>
#include <mpi.h>
#include <pwrwrap.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 301, REPEATS = 2000 };
enum way { BARE, WRAPPED, TIMED, REGION, WAY_COUNT };

static int (*bare_barrier)(MPI_Comm);
static volatile uint64_t ticks_spent;

static void once(enum way way)
{
    uint64_t start = way == TIMED ? pw_ticks() : 0;
    if (way == REGION) {
        pwrwrap_region_begin("assemble_matrix");
        pwrwrap_region_end("assemble_matrix");
    } else {
        (way == WRAPPED ? MPI_Barrier : bare_barrier)(MPI_COMM_SELF);
    }
    if (way == TIMED)
        ticks_spent += pw_ticks() - start;
}

static int ascending(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

/* The ways take turns, so that the machine's noise meets them all alike. */
static void print_costs(void)
{
    static double ns[WAY_COUNT][ROUNDS];
    Dl_info library;
    dladdr(dlsym(RTLD_DEFAULT, "PMPI_Comm_rank"), &library);
    bare_barrier = (int (*)(MPI_Comm))dlsym(dlopen(library.dli_fname, RTLD_LAZY), "PMPI_Barrier");
    for (int round = 0; round < ROUNDS; round++) {
        for (enum way way = 0; way < WAY_COUNT; way++) {
            int64_t start_ns = pw_now_ns();
            for (int i = 0; i < REPEATS; i++)
                once(way);
            ns[way][round] = (double)(pw_now_ns() - start_ns) / REPEATS;
            ns[way][round] -= way == WRAPPED || way == TIMED ? ns[BARE][round] : 0;
        }
    }
    for (enum way way = WRAPPED; way < WAY_COUNT; way++) {
        qsort(ns[way], ROUNDS, sizeof **ns, ascending);
        printf("%.1f\n", ns[way][ROUNDS / 2]);
    }
}

static void work(double seconds)
{
    double end = MPI_Wtime() + seconds;
    for (int goes_on = seconds > 0; goes_on;) {
        pwrwrap_region_begin("work");
        for (double until = MPI_Wtime() + 1e-3; MPI_Wtime() < until;)
            continue;
        pwrwrap_region_end("work");
        goes_on = MPI_Wtime() < end;
        MPI_Allreduce(MPI_IN_PLACE, &goes_on, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    }
}

static void print_peak_memory(void)
{
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            printf("%ld\n", strtol(line + 6, NULL, 10));
    if (status)
        fclose(status);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    if (argc > 1 && strcmp(argv[1], "costs") == 0) {
        print_costs();
    } else {
        work(argc > 1 ? strtod(argv[1], NULL) : 0);
        print_peak_memory();
    }
    return MPI_Finalize();
}
