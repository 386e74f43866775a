/* pwrwrap-merge-mpi: a merge shared by the ranks of MPI_COMM_WORLD. MPI's errors end the job. */
#include "analysis/commands/merge_command.h"
#include "common/hash.h"
#include "wrapper/launch.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static void send_message(int to, const GByteArray *message)
{
    MPI_Send(message->data, (int)message->len, MPI_BYTE, to, 0, MPI_COMM_WORLD);
}

static GByteArray *receive_message(int from)
{
    int size;
    MPI_Status status;
    MPI_Probe(from, 0, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_BYTE, &size);
    GByteArray *message = g_byte_array_set_size(g_byte_array_new(), (guint)size);
    MPI_Recv(message->data, size, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return message;
}

/* Open MPI aborts under a launcher that has no PMIx. Other MPIs start as so many single ranks. */
static bool can_start(const struct pw_launch *launch)
{
#ifdef OPEN_MPI
    return launch->size == 1 || getenv("PMIX_RANK") || getenv("FLUX_TASK_RANK");
#else
    (void)launch;
    return true;
#endif
}

/* They do not in a launch such as `mpirun pwrwrap-merge a : pwrwrap-merge b`. */
static bool all_have_same_command(char *const *argv)
{
    uint64_t own = PW_HASH_START, least, most;
    for (char *const *word = argv + 1; *word; word++)
        own = pw_hash_text(own, *word);
    MPI_Allreduce(&own, &least, 1, MPI_UINT64_T, MPI_MIN, MPI_COMM_WORLD);
    MPI_Allreduce(&own, &most, 1, MPI_UINT64_T, MPI_MAX, MPI_COMM_WORLD);
    return least == most;
}

static const char WRONG_MPI[] = "this launch does not suit the MPI that pwrwrap was built with: "
                                "use that MPI's mpirun, or srun with the right --mpi";

int main(int argc, char **argv)
{
    struct pw_merge_options options = pw_parse_merge_command(argv);
    struct pw_launch launch;
    pw_detect_launch(&launch);
    if (!can_start(&launch))
        return pw_run_merge_on_first_rank(&options, &launch, WRONG_MPI);

    int rank, status = EXIT_SUCCESS;
    struct pw_work_queue queue = {.send = send_message, .receive = receive_message};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &queue.size);
    if (queue.size < launch.size)
        status = pw_run_merge_on_first_rank(&options, &launch, WRONG_MPI);
    else if (!all_have_same_command(argv))
        status = pw_run_merge_on_each_rank(options, &launch);
    else if (rank == 0)
        status = pw_run_merge_command(&options, &queue);
    else
        pw_merge_assist(&options, &queue);
    MPI_Finalize();
    return status;
}
