/* prediction.h - time and energy over clocks and power caps, and the setting to choose. */
#pragma once

#include "analysis/roofline/scaling.h"

#define PW_DEFAULT_SLOWDOWN_PERCENT 5.0

enum pw_device { PW_CPU, PW_GPU, PW_DEVICES };
extern const char *const pw_device_names[PW_DEVICES]; /* "cpu" and "gpu" */

enum pw_advice {
    PW_NO_ADVICE,
    PW_SLOW_DOWN, /* a slower setting saves energy within the time allowed */
    PW_TOO_SLOW,  /* one would, but only with more time */
    PW_RACE,      /* the fastest takes the least */
};

struct pw_prediction {
    enum pw_device device;
    bool is_fitted; /* to a sweep, and not predicted from one run */
    double slowdown_percent;
    struct pw_setting present; /* what the others are set against */
    GArray *clocks, *caps;     /* struct pw_setting, the highest first; both may be empty */
    const char *missing;       /* for a prediction of both time and energy; or NULL */
    double waiting_joules;     /* what a lower clock in MPI calls alone could save; or NaN */

    /* From pw_choose_setting. The last is the best of all, however slow. Each may be NULL. */
    enum pw_advice advice;
    const struct pw_setting *best, *best_cap, *cheapest;
    bool needs_sweep; /* a clock too low for one run to vouch for looks better than the best */
};

/* NULL if the job has no such device. */
struct pw_prediction *pw_predict(const struct pw_job *job, enum pw_device device);

/* For whoever fills in the settings, and then has them judged. */
struct pw_prediction *pw_prediction_create(enum pw_device device, double slowdown_percent);
void pw_choose_setting(struct pw_prediction *prediction);

void pw_prediction_destroy(struct pw_prediction *prediction);
typedef struct pw_prediction pw_prediction;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pw_prediction, pw_prediction_destroy)

static inline bool pw_is_best(const struct pw_prediction *prediction,
                              const struct pw_setting *setting)
{
    return setting == prediction->best || setting == prediction->best_cap;
}

/* These give interned text. */

/* "lower", "too-slow", "race" or NULL. */
const char *pw_advice_name(enum pw_advice advice);

/* "1.80 GHz", "a cap of 180 W" or "80% of the clock". */
const char *pw_setting_text(const struct pw_setting *setting);

/* "--cpu-freq=1800000". NULL for a cap, which Slurm cannot set, and for an unknown clock. */
const char *pw_slurm_option(const struct pw_prediction *prediction,
                            const struct pw_setting *setting);

/* "1.80 GHz would save 12% +- 3 points of the energy, for 4% +- 2 points more time" */
const char *pw_saving_text(const struct pw_prediction *prediction,
                           const struct pw_setting *setting);

/* For a prediction that needs a sweep. */
#define PW_SWEEP_HINT "a lower clock may save more, which a sweep for pwrwrap-compare would show"

/* The advice in a sentence, or what is missing. */
const char *pw_advice_text(const struct pw_prediction *prediction);
