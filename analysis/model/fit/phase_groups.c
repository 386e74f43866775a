#include "analysis/model/fit/phase_groups.h"

#include "analysis/model/constants.h"
#include "analysis/model/fit/roles.h"
#include "common/hash.h"
#include "common/largest.h"

#include <math.h>

struct timed_rank {
    size_t place;
    double seconds;
};

/* The cut that leaves the most variance between the two parts; 0 if it is not a plain one. */
static size_t best_cut(const struct timed_rank *ranks, size_t count, double least_share)
{
    double n = (double)count, mean = 0, squares = 0, sum = 0, most = 0;
    size_t best = 0;
    for (size_t i = 0; i < count; i++)
        mean += ranks[i].seconds / n;
    for (size_t i = 0; i < count; i++) {
        squares += pow(ranks[i].seconds - mean, 2);
        double between = i ? sum * sum * n / ((double)i * (n - (double)i)) : 0;
        sum += ranks[i].seconds - mean;
        best = between > most ? i : best;
        most = fmax(between, most);
    }
    double by_chance = pow(GROUP_SIGMAS, 2) * (squares - most) / (n - 2);
    bool is_plain = most > by_chance + n * pow(LEAST_GROUP_DIFFERENCE * mean / 2, 2);
    return is_plain && most >= least_share * squares ? best : 0;
}

static int by_seconds(const void *left, const void *right)
{
    const struct timed_rank *a = left, *b = right;
    return (a->seconds > b->seconds) - (a->seconds < b->seconds);
}

static int by_place(const void *left, const void *right)
{
    const struct timed_rank *a = left, *b = right;
    return (a->place > b->place) - (a->place < b->place);
}

/* Parts of a coupled code are mostly runs of ranks, which even a small difference gives away. Parts
 * that are dealt out by turns show only as a gap among the times. Returns the next free number. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_GROUP_CUTS */
static int cut_up(struct timed_rank *ranks, size_t count, int cuts, int number, int *group_of_rank)
{
    size_t cut = 0;
    if (cuts > 0 && count > MOST_LONE_RANKS) {
        qsort(ranks, count, sizeof *ranks, by_seconds);
        cut = best_cut(ranks, count, LEAST_SORTED_SHARE);
        if (!cut) {
            qsort(ranks, count, sizeof *ranks, by_place);
            cut = best_cut(ranks, count, 0);
        }
    }
    if (cut)
        return cut_up(ranks + cut, count - cut, cuts - 1,
                      cut_up(ranks, cut, cuts - 1, number, group_of_rank), group_of_rank);
    for (size_t i = 0; i < count; i++)
        group_of_rank[ranks[i].place] = number;
    return number + 1;
}

int pw_group_ranks(const double *seconds, size_t count, int *group_of_rank)
{
    g_autofree struct timed_rank *ranks = g_new(struct timed_rank, count + 1);
    for (size_t i = 0; i < count; i++) {
        ranks[i] = (struct timed_rank){i, seconds[i]};
        group_of_rank[i] = (int)i;
    }
    return count <= MOST_LONE_RANKS ? (int)count
                                    : cut_up(ranks, count, MAX_GROUP_CUTS, 0, group_of_rank);
}

/* Returns the next free number. */
static int add_rank_groups(struct pw_phase_groups *groups, const struct pw_usage *usage,
                           const GArray *users, int first)
{
    g_autofree double *seconds = g_new(double, users->len);
    g_autofree int *numbers = g_new0(int, users->len);
    for (guint i = 0; i < users->len; i++)
        seconds[i] = pw_user_at(usage, (size_t)*PW_ROW(int, users, i))->recorded->seconds;
    int count = pw_group_ranks(seconds, users->len, numbers);
    for (guint i = 0; count > 1 && i < users->len; i++)
        groups->rank_group_of_user[*PW_ROW(int, users, i)] = first + numbers[i];
    return first + count;
}

static void *pair(int rank_index, int key)
{
    return GSIZE_TO_POINTER((gsize)(guint)rank_index << 32 | (guint)key);
}

static guint hash_pair(const void *pair)
{
    return (guint)pw_hash_number(GPOINTER_TO_SIZE(pair));
}

/* The table holds both users and groups, which have an index below 0 for each role. Each is stored
 * plus 1. */
static int find(const struct pw_phase_groups *groups, int rank_index, int key)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(groups->by_key, pair(rank_index, key))) - 1;
}

int pw_find_group(const struct pw_phase_groups *groups, int key)
{
    return find(groups, PW_ALL_LOCAL_RANKS, key);
}

