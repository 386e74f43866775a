/* Calls that repeat the one before, among others that only look as if they did. One rank. */
#include "../scenario.h"

#include <mpi.h>
#include <pwrwrap.h>
#include <ucontext.h>
#include <unistd.h>

enum { ROUNDS = 300, RUN = 1009 };

static void (*on_query)(void);

static int query(void *state, MPI_Status *status)
{
    void (*once)(void) = on_query;
    (void)state;
    on_query = NULL; /* an MPI may ask twice */
    if (once)
        once();
    return status->MPI_ERROR = MPI_SUCCESS;
}

static int release(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int cancel(void *state, int is_complete)
{
    (void)is_complete;
    return release(state);
}

/* MPI runs the function inside the call that completes it. */
static MPI_Request request_that_runs(void (*function)(void))
{
    MPI_Request request;
    on_query = function;
    MPI_Grequest_start(query, release, cancel, NULL, &request);
    MPI_Grequest_complete(request);
    return request;
}

typedef int poll_function(int, MPI_Request *, int *, int *, MPI_Status *);

/* The last poll is of `last`, and all others of no request. */
static __attribute__((noinline)) void poll_with(poll_function *volatile function, int times,
                                                MPI_Request last)
{
    for (int i = 1, index, flag; i <= times; i++) {
        MPI_Request request = i == times ? last : MPI_REQUEST_NULL;
        function(1, &request, &index, &flag, MPI_STATUS_IGNORE);
    }
}

/* One place polls with two functions, in two regions and during a pause. */
static void polls(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        poll_with(MPI_Testany, RUN, MPI_REQUEST_NULL);
        poll_with(MPI_Testsome, 2 * RUN, MPI_REQUEST_NULL);
        pwrwrap_region_begin("inner");
        poll_with(MPI_Testsome, 3 * RUN, MPI_REQUEST_NULL);
        MPI_Pcontrol(0);
        poll_with(MPI_Testsome, 4 * RUN, MPI_REQUEST_NULL);
        MPI_Pcontrol(1);
        pwrwrap_region_end("inner");
    }
}

static void dawdle(void)
{
    usleep(400000);
}

static void long_poll(void)
{
    poll_with(MPI_Testany, ROUNDS * RUN, request_that_runs(dawdle));
    usleep(200000);
}

/* The receives all have the same arguments, but one message of each run is too long for it. */
static void truncated(void)
{
    char out[16] = {0}, in[8];
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    for (int i = 1; i <= 10 * RUN; i++) {
        MPI_Request request;
        MPI_Isend(out, i % RUN ? 8 : 16, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &request);
        int result = MPI_Recv(in, 8, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        REQUIRE((result == MPI_SUCCESS) == (i % RUN != 0));
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static ucontext_t contexts[2];

static void yield(void)
{
    swapcontext(&contexts[0], &contexts[1]);
}

static void reduce_and_yield(void)
{
    for (double value = 0;;) {
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF);
        swapcontext(&contexts[1], &contexts[0]);
    }
}

/* Inside each wait, a coroutine on a stack higher up makes a call, as user-level threads do. */
static void coroutines(void)
{
    char stack[1 << 18];
    getcontext(&contexts[1]);
    contexts[1].uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&contexts[1], reduce_and_yield, 0);
    for (int i = 0; i < RUN; i++) {
        MPI_Request request = request_that_runs(yield);
        MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
        usleep(200);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(polls), SCENARIO(long_poll), SCENARIO(truncated), SCENARIO(coroutines), {0}};
    MPI_Init(&argc, &argv);
    run_scenario(scenarios, argv[1]);
    return MPI_Finalize();
}
