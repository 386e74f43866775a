#include "common/text/timestamp.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* 1973 and 2286: the spans of the four units do not overlap, and no date without dashes is in one.
 */
static const double EARLIEST_SECONDS = 1e8, LATEST_SECONDS = 1e10;

enum { MINUTE = 60, HOUR = 3600, DAY = 86400, DAYS_BEFORE_1970 = 719163 };

struct civil_time {
    int year, month, day;
    double seconds; /* since midnight */
    bool has_offset;
    int offset_seconds;
};

/* -1 unless there are from `least` to `most` digits. Takes no more than `most`. */
static int take_number(const char **at, size_t least, size_t most)
{
    int number = 0;
    size_t count = MIN(strspn(*at, DIGITS), most);
    for (size_t i = 0; i < count; i++)
        number = 10 * number + *(*at)++ - '0';
    return count >= least ? number : -1;
}

static bool take_word(const char **at, const char *word)
{
    bool is_there = g_ascii_strncasecmp(*at, word, strlen(word)) == 0;
    *at += is_there ? strlen(word) : 0;
    return is_there;
}

/* 0 if there is none. */
static int take_month_name(const char **at)
{
    static const char *const names[] = {"jan", "feb", "mar", "apr", "may", "jun",
                                        "jul", "aug", "sep", "oct", "nov", "dec"};
    for (int month = 1; month <= 12; month++) {
        if (!take_word(at, names[month - 1]))
            continue;
        while (g_ascii_isalpha(**at))
            ++*at;
        return month;
    }
    return 0;
}

/* The three parts of a date, as they are written. */
struct date_parts {
    int values[3];
    int named_month; /* the place of a month that has its name; else -1 */
    bool starts_with_year, has_points;
};

static bool take_date_parts(const char **at, struct date_parts *parts)
{
    size_t digits = strspn(*at, DIGITS);
    *parts = (struct date_parts){.named_month = -1,
                                 .starts_with_year = digits == 4 || digits == 8,
                                 .has_points = (*at)[digits] == '.'};
    for (int i = 0; i < 3; i++) {
        *at += i > 0 ? strspn(*at, "-/., ") : 0;
        if ((parts->values[i] = take_month_name(at)) > 0)
            parts->named_month = i;
        else
            parts->values[i] = take_number(at, 1, i == (parts->starts_with_year ? 0 : 2) ? 4 : 2);
        if (parts->values[i] < 0)
            return false;
    }
    return true;
}

static enum pw_date_order order_of(const struct date_parts *parts)
{
    if (parts->starts_with_year)
        return PW_ORDER_UNKNOWN;
    if (parts->named_month >= 0)
        return parts->named_month == 0 ? PW_MONTH_FIRST : PW_DAY_FIRST;
    if (parts->has_points || parts->values[0] > 12)
        return PW_DAY_FIRST;
    return parts->values[1] > 12 ? PW_MONTH_FIRST : PW_ORDER_UNKNOWN;
}

enum pw_date_order pw_date_order_of(const char *text)
{
    struct date_parts parts;
    return take_date_parts(&text, &parts) ? order_of(&parts) : PW_ORDER_UNKNOWN;
}

/* False if day and month could be either way round. */
static bool set_date(const struct date_parts *parts, enum pw_date_order order,
                     struct civil_time *time)
{
    const int *values = parts->values;
    if (parts->starts_with_year) {
        *time = (struct civil_time){values[0], values[1], values[2]};
        return true;
    }
    order = order_of(parts) ? order_of(parts) : order;
    *time = (struct civil_time){values[2] + (values[2] < 100 ? 2000 : 0),
                                values[order == PW_DAY_FIRST], values[order != PW_DAY_FIRST]};
    return order != PW_ORDER_UNKNOWN || values[0] == values[1];
}

static bool take_clock(const char **at, struct civil_time *time)
{
    *at += strspn(*at, "Tt ,_");
    if (!g_ascii_isdigit(**at))
        return true;
    int hours = take_number(at, 1, 2);
    take_word(at, ":");
    int minutes = take_number(at, 2, 2);
    bool has_seconds = take_word(at, ":") || g_ascii_isdigit(**at);
    double seconds = has_seconds ? take_number(at, 2, 2) : 0;
    if (has_seconds && (take_word(at, ".") || take_word(at, ",")))
        for (int place = 1; g_ascii_isdigit(**at); place++)
            seconds += (*(*at)++ - '0') * pow(10, -place);
    *at += strspn(*at, " ");
    bool is_after_noon = take_word(at, "pm");
    if (is_after_noon || take_word(at, "am"))
        hours = hours > 12 ? -1 : hours % 12 + 12 * is_after_noon;
    time->seconds = hours * HOUR + minutes * MINUTE + seconds;
    return hours >= 0 && minutes >= 0 && minutes < 60 && seconds >= 0 && seconds < 61 &&
           time->seconds <= DAY;
}

