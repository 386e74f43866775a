/* Which ranks are taken to run different code. */
#include "analysis/model/fit/roles.h"
#include "tests/support/unit.h"

struct calls {
    const char *call;
    int64_t count;
};

#define CALLS(...) ((const struct calls[]){__VA_ARGS__, {0}})

/* As GROMACS makes them in 1,500 steps, with two of eight ranks on the mesh. */
static const struct calls *const PARTICLES =
    CALLS({"MPI_Allreduce", 190}, {"MPI_Bcast", 99}, {"MPI_Isend", 1541}, {"MPI_Recv", 1509},
          {"MPI_Send", 6}, {"MPI_Sendrecv", 6182}, {"MPI_Waitall", 1521});
static const struct calls *const OTHER_PARTICLES =
    CALLS({"MPI_Allreduce", 190}, {"MPI_Bcast", 99}, {"MPI_Isend", 3043}, {"MPI_Recv", 3487},
          {"MPI_Send", 469}, {"MPI_Sendrecv", 5248}, {"MPI_Waitall", 1522});
static const struct calls *const MESH =
    CALLS({"MPI_Allreduce", 23}, {"MPI_Alltoall", 3002}, {"MPI_Bcast", 44}, {"MPI_Irecv", 4603},
          {"MPI_Isend", 6004}, {"MPI_Recv", 1528}, {"MPI_Sendrecv", 9013}, {"MPI_Waitall", 3049});

static struct pw_record *record;

static int set_up(G_GNUC_UNUSED void **state)
{
    record = pw_record_create();
    return 0;
}

static int tear_down(G_GNUC_UNUSED void **state)
{
    pw_record_destroy(record);
    return 0;
}

/* Adds the region's computation, and then its calls. The region -1 is unmarked time. */
static void add_phases(struct pw_rank *rank, int region, const struct calls *calls)
{
    enum { CALL_KEY = 100 };
    PW_APPEND(rank->phases, struct pw_phase, region, region + 1, "", "");
    for (; calls && calls->call; calls++)
        PW_APPEND(rank->phases, struct pw_phase, region, CALL_KEY, calls->call, "", calls->count);
}

static void add_region(struct pw_rank *rank, const char *name, const struct calls *calls)
{
    PW_APPEND(rank->regions, struct pw_region, name, -1);
    add_phases(rank, (int)rank->regions->len - 1, calls);
}

static struct pw_rank *add_rank(const char *command, const struct calls *calls)
{
    struct pw_rank *rank = pw_record_rank(record, (int)record->ranks->len);
    rank->command = command;
    add_phases(rank, -1, calls);
    return rank;
}

static int role_in(const GPtrArray *roles, guint rank_index, int region)
{
    const struct pw_rank *rank = record->ranks->pdata[rank_index];
    int role = -1;
    for (guint i = 0; i < rank->phases->len; i++) {
        const struct pw_phase *phase = PW_ROW(struct pw_phase, rank->phases, i);
        if (*phase->call)
            assert_int_equal(pw_role_at(roles, (int)rank_index, (int)i), 0);
        else if (phase->region == region)
            role = pw_role_at(roles, (int)rank_index, (int)i);
    }
    return role;
}

/* A letter for each rank, in the order in which the roles first come. */
static void assert_roles_in(int region, const char *expected)
{
    g_autoptr(GPtrArray) roles = pw_find_roles(record);
    g_autofree char *found = g_malloc0(record->ranks->len + 1);
    char next = 'a';
    for (guint i = 0; i < record->ranks->len; i++) {
        guint first = 0;
        while (role_in(roles, first, region) != role_in(roles, i, region))
            first++;
        found[i] = (char)(first == i ? next++ : found[first]);
    }
    assert_string_equal(found, expected);
}

static void assert_roles(const char *expected)
{
    assert_roles_in(-1, expected);
}

