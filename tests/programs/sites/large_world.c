/* With LIBRARY, a stand-in for an MPI of the standard ABI, in which the caller is rank 0 of 5,000.
 * A group's handle is its communicator's. Without, a program that uses it. */
#include <stdint.h>

typedef uintptr_t handle;
enum { SIZE = 5000, WORLD = 0x101, EVEN = 0x5000, SCATTERED = 0x6000, BYTE = 0x247 };

int MPI_Init(int *count, char ***words);
int MPI_Finalize(void);
int MPI_Send(void *buffer, int count, handle type, int to, int tag, handle communicator);
int MPI_Bcast(void *buffer, int count, handle type, int root, handle communicator);

#ifdef LIBRARY
#define DEFINE(name, parameters, ...) \
    int P##name parameters            \
    {                                 \
        __VA_ARGS__;                  \
        return 0;                     \
    }                                 \
    int name parameters __attribute__((weak, alias("P" #name)));

static int size_of(handle group)
{
    return group == WORLD ? SIZE : group == EVEN ? SIZE / 2 : 50;
}

static void translate(handle group, int count, const int *ranks, int *result)
{
    for (int i = 0; i < count; i++)
        result[i] = ranks[i] * (group == WORLD ? 1 : group == EVEN ? 2 : ranks[i]);
}

/* clang-format off */
/* NOLINTBEGIN(misc-unused-parameters) */
DEFINE(MPI_Init, (int *count, char ***words))
DEFINE(MPI_Finalize, (void))
DEFINE(MPI_Send, (void *buffer, int count, handle type, int to, int tag, handle communicator))
DEFINE(MPI_Bcast, (void *buffer, int count, handle type, int root, handle communicator))
DEFINE(MPI_Get_library_version, (char *text, int *length), *text = 0, *length = 0)
DEFINE(MPI_Initialized, (int *flag), *flag = 1)
DEFINE(MPI_Type_size_x, (handle type, int64_t *size), *size = 1)
DEFINE(MPI_Comm_test_inter, (handle communicator, int *flag), *flag = 0)
DEFINE(MPI_Comm_rank, (handle communicator, int *rank), *rank = 0)
DEFINE(MPI_Comm_size, (handle communicator, int *size), *size = size_of(communicator))
DEFINE(MPI_Comm_group, (handle communicator, handle *group), *group = communicator)
DEFINE(MPI_Group_size, (handle group, int *size), *size = size_of(group))
DEFINE(MPI_Group_free, (handle *group))
DEFINE(MPI_Group_translate_ranks, (handle group, int count, const int *ranks, handle world, int *result),
       translate(group, count, ranks, result))
/* NOLINTEND(misc-unused-parameters) */
/* clang-format on */
#else
int main(void)
{
    MPI_Init(0, 0);
    for (int rank = 0; rank < SIZE; rank++)
        MPI_Send(0, 4, BYTE, rank, 0, WORLD);
    MPI_Send(0, 1000000, BYTE, 2000, 0, EVEN);
    MPI_Bcast(0, 10, BYTE, 0, EVEN);
    MPI_Bcast(0, 3, BYTE, 0, SCATTERED);
    return MPI_Finalize();
}
#endif