/* Other names, such as CST and IST, mean several zones. */
static bool take_offset(const char **at, struct civil_time *time)
{
    static const struct {
        const char *name;
        int hours;
    } zones[] = {{"Z", 0}, {"UTC", 0}, {"GMT", 0}, {"CET", 1}, {"CEST", 2}};
    *at += strspn(*at, " (");
    for (size_t i = 0; i < G_N_ELEMENTS(zones) && !time->has_offset; i++)
        if ((time->has_offset = take_word(at, zones[i].name)))
            time->offset_seconds = zones[i].hours * HOUR;
    int sign = take_word(at, "+") ? 1 : -take_word(at, "-");
    if (sign) {
        int hours = take_number(at, 1, 2);
        int minutes = take_word(at, ":") || g_ascii_isdigit(**at) ? take_number(at, 2, 2) : 0;
        if (hours < 0 || hours > 14 || minutes < 0 || minutes > 59)
            return false;
        time->has_offset = true;
        time->offset_seconds = sign * (hours * HOUR + minutes * MINUTE);
        *at += strspn(*at, " ");
        while (g_ascii_isupper(**at)) /* Go adds the zone's name */
            ++*at;
    }
    *at += strspn(*at, ") ");
    return true;
}

/* NaN for a time that the clocks have skipped. */
static double in_zone(double local_seconds, GTimeZone *zone, GTimeType type)
{
    int interval = g_time_zone_find_interval(zone, type, (gint64)local_seconds);
    return interval < 0 ? NAN : local_seconds - g_time_zone_get_offset(zone, interval);
}

static double choose_in_zone(double local_seconds, const struct pw_time_hints *hints)
{
    double summer = in_zone(local_seconds, hints->zone, G_TIME_TYPE_DAYLIGHT);
    double winter = in_zone(local_seconds, hints->zone, G_TIME_TYPE_STANDARD);
    return hints->previous_seconds > summer ? winter : summer;
}

static int parse_unix_time(const char *text, double *unix_seconds, struct pw_error *error)
{
    char *rest;
    g_autofree char *plain = g_strdelimit(g_strdup(text), ",", '.');
    double value = g_ascii_strtod(plain, &rest);
    if (strpbrk(text, "eE") && strspn(text, DIGITS ".,") <= 10)
        return pw_fail(error, 0, "the time '%.40s' has lost digits, as in a spreadsheet", text);
    for (int unit = 0; unit < 4 && !*rest; unit++) {
        *unix_seconds = value / pow(1000, unit);
        if (*unix_seconds >= EARLIEST_SECONDS && *unix_seconds < LATEST_SECONDS)
            return 0;
    }
    return pw_fail(error, 0, "'%.40s' is no Unix time, which counts from 1970", text);
}

static bool is_number(const char *text)
{
    size_t digits = strspn(text, DIGITS);
    const char *rest = text + digits;
    rest += *rest == '.' || *rest == ',' ? 1 + strspn(rest + 1, DIGITS) : 0;
    return digits > 0 && digits != 8 && (!*rest || *rest == 'e' || *rest == 'E');
}

int pw_parse_time_with(const char *text, const struct pw_time_hints *hints, double *unix_seconds,
                       struct pw_error *error)
{
    struct date_parts parts;
    struct civil_time time;
    const char *at = text;
    if (is_number(text))
        return parse_unix_time(text, unix_seconds, error);
    bool has_date = take_date_parts(&at, &parts);
    if (has_date && !set_date(&parts, hints->order, &time))
        return pw_fail(error, 0, "'%.40s' could have the day or the month first; write YYYY-MM-DD",
                       text);
    if (!has_date || !take_clock(&at, &time) || !take_offset(&at, &time) || *at ||
        time.year < 1970 || !g_date_valid_dmy(time.day, time.month, time.year))
        return pw_fail(error, 0, "'%.40s' is no time such as 2026-03-01T12:00:00Z or 1772366400",
                       text);
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_dmy(&date, time.day, time.month, time.year);
    double local = ((double)g_date_get_julian(&date) - DAYS_BEFORE_1970) * DAY + time.seconds;
    if (!time.has_offset && !hints->zone)
        return pw_fail(error, 0, "'%.40s' names no time zone; give one with --time-zone", text);
    *unix_seconds = time.has_offset ? local - time.offset_seconds : choose_in_zone(local, hints);
    if (isnan(*unix_seconds))
        return pw_fail(error, 0, "clocks skip '%.40s' in that time zone", text);
    return 0;
}

static bool is_zone_file(const char *name)
{
    const char *folder = getenv("TZDIR");
    g_autofree char *path = g_build_filename(folder ? folder : "/usr/share/zoneinfo", name, NULL);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

/* Before 2.68, GLib has no way to tell that it does not know a zone. */
GTimeZone *pw_time_zone(const char *name, struct pw_error *error)
{
    struct civil_time time = {0};
    const char *rest = name;
    if (g_ascii_strcasecmp(name, "local") == 0)
        return g_time_zone_new_local();
    g_autofree char *offset = NULL;
    if (take_offset(&rest, &time) && time.has_offset && !*rest &&
        !(*name == 'C' && is_zone_file(name))) {
        int minutes = abs(time.offset_seconds) / MINUTE;
        offset = g_strdup_printf("%c%02d:%02d", time.offset_seconds < 0 ? '-' : '+', minutes / 60,
                                 minutes % 60);
    } else if (!is_zone_file(name)) {
        pw_fail(error, 0, "'%.40s' is no time zone such as UTC, local, +01:00 or Europe/Berlin",
                name);
        return NULL;
    }
    G_GNUC_BEGIN_IGNORE_DEPRECATIONS
    return g_time_zone_new(offset ? offset : name);
    G_GNUC_END_IGNORE_DEPRECATIONS
}

const char *pw_time_text(double unix_seconds)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc((gint64)floor(unix_seconds));
    g_autofree char *text = time ? g_date_time_format(time, "%FT%TZ") : NULL;
    return text ? g_intern_string(text) : "an unknown time";
}
