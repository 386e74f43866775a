#include "common/quantity.h"

#include <locale.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    double ms;
} time_units[] = {{"ms", 1}, {"s", 1e3}, {"m", 6e4}, {"min", 6e4}, {"h", 36e5}, {"d", 864e5}};

double pw_strtod(const char *text, char **rest)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    double value = strtod_l(text, rest, plain);
    freelocale(plain);
    return value;
}

static bool is_word(const char *text, const char *word)
{
    const char *spaces = " \t\r\n";
    text += strspn(text, spaces);
    size_t length = strlen(word);
    return strncasecmp(text, word, length) == 0 && !text[length + strspn(text + length, spaces)];
}

static double ms_in(const char *unit)
{
    for (size_t i = 0; i < sizeof time_units / sizeof *time_units; i++)
        if (is_word(unit, time_units[i].name))
            return time_units[i].ms;
    return NAN;
}

int pw_parse_quantity(const char *text, const char *unit, double least, double most, double *value,
                      struct pw_error *error)
{
    char *rest;
    *value = pw_strtod(text, &rest);
    if (!is_word(rest, "") && !is_word(rest, unit))
        *value = *value * ms_in(rest) / ms_in(unit);
    if (rest > text && *value >= least && *value <= most)
        return 0;
    return pw_fail(error, 0, "'%s' is not a number from %.10g to %.10g %s%s", text, least, most,
                   unit, strchr(text, ',') ? " (write decimals with a point)" : "");
}

int pw_parse_switch(const char *text)
{
    static const char *const words[] = {"0", "1", "no", "yes", "false", "true", "off", "on"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (is_word(text, words[i]))
            return (int)i % 2;
    return -1;
}
