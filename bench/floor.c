/* A preloaded library that does the least that a profiler with sites and bytes can. It counts each
 * of the probe's calls and its bytes at its return address, and marks it as in progress, so that
 * calls inside it are not counted and a sampler can see it. With TIMED it also adds up the calls'
 * time. It knows no phases, partners, sizes or order of calls. */
#include "common/clock.h"

#include <mpi.h>
#include <stdint.h>

enum { SITES = 64 };

static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    volatile int is_in_call;
    struct site {
        const void *caller;
        MPI_Datatype type;
        int type_bytes;
        volatile uint64_t calls, ticks, bytes;
    } sites[SITES];
} own;

static inline struct site *site_of(const void *caller)
{
    struct site *site = &own.sites[(uintptr_t)caller % SITES];
    if (site->caller != caller)
        site->caller = caller;
    return site;
}

static inline void count_bytes(struct site *site, int count, MPI_Datatype type)
{
    if (site->type != type)
        PMPI_Type_size(site->type = type, &site->type_bytes);
    site->bytes += (uint64_t)count * (uint64_t)site->type_bytes;
}

#ifndef TIMED
#define TIMED 0
#endif

#define WRAPPER(name, parameters, arguments, bytes)               \
    int MPI_##name parameters                                     \
    {                                                             \
        if (own.is_in_call)                                       \
            return PMPI_##name arguments;                         \
        uint64_t start_ticks = TIMED ? pw_ticks() : 0;            \
        struct site *site = site_of(__builtin_return_address(0)); \
        site->calls++;                                            \
        own.is_in_call = 1;                                       \
        int result = PMPI_##name arguments;                       \
        if (TIMED)                                                \
            site->ticks += pw_ticks() - start_ticks;              \
        (void)(result == MPI_SUCCESS && ((bytes), 1));            \
        own.is_in_call = 0;                                       \
        return result;                                            \
    }

#define NO_BYTES ((void)0)

/* clang-format off */
WRAPPER(Barrier, (MPI_Comm comm), (comm), NO_BYTES)
WRAPPER(Wait, (MPI_Request *request, MPI_Status *status), (request, status), NO_BYTES)
WRAPPER(Testany, (int count, MPI_Request *requests, int *index, int *flag, MPI_Status *status),
        (count, requests, index, flag, status), NO_BYTES)
WRAPPER(Allreduce,
        (const void *out, void *in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm),
        (out, in, count, type, op, comm), count_bytes(site, count, type))
WRAPPER(Sendrecv,
        (const void *out, int out_count, MPI_Datatype out_type, int to, int out_tag, void *in,
         int in_count, MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm,
         MPI_Status *status),
        (out, out_count, out_type, to, out_tag, in, in_count, in_type, from, in_tag, comm, status),
        (count_bytes(site, out_count, out_type), count_bytes(site, in_count, in_type)))
/* clang-format on */
