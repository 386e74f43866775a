/* The MPI program that bench/run.py times, bare and under each tool. Rank 0 prints one number.
 *
 *   repeated, mixed, sized, spaced, clocked, threads, region, pingpong: nanoseconds for each
 *   steps, lockstep: the time of a steady loop, over what it would be undisturbed
 *   work SECONDS: computes and communicates, then prints its peak memory in kB
 *   phases SECONDS: the same, but mostly asleep, so that hundreds of ranks can all move on few CPUs
 *
 * The last two make the file "started" once all ranks run. */
#include "bench/peak_memory.h"
#include "common/clock.h"

#include <mpi.h>
#include <pthread.h>
#include <pwrwrap.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CALLS = 300000, PAIRS = 1000, BURST_PAIRS = 100, STEPS = 100 };

static int rank;
static _Thread_local MPI_Comm alone;
static _Thread_local MPI_Request no_request;
static _Thread_local volatile uint64_t kept; /* so that the compiler leaves the work in */

/* Each of these does two of what it measures. */

static void repeated(void)
{
    MPI_Barrier(alone);
    MPI_Barrier(alone);
}

static void mixed(void)
{
    MPI_Barrier(alone);
    MPI_Wait(&no_request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
}

static void sized(void)
{
    double out = 1, in;
    MPI_Sendrecv(&out, 1, MPI_DOUBLE, 0, 0, &in, 1, MPI_DOUBLE, 0, 0, alone, MPI_STATUS_IGNORE);
    MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, alone);
}

/* The least that any tool which times both calls must add. */
static void clocked(void)
{
    uint64_t start_ticks = pw_ticks();
    MPI_Barrier(alone);
    kept += pw_ticks() - start_ticks;
    start_ticks = pw_ticks();
    MPI_Wait(&no_request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
    kept += pw_ticks() - start_ticks;
}

static void region(void)
{
    for (int i = 0; i < 2; i++) {
        pwrwrap_region_begin("assemble_matrix");
        pwrwrap_region_end("assemble_matrix");
    }
}

static void pingpong(void)
{
    char byte = 0;
    for (int sender = 0; sender < 2; sender++) {
        if (rank == sender)
            MPI_Send(&byte, 1, MPI_CHAR, !rank, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(&byte, 1, MPI_CHAR, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static int ascending(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

/* Each operation waits for the last, so caches and neighbours matter little. */
static double compute(double value, int operations)
{
    for (int i = 0; i < operations; i++)
        value = value * 0.999 + 1;
    return value;
}

/* With is_spaced the calls come in bursts, too seldom for any to go untimed. */
static double median_ns(void (*twice)(void), MPI_Comm own, bool is_spaced)
{
    int pairs = is_spaced ? BURST_PAIRS : PAIRS, batches = CALLS / 2 / pairs;
    double *ns = calloc((size_t)batches, sizeof *ns);
    alone = own;
    no_request = MPI_REQUEST_NULL;
    for (int batch = 0; batch < batches; batch++) {
        kept += (uint64_t)compute(batch, is_spaced ? 40000 : 0);
        int64_t start_ns = pw_now_ns();
        for (int i = 0; i < pairs; i++)
            twice();
        ns[batch] = (double)(pw_now_ns() - start_ns) / (2 * pairs);
    }
    qsort(ns, (size_t)batches, sizeof *ns, ascending);
    double median = ns[batches / 2];
    free(ns);
    return median;
}

static void *keep_company(void *own)
{
    median_ns(mixed, *(MPI_Comm *)own, false);
    return NULL;
}

static double threads_ns(void)
{
    pthread_t other;
    MPI_Comm own;
    MPI_Comm_dup(MPI_COMM_SELF, &own);
    pthread_create(&other, NULL, keep_company, &own);
    double ns = median_ns(mixed, MPI_COMM_SELF, false);
    pthread_join(other, NULL);
    return ns;
}

/* A machine's speed drifts more than a tool slows it, so each step is set against its neighbours.
 * Most are not interrupted, and their median is what all would have taken. */
static double stretch_of_steps(MPI_Comm together)
{
    double value = 1, ns[STEPS], taken_ns = 0, undisturbed_ns = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    for (int batch = 0; batch < 100; batch++) {
        int64_t start_ns = pw_now_ns();
        for (int step = 0; step < STEPS; step++) {
            value = compute(value, 40000);
            MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, together);
            int64_t end_ns = pw_now_ns();
            taken_ns += ns[step] = (double)(end_ns - start_ns);
            start_ns = end_ns;
        }
        qsort(ns, STEPS, sizeof *ns, ascending);
        undisturbed_ns += STEPS * (ns[STEPS / 2 - 1] + ns[STEPS / 2]) / 2;
    }
    return taken_ns / undisturbed_ns;
}

static void note_start(double seconds)
{
    if (seconds <= 0)
        return;
    MPI_Barrier(MPI_COMM_WORLD);
    FILE *file = rank == 0 ? fopen("started", "w") : NULL;
    if (file)
        fclose(file);
}

static double phases_kb(double seconds)
{
    static const char *const regions[] = {"assemble", "solve", "update"};
    note_start(seconds);
    int64_t end_ns = pw_now_ns() + (int64_t)(seconds * 1e9);
    for (int step = rank; pw_now_ns() < end_ns; step++) {
        pwrwrap_region_begin(regions[step % 3]);
        kept += (uint64_t)compute(step, 2000);
        pw_sleep_ms(10 + step % 7);
        pwrwrap_region_end(regions[step % 3]);
        MPI_Barrier(MPI_COMM_SELF);
    }
    return peak_memory_kb();
}

static double work_kb(double seconds)
{
    note_start(seconds);
    double end = MPI_Wtime() + seconds;
    for (int goes_on = seconds > 0; goes_on;) {
        pwrwrap_region_begin("work");
        goes_on = compute(seconds, 400000) > 0 && MPI_Wtime() < end;
        pwrwrap_region_end("work");
        MPI_Allreduce(MPI_IN_PLACE, &goes_on, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    }
    return peak_memory_kb();
}

static double measure(const char *what, double seconds)
{
    static const struct {
        const char *name;
        void (*twice)(void);
    } loops[] = {{"repeated", repeated}, {"mixed", mixed},   {"sized", sized},
                 {"clocked", clocked},   {"region", region}, {"pingpong", pingpong}};
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++)
        if (strcmp(what, loops[i].name) == 0)
            return median_ns(loops[i].twice, MPI_COMM_SELF, false);
    if (strcmp(what, "spaced") == 0)
        return median_ns(mixed, MPI_COMM_SELF, true);
    if (strcmp(what, "threads") == 0)
        return threads_ns();
    if (strcmp(what, "phases") == 0)
        return phases_kb(seconds);
    if (strcmp(what, "steps") == 0)
        return stretch_of_steps(MPI_COMM_SELF);
    return strcmp(what, "lockstep") == 0 ? stretch_of_steps(MPI_COMM_WORLD) : work_kb(seconds);
}

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "work";
    int provided;
    if (strcmp(what, "threads") == 0)
        MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    else
        MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double figure = measure(what, argc > 2 ? strtod(argv[2], NULL) : 0);
    if (rank == 0)
        printf("figure %f\n", figure);
    fflush(stdout);
    return MPI_Finalize();
}
