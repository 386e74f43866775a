/* tariff_options.h - a site's rates on the command line: CO2e, the PUE and the price. */
#pragma once

#include "analysis/figures/totals.h"

/* As typed, and NULL where absent. */
struct pw_tariff_words {
    char *intensity, *pue, *price, *currency;
};

/* Each is the flag's value, or else that of its variable. Exits on a mistake. */
struct pw_tariff pw_parse_tariff(const struct pw_tariff_words *words);

/* The same, but the intensity and the price may name files. Such a rate is NaN, and its path is
 * returned; the others' paths are NULL. */
struct pw_tariff pw_parse_tariff_or_files(const struct pw_tariff_words *words,
                                          const char **intensity_path, const char **price_path);
