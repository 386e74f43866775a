/* The data of phases.js and regions.js. */
#include "analysis/figures/breakdown.h"
#include "analysis/figures/figures.h"
#include "analysis/report/html/by_rank.h"
#include "analysis/report/html/views.h"
#include "analysis/report/json/phases.h"
#include "format/schema/numbering.h"

enum { MOST_PHASES = 400, MOST_REGIONS = 1000 };

static json_t *breakdown_row_json(const void *data)
{
    const struct pw_breakdown_row *row = data;
    json_t *object = json_pack("{ss sI si sb}", "name", row->name, "calls", (json_int_t)row->calls,
                               "depth", row->depth, "assumed", row->is_assumed);
    pw_json_set_energy(object, row->seconds, row->joules, row->joules_error);
    return object;
}

static const char *const time_class_names[PW_TIME_CLASS_COUNT] = {
    [PW_COMPUTING] = "computing",     [PW_COMMUNICATING] = "communicating",
    [PW_FILE_ACCESS] = "files",       [PW_STARTING_MPI] = "lifecycle",
    [PW_ENDING_MPI] = "lifecycle",    [PW_PAUSING] = "paused",
    [PW_WAITING_FOR_GPU] = "gpu_wait"};

static json_t *time_split_json(const struct pw_job *job)
{
    struct pw_time_split split = pw_time_split_of(job, NULL);
    json_t *object = json_object();
    for (int time_class = 0; time_class < PW_TIME_CLASS_COUNT; time_class++)
        pw_json_set_number(
            object, time_class_names[time_class],
            json_number_value(json_object_get(object, time_class_names[time_class])) +
                split.joules[time_class]);
    return object;
}

/* Frees the breakdown. Only those of phases have details. */
static json_t *phases_json(const struct pw_job *job, GArray *breakdown, bool has_details)
{
    json_t *list = json_array();
    unsigned components = pw_components_of(job);
    pw_breakdown_pool(breakdown, MOST_PHASES);
    PW_EACH (const struct pw_breakdown_row, row, breakdown) {
        json_t *object = breakdown_row_json(row);
        json_array_append_new(list, object);
        if (row->index < 0) {
            pw_json_set(object, "isRest", json_true());
            continue;
        }
        const struct pw_job_phase *phase = PW_ROW(struct pw_job_phase, job->phases, row->index);
        pw_json_set(object, "task",
                    json_string(time_class_names[pw_time_class_of(job->regions, phase)]));
        pw_json_set(object, "call", pw_json_text(phase->call));
        pw_json_set(object, "region_row", json_integer(phase->region));
        if (has_details)
            pw_json_set_phase(object, job, phase, components);
    }
    g_array_unref(breakdown);
    return pw_page_shortened(list);
}

static json_t *region_json(const void *data)
{
    json_t *object = breakdown_row_json(data);
    pw_json_set(object, "row", json_integer(((const struct pw_breakdown_row *)data)->index));
    return object;
}

/* One more than the most is listed, since pooling it would save nothing. */
static guint count_listed(const struct pw_job *job)
{
    return job->phases->len <= MOST_PHASES + 1 ? job->phases->len : MOST_PHASES;
}

int *pw_places_of_phases(const struct pw_job *job)
{
    g_autoptr(GArray) order = pw_indices_by(job->phases, PW_JOULES_OF(pw_job_phase));
    int *places = g_new0(int, order->len + 1);
    for (guint i = 0; i < order->len; i++)
        places[*PW_ROW(int, order, i)] = i < count_listed(job) ? (int)i : -1;
    return places;
}

static void set_by_rank(json_t *data, const struct pw_job *job)
{
    static const char *const figures[] = {"joules", "joules_error", "seconds", "calls", NULL};
    struct pw_by_rank *table = pw_by_rank_create(job, count_listed(job), figures);
    g_autoptr(GArray) order = pw_indices_by(job->phases, PW_JOULES_OF(pw_job_phase));
    g_autoptr(GHashTable) places = pw_numbering_create();
    PW_EACH (const int, row, order) {
        const struct pw_job_phase *phase = PW_ROW(struct pw_job_phase, job->phases, *row);
        pw_number_of(places, phase->region, g_intern_string(phase->call));
    }
    PW_EACH (const struct pw_job_rank, rank, job->ranks) {
        for (int i = 0; i < rank->phase_count; i++) {
            const struct pw_job_phase *own = pw_rank_phase(job, rank, i);
            pw_by_rank_add(
                table, rank->rank, pw_number_of(places, own->region, g_intern_string(own->call)),
                (const double[]){own->joules, own->joules_error, own->seconds, (double)own->calls});
        }
    }
    pw_by_rank_finish(table, data, "phase");
}

static json_t *own_rest_json(const struct pw_job *job)
{
    struct pw_own_rest rest = pw_own_rest_of(job);
    json_t *object = json_object();
    pw_json_set_number(object, "idle_joules", rest.idle_joules);
    pw_json_set_number(object, "idle_joules_error", rest.idle_joules_error);
    pw_json_set_number(object, "other_joules", rest.other_joules);
    pw_json_set_number(object, "other_joules_error", rest.other_joules_error);
    return object;
}

void pw_phases_view(json_t *data, const struct pw_job *job,
                    const struct pw_request *request G_GNUC_UNUSED)
{
    g_autoptr(GArray) regions = pw_breakdown_by_region(job->regions, MOST_REGIONS);
    pw_json_set(data, "tasks", time_split_json(job));
    pw_json_set(data, "own_rest", own_rest_json(job));
    pw_json_set(data, "phases", phases_json(job, pw_breakdown_by_phase(job), true));
    pw_json_set(data, "calls", phases_json(job, pw_breakdown_by_call(job), false));
    pw_json_set(data, "regions",
                pw_listing(pw_rows_json(regions, MOST_REGIONS, region_json), job->regions->len));
    set_by_rank(data, job);
}
