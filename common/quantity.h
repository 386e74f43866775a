/* quantity.h - real numbers as users type them and as sysfs shows them, whatever the locale. */
#ifndef PW_QUANTITY_H
#define PW_QUANTITY_H

#include "common/error.h"

/* strtod, with a decimal point. */
double pw_strtod(const char *text, char **rest);

/* A number from least to most, in the unit. The text may name that unit or, for a time, any other:
 * ms, s, min, h or d. */
int pw_parse_quantity(const char *text, const char *unit, double least, double most, double *value,
                      struct pw_error *error);

#endif
