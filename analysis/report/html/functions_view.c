/* The data of functions.js and flames.js: the largest functions, source, calls and threads. */
#include "analysis/figures/figures.h"
#include "analysis/figures/wording.h"
#include "analysis/report/html/by_rank.h"
#include "analysis/report/html/views.h"
#include "analysis/report/json/functions.h"
#include "analysis/symbols/function_totals.h"
#include "common/largest.h"
#include "format/schema/numbering.h"

enum { MOST_FUNCTIONS = 500, MOST_FRAMES = 4000, MOST_NAMES = 1500, MOST_THREADS = 1000 };
enum { MOST_SHARES = 2000 };

static json_t *page_functions(const struct pw_job *job)
{
    g_autofree json_t **objects = g_new0(json_t *, job->functions->len + 1);
    json_t *list = pw_list_functions(job, MOST_FUNCTIONS, objects);
    PW_EACH (const struct pw_job_line, line, job->lines) {
        if (!objects[line->function] || !line->listed)
            continue;
        json_array_append_new(
            json_object_get(objects[line->function], "lines"),
            json_pack("[i o s]", line->line, pw_json_number(line->joules), line->text));
        pw_json_set(objects[line->function], "outdated", json_boolean(line->outdated));
    }
    return list;
}

/* Of each frame, with all that it calls. The caller frees them. */
static double *inclusive_joules(const GArray *frames)
{
    double *joules = g_new0(double, frames->len + 1);
    for (guint i = frames->len; i-- > 0;) {
        const struct pw_job_frame *frame = PW_ROW(struct pw_job_frame, frames, i);
        joules[i] += frame->joules;
        if (frame->parent >= 0)
            joules[frame->parent] += joules[i];
    }
    return joules;
}

/* Names are long and recur, so frames refer to a list of them. */
struct names {
    json_t *list;
    GHashTable *numbering;
};

static int number_of(struct names *names, const char *name)
{
    int number = pw_number_of(names->numbering, 0, g_intern_string(name));
    if (number == (int)json_array_size(names->list))
        json_array_append_new(names->list, json_string(name));
    return number;
}

/* [parent, phase, function, module, kind, joules]. Only a frame with no parent has a phase. */
static json_t *frame_json(const struct pw_job *job, const struct pw_job_frame *frame, int parent,
                          double joules, struct names *names)
{
    const struct pw_job_function *function =
        PW_ROW(struct pw_job_function, job->functions, frame->function);
    const struct pw_job_phase *phase = PW_ROW(struct pw_job_phase, job->phases, frame->phase);
    int phase_name = parent < 0 ? number_of(names, pw_phase_name(job->regions, phase)) : -1;
    int name = number_of(names, function->name), module = number_of(names, function->module);
    return json_pack("[i i i i i o]", parent, phase_name, name, module,
                     number_of(names, function->kind), pw_json_number(joules));
}

/* A frame is at least as large as those under it, so it comes before them. */
static void set_frames(json_t *data, const struct pw_job *job)
{
    g_autofree double *joules = inclusive_joules(job->frames);
    g_autofree int *numbers =
        g_new0(int, job->frames->len + 1); /* [row + 1] is its place in the list + 1 */
    g_autoptr(GArray) order = pw_largest(joules, job->frames->len, MOST_FRAMES, 0);
    g_autoptr(GHashTable) numbering = pw_numbering_create();
    struct names names = {json_array(), numbering};
    json_t *list = json_array();
    for (guint i = 0; i < order->len && json_array_size(names.list) < MOST_NAMES; i++) {
        int row = *PW_ROW(int, order, i);
        const struct pw_job_frame *frame = PW_ROW(struct pw_job_frame, job->frames, row);
        json_array_append_new(
            list, frame_json(job, frame, numbers[frame->parent + 1] - 1, joules[row], &names));
        numbers[row + 1] = (int)json_array_size(list);
    }
    pw_json_set(data, "frames", list);
    pw_json_set(data, "names", names.list);
}

/* For each of the job's functions, its place in the page's list, or -1. The caller frees them. */
static int *places_of_functions(const struct pw_job *job, const GArray *order)
{
    int *places = g_new(int, job->functions->len + 1);
    for (guint row = 0; row < job->functions->len; row++)
        places[row] = -1;
    for (guint i = 0; i < MIN(order->len, MOST_FUNCTIONS); i++)
        places[*PW_ROW(int, order, i)] = (int)i;
    return places;
}

/* Each is [function, phase, seconds, joules]. */
static json_t *shares_json(const struct pw_job *job, const int *places)
{
    g_autofree int *phases = pw_places_of_phases(job);
    g_autoptr(GArray) shares =
        pw_top_rows(job->phase_functions, PW_JOULES_OF(pw_job_share), MOST_SHARES);
    json_t *list = json_array();
    PW_EACH (const struct pw_job_share, share, shares)
        if (places[share->function] >= 0 && phases[share->phase] >= 0)
            json_array_append_new(
                list, json_pack("[i i o o]", places[share->function], phases[share->phase],
                                pw_json_number(share->seconds), pw_json_number(share->joules)));
    return list;
}

static void set_by_rank(json_t *data, const struct pw_job *job, const int *places, guint count)
{
    static const char *const figures[] = {"joules", "seconds", NULL};
    struct pw_by_rank *table = pw_by_rank_create(job, count, figures);
    PW_EACH (const struct pw_job_share, own, job->rank_functions)
        pw_by_rank_add(table, own->rank, places[own->function],
                       (const double[]){own->joules, own->seconds});
    pw_by_rank_finish(table, data, "function");
}

void pw_functions_view(json_t *data, const struct pw_job *job,
                       const struct pw_request *request G_GNUC_UNUSED)
{
    json_t *source = pw_json_sampling(job);
    if (!source)
        return;
    g_autoptr(GArray) order = pw_functions_by_energy(job);
    g_autofree int *places = places_of_functions(job, order);
    g_autoptr(GArray) threads =
        pw_extreme_rows(job->threads, PW_JOULES_OF(pw_job_thread), MOST_THREADS, 0);
    pw_json_set_number(source, "joules", job->rank_joules);
    pw_json_set(source, "functions", page_functions(job));
    pw_json_set(source, "function_count", json_integer(order->len));
    pw_json_set(source, "shares", shares_json(job, places));
    set_frames(source, job);
    pw_json_set(source, "threads", pw_rows_json(threads, MOST_THREADS, pw_thread_json));
    pw_json_set(source, "thread_count", json_integer(job->threads->len));
    pw_json_set(data, "source", pw_page_shortened(source));
    set_by_rank(data, job, places, MIN(order->len, MOST_FUNCTIONS));
}
