/* Makes calls whose bytes are known, on three ranks. Before each it prints the call's line and what
 * this rank should be found to have sent and received there. */
#include "../scenario.h"

#include <mpi.h>
#include <pthread.h>

#define WORLD MPI_COMM_WORLD
#define NO_TYPE MPI_DATATYPE_NULL
#define IGNORE MPI_STATUS_IGNORE
#define NEXT(sent, received) dprintf(1, "%d %d %d\n", __LINE__ + 1, (int)(sent), (int)(received))

static int rank, left, right;
static double out[600], in[600];
static const int counts[] = {1, 2, 3}, places[] = {0, 40, 80};
static MPI_Request requests[4];
static MPI_Status statuses[4];

static void point_to_point(void)
{
    MPI_Message message;
    NEXT(0, 800);
    MPI_Irecv(in, 100, MPI_DOUBLE, MPI_ANY_SOURCE, 0, WORLD, requests);
    NEXT(40, 0);
    MPI_Ssend(out, 5, MPI_DOUBLE, right, 0, WORLD);
    NEXT(0, 0);
    MPI_Wait(requests, IGNORE);
    NEXT(rank < 2 ? 12 : 0, rank > 0 ? 28 : 0);
    MPI_Sendrecv(out, 3, MPI_INT, rank < 2 ? right : MPI_PROC_NULL, 1, in, 7, MPI_INT,
                 rank > 0 ? left : MPI_PROC_NULL, 1, WORLD, IGNORE);
    NEXT(18, 18);
    MPI_Sendrecv_replace(in, 9, MPI_SHORT, right, 2, left, 2, WORLD, IGNORE);
    NEXT(11, 0);
    MPI_Isend(out, 11, MPI_CHAR, right, 3, WORLD, requests);
    MPI_Mprobe(left, 3, WORLD, &message, IGNORE);
    NEXT(0, 13);
    MPI_Mrecv(in, 13, MPI_CHAR, &message, IGNORE);
    MPI_Wait(requests, IGNORE);
}

/* One site, whose arguments change one at a time. */
static void repeats(void)
{
    MPI_Comm alone;
    MPI_Comm_dup(MPI_COMM_SELF, &alone);
    for (int i = 0; i < 96; i++) {
        int change = i / 3, gray = change ^ change >> 1;
        int count = 1 + (gray & 1), size = gray & 2 ? 8 : 4, room = gray & 4 ? 2 : 3;
        int is_alone = gray & 8, peer = gray & 16 ? MPI_PROC_NULL : is_alone ? 0 : rank;
        MPI_Datatype type = size == 8 ? MPI_DOUBLE : MPI_INT;
        MPI_Comm communicator = is_alone ? alone : WORLD;
        NEXT(0, peer < 0 ? 0 : room * size);
        MPI_Irecv(in, room, type, peer, 0, communicator, requests);
        NEXT(peer < 0 ? 0 : count * size, 0);
        MPI_Send(out, count, type, peer, 0, communicator);
        MPI_Wait(requests, IGNORE);
        NEXT(peer < 0 ? 0 : count * 4, peer < 0 ? 0 : room * 4);
        MPI_Sendrecv(out, count, MPI_INT, peer, 0, in, room, MPI_INT, peer, 0, communicator,
                     IGNORE);
        NEXT(count * size, count * size);
        MPI_Allreduce(out, in, count, type, MPI_SUM, alone);
    }
}

/* Each new type and communicator is likely to get the handle of the last. */
static void reused_handles(void)
{
    for (int size = 1; size <= 3; size++) {
        MPI_Datatype type;
        MPI_Comm ring;
        MPI_Type_vector(size, 2, 5, MPI_DOUBLE, &type);
        MPI_Type_commit(&type);
        MPI_Comm_split(WORLD, rank < size, rank, &ring);
        NEXT(32 * size, 32 * size);
        MPI_Sendrecv(out, 2, type, rank, 0, in, 2, type, rank, 0, WORLD, IGNORE);
        NEXT(4, 4 * (rank < size ? size : 3 - size));
        MPI_Allgather(out, 1, MPI_INT, in, 1, MPI_INT, ring);
        MPI_Comm_free(&ring);
        MPI_Type_free(&type);
    }
}

static void persistent(void)
{
    static char space[4096];
    MPI_Buffer_attach(space, sizeof space);
    NEXT(0, 0);
    MPI_Recv_init(in, 20, MPI_INT, left, 4, WORLD, &requests[0]);
    MPI_Bsend_init(out, 10, MPI_INT, right, 4, WORLD, &requests[1]);
    for (int i = 0; i < 5; i++) {
        NEXT(40, 80);
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, statuses);
    }
    NEXT(0, 80);
    MPI_Start(&requests[0]);
    NEXT(40, 0);
    MPI_Start(&requests[1]);
    MPI_Waitall(2, requests, statuses);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/* What is insignificant on a rank is given as nonsense. */
