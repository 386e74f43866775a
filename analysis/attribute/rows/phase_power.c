#include "analysis/attribute/rows/phase_power.h"

#include "common/clock.h"
#include "common/largest.h"

enum { MOST_PHASES = 32, MOST_CURVES = PW_FIRST_RANK_USER + MOST_PHASES, NO_CURVE = -1 };

struct curves {
    int count, phases[MOST_CURVES]; /* as in pw_job_phase_power */
    int *of_user;
};

/* -1 for a user that is no phase. */
static int job_phase_of(const struct pw_rank_rows *rows, const struct pw_usage *usage, guint index)
{
    const struct pw_user *user = pw_user_at(usage, index);
    return user->phase >= 0 ? rows[user->rank_index].job_phases[user->phase] : -1;
}

static struct curves choose_curves(const struct pw_job *job, const struct pw_rank_rows *rows,
                                   const struct pw_split *split)
{
    const struct pw_usage *usage = split->usage;
    struct curves curves = {
        PW_FIRST_RANK_USER,
        {[PW_IDLE_USER] = PW_IDLE_PHASE, [PW_OTHER_USER] = PW_OTHERS_PHASE},
        g_new(int, usage->users->len),
    };
    g_autofree double *joules = g_new0(double, job->phases->len + 1);
    for (guint user = PW_FIRST_RANK_USER; user < usage->users->len; user++)
        if (job_phase_of(rows, usage, user) >= 0)
            joules[job_phase_of(rows, usage, user)] += split->joules[user];
    g_autoptr(GArray) largest = pw_largest(joules, job->phases->len, MOST_PHASES, 0);
    g_autofree int *curve_of_phase = g_new0(int, job->phases->len + 1); /* [phase + 1] */
    PW_EACH (const int, phase, largest) {
        curve_of_phase[*phase + 1] = curves.count;
        curves.phases[curves.count++] = *phase;
    }
    for (guint user = 0; user < usage->users->len; user++) {
        int curve = curve_of_phase[job_phase_of(rows, usage, user) + 1];
        curves.of_user[user] = user < PW_FIRST_RANK_USER ? (int)user : curve ? curve : NO_CURVE;
    }
    return curves;
}

static void add_bin(struct pw_job *job, const struct curves *curves, const struct pw_split *split,
                    size_t bin)
{
    const struct pw_usage *usage = split->usage;
    const double *use = PW_ROW(double, usage->bin_use[bin], 0);
    double joules[MOST_CURVES] = {0};
    PW_EACH (const int, user, usage->bin_users[bin]) {
        if (curves->of_user[*user] != NO_CURVE)
            joules[curves->of_user[*user]] +=
                pw_scaled_joules(pw_model_predict_bin(split->model, (size_t)*user, bin, use),
                                 split->bin_factors[bin]);
        use += usage->width;
    }
    struct pw_row row = pw_series_row(&usage->bins, bin);
    for (int curve = 0; curve < curves->count; curve++)
        if (joules[curve] > 0)
            PW_APPEND(job->phase_power, struct pw_job_phase_power, curves->phases[curve],
                      pw_seconds(row.start_ns), pw_row_seconds(&row), joules[curve]);
}

void pw_add_phase_power(struct pw_job *job, const struct pw_rank_rows *rows,
                        const struct pw_split *split)
{
    struct curves curves = choose_curves(job, rows, split);
    for (size_t bin = 0; bin < split->usage->bins.spans->len; bin++)
        add_bin(job, &curves, split, bin);
    g_free(curves.of_user);
}
