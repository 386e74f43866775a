#include "analysis/ledger/query/rates.h"

#include "analysis/figures/sorting.h"
#include "common/rows.h"
#include "common/text/cli.h"
#include "common/text/csv_reader.h"

#include <math.h>
#include <string.h>

enum { NONE = -1, HOUR_SECONDS = 3600, LEAST_ROWS_OF_A_SERIES = 3 };

#define LONGEST_STEP_OF_A_SERIES_SECONDS (25.0 * HOUR_SECONDS)

/* What the names of columns are searched for. Exchanges and grid operators write their own. */
#define TIME_NAMES "time|date|datum|zeit|\\bmtu\\b|period|month|start|from\\b|^(ts|day|hour|von)\\b"
#define END_NAMES "(\\b|_)(end|to|until|bis|ende|stop)(\\b|_)"
#define CLOCK_NAMES "^(time|start|start.?time|hour|uhrzeit|zeit|anfang|von|from)\\b"
#define DATE_NAMES "^(date|day|datum)$"
#define UNIT_NAMES "^(units?|einheit|currency)$"
/* What may stand beside a number. "#DIV/0!" is not 0 of some unit. */
#define OWN_UNITS "^([a-z\u00f6\u00f8]{0,5}|[$\u20ac\u00a3\u00a2])( ?(/|per) ?[km]wh)?$"
#define PLAIN_NAMES "^(value|wert)"

static const struct kind {
    const char *names, *expected, *flag;
    double least, most;
} kinds[] = {
    [PW_CARBON_RATE] = {"intensi|carbon(?!.?free)|co2|co\u2082|emission",
                        "the columns time and intensity", "--carbon-column", 0, 5000},
    [PW_PRICE_RATE] = {"price|preis|prix|pre[cz]|prijs|pris|cost|tarif|\\brate|vat\\b|/ ?[km]wh",
                       "the columns time and price", "--price-column", -1e6, 1e6},
};

/* The first row that matches decides, so the more special come first. */
static const struct unit {
    enum pw_rate_kind kind;
    const char *pattern;
    double factor;
} amounts[] = {
    {PW_CARBON_RATE, "(?<![a-z])kg", 1e3},
    {PW_CARBON_RATE, "(?<![a-z])lbs?(?![a-z])", 453.59237},
    {PW_CARBON_RATE, "(?<![a-z])(t|tonnes?|tons?)(co|(?![a-z]))", 1e6},
    {PW_PRICE_RATE,
     "(?<![a-z])(c|ct|cts|cents?|eurocents?|p|pence|rp|[o\u00f6\u00f8]re)(?![a-z])|\u00a2", 0.01},
};

static bool matches(const char *pattern, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_regex_match_simple(pattern, valid, G_REGEX_CASELESS, 0);
}

struct layout {
    enum pw_rate_kind kind;
    const char *wanted;
    int start, clock, end, value, unit;
    const char *start_name, *value_name;
    const char *rival_name; /* of a second column that could hold the values */
};

static bool is_time_column(const struct layout *layout, int column)
{
    return column == layout->start || column == layout->clock || column == layout->end;
}

static void find_times(struct layout *layout, char *const *names)
{
    for (int i = 0; names[i]; i++) {
        if (matches(kinds[layout->kind].names, names[i]))
            continue;
        if (matches(END_NAMES, names[i]))
            layout->end = layout->end == NONE ? i : layout->end;
        else if (layout->start == NONE && matches(TIME_NAMES, names[i]))
            layout->start = i;
        else if (layout->clock == NONE && layout->start != NONE &&
                 matches(DATE_NAMES, names[layout->start]) && matches(CLOCK_NAMES, names[i]))
            layout->clock = i;
        else if (matches(UNIT_NAMES, names[i]))
            layout->unit = i;
    }
}

/* With pattern NULL any column will do, but only if it is the only one. */
static void find_values(struct layout *layout, char *const *names, const char *pattern)
{
    for (int i = 0; names[i]; i++) {
        if (is_time_column(layout, i) || i == layout->unit || !*names[i] ||
            (pattern && !matches(pattern, names[i])))
            continue;
        if (layout->value == NONE)
            layout->value = i;
        else if (!layout->rival_name)
            layout->rival_name = pw_valid_text(names[i]);
    }
}

/* A whole name goes before a part of one. */
static void find_wanted(struct layout *layout, char *const *names)
{
    g_autofree char *part = g_regex_escape_string(pw_valid_text(layout->wanted), -1);
    find_values(layout, names, pw_intern_printf("^%s$", part));
    if (layout->value == NONE)
        find_values(layout, names, part);
}