int pw_find_user(const struct pw_phase_groups *groups, int rank_index, int key)
{
    if (rank_index < 0)
        return -1;
    return rank_index < groups->rank_count && key >= 0 && key < groups->key_count
               ? groups->user_table[rank_index * groups->key_count + key] - 1
               : find(groups, rank_index, key);
}

/* Each time of each interval is looked up, and keys are mostly small. */
static void tabulate_users(struct pw_phase_groups *groups, const struct pw_usage *usage)
{
    enum { MOST_CELLS = 1 << 20 };
    groups->rank_count = usage->rank_count;
    int most_keys = MOST_CELLS / MAX(usage->rank_count, 1);
    PW_EACH (const struct pw_user, user, usage->users)
        if (user->recorded && user->recorded->key < most_keys)
            groups->key_count = MAX(groups->key_count, user->recorded->key + 1);
    groups->user_table = g_new0(int, (size_t)groups->rank_count *(size_t)groups->key_count + 1);
    for (int index = 0; index < (int)usage->users->len; index++) {
        const struct pw_user *user = pw_user_at(usage, (size_t)index);
        if (user->recorded && user->rank_index >= 0 && user->rank_index < groups->rank_count &&
            user->recorded->key >= 0 && user->recorded->key < groups->key_count)
            groups->user_table[user->rank_index * groups->key_count + user->recorded->key] =
                index + 1;
    }
}

static void add_user(struct pw_phase_groups *groups, const struct pw_usage *usage, int index,
                     const GPtrArray *roles)
{
    const struct pw_user *user = pw_user_at(usage, (size_t)index);
    int owner = PW_ALL_LOCAL_RANKS - (roles ? pw_role_at(roles, user->rank_index, user->phase) : 0);
    int key = user->recorded->key, number = find(groups, owner, key);
    if (number < 0) {
        number = (int)groups->list->len;
        PW_APPEND(groups->list, struct pw_phase_group, PW_ARRAY_OF(int));
        g_hash_table_insert(groups->by_key, pair(owner, key), GINT_TO_POINTER(number + 1));
    }
    g_hash_table_insert(groups->by_key, pair(user->rank_index, key), GINT_TO_POINTER(index + 1));
    struct pw_phase_group *group = pw_group_at(groups, number);
    PW_APPEND(group->users, int, index);
    group->cpu_seconds += pw_total_use(usage, (size_t)index)[PW_RANK_CPU_S];
    group->seconds += user->recorded->seconds;
    group->calls += (double)user->recorded->calls;
    groups->of_user[index] = number;
}

static int by_rank(const void *left, const void *right, void *usage)
{
    int a = pw_rank_of_user(usage, (size_t) * (const int *)left)->rank;
    int b = pw_rank_of_user(usage, (size_t) * (const int *)right)->rank;
    return (a > b) - (a < b);
}

void pw_phase_groups_init(struct pw_phase_groups *groups, const struct pw_usage *usage)
{
    guint count = usage->users->len;
    *groups = (struct pw_phase_groups){PW_ARRAY_OF(struct pw_phase_group), g_new(int, count),
                                       g_new(int, count), g_hash_table_new(hash_pair, NULL)};
    g_autoptr(GPtrArray) roles = usage->record ? pw_find_roles(usage->record) : NULL;
    for (guint user = 0; user < count; user++) {
        groups->of_user[user] = groups->rank_group_of_user[user] = -1;
        if (pw_user_at(usage, user)->recorded)
            add_user(groups, usage, (int)user, roles);
    }
    tabulate_users(groups, usage);
    g_autofree double *sizes = g_new(double, groups->list->len + 1);
    double total = 0;
    for (int i = 0; i < (int)groups->list->len; i++)
        total += sizes[i] = pw_group_at(groups, i)->cpu_seconds;
    g_autoptr(GArray) largest = pw_largest(sizes, groups->list->len, MAX_PHASES, 0);
    int rank_groups = 0;
    PW_EACH (const int, index, largest) {
        struct pw_phase_group *group = pw_group_at(groups, *index);
        bool is_mpi = *pw_user_at(usage, (size_t)*PW_ROW(int, group->users, 0))->recorded->call;
        group->is_fitted = true;
        if (is_mpi || !usage->record || group->cpu_seconds <= LEAST_GROUPED_SHARE * total)
            continue;
        g_array_sort_with_data(group->users, by_rank, (void *)usage);
        rank_groups = add_rank_groups(groups, usage, group->users, rank_groups);
    }
}

void pw_phase_groups_clear(struct pw_phase_groups *groups)
{
    PW_EACH (struct pw_phase_group, group, groups->list)
        g_array_unref(group->users);
    g_array_unref(groups->list);
    g_free(groups->of_user);
    g_free(groups->rank_group_of_user);
    g_hash_table_unref(groups->by_key);
    g_free(groups->user_table);
}
