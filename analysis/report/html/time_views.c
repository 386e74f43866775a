/* The data of power.js and iterations.js. */
#include "analysis/figures/figures.h"
#include "analysis/report/html/columns.h"
#include "analysis/report/html/views.h"
#include "format/schema/numbering.h"

enum { MOST_STRETCHES = 2048, MOST_KINDS = 7, MOST_LOOP_STRETCHES = 256 };
enum { MOST_CURVES = 26, CURVE_BYTES = 4 };

static json_t *numbers_json(const double *values, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, pw_json_number(values[i]));
    return list;
}

/* {starts, seconds, kinds: [{kind, joules}]}, with a value for each stretch in every list. */
static json_t *power_json(const GArray *power)
{
    g_autoptr(GArray) total = pw_total_power(power);
    g_autoptr(GHashTable) numbering = pw_numbering_create();
    size_t joined = total->len / (MOST_STRETCHES + 1) + 1,
           count = (total->len + joined - 1) / joined;
    g_autofree double *starts = g_new0(double, (MOST_KINDS + 2) * count + 1);
    double *seconds = starts + count, *joules = seconds + count;
    for (size_t i = total->len; i-- > 0;) {
        starts[i / joined] = PW_ROW(struct pw_job_power, total, i)->start_seconds;
        seconds[i / joined] += PW_ROW(struct pw_job_power, total, i)->seconds;
    }
    const char *names[MOST_KINDS] = {0};
    size_t at = 0;
    PW_EACH (const struct pw_job_power, row, power) {
        int kind = MIN(pw_number_of(numbering, 0, g_intern_string(row->kind)), MOST_KINDS - 1);
        at += at + 1 < total->len &&
              row->start_seconds != PW_ROW(struct pw_job_power, total, at)->start_seconds;
        names[kind] = kind < MOST_KINDS - 1 ? row->kind : "more";
        joules[kind * count + at / joined] += row->joules;
    }
    json_t *kinds = json_array();
    for (size_t kind = 0; kind < MOST_KINDS && names[kind]; kind++)
        json_array_append_new(kinds, json_pack("{ss so}", "kind", names[kind], "joules",
                                               numbers_json(joules + kind * count, count)));
    return json_pack("{so so so}", "starts", numbers_json(starts, count), "seconds",
                     numbers_json(seconds, count), "kinds", kinds);
}

static json_t *curve_json(const int *places, int phase, const double *joules, size_t count)
{
    json_t *name = phase >= 0 ? json_integer(places[phase])
                              : json_string(phase == PW_IDLE_PHASE ? "idle" : "other");
    return json_pack("{so so}", "phase", name, "joules",
                     pw_number_column(joules, count, CURVE_BYTES));
}

/* Each is {phase, joules}: a place in data.phases, "idle" or "other", and a column with a value for
 * each of `starts`. */
static json_t *phase_curves_json(const struct pw_job *job, const json_t *starts)
{
    size_t count = json_array_size(starts), at = 0;
    g_autofree int *places = pw_places_of_phases(job);
    g_autofree double *joules = g_new0(double, MOST_CURVES *count + 1);
    g_autoptr(GHashTable) numbering = pw_numbering_create();
    int phases[MOST_CURVES], curve_count = 0;
    PW_EACH (const struct pw_job_phase_power, row, job->phase_power) {
        if (count == 0 || (row->phase >= 0 && places[row->phase] < 0))
            continue;
        while (at + 1 < count &&
               json_number_value(json_array_get(starts, at + 1)) <= row->start_seconds)
            at++;
        int curve = pw_number_of(numbering, row->phase, "");
        if (curve >= MOST_CURVES)
            continue;
        curve_count = MAX(curve_count, curve + 1);
        phases[curve] = row->phase;
        joules[curve * count + at] += row->joules;
    }
    json_t *list = json_array();
    for (int curve = 0; curve < curve_count; curve++)
        json_array_append_new(list,
                              curve_json(places, phases[curve], joules + curve * count, count));
    return list;
}

void pw_power_view(json_t *data, const struct pw_job *job,
                   const struct pw_request *request G_GNUC_UNUSED)
{
    json_t *power = pw_page_shortened(power_json(job->power));
    pw_json_set(power, "phases", phase_curves_json(job, json_object_get(power, "starts")));
    pw_json_set(data, "power", power);
}

/* Ranks may divide their loops differently, so each is read at this fraction of its own. */
static double joules_per_iteration_at(const struct pw_job *job, double fraction)
{
    double joules = 0;
    PW_EACH (const struct pw_job_rank, rank, job->ranks) {
        int at = rank->stretch_count - 1;
        while (at > 0 &&
               (double)PW_ROW(struct pw_job_stretch, job->stretches, rank->first_stretch + at)
                       ->first_iteration > fraction * (double)rank->iterations)
            at--;
        joules += at < 0 ? rank->joules_per_iteration
                         : PW_ROW(struct pw_job_stretch, job->stretches, rank->first_stretch + at)
                               ->joules_per_iteration;
    }
    return joules;
}

/* The stretches of a rank are equally long, and the loop may go on a little after the last. */
static json_t *stretches_json(const struct pw_job *job, const struct pw_job_rank *rank)
{
    json_t *list = json_array();
    if (rank->stretch_count < 2)
        return list;
    const struct pw_job_stretch *stretches =
        PW_ROW(struct pw_job_stretch, job->stretches, rank->first_stretch);
    double length = (double)stretches[1].first_iteration - (double)stretches[0].first_iteration;
    for (int i = 0; i < MIN(rank->stretch_count, MOST_LOOP_STRETCHES); i++) {
        double first = (double)stretches[i].first_iteration;
        double joules =
            joules_per_iteration_at(job, (first + length / 2) / (double)rank->iterations);
        json_array_append_new(list, json_pack("{so so so}", "first", pw_json_number(first), "end",
                                              pw_json_number(first + length), "joules",
                                              pw_json_number(joules)));
    }
    return list;
}

void pw_loop_view(json_t *data, const struct pw_job *job,
                  const struct pw_request *request G_GNUC_UNUSED)
{
    struct pw_loop_total sum = pw_loop_total_of(job->ranks);
    const struct pw_job_rank *longest = NULL;
    PW_EACH (const struct pw_job_rank, rank, job->ranks)
        longest = !longest && rank->iterations == sum.iterations ? rank : longest;
    if (sum.rank_count == 0 || !longest)
        return;
    json_t *loop = json_pack("{si sI sb so}", "ranks", sum.rank_count, "iterations",
                             (json_int_t)sum.iterations, "exact", longest->iterations_exact,
                             "stretches", stretches_json(job, longest));
    pw_json_set_number(loop, "joules_per_iteration", sum.joules_per_iteration);
    pw_json_set_number(loop, "drift", sum.drift);
    pw_json_set_number(loop, "setup_joules", sum.setup_joules);
    pw_json_set_number(loop, "loop_joules", sum.loop_joules);
    pw_json_set_number(loop, "teardown_joules", sum.teardown_joules);
    pw_json_set(data, "loop", loop);
}
