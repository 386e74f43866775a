/* Ways in which a job ends, or misbehaves on the way. Rank 1 does it. */
#include "../scenario.h"

#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static int status;

static void normal(void)
{
    puts("unflushed output");
}

static void failure(void)
{
    status = 3;
}

static void early_exit(void)
{
    exit(1);
}

static void mpi_abort(void)
{
    MPI_Abort(MPI_COMM_WORLD, 42);
}

static void crash(void)
{
    raise(SIGSEGV);
}

static void killed(void)
{
    raise(SIGKILL);
}

static void children(void)
{
    int child_status;
    REQUIRE(system("true") == 0);
    if (fork() == 0)
        exit(0);
    REQUIRE(wait(&child_status) > 0 && child_status == 0);
    REQUIRE(wait(NULL) < 0); /* the recorder is no child of ours */
}

static void hang(void)
{
    close(creat("hanging", 0666));
    pause();
}

static const struct scenario scenarios[] = {
    SCENARIO(normal),    SCENARIO(failure), SCENARIO(early_exit),
    SCENARIO(mpi_abort), SCENARIO(crash),   SCENARIO(killed),
    SCENARIO(children),  SCENARIO(hang),    {0}};

/* Rank 0 can complete a receive only inside MPI, and its next call is the barrier. */
static void wait_until_rank_0_is_in_the_barrier(int rank, MPI_Request *request)
{
    if (rank == 0) {
        MPI_Irecv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, request);
        close(creat("rank-0-waits", 0666));
    } else if (rank == 1) {
        while (unlink("rank-0-waits") < 0)
            usleep(1000);
        MPI_Ssend(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    spin(0.1);
    wait_until_rank_0_is_in_the_barrier(rank, &request);
    if (rank == 1)
        run_scenario(scenarios, argv[1]);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Finalize();
    if (status) /* else the launcher may kill the other rank before it has left MPI */
        sleep(1);
    return status;
}