TEST(the_ranks_of_a_mesh_differ_from_the_rest_but_uneven_counts_do_not)
{
    const struct calls *const ranks[] = {PARTICLES, PARTICLES,       OTHER_PARTICLES, MESH,
                                         PARTICLES, OTHER_PARTICLES, OTHER_PARTICLES, MESH};
    for (size_t i = 0; i < G_N_ELEMENTS(ranks); i++)
        add_rank("gmx_mpi mdrun", ranks[i]);
    assert_roles("aaabaaab");
}

TEST(programs_differ_but_their_arguments_and_folders_do_not)
{
    add_rank("./ocean -i 1", PARTICLES);
    add_rank("/opt/ocean -i 2", PARTICLES);
    add_rank("./ice", PARTICLES);
    add_rank("python3 coupler.py", PARTICLES);
    add_rank("python3 plot.py", PARTICLES);
    add_rank("./start.sh", PARTICLES)->program = "ice";
    assert_roles("aabcdb");
}

TEST(a_single_rank_that_gathers_goes_with_the_others_of_its_program)
{
    add_rank("./ice", NULL);
    add_rank("./ocean", CALLS({"MPI_Recv", 3000}));
    for (int i = 0; i < 3; i++)
        add_rank("./ocean", CALLS({"MPI_Send", 1000}));
    assert_roles("abbbb");
}

TEST(two_ranks_of_one_program_have_one_role)
{
    add_rank("./app", CALLS({"MPI_Recv", 1000}));
    add_rank("./app", CALLS({"MPI_Send", 1000}));
    assert_roles("aa");
}

TEST(the_few_calls_of_a_start_make_no_role)
{
    for (int i = 0; i < 4; i++)
        add_rank("./app", CALLS({i % 2 ? "MPI_Send" : "MPI_Recv", 20}));
    assert_roles("aaaa");
}

TEST(calls_set_apart_only_the_region_that_makes_them_but_a_program_sets_apart_all)
{
    for (int i = 0; i < 6; i++) {
        struct pw_rank *rank = add_rank(i < 4 ? "./ocean" : "./ice", NULL);
        add_region(rank, "step", i % 2 ? MESH : PARTICLES);
        add_region(rank, "solve", PARTICLES);
    }
    assert_roles_in(0, "ababcc");
    assert_roles_in(1, "aaaabb");
    assert_roles("aaaabb");
}

TEST(ranks_that_call_hundreds_of_functions_are_still_alike)
{
    struct calls calls[301] = {{0}};
    for (int i = 0; i < 300; i++)
        calls[i] = (struct calls){pw_intern_printf("MPI_%d", i), 100};
    for (int i = 0; i < 12; i++)
        add_rank("./suite", calls);
    assert_roles("aaaaaaaaaaaa");
    g_autoptr(GPtrArray) roles = pw_find_roles(record);
    assert_int_equal(pw_role_at(roles, 11, 0), 0);
}

TEST(programs_beyond_the_seventh_share_a_role)
{
    for (int i = 0; i < 10; i++)
        add_rank(pw_intern_printf("./case-%d", i), NULL);
    assert_roles("abcdefghhh");
}

#define ON_A_NODE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

MAIN(ON_A_NODE(the_ranks_of_a_mesh_differ_from_the_rest_but_uneven_counts_do_not),
     ON_A_NODE(programs_differ_but_their_arguments_and_folders_do_not),
     ON_A_NODE(a_single_rank_that_gathers_goes_with_the_others_of_its_program),
     ON_A_NODE(two_ranks_of_one_program_have_one_role),
     ON_A_NODE(the_few_calls_of_a_start_make_no_role),
     ON_A_NODE(calls_set_apart_only_the_region_that_makes_them_but_a_program_sets_apart_all),
     ON_A_NODE(ranks_that_call_hundreds_of_functions_are_still_alike),
     ON_A_NODE(programs_beyond_the_seventh_share_a_role))
