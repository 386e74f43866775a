/* Plants waits, and finds out how long each has really been. Each argument names a pattern, which
 * has a function of its own. Rank 0 prints "PATTERN SECONDS" for each.
 *
 * The truth is the time from a call's start to its last partner's, by a clock that all share. */
#include "timing.h"

#include <mpi.h>
#include <pwrwrap.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { STEPS = 24, MOST_RANKS = 8, LARGE = 16 << 20 };
#define LATE_SECONDS 0.015
#define NO_CALL (-1.0)

static int rank, size;
static char *buffer;

static void be_late_if(int is_late)
{
    if (!is_late)
        return;
    pwrwrap_region_begin("extra");
    work(LATE_SECONDS);
    pwrwrap_region_end("extra");
}

/* Each returns when its call that counts began. The last rank is late, unless it says otherwise. */
#define PATTERN(name) __attribute__((noinline)) static double name(int step __attribute__((unused)))
#define LAST (size - 1)
#define WORLD MPI_COMM_WORLD

static double send_late(void)
{
    be_late_if(1);
    double start = now();
    MPI_Send(buffer, 1, MPI_CHAR, 0, 0, WORLD);
    return start;
}

PATTERN(sender)
{
    if (rank != 0)
        return rank == LAST ? send_late() : NO_CALL;
    double start = now();
    MPI_Recv(buffer, 1, MPI_CHAR, LAST, 0, WORLD, MPI_STATUS_IGNORE); /* sender */
    return start;
}

PATTERN(anyone)
{
    if (rank != 0)
        return rank == LAST ? send_late() : NO_CALL;
    double start = now();
    MPI_Recv(buffer, 1, MPI_CHAR, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    return start;
}

PATTERN(polling)
{
    if (rank != 0)
        return rank == LAST ? send_late() : NO_CALL;
    MPI_Request request;
    MPI_Irecv(buffer, 1, MPI_CHAR, LAST, 0, WORLD, &request);
    double start = now();
    for (int is_done = 0; !is_done;)
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    return start;
}

PATTERN(receiver)
{
    be_late_if(rank == LAST);
    double start = now();
    if (rank == 0)
        MPI_Ssend(buffer, 1, MPI_CHAR, LAST, 0, WORLD); /* receiver */
    else if (rank == LAST)
        MPI_Recv(buffer, 1, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
    return rank == 0 || rank == LAST ? start : NO_CALL;
}

/* Every rank is its neighbour's partner. Ranks take turns at being late. */
PATTERN(halo)
{
    MPI_Request requests[2 * MOST_RANKS];
    int count = 0;
    be_late_if(rank == step % size);
    for (int other = 0; other < size; other++) {
        if (other == rank)
            continue;
        MPI_Irecv(buffer + 1 + other, 1, MPI_CHAR, other, 0, WORLD, &requests[count++]);
        MPI_Isend(buffer, 1, MPI_CHAR, other, 0, WORLD, &requests[count++]);
    }
    double start = now();
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    return start;
}

PATTERN(turns)
{
    be_late_if(rank == step % size);
    double start = now();
    MPI_Allreduce(MPI_IN_PLACE, buffer, 1, MPI_INT, MPI_MAX, WORLD); /* turns */
    return start;
}

PATTERN(barrier)
{
    be_late_if(rank == LAST);
    double start = now();
    MPI_Barrier(WORLD); /* barrier */
    return start;
}

PATTERN(root)
{
    be_late_if(rank == LAST);
    double start = now();
    MPI_Bcast(buffer, 1, MPI_CHAR, LAST, WORLD);
    return start;
}

/* Rank 0 is no member, and stays away for longer. */
PATTERN(group)
{
    static MPI_Comm others;
    if (step == 0)
        MPI_Comm_split(WORLD, rank != 0, rank, &others);
    be_late_if(rank == LAST);
    if (rank == 0)
        nanosleep(&(struct timespec){.tv_nsec = (long)(LATE_SECONDS * 1.1e9)}, NULL);
    double start = now();
    MPI_Allreduce(MPI_IN_PLACE, buffer, 1, MPI_INT, MPI_MAX, others);
    return rank == 0 ? NO_CALL : start;
}

/* Each passes on what it gets from the next. Only rank 0's wait counts. */
PATTERN(chain)
{
    be_late_if(rank == LAST);
    double start = now();
    if (rank == 0)
        MPI_Recv(buffer, 1, MPI_CHAR, 1, 0, WORLD, MPI_STATUS_IGNORE); /* chain */
    else if (rank < LAST)
        MPI_Recv(buffer, 1, MPI_CHAR, rank + 1, 0, WORLD, MPI_STATUS_IGNORE);
    start = rank == 0 ? start : now();
    if (rank > 0)
        MPI_Send(buffer, 1, MPI_CHAR, rank - 1, 0, WORLD);
    return rank < 2 ? start : NO_CALL;
}

/* A short wait, and then a long transfer. */
PATTERN(transfer)
{
    work(rank == LAST ? LATE_SECONDS / 5 : 0);
    double start = now();
    if (rank == 0)
        MPI_Recv(buffer, LARGE, MPI_CHAR, LAST, 0, WORLD, MPI_STATUS_IGNORE); /* transfer */
    else if (rank == LAST)
        MPI_Send(buffer, LARGE, MPI_CHAR, 0, 0, WORLD);
    return rank == 0 || rank == LAST ? start : NO_CALL;
}

/* In a pair, only rank 0 counts as waiting. */
static double waited(double (*starts)[STEPS], int is_pair)
{
    double seconds = 0;
    for (int step = 0; step < STEPS; step++) {
        double latest = 0;
        for (int other = 0; other < size; other++)
            latest = starts[other][step] > latest ? starts[other][step] : latest;
        for (int other = 0; other < (is_pair ? 1 : size); other++)
            seconds += starts[other][step] < 0 ? 0 : latest - starts[other][step];
    }
    return seconds;
}

static void run(const char *name)
{
    static const struct {
        const char *name;
        double (*step)(int);
        int is_pair;
    } patterns[] = {{"sender", sender, 1},   {"anyone", anyone, 1},
                    {"polling", polling, 1}, {"receiver", receiver, 1},
                    {"chain", chain, 1},     {"transfer", transfer, 1},
                    {"halo", halo},          {"turns", turns},
                    {"barrier", barrier},    {"root", root},
                    {"group", group}};
    size_t at = 0;
    while (strcmp(patterns[at].name, name) != 0)
        if (++at == sizeof patterns / sizeof *patterns)
            MPI_Abort(WORLD, 2);
    double own[STEPS], starts[MOST_RANKS][STEPS];
    for (int step = 0; step < STEPS; step++)
        own[step] = patterns[at].step(step);
    MPI_Allgather(own, STEPS, MPI_DOUBLE, starts, STEPS, MPI_DOUBLE, WORLD);
    if (rank == 0)
        printf("%s %.6f\n", name, waited(starts, patterns[at].is_pair));
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    buffer = memset(malloc(LARGE), 1, LARGE);
    for (int i = 0; i < 8; i++)
        MPI_Barrier(WORLD);
    for (int i = 1; i < argc; i++)
        run(argv[i]);
    MPI_Finalize();
    free(buffer);
    return 0;
}
