/* The meter as the Fortran module declares it. */
#include "api/meter.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum list { DOMAINS = 1, COUNTERS, ENGINES };

static void pad(char *field, size_t length, const char *text)
{
    memset(field, ' ', length);
    memcpy(field, text, strnlen(text, length));
}

void pwrwrap_meter_open_(struct pwrwrap_meter **meter, const char *events, int *status,
                         size_t length)
{
    while (length > 0 && events[length - 1] == ' ')
        length--;
    char *text = strndup(events, length);
    *meter = text ? pwrwrap_meter_open(text) : NULL;
    *status = *meter ? 0 : errno;
    free(text);
}

void pwrwrap_meter_error_(char *text, size_t length)
{
    pad(text, length, pwrwrap_meter_error());
}

void pwrwrap_meter_close_(struct pwrwrap_meter **meter)
{
    pwrwrap_meter_close(*meter);
    *meter = NULL;
}

void pwrwrap_meter_start_(struct pwrwrap_meter *const *meter)
{
    pwrwrap_meter_start(*meter);
}

void pwrwrap_meter_stop_(struct pwrwrap_meter *const *meter)
{
    pwrwrap_meter_stop(*meter);
}

void pwrwrap_meter_read_(struct pwrwrap_meter *const *meter, double *seconds, double *joules,
                         unsigned *flags)
{
    const struct pwrwrap_reading *reading = pwrwrap_meter_read(*meter);
    *seconds = reading ? reading->seconds : NAN;
    *joules = reading ? reading->joules : NAN;
    *flags = reading ? reading->flags : PWRWRAP_GAP;
}

static const struct pwrwrap_value *const *values_of(const struct pwrwrap_meter *meter, int list)
{
    static const struct pwrwrap_value *const none[] = {NULL};
    switch (meter ? list : 0) {
    case DOMAINS:
        return meter->reading.domains;
    case COUNTERS:
        return meter->reading.counters;
    case ENGINES:
        return meter->reading.engines;
    default:
        return none;
    }
}

int pwrwrap_meter_count_(struct pwrwrap_meter *const *meter, const int *list)
{
    int count = 0;
    while (values_of(*meter, *list)[count])
        count++;
    return count;
}

void pwrwrap_meter_value_(struct pwrwrap_meter *const *meter, const int *list, const int *index,
                          char *name, double *value, unsigned *flags, size_t length)
{
    static const struct pwrwrap_value absent = {.name = "", .value = NAN, .flags = PWRWRAP_GAP};
    bool is_listed = *index >= 1 && *index <= pwrwrap_meter_count_(meter, list);
    const struct pwrwrap_value *found = is_listed ? values_of(*meter, *list)[*index - 1] : &absent;
    pad(name, length, found->name);
    *value = found->value;
    *flags = found->flags;
}

void pwrwrap_meter_notes_(struct pwrwrap_meter *const *meter, char *text, size_t length)
{
    pad(text, length, *meter ? (*meter)->reading.notes : "");
}