static bool holds_digits_first(char *const *names)
{
    for (; *names; names++)
        if (g_ascii_isdigit(**names))
            return true;
    return false;
}

static bool is_header(char *const *names, void *context)
{
    struct layout *layout = context;
    *layout = (struct layout){layout->kind, layout->wanted, NONE, NONE, NONE, NONE, NONE};
    find_times(layout, names);
    if (layout->start == NONE || holds_digits_first(names))
        return false;
    const char *other_names = kinds[PW_RATE_KINDS - 1 - layout->kind].names;
    const char *const patterns[] = {kinds[layout->kind].names, PLAIN_NAMES, NULL};
    if (layout->wanted)
        find_wanted(layout, names);
    for (size_t i = 0; !layout->wanted && layout->value == NONE && i < G_N_ELEMENTS(patterns); i++)
        find_values(layout, names, patterns[i]);
    if (layout->value == NONE)
        return false;
    layout->start_name = pw_valid_text(names[layout->start]);
    layout->value_name = pw_valid_text(names[layout->value]);
    if (layout->wanted || matches(kinds[layout->kind].names, layout->value_name))
        return layout->kind == PW_CARBON_RATE || layout->wanted ||
               !matches(other_names, layout->value_name);
    /* A title above the header may speak of time too, but has more words than two. */
    return !matches(other_names, layout->value_name) &&
           (matches(PLAIN_NAMES, layout->value_name) || !layout->rival_name);
}

/* What turns a value in that unit into grams, or the currency's main unit, per kWh. */
static double factor_of(enum pw_rate_kind kind, const char *unit)
{
    double factor = matches("mwh", unit) ? 1e-3 : 1;
    for (size_t i = 0; i < G_N_ELEMENTS(amounts); i++)
        if (amounts[i].kind == kind && matches(amounts[i].pattern, unit))
            return factor * amounts[i].factor;
    return factor;
}

static const char *currency_in(const char *unit)
{
    static const char *const signs[][2] = {{"\u20ac|(?<![a-z])eur", "EUR"},
                                           {"\u00a3|gbp|pence|\\bp ?/", "GBP"},
                                           {"usd", "USD"},
                                           {"chf", "CHF"},
                                           {"\\$", "$"}};
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (matches(signs[i][0], unit))
            return signs[i][1];
    return "";
}

struct row {
    double start_unix, end_unix, per_kwh; /* the end is NaN unless the file gives it */
    int line;
};

struct reader {
    struct pw_csv_reader *csv;
    struct layout layout;
    GTimeZone *zone;
    const char *unit; /* of the last row: the column's name, and what the row adds */
    double factor;
};

static int read_time(const struct reader *reader, int column, double *unix_seconds,
                     struct pw_error *error)
{
    const struct layout *layout = &reader->layout;
    const char *cell = pw_csv_cell(reader->csv, column);
    const char *date = pw_csv_cell(reader->csv, layout->start);
    bool is_month = strlen(cell) == strlen("2026-01") && cell[4] == '-';
    bool is_clock = column != layout->start && strchr(cell, ':') && strcspn(cell, ":") <= 2;
    g_autofree char *text = is_month   ? g_strconcat(cell, "-01", NULL)
                            : is_clock ? g_strconcat(date, " ", cell, NULL)
                                       : g_strdup(cell);
    return pw_csv_time_of(reader->csv, is_clock ? layout->start : column, text, reader->zone,
                          unix_seconds, error);
}

/* Beside a date, a clock's end would be on the wrong day at midnight. The next row tells it. */
static int read_span(const struct reader *reader, struct row *row, struct pw_error *error)
{
    const struct layout *layout = &reader->layout;
    const char *cell = pw_csv_cell(reader->csv, layout->start);
    if (strstr(cell, " - ")) {
        g_autofree char *start = g_strndup(cell, (gsize)(strstr(cell, " - ") - cell));
        if (pw_csv_time_of(reader->csv, layout->start, start, reader->zone, &row->start_unix,
                           error) < 0)
            return -1;
        /* Where clocks change, exports name an end that never was. */
        if (pw_parse_time(strstr(cell, " - ") + 3, reader->zone, &row->end_unix, NULL) < 0)
            row->end_unix = NAN;
        return 0;
    }
    if (read_time(reader, layout->clock != NONE ? layout->clock : layout->start, &row->start_unix,
                  error) < 0)
        return -1;
    if (layout->end == NONE || layout->clock != NONE || pw_csv_is_missing(reader->csv, layout->end))
        return 0;
    return read_time(reader, layout->end, &row->end_unix, error);
}

