/* library.h - asks the program's MPI about its handles, under whichever ABI it has.
 *
 * Every query is local. A handle is asked about only after a call that used it has succeeded, so
 * an invalid one fails in that call, as it would without us. */
#pragma once

#include "preload/loader/objects.h"

/* Any argument or result of an MPI call, under any ABI: none is wider, and none is a float. */
typedef uintptr_t pw_word;

/* The constants in which ABIs differ. */
struct pw_abi {
    size_t handle_size; /* except that of a file, which is a pointer */
    pw_word in_place;
    int any_source, root;
    int cartesian, graph;
};

#define PW_QUERIES(each)                                                                        \
    each(Initialized) each(Type_size_x) each(Comm_test_inter) each(Comm_group)                  \
        each(Comm_remote_group) each(Comm_rank) each(Comm_size) each(Win_get_group)             \
            each(File_get_group) each(Group_size) each(Group_translate_ranks) each(Group_free)  \
                each(Topo_test) each(Cartdim_get) each(Cart_shift) each(Graph_neighbors_count)  \
                    each(Graph_neighbors) each(Dist_graph_neighbors_count)                      \
                        each(Dist_graph_neighbors) each(Group_from_session_pset) each(Comm_f2c) \
                            each(Op_f2c)

enum pw_query {
#define PW_QUERY(name) PW_ASK_##name,
    PW_QUERIES(PW_QUERY) PW_QUERY_COUNT
#undef PW_QUERY
};

/* All zero until an MPI of a known ABI has started. */
extern struct pw_abi pw_abi __attribute__((visibility("hidden")));

/* Changes whenever a datatype or a group is freed, since MPI may then give its handle to another.
 * Never 0. */
extern _Atomic uint64_t pw_handle_epoch __attribute__((visibility("hidden")));

/* The first MPI to start is the one whose calls have bytes. */
void pw_library_use(const struct pw_object *mpi);
bool pw_library_holds(const void *function);

/* The session from which the world is taken where there is no MPI_COMM_WORLD; 0 for none. */
void pw_library_set_session(pw_word session);

/* Whether the MPI has that call, and it succeeds. Its arguments are cast to words. */
bool pw_ask(enum pw_query query, const pw_word words[7]);
#define PW_ASK(name, ...) pw_ask(PW_ASK_##name, (const pw_word[7]){__VA_ARGS__})

/* For the group of all ranks of the launch, which the caller frees. */
bool pw_ask_world_group(pw_word *group);

/* 0 if it cannot be told. */
int pw_world_size(void);

bool pw_is_no_op(pw_word operation);

/* A handle that is an int leaves the rest of its word undefined. */
static inline pw_word pw_handle(pw_word word)
{
    return pw_abi.handle_size == sizeof(uint32_t) ? (uint32_t)word : word;
}

static inline pw_word pw_handle_at(pw_word array, size_t index)
{
    return pw_abi.handle_size == sizeof(uint32_t) ? ((const uint32_t *)array)[index]
                                                  : ((const pw_word *)array)[index];
}
