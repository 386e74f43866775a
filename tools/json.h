/* json.h - what the doctor and the monitor add to jansson. */
#ifndef PW_TOOLS_JSON_H
#define PW_TOOLS_JSON_H

#include "sensors/sensors.h"

#include <glib.h>
#include <jansson.h>
#include <math.h>

/* Of any bytes. null if there are none. */
static inline json_t *pw_json_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    return *valid ? json_string(valid) : json_null();
}

/* To a millionth. null if it is unknown. */
static inline json_t *pw_json_number(double value)
{
    return isfinite(value) ? json_real(round(value * 1e6) / 1e6) : json_null();
}

static inline json_t *pw_json_domain(const struct pw_meter *meter, double watts, double joules)
{
    return json_pack("{so ss ss sb sb so so}", "name", pw_json_text(meter->channel->name), "kind",
                     pw_domain_kind_name(meter->channel->kind), "source", meter->source->ops->name,
                     "in_total", meter->in_total, "integrated", meter->channel->integrated, "watts",
                     pw_json_number(watts), "joules", pw_json_number(joules));
}

/* Takes the value. The line is ASCII, so nothing in it can steer a terminal. */
static inline void pw_append_json_line(GString *out, json_t *value)
{
    char *line = json_dumps(value, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_PRESERVE_ORDER |
                                       JSON_REAL_PRECISION(15));
    g_string_append_printf(out, "%s\n", line);
    free(line);
    json_decref(value);
}

#endif