static void rooted(void)
{
    int is_root = rank == 1;
    NEXT(is_root * 24, !is_root * 24);
    MPI_Bcast(in, 3, MPI_DOUBLE, 1, WORLD);
    NEXT(8, is_root * 24);
    MPI_Gather(is_root ? MPI_IN_PLACE : out, is_root ? 99 : 2, is_root ? NO_TYPE : MPI_INT, in,
               is_root ? 2 : 99, is_root ? MPI_INT : NO_TYPE, 1, WORLD);
    NEXT(4 * counts[rank], is_root * 24);
    MPI_Gatherv(out, counts[rank], MPI_INT, in, is_root ? counts : NULL, is_root ? places : NULL,
                is_root ? MPI_INT : NO_TYPE, 1, WORLD);
    NEXT(is_root * 48, 16);
    MPI_Scatter(out, is_root ? 2 : 99, is_root ? MPI_DOUBLE : NO_TYPE, is_root ? MPI_IN_PLACE : in,
                2, is_root ? NO_TYPE : MPI_DOUBLE, 1, WORLD);
    NEXT(is_root * 24, 4 * counts[rank]);
    MPI_Scatterv(out, is_root ? counts : NULL, is_root ? places : NULL, is_root ? MPI_INT : NO_TYPE,
                 in, counts[rank], MPI_INT, 1, WORLD);
    NEXT(56, is_root * 56);
    MPI_Ireduce(out, in, 7, MPI_DOUBLE, MPI_SUM, 1, WORLD, requests);
    MPI_Wait(requests, IGNORE);
}

static void unrooted(void)
{
    const int own[] = {counts[rank], counts[rank], counts[rank]};
    const MPI_Datatype types[] = {MPI_CHAR, MPI_INT, MPI_DOUBLE};
    const MPI_Datatype own_types[] = {types[rank], types[rank], types[rank]};
    const int own_bytes[] = {1, 8, 24};
    NEXT(16, 16);
    MPI_Allreduce(MPI_IN_PLACE, in, 2, MPI_DOUBLE, MPI_SUM, WORLD);
    NEXT(4 * counts[rank], 24);
    MPI_Allgatherv(MPI_IN_PLACE, 0, NO_TYPE, in, counts, places, MPI_INT, WORLD);
    NEXT(60, 60);
    MPI_Alltoall(MPI_IN_PLACE, 0, NO_TYPE, in, 5, MPI_INT, WORLD);
    NEXT(24, 12 * counts[rank]);
    MPI_Ialltoallv(out, counts, places, MPI_INT, in, own, places, MPI_INT, WORLD, requests);
    MPI_Wait(requests, IGNORE);
    NEXT(33, 3 * own_bytes[rank]);
    MPI_Alltoallw(out, counts, places, types, in, own, places, own_types, WORLD);
    NEXT(48, 8 * counts[rank]);
    MPI_Reduce_scatter(out, in, counts, MPI_DOUBLE, MPI_SUM, WORLD);
    NEXT(48, 16);
    MPI_Reduce_scatter_block(out, in, 2, MPI_DOUBLE, MPI_SUM, WORLD);
    NEXT(8, 8);
    MPI_Exscan(out, in, 1, MPI_DOUBLE, MPI_SUM, WORLD);
}

static void neighbours(void)
{
    MPI_Comm line, graph, ring;
    int count = rank == 1 ? 2 : 1;
    MPI_Cart_create(WORLD, 1, (int[]){3}, (int[]){0}, 0, &line);
    NEXT(16 * count, 16 * count);
    MPI_Neighbor_alltoall(out, 2, MPI_DOUBLE, in, 2, MPI_DOUBLE, line);
    MPI_Graph_create(WORLD, 3, (int[]){1, 3, 4}, (int[]){1, 0, 2, 1}, 0, &graph);
    NEXT(12, 12 * count);
    MPI_Neighbor_allgather(out, 3, MPI_INT, in, 3, MPI_INT, graph);
    MPI_Dist_graph_create_adjacent(WORLD, 1, &left, counts, 1, &right, counts, MPI_INFO_NULL, 0,
                                   &ring);
    NEXT(4 * counts[rank], 4 * counts[left]);
    MPI_Neighbor_alltoallv(out, &counts[rank], places, MPI_INT, in, &counts[left], places, MPI_INT,
                           ring);
}

