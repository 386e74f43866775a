/* The data of web/functions.js: the largest functions, their source, the tree of calls, threads. */
#include "analysis/largest.h"
#include "analysis/report/figures.h"
#include "analysis/report/html/charts.h"
#include "analysis/report/json/functions.h"
#include "analysis/report/json/value.h"
#include "analysis/report/wording.h"

enum { MOST_FUNCTIONS = 500, MOST_FRAMES = 4000, MOST_THREADS = 1000 };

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

/* Each is [parent, phase, function, module, kind, joules], with all that it calls. A frame is at
 * least as large as those under it, so it comes before them. */
static json_t *page_frames(const struct pw_job *job)
{
    const struct pw_job_frame *frames = (const void *)job->frames->data;
    g_autofree double *joules = g_new0(double, job->frames->len + 1);
    g_autofree int *numbers = g_new0(int, job->frames->len + 1); /* by row plus 1; plus 1 */
    for (guint i = job->frames->len; i-- > 0;) {
        joules[i] += frames[i].joules;
        if (frames[i].parent >= 0)
            joules[frames[i].parent] += joules[i];
    }
    g_autoptr(GArray) order = pw_largest(joules, job->frames->len, MOST_FRAMES, 0);
    json_t *list = json_array();
    PW_EACH (const int, row, order) {
        const struct pw_job_frame *frame = &frames[*row];
        const struct pw_job_function *function =
            PW_ROW(struct pw_job_function, job->functions, frame->function);
        const struct pw_job_phase *phase = PW_ROW(struct pw_job_phase, job->phases, frame->phase);
        json_array_append_new(
            list,
            json_pack("[i o o s s o]", numbers[frame->parent + 1] - 1,
                      frame->parent < 0 ? json_string(pw_phase_name(job, phase)) : json_null(),
                      json_string(function->name), function->module, function->kind,
                      pw_json_number(joules[*row])));
        numbers[*row + 1] = (int)json_array_size(list);
    }
    return list;
}

json_t *pw_flame_chart(const struct pw_job *job)
{
    json_t *data = pw_json_sampling(job);
    if (!data)
        return NULL;
    g_autoptr(GArray) largest =
        pw_largest_rows(job->threads, offsetof(struct pw_job_thread, joules), MOST_THREADS);
    json_t *threads = json_array();
    PW_EACH (const int, row, largest)
        json_array_append_new(threads,
                              pw_thread_json(PW_ROW(struct pw_job_thread, job->threads, *row)));
    pw_json_set_number(data, "joules", job->rank_joules);
    pw_json_set_number(data, "job_joules", job->joules);
    pw_json_set(data, "functions", page_functions(job));
    pw_json_set(data, "frames", page_frames(job));
    pw_json_set(data, "threads", threads);
    pw_json_set(data, "thread_count", json_integer(job->threads->len));
    return data;
}
