#include "analysis/ledger/query/query.h"

#include "analysis/ledger/database.h"
#include "common/rows.h"
#include "common/text/timestamp.h"

#include <string.h>

static const struct key {
    const char *name, *title, *sql;
} keys[] = {
    {"user", "User", "user"},
    {"account", "Account", "account"},
    {"program", "Program", "program"},
    {"partition", "Partition", "partition"},
    {"qos", "QOS", "qos"},
    {"job", "Job", "coalesce(batch_id, launch_id)"},
    {"node", "Node"},
    {"month", "Month"},
    {"day", "Day"},
};

const char *pw_key_name(size_t index)
{
    return index < G_N_ELEMENTS(keys) ? keys[index].name : NULL;
}

static const struct key *key_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (strcmp(keys[i].name, name) == 0)
            return &keys[i];
    return NULL;
}

const char *pw_key_title(const char *key)
{
    return key_named(key) ? key_named(key)->title : key + strlen(PW_TAG_KEY);
}

void pw_append_key_sql(GString *sql, const char *key)
{
    if (key_named(key)) {
        g_string_append(sql, key_named(key)->sql ? key_named(key)->sql : "NULL");
        return;
    }
    g_string_append(sql, "(SELECT value FROM tags WHERE tags.run = runs.id AND key = ");
    pw_sql_append_text(sql, key + strlen(PW_TAG_KEY));
    g_string_append_c(sql, ')');
}

void pw_append_filter_sql(GString *sql, const struct pw_ledger_query *query)
{
    g_string_append_c(sql, '1');
    if (isfinite(query->from_unix))
        g_string_append_printf(sql, " AND runs.end_unix > %.17g", query->from_unix);
    if (isfinite(query->to_unix))
        g_string_append_printf(sql, " AND runs.start_unix < %.17g", query->to_unix);
    PW_EACH (const struct pw_filter, filter, query->filters) {
        if (key_named(filter->key) && !key_named(filter->key)->sql)
            continue;
        pw_append_key_sql(g_string_append(sql, " AND coalesce("), filter->key);
        for (guint i = 0; i < filter->values->len; i++)
            pw_sql_append_text(g_string_append(sql, i ? ", " : ", '') IN ("),
                               filter->values->pdata[i]);
        g_string_append_c(sql, ')');
    }
}

const struct pw_filter *pw_filter_on(const struct pw_ledger_query *query, const char *key)
{
    PW_EACH (const struct pw_filter, filter, query->filters)
        if (strcmp(filter->key, key) == 0)
            return filter;
    return NULL;
}

bool pw_filter_admits(const struct pw_filter *filter, const char *interned_value)
{
    return !filter || g_ptr_array_find(filter->values, interned_value, NULL);
}

const char *pw_local_time_text(const struct pw_ledger_query *query, double time_unix,
                               const char *format)
{
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc((gint64)floor(time_unix));
    g_autoptr(GDateTime) local = utc ? g_date_time_to_timezone(utc, query->zone) : NULL;
    g_autofree char *text = local ? g_date_time_format(local, format) : NULL;
    return g_intern_string(text ? text : "?");
}

static json_t *bound_json(double time_unix)
{
    return isfinite(time_unix) ? json_string(pw_time_text(time_unix)) : json_null();
}

static void describe_filter(const struct pw_filter *filter, json_t *filters, GString *words)
{
    json_t *values = json_array();
    g_string_append_printf(words, "%s%s ", words->len ? "; " : "", filter->key);
    for (guint i = 0; i < filter->values->len; i++) {
        const char *value = filter->values->pdata[i];
        json_array_append_new(values, pw_json_text(value));
        g_string_append_printf(words, "%s%s", i ? " or " : "", *value ? value : PW_NO_KEY);
    }
    json_object_set_new(filters, filter->key, values);
}

void pw_describe_query(const struct pw_ledger_query *query, double first_unix, double last_unix,
                       struct pw_ledger_report *report)
{
    double from_unix = isfinite(query->from_unix) ? query->from_unix : first_unix;
    double to_unix = isfinite(query->to_unix) ? query->to_unix : last_unix;
    if (from_unix < to_unix)
        pw_ledger_report_say(report, "Period", "%s to %s (%s)",
                             pw_local_time_text(query, from_unix, "%F %R"),
                             pw_local_time_text(query, to_unix, "%F %R"), query->zone_name);
    json_t *filters = json_object();
    g_autoptr(GString) words = g_string_new(NULL);
    PW_EACH (const struct pw_filter, filter, query->filters)
        describe_filter(filter, filters, words);
    if (words->len)
        pw_ledger_report_say(report, "Only", "%s", words->str);
    json_object_update_new(report->facts,
                           json_pack("{so so ss so}", "from", bound_json(query->from_unix), "to",
                                     bound_json(query->to_unix), "time_zone", query->zone_name,
                                     "filters", filters));
}
