/* code.h - a node's samples, by function. Functions are rows of the node's result. */
#pragma once

#include "analysis/symbols/function_index.h"
#include "analysis/symbols/symbols.h"

/* One function, in one phase of one rank. */
struct pw_function_use {
    int phase, function;
    int64_t samples;

    /* Its share of what the phase's busy CPUs drew, from the splits so far. */
    double joules, watts_error_joules;
    bool fitted;
};

struct pw_phase_code {
    struct pw_function_use *uses; /* in order of function */
    size_t use_count;
    int64_t samples;
    double cpu_seconds, held_seconds, busy_joules, held_joules; /* from the splits so far */
};

struct pw_rank_code {
    const struct pw_rank *rank;
    GHashTable *place_rows; /* by address; plus 1 */
    GArray *uses;
    struct pw_phase_code *phases;
};

struct pw_code {
    struct pw_function_index function_index;
    struct pw_symbols *symbols;
    const GArray *events; /* the node's */
    GPtrArray *ranks;     /* by rank index; NULL for those that were not sampled */
};

/* NULL without symbols, or if no rank was sampled. */
struct pw_code *pw_code_create(const struct pw_record *record, struct pw_symbols *symbols,
                               struct pw_job *node_job);
void pw_code_destroy(struct pw_code *code);

/* NULL if there is none. */
struct pw_rank_code *pw_code_of_rank(const struct pw_code *code, int rank_index);
struct pw_phase_code *pw_code_of_phase(const struct pw_code *code, int rank_index, int phase);

/* The places of an address that is in the rank's tables, the outermost first. */
struct pw_job_place *pw_places_at(const struct pw_code *code, const struct pw_rank_code *own,
                                  int32_t address, guint *count);

/* The function that stands for a caller which is only a mark; else NULL. */
const char *pw_mark_name(int32_t address);

/* NULL if the rank's tables do not have that function in that phase. */
struct pw_function_use *pw_use_at(const struct pw_code *code, const struct pw_rank_code *own,
                                  int phase, int32_t address);
