#include "analysis/report/json/owner.h"

static json_t *number_or_null(const char *text)
{
    guint64 number;
    return g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX, &number, NULL)
               ? json_integer((json_int_t)number)
               : json_null();
}

void pw_json_set_owner(json_t *object, const struct pw_job *job)
{
    const struct pw_owner *owner = &job->owner;
    json_object_set_new(object, "user", pw_json_text(owner->user));
    json_object_set_new(object, "account", pw_json_text(owner->account));
    json_object_set_new(object, "name", pw_json_text(owner->name));
    json_object_set_new(object, "partition", pw_json_text(owner->partition));
    json_object_set_new(object, "qos", pw_json_text(owner->qos));
    json_object_set_new(object, "cluster", pw_json_text(owner->cluster));
    json_object_set_new(object, "batch_id", pw_json_text(owner->batch_id));
    json_object_set_new(object, "array_id", number_or_null(owner->array_id));
    json_object_set_new(object, "array_task", number_or_null(owner->array_task));
    json_object_set_new(object, "component", number_or_null(owner->component));
    json_object_set_new(object, "restart_count",
                        *owner->batch_id ? json_integer(owner->restart_count) : json_null());
    json_object_set_new(object, "is_allocation", json_boolean(owner->is_allocation));
    json_object_set_new(object, "program", pw_json_text(job->program));
    json_object_set_new(object, "exit_status",
                        job->has_exit_status ? json_integer(job->exit_status) : json_null());
}
