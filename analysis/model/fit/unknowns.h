/* unknowns.h - the unknowns that the terms have in one fit, and which of them each user draws. */
#pragma once

#include "analysis/model/fit/traits.h"
#include "analysis/model/least_squares.h"

/* The watts of a busy CPU, as a sum of unknowns, without the terms of the state. */
struct pw_effects {
    guint first_summand, summand_count;
    double busy_cpus; /* while it runs */
    bool may_block;   /* since that is no whole number */
};

struct pw_unknowns {
    const struct pw_usage *usage;
    struct pw_phase_groups groups;
    struct pw_user_traits traits;
    int *measured;                 /* by event: the unknown that goes by its counts, or 0 */
    GPtrArray *terms;              /* by unknown */
    int static_count, state_count; /* the first ones; the second count includes the first */

    /* Those of each user. For time whose rank is not known, the mean of each group follows, and
     * then the mean of all. */
    GArray *effects, *summands;
};

void pw_unknowns_init(struct pw_unknowns *unknowns, const struct pw_usage *usage,
                      enum pw_meter_kind kind);
void pw_unknowns_clear(struct pw_unknowns *unknowns);

/* Returns its number. */
int pw_add_unknown(struct pw_unknowns *unknowns, const struct pw_term *term);

/* The row of effects for a phase's time in an interval. */
int pw_effects_of_time(const struct pw_unknowns *unknowns, const struct pw_time *time);

/* Adds a row of effects, times that many CPU seconds. */
static inline void pw_add_effects(const struct pw_unknowns *unknowns, int row, double seconds,
                                  struct pw_sum *sum)
{
    const struct pw_effects *effects = PW_ROW(struct pw_effects, unknowns->effects, row);
    pw_sum_add_all(sum, unknowns->summands, effects->first_summand, effects->summand_count,
                   seconds);
}

static inline const struct pw_summand *pw_effects_at(const struct pw_unknowns *unknowns, size_t row,
                                                     size_t *count)
{
    const struct pw_effects *effects = PW_ROW(struct pw_effects, unknowns->effects, row);
    *count = effects->summand_count;
    return PW_ROW(struct pw_summand, unknowns->summands, effects->first_summand);
}

static inline const struct pw_term *pw_term_of(const struct pw_unknowns *unknowns, int unknown)
{
    return unknowns->terms->pdata[unknown];
}
