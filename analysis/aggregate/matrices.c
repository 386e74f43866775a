#include "analysis/aggregate/matrices.h"

/* Collectives fill every cell, and mostly alike, so they get fewer. */
enum { DIRECT_SIDE = 256, COLLECTIVE_SIDE = 64, UNKNOWN = -1 };

struct amount {
    int64_t messages, bytes;
};

/* Its last row and column are for unknown partners. */
struct matrix {
    int side, width;
    struct amount *cells;
    int64_t highest; /* that it has been given room for */
};

/* What a node's ranks sent to the ranks of a range, which are not yet known to be on any node. */
struct node_partner {
    int node;
    struct pw_partner partner;
    struct amount own; /* what a collective's ranks would send to themselves, and do not */
};

struct pw_matrices {
    struct matrix by_rank[2]; /* direct, and collective */
    GArray *node_partners;
    GArray *node_of_rank; /* int: 1 + the node */
    int node_count;
};

static struct matrix create_matrix(bool is_collective)
{
    int side = is_collective ? COLLECTIVE_SIDE : DIRECT_SIDE;
    return (struct matrix){side, 1, g_new0(struct amount, (size_t)(side + 1) * (side + 1))};
}

struct pw_matrices *pw_matrices_create(void)
{
    struct pw_matrices *matrices = g_new(struct pw_matrices, 1);
    *matrices = (struct pw_matrices){{create_matrix(false), create_matrix(true)},
                                     PW_ARRAY_OF(struct node_partner),
                                     PW_ARRAY_OF(int)};
    return matrices;
}

static void add_amount(struct amount *sum, struct amount amount)
{
    pw_add_count(&sum->messages, amount.messages);
    pw_add_count(&sum->bytes, amount.bytes);
}

static struct amount *cell_at(const struct matrix *matrix, int row, int column)
{
    return &matrix->cells[row * (matrix->side + 1) + column];
}

static void make_room(struct matrix *matrix, int64_t highest)
{
    int side = matrix->side;
    matrix->highest = MAX(matrix->highest, highest);
    for (; highest / matrix->width >= side; matrix->width *= 2) {
        for (int row = 0; row <= side; row++) {
            for (int column = 0; column <= side; column++) {
                struct amount amount = *cell_at(matrix, row, column);
                *cell_at(matrix, row, column) = (struct amount){0};
                add_amount(
                    cell_at(matrix, row < side ? row / 2 : side, column < side ? column / 2 : side),
                    amount);
            }
        }
    }
}

static void add_flow(struct matrix *matrix, enum pw_partner_kind kind, int own, int other,
                     struct amount amount)
{
    int own_at = own / matrix->width,
        other_at = other == UNKNOWN ? matrix->side : other / matrix->width;
    add_amount(kind == PW_FETCHED_FROM ? cell_at(matrix, other_at, own_at)
                                       : cell_at(matrix, own_at, other_at),
               amount);
}

/* What the ranks from position `start` to before `end` of the range get. Such parts add up. */
static struct amount part_of(const struct pw_partner *partner, int64_t start, int64_t end)
{
    int64_t totals[] = {partner->messages, partner->bytes}, parts[2];
    for (size_t i = 0; i < 2; i++) {
        int64_t each = totals[i] / partner->count, rest = totals[i] % partner->count;
        parts[i] = each * (end - start) + MIN(rest, end) - MIN(rest, start);
    }
    return (struct amount){parts[0], parts[1]};
}

static struct pw_partner rising(struct pw_partner partner)
{
    if (partner.count == 1 || partner.first == PW_UNKNOWN_RANK)
        return (struct pw_partner){partner.kind,     partner.first, 1, 1,
                                   partner.messages, partner.bytes};
    if (partner.stride < 0) {
        partner.first += partner.stride * (partner.count - 1);
        partner.stride = -partner.stride;
    }
    return partner;
}

static int last_of(const struct pw_partner *partner)
{
    return partner->first + partner->stride * (partner->count - 1);
}

/* The rank's own position in a collective's range, or -1. */
static int own_position(const struct pw_partner *partner, int rank)
{
    int distance = rank - partner->first;
    bool is_inside = partner->first != PW_UNKNOWN_RANK && distance >= 0 &&
                     rank <= last_of(partner) && distance % partner->stride == 0;
    return partner->kind == PW_COLLECTIVE_TO && is_inside ? distance / partner->stride : -1;
}

static struct amount less(struct amount amount, struct amount part)
{
    return (struct amount){MAX(amount.messages - part.messages, 0),
                           MAX(amount.bytes - part.bytes, 0)};
}

