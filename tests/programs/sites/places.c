/* Calls MPI from known places, which comments name. */
#include "../scenario.h"

#include <mpi.h>
#include <pwrwrap.h>
#include <signal.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int rank, value;

/* Each receive is timed by the program too. */
static void three_receives(void)
{
    static const double delays[] = {0.05, 0.4, 0.2};
    double times[4];
    MPI_Barrier(WORLD);
    for (int i = 0; rank == 0 && i < 3; i++) {
        spin(delays[i]);
        MPI_Send(&value, 1, MPI_INT, 1, 0, WORLD); /* send */
    }
    if (rank == 0)
        return;
    times[0] = seconds_now();
    MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, IGNORE); /* first */
    times[1] = seconds_now();
    MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, IGNORE); /* second */
    times[2] = seconds_now();
    pwrwrap_region_begin("last");
    MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, IGNORE); /* third */
    pwrwrap_region_end("last");
    times[3] = seconds_now();
    printf("%f %f %f\n", times[1] - times[0], times[2] - times[1], times[3] - times[2]);
}

static __attribute__((noinline)) void echo(int count)
{
    char out[64] = "", in[64];
    MPI_Sendrecv(out, count, MPI_CHAR, 0, 0, in, 64, MPI_CHAR, 0, 0, WORLD, IGNORE); /* echo */
}

static void sizes(void)
{
    for (int i = 0; i < 100000; i++)
        echo(i % 10);
    MPI_Pcontrol(0);
    echo(64);
    MPI_Pcontrol(1);
}

static void flood(void)
{
    for (int i = 0; i < 1000000; i++)
        echo(8);
}

#ifdef SHORT /* and quick to compile */
#define TEN(code) code
#else
#define TEN(code) code code code code code code code code code code
#endif

static void crowd(void)
{
    char name[16];
    for (int i = 0; i < 1500; i++) {
        snprintf(name, sizeof name, "region %d", i);
        pwrwrap_region_begin(name);
        echo(3);
        pwrwrap_region_end(name);
    }
    MPI_Barrier(WORLD); /* after the regions */
    TEN(TEN(TEN(MPI_Bcast(&value, 1, MPI_INT, 0, WORLD); MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);)))
}

static void stuck(void)
{
    timer_t timer;
    timer_create(CLOCK_MONOTONIC,
                 &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL}, &timer);
    echo(1);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 300000000}, NULL);
    MPI_Sendrecv(&value, 0, MPI_INT, 0, 1, &value, 1, MPI_INT, 0, 2, WORLD, IGNORE); /* stuck */
}

static const struct scenario scenarios[] = {SCENARIO(three_receives), SCENARIO(sizes),
                                            SCENARIO(flood),          SCENARIO(crowd),
                                            SCENARIO(stuck),          {0}};

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    run_scenario(scenarios, argv[1]);
    return MPI_Finalize();
}
