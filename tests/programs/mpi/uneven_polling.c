/* Calls so fast that most go untimed, but one in about 300 copies for some microseconds, as a poll
 * does that takes in a message. Prints the seconds of those, of the whole loop, and of the loop
 * without any calls. */
#include <mpi.h>

#include <stdio.h>

enum { CALLS = 6000000, ONE_IN = 300, LONG_COUNT = 24000 };

static double out[LONG_COUNT], in[LONG_COUNT], long_seconds;

static double seconds_of_loop(int makes_calls)
{
    static volatile unsigned random = 1;
    double start = MPI_Wtime();
    for (int i = 0; i < CALLS; i++) {
        for (int work = 0; work < 20; work++)
            random = random * 1664525 + 1013904223;
        if (!makes_calls)
            continue;
        int is_long = (random >> 8) % ONE_IN == 0;
        long_seconds -= is_long ? MPI_Wtime() : 0;
        MPI_Allreduce(out, in, is_long ? LONG_COUNT : 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF);
        long_seconds += is_long ? MPI_Wtime() : 0;
    }
    return MPI_Wtime() - start;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    double loop_seconds = seconds_of_loop(1), work_seconds = seconds_of_loop(0);
    printf("%f %f %f\n", long_seconds, loop_seconds, work_seconds);
    return MPI_Finalize();
}