/* A cell at a time, since the range may hold every rank of the job. */
static void add_by_rank(struct matrix *matrix, int rank, const struct pw_partner *partner)
{
    int own = own_position(partner, rank);
    make_room(matrix, MAX(rank, last_of(partner)));
    for (int start = 0, end; start < partner->count; start = end) {
        int other = partner->first + partner->stride * start;
        int left_in_cell = other == UNKNOWN ? 1 : matrix->width - other % matrix->width;
        end = MIN(start + (left_in_cell + partner->stride - 1) / partner->stride, partner->count);
        struct amount amount = part_of(partner, start, end);
        if (own >= start && own < end)
            amount = less(amount, part_of(partner, own, own + 1));
        add_flow(matrix, partner->kind, rank, other, amount);
    }
}

static int by_range(const void *left, const void *right)
{
    return memcmp(&((const struct node_partner *)left)->partner,
                  &((const struct node_partner *)right)->partner,
                  offsetof(struct pw_partner, messages));
}

/* Most of a node's ranks have partners in common. */
static void keep_for_node(GArray *kept, GArray *all)
{
    struct node_partner *last = NULL;
    g_array_sort(all, by_range);
    PW_EACH (const struct node_partner, one, all) {
        if (last && by_range(last, one) == 0) {
            pw_add_count(&last->partner.messages, one->partner.messages);
            pw_add_count(&last->partner.bytes, one->partner.bytes);
            add_amount(&last->own, one->own);
        } else {
            g_array_append_vals(kept, one, 1);
            last = PW_ROW(struct node_partner, kept, kept->len - 1);
        }
    }
}

void pw_matrices_add(struct pw_matrices *matrices, const struct pw_job *node_job)
{
    int node = matrices->node_count++;
    GArray *nodes = matrices->node_of_rank;
    PW_EACH (const struct pw_job_rank, rank, node_job->ranks)
        *PW_ROW(int, g_array_set_size(nodes, MAX(nodes->len, (guint)rank->rank + 1)), rank->rank) =
            1 + node;
    g_autoptr(GArray) all = PW_ARRAY_OF(struct node_partner);
    PW_EACH (const struct pw_job_partner, row, node_job->partners) {
        struct pw_partner partner = rising(row->partner);
        int own = own_position(&partner, row->rank);
        add_by_rank(&matrices->by_rank[partner.kind == PW_COLLECTIVE_TO], row->rank, &partner);
        PW_APPEND(all, struct node_partner, node, partner,
                  own < 0 ? (struct amount){0} : part_of(&partner, own, own + 1));
    }
    keep_for_node(matrices->node_partners, all);
}

static int node_of(const struct pw_matrices *matrices, int rank)
{
    return pw_is_row(matrices->node_of_rank, rank) ? *PW_ROW(int, matrices->node_of_rank, rank) - 1
                                                   : UNKNOWN;
}

static void add_by_node(const struct pw_matrices *matrices, struct matrix *matrix,
                        const struct node_partner *row)
{
    const struct pw_partner *partner = &row->partner;
    for (int start = 0, end; start < partner->count; start = end) {
        int node = node_of(matrices, partner->first + partner->stride * start);
        for (end = start + 1; end < partner->count &&
                              node_of(matrices, partner->first + partner->stride * end) == node;)
            end++;
        add_flow(matrix, partner->kind, row->node, node, part_of(partner, start, end));
    }
    struct amount *own = cell_at(matrix, row->node / matrix->width, row->node / matrix->width);
    *own = less(*own, row->own);
}

/* Passes over the rows or columns that are unused, whose memory a small job never touches. */
static int next_used(const struct matrix *matrix, int at)
{
    return at < matrix->side && at >= matrix->highest / matrix->width ? matrix->side : at + 1;
}

/* Frees the matrix. What lies at `limit` or beyond is no part of the job. */
static void list_flows(struct matrix *matrix, bool is_collective, int limit, GArray *flows)
{
    int side = matrix->side, width = matrix->width;
    for (int row = 0; row <= side; row = next_used(matrix, row)) {
        for (int column = 0; column <= side; column = next_used(matrix, column)) {
            struct amount amount = *cell_at(matrix, row, column);
            if (amount.messages > 0 || amount.bytes > 0)
                PW_APPEND(flows, struct pw_job_flow, is_collective,
                          row < side && row * width < limit ? row * width : UNKNOWN,
                          column < side && column * width < limit ? column * width : UNKNOWN, width,
                          amount.messages, amount.bytes);
        }
    }
    g_free(matrix->cells);
}

void pw_matrices_finish(struct pw_matrices *matrices, struct pw_job *job)
{
    for (int is_collective = 0; is_collective < 2; is_collective++) {
        struct matrix by_node = create_matrix(is_collective);
        make_room(&by_node, matrices->node_count - 1);
        PW_EACH (const struct node_partner, row, matrices->node_partners)
            if ((row->partner.kind == PW_COLLECTIVE_TO) == is_collective)
                add_by_node(matrices, &by_node, row);
        list_flows(&by_node, is_collective, matrices->node_count, job->node_matrix);
        list_flows(&matrices->by_rank[is_collective], is_collective, job->rank_count,
                   job->rank_matrix);
    }
    g_array_unref(matrices->node_partners);
    g_array_unref(matrices->node_of_rank);
    g_free(matrices);
}