static int read_value(struct reader *reader, struct row *row, struct pw_error *error)
{
    const struct layout *layout = &reader->layout;
    const struct kind *kind = &kinds[layout->kind];
    const char *own_unit;
    if (pw_csv_read_number(reader->csv, layout->value, &row->per_kwh, &own_unit, error) < 0)
        return -1;
    const char *unit =
        pw_intern_printf("%s %s %s", layout->value_name, own_unit,
                         layout->unit == NONE ? "" : pw_csv_cell(reader->csv, layout->unit));
    if (unit != reader->unit && !matches(OWN_UNITS, own_unit))
        return pw_csv_fail(reader->csv, error, "'%.40s' is not a number",
                           pw_csv_cell(reader->csv, layout->value));
    if (unit != reader->unit)
        reader->factor = factor_of(layout->kind, unit);
    reader->unit = unit;
    row->per_kwh *= reader->factor;
    if (row->per_kwh < kind->least || row->per_kwh > kind->most)
        return pw_csv_fail(reader->csv, error, "'%.40s' is not from %g to %g per kWh",
                           pw_csv_cell(reader->csv, layout->value), kind->least, kind->most);
    return 0;
}

static double clock_at(GTimeZone *zone, double time_unix)
{
    int interval = g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, (gint64)time_unix);
    return time_unix + g_time_zone_get_offset(zone, interval);
}

/* When clocks go back, a series by the hour has two rows with the same time. */
static void part_from_previous(GTimeZone *zone, const GArray *rows, struct row *row)
{
    double start_unix = row->start_unix;
    if (!zone || rows->len == 0 ||
        PW_ROW(struct row, rows, rows->len - 1)->start_unix != start_unix)
        return;
    for (int seconds = -HOUR_SECONDS; seconds <= HOUR_SECONDS; seconds += 2 * HOUR_SECONDS)
        if (clock_at(zone, start_unix + seconds) == clock_at(zone, start_unix))
            row->start_unix = start_unix + seconds;
}

/* Some exports give the units in a row of their own, below the names. */
static bool take_row_of_units(struct reader *reader)
{
    struct layout *layout = &reader->layout;
    const char *unit = pw_csv_cell(reader->csv, layout->value);
    if (reader->unit || strpbrk(pw_csv_cell(reader->csv, layout->start), "0123456789") ||
        matches("^[^a-z]*[0-9]", unit))
        return false;
    layout->value_name = pw_intern_printf("%s %s", layout->value_name, unit);
    return true;
}

/* A row without a value is a gap. Exports have such a row for the hour that clocks skip. */
static int read_rows(struct reader *reader, GArray *rows, struct pw_error *error)
{
    int result;
    while ((result = pw_csv_next(reader->csv, error)) > 0) {
        if (take_row_of_units(reader))
            continue;
        struct row row = {.end_unix = NAN, .per_kwh = NAN, .line = pw_csv_line(reader->csv)};
        bool has_value = !pw_csv_is_missing(reader->csv, reader->layout.value);
        if (read_span(reader, &row, error) < 0) {
            if (has_value)
                return -1;
            continue;
        }
        if (has_value && read_value(reader, &row, error) < 0)
            return -1;
        part_from_previous(reader->zone, rows, &row);
        g_array_append_val(rows, row);
    }
    return result;
}

/* A series by the hour or the day ends with its last step. A list of tariffs holds on. */
static double end_of_last(const GArray *rows)
{
    const struct row *last = PW_ROW(struct row, rows, rows->len - 1);
    if (last->end_unix > last->start_unix)
        return last->end_unix;
    if (rows->len < LEAST_ROWS_OF_A_SERIES)
        return INFINITY;
    double seconds = last->start_unix - last[-1].start_unix;
    bool is_series = seconds <= LONGEST_STEP_OF_A_SERIES_SECONDS &&
                     fabs(last[-1].start_unix - last[-2].start_unix - seconds) <= seconds / 20;
    return is_series ? last->start_unix + seconds : INFINITY;
}

static int drop_repeats(const char *path, GArray *rows, struct pw_error *error)
{
    guint kept = 1;
    for (guint i = 1; i < rows->len; i++) {
        const struct row *row = PW_ROW(struct row, rows, i);
        struct row *last = PW_ROW(struct row, rows, kept - 1);
        if (row->start_unix > last->start_unix)
            *PW_ROW(struct row, rows, kept++) = *row;
        else if (isnan(last->per_kwh))
            *last = *row;
        else if (!isnan(row->per_kwh) && row->per_kwh != last->per_kwh)
            return pw_fail(error, 0,
                           "%s: lines %d and %d have different values for %s; keep one series, or "
                           "name the zone of its clocks with --time-zone",
                           path, last->line, row->line, pw_time_text(row->start_unix));
    }
    g_array_set_size(rows, kept);
    return 0;
}

