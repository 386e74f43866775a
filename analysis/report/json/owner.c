#include "analysis/report/json/owner.h"

#include "analysis/report/json/objects.h"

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
    pw_json_set(object, "user", pw_json_text(owner->user));
    pw_json_set(object, "account", pw_json_text(owner->account));
    pw_json_set(object, "name", pw_json_text(owner->name));
    pw_json_set(object, "partition", pw_json_text(owner->partition));
    pw_json_set(object, "qos", pw_json_text(owner->qos));
    pw_json_set(object, "cluster", pw_json_text(owner->cluster));
    pw_json_set(object, "batch_id", pw_json_text(owner->batch_id));
    pw_json_set(object, "array_id", number_or_null(owner->array_id));
    pw_json_set(object, "array_task", number_or_null(owner->array_task));
    pw_json_set(object, "component", number_or_null(owner->component));
    pw_json_set(object, "restart_count",
                *owner->batch_id ? json_integer(owner->restart_count) : json_null());
    pw_json_set(object, "is_allocation", json_boolean(owner->is_allocation));
    pw_json_set(object, "program", pw_json_text(job->program));
    pw_json_set(object, "exit_status",
                job->has_exit_status ? json_integer(job->exit_status) : json_null());
}
