#include "analysis/symbols/places.h"

enum { LEAST_PRECISE_SAMPLES = 20 };
static const double LEAST_PRECISE_SHARE = 0.25; /* of as many as the clock's */

bool pw_is_precise(const struct pw_job_function *function, int64_t precise_samples)
{
    return precise_samples >= LEAST_PRECISE_SAMPLES &&
           (double)precise_samples >= LEAST_PRECISE_SHARE * (double)function->samples;
}

static void follow_precise_samples(struct pw_job *job)
{
    g_autofree struct pw_job_place *sums = g_new0(struct pw_job_place, job->functions->len + 1);
    PW_EACH (const struct pw_job_place, place, job->places)
        pw_add_place_figures(&sums[place->function], place);
    PW_EACH (struct pw_job_place, place, job->places) {
        const struct pw_job_place *sum = &sums[place->function];
        if (!pw_is_precise(PW_ROW(struct pw_job_function, job->functions, place->function),
                           sum->precise_samples))
            continue;
        double share = (double)place->precise_samples / (double)sum->precise_samples;
        place->seconds = share * sum->seconds;
        place->joules = share * sum->joules;
    }
}

void pw_close_places(struct pw_function_index *index)
{
    follow_precise_samples(index->job);
    PW_EACH (const struct pw_job_place, place, index->job->places)
        if (place->line > 0 && (place->seconds > 0 || place->joules > 0))
            pw_add_line(index, &(struct pw_job_line){place->function, place->file, place->line,
                                                     place->seconds, place->joules, ""});
}
