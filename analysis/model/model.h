/* model.h - the watts of each user of one meter: fitted (see fit/fit.h) or set by a rule.
 *
 * A model gives proportions only. The measured energy is split by them: see split.h. */
#pragma once

#include "analysis/model/least_squares.h"
#include "analysis/model/usage.h"
#include "common/cpu_share.h"

#define PW_FITTED_MODEL "fitted"
#define PW_CPU_TIME_MODEL "cpu-time"
#define PW_ESTIMATE_MODEL "estimate"
#define PW_CPU_SHARE_MODEL "cpu-share" /* for a meter of the whole node */
#define PW_GPU_MODEL "gpu-use"

/* Rises whenever the same record would get other shares or bars. */
enum { PW_MODEL_VERSION = 5 };

#define PW_Z_95 1.96 /* standard deviations in half of a 95% interval */

enum { PW_REST_OF_PHASE = -1 }; /* in place of a function: those that have no watts of their own */

/* A function with watts of its own, in one phase over all ranks of the socket. */
struct pw_fitted_function {
    int group, function;
    int unknown;
    double brevity; /* from 0 to 1: how far it comes and goes between two samples */
};

/* Its part in the watts of one user. */
struct pw_function_watts {
    struct pw_fitted_function fitted;
    double share;       /* of the user's CPU time */
    double extra_watts; /* beyond those of its group; may be negative */
};

/* Without a fit, it has only the watts. */
struct pw_user_watts {
    double watts;                         /* of a busy CPU, on top of static power */
    guint first_summand, summand_count;   /* how its watts, and static ones, follow the unknowns */
    guint first_function, function_count; /* in the model's functions */
    /* Deviations in watts that the meter cannot show: one that all share, its phase's, its rank's.
     */
    struct pw_summand unseen[3];
    bool is_guessed; /* its phase is too small to have been fitted */
};

struct pw_model {
    const char *name;
    double static_watts; /* of one CPU, on average */
    double *warming;     /* for each bin, a factor for that; or NULL */
    struct pw_user_watts *users;
    double *other_factors; /* for each bin, a factor for the watts of other processes; or NULL */
    double static_residual_weight; /* see pw_match_factors */
    double least_error;            /* no bar is narrower than this share */

    /* A rule that is not fitted has no covariance, and none of the rest.
     *
     * The first unknowns are static. The unseen ones are numbered apart: each is 0, has a deviation
     * of 1, and is independent of all others. */
    int static_count, fitted_count, unseen_count;
    double *covariance;       /* of the fitted ones, if the noise is as the fit takes it to be */
    double *block_covariance; /* the same, from how far blocks of time disagree */
    GArray *summands;         /* struct pw_summand */
    GArray *functions;        /* struct pw_function_watts */
    double prior_watts;       /* the prior's deviation for a phase */

    int intervals;
    double share_at_limit; /* of the time */
    double curvature;      /* the share by which differences in power may be off, as a deviation */
    double explained;      /* the share of the power's variance, between intervals */
    double held_out_error; /* the share by which it misses intervals that it was not fitted to */
};

struct pw_model *pw_model_cpu_time(const struct pw_usage *usage);
/* A CPU that is not at work draws that share of one that is. */
struct pw_model *pw_model_cpu_share(const struct pw_usage *usage, double static_share);

/* Of a sum of fitted unknowns, by one of the model's covariances. */
double pw_model_variance(const struct pw_model *model, const double *covariance,
                         const struct pw_summand *summands, size_t count);

/* The joules that the model expects of that use by that user. */
static inline struct pw_energy_parts pw_model_predict(const struct pw_model *model, size_t user,
                                                      const double *use)
{
    return (struct pw_energy_parts){model->static_watts *
                                        (use[PW_RANK_CPU_S] + use[PW_RANK_HELD_S]),
                                    model->users[user].watts * use[PW_RANK_CPU_S]};
}

/* By which a user's watts in that bin differ from its mean. */
static inline double pw_model_factor(const struct pw_model *model, size_t user, size_t bin)
{
    return user == PW_OTHER_USER && model->other_factors ? model->other_factors[bin] : 1;
}

static inline struct pw_energy_parts pw_model_predict_bin(const struct pw_model *model, size_t user,
                                                          size_t bin, const double *use)
{
    struct pw_energy_parts joules = pw_model_predict(model, user, use);
    joules.dynamic_part *= pw_model_factor(model, user, bin);
    return joules;
}

void pw_model_destroy(struct pw_model *model);
