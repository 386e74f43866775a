#include "analysis/commands/tariff_options.h"

#include "common/text/cli.h"

#include <math.h>
#include <unistd.h>

struct rate {
    const char *flag, *variable, *meaning;
    double least, most;
};

static const struct rate intensity_rate = {"--carbon-intensity", "PWRWRAP_CARBON_INTENSITY",
                                           "grams of CO2e per kWh", 0, 5000};
static const struct rate pue_rate = {"--pue", "PWRWRAP_PUE",
                                     "the facility's energy over the nodes'", 1, 10};
static const struct rate price_rate = {"--price", "PWRWRAP_PRICE", "the price of a kWh", 0, 1e6};

static const char *stripped(const char *text)
{
    g_autofree char *copy = g_strdup(text);
    return g_intern_string(g_strstrip(copy));
}

/* NaN if neither the flag nor the variable is set. With path NULL, it cannot be a file. */
static double rate_in(const char *word, const struct rate *rate, const char **path)
{
    const char *name = word ? rate->flag : rate->variable;
    const char *given = word ? word : g_getenv(rate->variable);
    if (!word && !(given && *given))
        return NAN;
    const char *text = stripped(given);
    char *end;
    double value = g_ascii_strtod(text, &end);
    bool is_number = end != text && !*end;
    if (path && !is_number && access(given, F_OK) == 0) {
        *path = g_intern_string(given);
        return NAN;
    }
    if (*end == ',')
        pw_refuse("%s takes a decimal point and no comma, not '%s'", name, text);
    if (!is_number || !(value >= rate->least && value <= rate->most))
        pw_refuse("%s takes %s, as a plain number from %g to %g%s, not '%s'", name, rate->meaning,
                  rate->least, rate->most, path ? " or a CSV file that exists" : "", text);
    return value;
}

struct pw_tariff pw_parse_tariff_or_files(const struct pw_tariff_words *words,
                                          const char **intensity_path, const char **price_path)
{
    const char *currency =
        words->currency ? stripped(words->currency) : g_getenv("PWRWRAP_CURRENCY");
    struct pw_tariff tariff = {rate_in(words->intensity, &intensity_rate, intensity_path),
                               rate_in(words->pue, &pue_rate, NULL),
                               rate_in(words->price, &price_rate, price_path),
                               pw_valid_text(currency ? currency : "")};
    if (tariff.grams_per_kwh > 0 && tariff.grams_per_kwh < 1.5)
        pw_say("warning: the carbon intensity is taken as %g g, not kg, per kWh",
               tariff.grams_per_kwh);
    return tariff;
}

struct pw_tariff pw_parse_tariff(const struct pw_tariff_words *words)
{
    return pw_parse_tariff_or_files(words, NULL, NULL);
}
