/* A preloaded library that does the least that an exact profiler can: it counts each of the probe's
 * calls for its thread, and marks it as in progress, so that calls inside it are not counted and a
 * sampler can see it. It knows no sites or bytes. With TIMED it also adds up the calls' time. */
#include "common/clock.h"

#include <mpi.h>
#include <stdint.h>

static _Thread_local __attribute__((tls_model("initial-exec"))) volatile struct {
    uint64_t calls, ticks;
    int is_in_call;
} own;

#ifndef TIMED
#define TIMED 0
#endif

#define WRAPPER(name, parameters, arguments)           \
    int MPI_##name parameters                          \
    {                                                  \
        if (own.is_in_call)                            \
            return PMPI_##name arguments;              \
        own.calls++;                                   \
        own.is_in_call = 1;                            \
        uint64_t start_ticks = TIMED ? pw_ticks() : 0; \
        int result = PMPI_##name arguments;            \
        if (TIMED)                                     \
            own.ticks += pw_ticks() - start_ticks;     \
        own.is_in_call = 0;                            \
        return result;                                 \
    }

/* clang-format off */
WRAPPER(Barrier, (MPI_Comm comm), (comm))
WRAPPER(Wait, (MPI_Request *request, MPI_Status *status), (request, status))
WRAPPER(Testany, (int count, MPI_Request *requests, int *index, int *flag, MPI_Status *status),
        (count, requests, index, flag, status))
WRAPPER(Allreduce,
        (const void *out, void *in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm),
        (out, in, count, type, op, comm))
WRAPPER(Sendrecv,
        (const void *out, int out_count, MPI_Datatype out_type, int to, int out_tag, void *in,
         int in_count, MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm,
         MPI_Status *status),
        (out, out_count, out_type, to, out_tag, in, in_count, in_type, from, in_tag, comm, status))
/* clang-format on */