static void add_step(GArray *steps, double start_unix, double per_kwh)
{
    if (PW_ROW(struct pw_rate_step, steps, steps->len - 1)->per_kwh != per_kwh)
        PW_APPEND(steps, struct pw_rate_step, start_unix, per_kwh);
}

/* An end such as 23:59:59, or the last day of a month, is meant to reach the next row. */
static bool leaves_gap(const struct row *row)
{
    double seconds = row->end_unix - row->start_unix;
    return seconds > 0 && row[1].start_unix - row->end_unix > seconds / 20;
}

static void add_steps(const GArray *rows, GArray *steps)
{
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = PW_ROW(struct row, rows, i);
        add_step(steps, row->start_unix, row->per_kwh);
        if (i + 1 < rows->len && leaves_gap(row))
            add_step(steps, row->end_unix, NAN);
    }
    add_step(steps, end_of_last(rows), NAN);
}

static void warn_of_unit(const char *path, const struct reader *reader, const GArray *rows)
{
    double most = 0;
    PW_EACH (const struct row, row, rows)
        most = fmax(most, row->per_kwh);
    if (reader->factor != 1 || matches("wh", reader->unit))
        return;
    if (reader->layout.kind == PW_PRICE_RATE && most > 5)
        pw_say("warning: %s names no unit, so %g is taken as the price of one kWh; if it is not, "
               "call the column 'price (EUR/MWh)' or 'price (ct/kWh)'",
               path, most);
    if (reader->layout.kind == PW_CARBON_RATE && most > 0 && most < 1.5)
        pw_say("warning: %s names no unit, so %g is taken as g per kWh; if it is kg, call the "
               "column 'intensity (kg/kWh)'",
               path, most);
}

static GTimeZone *zone_for(const char *column_name, GTimeZone *usual)
{
    const char *name = matches("(?<![a-z])(utc|gmt)(?! ?[+-])", column_name) ? "UTC"
                       : matches("\\bces?t\\b", column_name)                 ? "Europe/Berlin"
                                                                             : NULL;
    return name ? pw_time_zone(name, NULL) : g_time_zone_ref(usual);
}

struct pw_rates pw_constant_rate(double per_kwh)
{
    struct pw_rates rates = {PW_ARRAY_OF(struct pw_rate_step), NULL, ""};
    PW_APPEND(rates.steps, struct pw_rate_step, -INFINITY, per_kwh);
    return rates;
}

int pw_rates_read(const char *path, enum pw_rate_kind kind, const char *column, GTimeZone *zone,
                  struct pw_rates *rates, struct pw_error *error)
{
    struct reader reader = {.layout = {kind, column}};
    const char *expected =
        column ? pw_intern_printf("the columns time and '%s'", column) : kinds[kind].expected;
    g_autoptr(pw_csv_reader) csv = pw_csv_open(path, is_header, &reader.layout, expected, error);
    if (!csv)
        return -1;
    if (reader.layout.rival_name)
        return pw_fail(error, 0, "%s has both '%s' and '%s'; choose one with %s", path,
                       reader.layout.value_name, reader.layout.rival_name, kinds[kind].flag);
    g_autoptr(GTimeZone) own_zone = zone_for(reader.layout.start_name, zone);
    g_autoptr(GArray) rows = PW_ARRAY_OF(struct row);
    reader.csv = csv;
    reader.zone = own_zone;
    if (read_rows(&reader, rows, error) < 0)
        return -1;
    if (!reader.unit)
        return pw_fail(error, 0, "%s has no value below its header", path);
    pw_sort_rising(rows, offsetof(struct row, start_unix));
    if (drop_repeats(path, rows, error) < 0)
        return -1;
    warn_of_unit(path, &reader, rows);
    *rates = pw_constant_rate(NAN);
    rates->path = pw_valid_text(path);
    rates->currency = currency_in(reader.unit);
    add_steps(rows, rates->steps);
    return 0;
}

double pw_rate_at(const struct pw_rates *rates, double time_unix, double *until_unix)
{
    const struct pw_rate_step *steps = (const void *)rates->steps->data;
    guint next = 1;
    for (guint end = rates->steps->len; next < end;) {
        guint middle = (next + end) / 2;
        if (steps[middle].start_unix <= time_unix)
            next = middle + 1;
        else
            end = middle;
    }
    if (next < rates->steps->len && steps[next].start_unix < *until_unix)
        *until_unix = steps[next].start_unix;
    return steps[next - 1].per_kwh;
}
