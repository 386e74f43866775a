/* findings.h - what a user could change to save energy, with the evidence for it. */
#pragma once

#include "analysis/findings/rule.h"

/* All rules. Of two findings with equal joules, that of the earlier rule comes first. */
#define PW_RULES                                                                                  \
    pw_find_late_ranks, pw_find_imbalance, pw_find_mpi_wait, pw_find_small_messages,              \
        pw_find_start_up, pw_find_shared_cpus, pw_find_idle_cores, pw_find_idle_gpus,             \
        pw_find_hungry_nodes, pw_find_power_limit, pw_find_overheating, pw_find_thread_imbalance, \
        pw_find_starved_gpus, pw_find_memory_bound, pw_find_cheaper_clocks

pw_rule PW_RULES;

/* By falling joules. Several may concern the same joules. The caller frees the array. */
GArray *pw_find_all(const struct pw_job *job);

/* The same with those that another one covers, for programs that look for a kind. */
GArray *pw_find_with_twins(const struct pw_job *job);

/* Sets covered_by, where findings that name a line explain `imbalance` or `mpi-wait`. */
void pw_cover_twins(GArray *findings);
