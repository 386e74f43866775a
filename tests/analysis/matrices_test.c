#include "analysis/aggregate/matrices.h"
#include "tests/support/unit.h"

/* Ranks are dealt to the nodes in turn. */
static struct pw_job *merged(const GArray *partners, int rank_count, int node_count)
{
    struct pw_job *job = pw_job_create();
    struct pw_matrices *matrices = pw_matrices_create();
    for (int node = 0; node < node_count; node++) {
        g_autoptr(pw_job) own = pw_job_create();
        for (int rank = node; rank < rank_count; rank += node_count)
            PW_APPEND(own->ranks, struct pw_job_rank, rank);
        PW_EACH (const struct pw_job_partner, row, partners)
            g_array_append_vals(own->partners, row, row->rank % node_count == node);
        pw_matrices_add(matrices, own);
    }
    job->rank_count = rank_count;
    pw_matrices_finish(matrices, job);
    return job;
}

static struct pw_job_partner any_partner(GRand *random, int rank_count)
{
    int stride = g_rand_int_range(random, 1, 9), first = g_rand_int_range(random, 0, rank_count);
    int count = g_rand_int_range(random, 1, (rank_count - 1 - first) / stride + 2);
    int64_t messages = g_rand_int_range(random, 1, 5), bytes = g_rand_int_range(random, 0, 1000);
    if (g_rand_boolean(random)) {
        first += stride * (count - 1);
        stride = -stride;
    }
    return (struct pw_job_partner){g_rand_int_range(random, 0, rank_count),
                                   {g_rand_int_range(random, PW_SENT_TO, PW_COLLECTIVE_TO + 1),
                                    first, stride, count, messages * count, bytes * count}};
}

/* Takes each pair's bytes out of its cell, which must leave nothing. */
static void assert_cells(const GArray *flows, const GArray *partners, int total, bool is_collective)
{
    int width = 1, most_side = is_collective ? 64 : 256;
    PW_EACH (const struct pw_job_flow, flow, flows)
        width = flow->is_collective == is_collective ? flow->width : width;
    assert_true(width == 1 || width / 2 * most_side < total);
    int side = (total + width - 1) / width, cell_count = 0;
    g_autofree int64_t *left = g_new0(int64_t, (size_t)side * side);
    PW_EACH (const struct pw_job_flow, flow, flows) {
        cell_count += flow->is_collective == is_collective;
        if (flow->is_collective == is_collective)
            left[flow->from / width * side + flow->to / width] += flow->bytes;
    }
    assert_true(cell_count <= most_side * most_side);
    PW_EACH (const struct pw_job_partner, row, partners) {
        const struct pw_partner *partner = &row->partner;
        for (int i = 0; i < partner->count && (partner->kind == PW_COLLECTIVE_TO) == is_collective;
             i++) {
            int other = partner->first + i * partner->stride;
            int from = (partner->kind == PW_FETCHED_FROM ? other : row->rank) % total;
            int to = (partner->kind == PW_FETCHED_FROM ? row->rank : other) % total;
            if (!is_collective || other != row->rank)
                left[from / width * side + to / width] -= partner->bytes / partner->count;
        }
    }
    for (int at = 0; at < side * side; at++)
        assert_int_equal(left[at], 0);
}

TEST(every_byte_is_in_the_cell_of_its_pair_by_rank_and_by_node)
{
    static const int sizes[][2] = {{1, 1}, {7, 3}, {64, 64}, {257, 2}, {700, 300}, {5000, 70}};
    g_autoptr(GRand) random = g_rand_new_with_seed(17);
    for (size_t size = 0; size < G_N_ELEMENTS(sizes); size++) {
        int rank_count = sizes[size][0], node_count = sizes[size][1];
        g_autoptr(GArray) partners = PW_ARRAY_OF(struct pw_job_partner);
        for (int i = 0; i < 500; i++) {
            struct pw_job_partner row = any_partner(random, rank_count);
            g_array_append_val(partners, row);
        }
        g_autoptr(pw_job) job = merged(partners, rank_count, node_count);
        for (int is_collective = 0; is_collective < 2; is_collective++) {
            assert_cells(job->rank_matrix, partners, rank_count, is_collective);
            assert_cells(job->node_matrix, partners, node_count, is_collective);
        }
    }
}

TEST(a_block_shares_its_bytes_and_strangers_stay_unknown)
{
    g_autoptr(GArray) partners = PW_ARRAY_OF(struct pw_job_partner);
    PW_APPEND(partners, struct pw_job_partner, 0, {PW_SENT_TO, 0, 1, 2, 3, 101});
    PW_APPEND(partners, struct pw_job_partner, 1, {PW_SENT_TO, PW_UNKNOWN_RANK, 1, 1, 1, 7});
    g_autoptr(pw_job) job = merged(partners, 2, 2);
    const struct pw_job_flow expected[] = {
        {0, 0, 0, 1, 2, 51}, {0, 0, 1, 1, 1, 50}, {0, 1, -1, 1, 1, 7}};
    assert_int_equal(job->rank_matrix->len, 3);
    assert_memory_equal(job->rank_matrix->data, expected, sizeof expected);
    assert_memory_equal(job->node_matrix->data, expected, sizeof expected);
}

MAIN(CASE(every_byte_is_in_the_cell_of_its_pair_by_rank_and_by_node),
     CASE(a_block_shares_its_bytes_and_strangers_stay_unknown))
