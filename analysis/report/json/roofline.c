#include "analysis/report/json/roofline.h"

#include "analysis/report/json/objects.h"

static void set_roofs(json_t *object, const struct pw_roofline_point *point)
{
    const struct pw_roofs *roofs = &point->roofs;
    bool is_placed = !isnan(fmax(point->shares[PW_FLOPS], point->shares[PW_BYTES]));
    pw_json_set(
        object, "level",
        pw_json_text(isnan(point->shares[PW_BYTES]) ? NULL : pw_memory_level_names[point->level]));
    pw_json_set_number(object, "share_of_compute", point->shares[PW_FLOPS]);
    pw_json_set_number(object, "share_of_bandwidth", point->shares[PW_BYTES]);
    pw_json_set_number(object, "share_of_energy_roof", point->share_of_energy_roof);
    pw_json_set_number(object, "roof_flops_per_second",
                       is_placed ? roofs->peaks.flops_per_second : NAN);
    pw_json_set_number(object, "roof_bytes_per_second",
                       is_placed ? roofs->peaks.bytes_per_second[point->level] : NAN);
}

/* Without work there is only what is missing, since a job may have thousands of such points. */
static json_t *point_json(const struct pw_roofline_point *point)
{
    json_t *object = json_pack("{so}", "missing", pw_json_text(point->missing));
    if (!pw_has_work(point))
        return object;
    pw_json_set_amount(object, point->seconds, point->joules);
    pw_json_set_number(object, "cores", point->cores);
    pw_json_set_number(object, "flops", point->amounts[PW_FLOPS]);
    pw_json_set_number(object, "bytes", point->amounts[PW_BYTES]);
    pw_json_set(object, "flops_source", pw_json_text(point->sources[PW_FLOPS]));
    pw_json_set(object, "bytes_source", pw_json_text(point->sources[PW_BYTES]));
    pw_json_set_number(object, "flops_per_byte", pw_flops_per_byte(point));
    pw_json_set_number(object, "flops_per_second", point->rates[PW_FLOPS]);
    pw_json_set_number(object, "bytes_per_second", point->rates[PW_BYTES]);
    pw_json_set_number(object, "joules_per_flop", point->joules / point->amounts[PW_FLOPS]);
    pw_json_set_number(object, "joules_per_byte", point->joules / point->amounts[PW_BYTES]);
    set_roofs(object, point);
    return object;
}

void pw_json_set_roofline(json_t *object, const struct pw_roofline_point *point)
{
    pw_json_set(object, "bound", pw_json_text(pw_bound_name(point->bound)));
    pw_json_set_number(object, "share_of_roof", point->share_of_roof);
    pw_json_set(object, "roofline", point_json(point));
}

json_t *pw_roofline_json(const struct pw_roofline *roofline)
{
    const struct pw_ceilings *ceilings = roofline->job->ceilings;
    json_t *object = json_object();
    pw_json_set_roofline(object, &roofline->whole);
    pw_json_set(object, "ceilings", ceilings ? pw_ceilings_json(ceilings) : json_null());
    return object;
}

static json_t *setting_json(const struct pw_prediction *prediction,
                            const struct pw_setting *setting)
{
    if (!setting)
        return json_null();
    json_t *object = json_object();
    pw_json_set_number(object, "mhz", setting->mhz);
    pw_json_set_number(object, "speed", setting->speed);
    pw_json_set_number(object, "cap_watts", setting->cap_watts);
    pw_json_set_energy(object, setting->seconds, setting->joules, setting->joules_error);
    pw_json_set_number(object, "seconds_error", setting->seconds_error);
    pw_json_set(object, "slurm_option", pw_json_text(pw_slurm_option(prediction, setting)));
    return object;
}

static json_t *settings_json(const struct pw_prediction *prediction, const GArray *settings)
{
    json_t *list = json_array();
    PW_EACH (const struct pw_setting, setting, settings)
        json_array_append_new(list, setting_json(prediction, setting));
    return list;
}

json_t *pw_prediction_json(const struct pw_prediction *prediction)
{
    if (!prediction)
        return json_null();
    return json_pack(
        "{ss so so so so so so so so so so}", "device", pw_device_names[prediction->device],
        "advice", pw_json_text(pw_advice_name(prediction->advice)), "text",
        pw_json_text(pw_advice_text(prediction)), "missing", pw_json_text(prediction->missing),
        "slowdown_percent", pw_json_number(prediction->slowdown_percent), "present",
        setting_json(prediction, &prediction->present), "best",
        setting_json(prediction, prediction->best), "best_cap",
        setting_json(prediction, prediction->best_cap), "waiting_joules",
        pw_json_number(prediction->waiting_joules), "frequencies",
        settings_json(prediction, prediction->clocks), "caps",
        settings_json(prediction, prediction->caps));
}

json_t *pw_clock_json(const struct pw_job *job)
{
    json_t *object = json_object();
    for (enum pw_device device = 0; device < PW_DEVICES; device++) {
        g_autoptr(pw_prediction) prediction = pw_predict(job, device);
        pw_json_set(object, pw_device_names[device], pw_prediction_json(prediction));
    }
    return object;
}
