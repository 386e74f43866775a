/* value.h - small helpers for filling JSON objects. */
#ifndef PW_JSON_VALUE_H
#define PW_JSON_VALUE_H

#include "common/json.h"

/* Takes over the value. With NULL, the key is left out. */
static inline void pw_json_set(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value);
}

static inline void pw_json_set_number(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, pw_json_number(value));
}

static inline void pw_json_set_energy(json_t *object, double seconds, double joules,
                                      double error_joules)
{
    pw_json_set_number(object, "seconds", seconds);
    pw_json_set_number(object, "joules", joules);
    pw_json_set_number(object, "joules_error", error_joules);
}

#endif