/* Ranks 0 and 1 against rank 2. */
static void between_groups(void)
{
    MPI_Comm own, both;
    MPI_Comm_split(WORLD, rank == 2, rank, &own);
    MPI_Intercomm_create(own, 0, WORLD, rank == 2 ? 0 : 2, 0, &both);
    int root = rank == 2 ? 0 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
    NEXT(rank == 0 ? 20 : 0, rank == 2 ? 20 : 0);
    MPI_Bcast(in, 5, MPI_INT, root, both);
    NEXT(rank == 2 ? 0 : 8, rank == 2 ? 16 : 0);
    MPI_Gather(out, 2, MPI_INT, in, 2, MPI_INT, rank == 2 ? MPI_ROOT : 0, both);
}

static void one_sided(void)
{
    long *exposed, one = 1, got[4];
    MPI_Win window;
    MPI_Win_allocate(4096, sizeof(long), MPI_INFO_NULL, WORLD, &exposed, &window);
    MPI_Win_lock_all(0, window);
    NEXT(32, 0);
    MPI_Put(out, 4, MPI_LONG, right, 0, 4, MPI_LONG, window);
    NEXT(0, 48);
    MPI_Rget(in, 6, MPI_LONG, right, 10, 6, MPI_LONG, window, requests);
    MPI_Wait(requests, IGNORE);
    NEXT(16, 0);
    MPI_Accumulate(out, 2, MPI_LONG, right, 20, 2, MPI_LONG, MPI_SUM, window);
    NEXT(0, 16);
    MPI_Get_accumulate(NULL, 0, MPI_LONG, got, 2, MPI_LONG, right, 30, 2, MPI_LONG, MPI_NO_OP,
                       window);
    NEXT(0, 8);
    MPI_Fetch_and_op(&one, &got[2], MPI_LONG, right, 40, MPI_NO_OP, window);
    NEXT(8, 8);
    MPI_Fetch_and_op(&one, &got[3], MPI_LONG, right, 41, MPI_SUM, window);
    MPI_Win_flush_all(window);
    NEXT(16, 8);
    MPI_Compare_and_swap(&one, &one, got, MPI_LONG, right, 50, window);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

static void files(void)
{
    MPI_File file;
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    NEXT(400, 0);
    MPI_File_write_at_all(file, 400 * (MPI_Offset)rank, out, 50, MPI_DOUBLE, IGNORE);
    NEXT(0, 120);
    MPI_File_read(file, in, 30, MPI_INT, IGNORE);
    MPI_File_close(&file);
}

#if MPI_VERSION >= 4
static void mpi4(void)
{
    const MPI_Count large[] = {1, 2, 3};
    const MPI_Aint large_places[] = {0, 4, 8};
    NEXT(4 * large[rank], 24);
    MPI_Allgatherv_c(out, large[rank], MPI_INT, in, large, large_places, MPI_INT, WORLD);
    MPI_Allreduce_init(out, in, 4, MPI_DOUBLE, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Psend_init(out, 2, 3, MPI_INT, right, 0, WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Precv_init(in + 100, 2, 3, MPI_INT, left, 0, WORLD, MPI_INFO_NULL, &requests[2]);
    for (int i = 0; i < 2; i++) {
        NEXT(32 + 24, 32 + 24);
        MPI_Startall(3, requests);
        MPI_Pready_range(0, 1, requests[1]);
        MPI_Waitall(3, requests, statuses);
    }
    for (int i = 0; i < 3; i++)
        MPI_Request_free(&requests[i]);
}
#endif

static void everything(void)
{
    point_to_point();
    repeats();
    reused_handles();
    persistent();
    rooted();
    unrooted();
    neighbours();
    between_groups();
    one_sided();
    files();
#if MPI_VERSION >= 4
    mpi4();
#endif
}

/* The communicator has the ranks in reverse. */
static void partners(void)
{
    MPI_Comm reversed;
    MPI_Win window;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    for (int i = 0; i < 2; i++)
        MPI_Sendrecv(out, 100 * (rank + 1), MPI_CHAR, 2 - right, 0, in, 300, MPI_CHAR, 2 - left, 0,
                     reversed, IGNORE);
    MPI_Bcast(in, 7, MPI_CHAR, 0, reversed);
    for (int sign = -1; sign <= 1; sign += 2) { /* the same arguments, and likely the same handle */
        MPI_Comm sorted;
        MPI_Comm_split(WORLD, 0, sign * rank, &sorted);
        for (int i = 0; i < 3; i++)
            MPI_Reduce(out, in, 250, MPI_INT, MPI_SUM, 0, sorted);
        MPI_Comm_free(&sorted);
    }
    MPI_Reduce(out, in, 1, MPI_DOUBLE, MPI_SUM, 1, reversed);
    MPI_Scan(out, in, 10, MPI_DOUBLE, MPI_SUM, reversed);
    void *exposed;
    MPI_Win_allocate(64, 1, MPI_INFO_NULL, reversed, &exposed, &window);
    MPI_Win_fence(0, window);
    if (rank == 0)
        MPI_Get(in, 50, MPI_CHAR, 1, 0, 50, MPI_CHAR, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

static void print_class(int code)
{
    int class;
    MPI_Error_class(code, &class);
    printf("%d\n", class);
}

static void invalid(void)
{
    MPI_Comm none = MPI_COMM_NULL;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    print_class(MPI_Send(out, 1, NO_TYPE, 0, 0, WORLD));
    print_class(MPI_Send(out, 1, MPI_INT, 0, 0, none));
    print_class(MPI_Send(out, 1, MPI_INT, 99, 0, WORLD));
    print_class(MPI_Send(out, -1, MPI_INT, 0, 0, WORLD));
    print_class(MPI_Send(out, 0, NO_TYPE, MPI_PROC_NULL, 0, WORLD));
    print_class(MPI_Bcast(out, 1, MPI_INT, 99, WORLD));
    print_class(MPI_Alltoallv(out, counts, places, NO_TYPE, in, counts, places, NO_TYPE, WORLD));
    print_class(MPI_Startall(1, NULL));
    print_class(MPI_Comm_free(&none));
    print_class(MPI_Request_free(NULL));
}

static void *exchange(void *tag)
{
    int own = *(int *)tag, got[4];
    for (int i = 0; i < 20000; i++)
        MPI_Sendrecv(counts, own, MPI_INT, rank, own, got, 4, MPI_INT, rank, own, WORLD, IGNORE);
    return NULL;
}

static void threads(void)
{
    pthread_t ids[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&ids[i], NULL, exchange, (void *)&counts[i]);
    for (int i = 0; i < 3; i++)
        pthread_join(ids[i], NULL);
}

static int renew_type(MPI_Datatype *type, int length)
{
    if (*type != NO_TYPE)
        MPI_Type_free(type);
    MPI_Type_contiguous(length, MPI_INT, type);
    MPI_Type_commit(type);
    return 4 * length;
}

/* A hot loop, in which counts, partners and derived types change at random. */
static void shuffled(void)
{
    MPI_Datatype types[4] = {NO_TYPE, NO_TYPE, NO_TYPE, NO_TYPE};
    unsigned seed = 1 + (unsigned)rank;
    int sizes[4], sent = 0, received = 0, spread = 0;
    for (int i = 0; i < 100000; i++) {
        int at = i < 4 ? i : rand_r(&seed) % 4, count = rand_r(&seed) % 5;
        int room = count + rand_r(&seed) % 3, peer = rand_r(&seed) % 8 ? 0 : MPI_PROC_NULL;
        if (i < 4 || rand_r(&seed) % 500 == 0)
            sizes[at] = renew_type(&types[at], 1 + rand_r(&seed) % 9);
        MPI_Sendrecv(out, count, types[at], peer, 0, in, room, types[at], peer, 0, MPI_COMM_SELF,
                     IGNORE);
        MPI_Bcast(out, count, types[at], 0, MPI_COMM_SELF);
        sent += peer < 0 ? 0 : count * sizes[at];
        received += peer < 0 ? 0 : room * sizes[at];
        spread += count * sizes[at];
    }
    dprintf(1, "%d %d %d\n", sent, received, spread);
}

/* On two ranks: 100 messages to each, of 1 to 4 bytes to rank 0, and ten times that to rank 1. */
static void neighbours_in_turn(void)
{
    static MPI_Request all[400];
    static MPI_Status ends[400];
    static char rooms[200][40];
    for (int i = 0; i < 200; i++) {
        MPI_Irecv(rooms[i], 40, MPI_CHAR, i % 2, 0, WORLD, &all[i]);
        MPI_Isend(out, (1 + i / 2 % 4) * (i % 2 ? 10 : 1), MPI_CHAR, i % 2, 0, WORLD,
                  &all[200 + i]);
    }
    MPI_Waitall(400, all, ends);
}

static const struct scenario scenarios[] = {SCENARIO(everything),
                                            SCENARIO(partners),
                                            SCENARIO(invalid),
                                            SCENARIO(threads),
                                            SCENARIO(shuffled),
                                            SCENARIO(neighbours_in_turn),
                                            {0}};

int main(int argc, char **argv)
{
    int provided, level = strcmp(argv[1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, level, &provided);
    MPI_Comm_rank(WORLD, &rank);
    left = (rank + 2) % 3;
    right = (rank + 1) % 3;
    run_scenario(scenarios, argv[1]);
    return MPI_Finalize();
}
