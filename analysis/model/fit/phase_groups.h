/* phase_groups.h - each phase over all ranks of a socket, and the groups of ranks within it.
 * A phase in which the ranks have several roles counts as one for each. */
#pragma once

#include "analysis/model/usage.h"

struct pw_phase_group {
    GArray *users; /* int, in order of rank */
    double cpu_seconds, seconds, calls;
    bool is_fitted; /* large enough to have an unknown of its own */
};

struct pw_phase_groups {
    GArray *list;
    int *of_user;            /* -1 unless it is a phase */
    int *rank_group_of_user; /* numbered over all phases; -1 if its phase's ranks are alike */
    GHashTable *by_key;
    /* The users again, by rank index and then key, for keys below key_count. */
    int *user_table, rank_count, key_count;
};

void pw_phase_groups_init(struct pw_phase_groups *groups, const struct pw_usage *usage);
void pw_phase_groups_clear(struct pw_phase_groups *groups);

/* By a phase's key, for the first role; -1 if there is none. */
int pw_find_group(const struct pw_phase_groups *groups, int key);
int pw_find_user(const struct pw_phase_groups *groups, int rank_index, int key);

/* Ranks that take plainly different times in a phase may do different work there. Given those in
 * order of rank, this numbers each rank's group from 0, and returns how many there are. */
int pw_group_ranks(const double *seconds, size_t count, int *group_of_rank);

static inline struct pw_phase_group *pw_group_at(const struct pw_phase_groups *groups, int group)
{
    return PW_ROW(struct pw_phase_group, groups->list, group);
}
