#include "preload/sites/library.h"

#include <stdatomic.h>
#include <string.h>

enum family { UNKNOWN, OPEN_MPI, MPICH, STANDARD };

/* Open MPI's handles are addresses, so they are found through their numbers in Fortran. */
static const struct {
    struct pw_abi abi;
    pw_word world, no_op;
} families[] = {
    [OPEN_MPI] = {{sizeof(void *), 1, -1, -4, 1, 2}, 0, 14},
    [MPICH] = {{sizeof(uint32_t), (pw_word)-1, -2, -3, 2, 1}, 0x44000000, 0x5800000e},
    [STANDARD] = {{sizeof(void *), 1, -1, -4, 211, 212}, 0x101, 0x3d},
};

struct pw_abi pw_abi;
_Atomic uint64_t pw_handle_epoch = 1;

static _Atomic enum family family;
static struct pw_object library;
static void *queries[PW_QUERY_COUNT];
static _Atomic pw_word own_session;

/* Told apart by the function behind MPI_COMM_DUP_FN, which programs link to. */
static enum family family_of(const struct pw_object *mpi)
{
    if (strstr(mpi->path, "libmpi_abi"))
        return STANDARD;
    if (pw_object_find(mpi, "OMPI_C_MPI_COMM_DUP_FN"))
        return OPEN_MPI;
    return pw_object_find(mpi, "MPIR_Dup_fn") ? MPICH : UNKNOWN;
}

void pw_library_use(const struct pw_object *mpi)
{
#define NAME(name) "PMPI_" #name,
    static const char *const names[] = {PW_QUERIES(NAME)};
    static atomic_bool has_one;
    if (atomic_exchange(&has_one, true))
        return;
    for (size_t i = 0; i < PW_QUERY_COUNT; i++)
        queries[i] = pw_object_find(mpi, names[i]);
    enum family found = queries[PW_ASK_Type_size_x] ? family_of(mpi) : UNKNOWN;
    library = *mpi;
    pw_abi = families[found].abi;
    family = found;
}

bool pw_library_holds(const void *function)
{
    return family != UNKNOWN && pw_object_contains(&library, function);
}

void pw_library_set_session(pw_word session)
{
    own_session = session;
}

static pw_word call(enum pw_query query, const pw_word w[7])
{
    return ((pw_word(*)(pw_word, pw_word, pw_word, pw_word, pw_word, pw_word,
                        pw_word))queries[query])(w[0], w[1], w[2], w[3], w[4], w[5], w[6]);
}

bool pw_ask(enum pw_query query, const pw_word words[7])
{
    return family != UNKNOWN && queries[query] && (int)call(query, words) == 0;
}

static pw_word predefined(pw_word number, enum pw_query from_fortran)
{
    return family == OPEN_MPI && queries[from_fortran]
               ? call(from_fortran, (const pw_word[7]){number})
               : number;
}

bool pw_ask_world_group(pw_word *group)
{
    int has_world = 0;
    pw_word session = own_session;
    *group = 0;
    if (PW_ASK(Initialized, (pw_word)&has_world) && has_world)
        return PW_ASK(Comm_group, predefined(families[family].world, PW_ASK_Comm_f2c),
                      (pw_word)group);
    return session &&
           PW_ASK(Group_from_session_pset, session, (pw_word) "mpi://WORLD", (pw_word)group);
}

int pw_world_size(void)
{
    static atomic_int known;
    int size = known;
    pw_word world;
    if (size == 0 && pw_ask_world_group(&world)) {
        PW_ASK(Group_size, world, (pw_word)&size);
        PW_ASK(Group_free, (pw_word)&world);
        known = size;
    }
    return size;
}

bool pw_is_no_op(pw_word operation)
{
    static _Atomic pw_word no_op;
    if (!no_op)
        no_op = predefined(families[family].no_op, PW_ASK_Op_f2c);
    return pw_handle(operation) == no_op;
}
