#include "analysis/figures/selection/rank_list.h"

#include "common/text/escape.h"
#include "format/record/record.h"

#define BLANKS " \t\r\n"
#define EN_DASH "\xe2\x80\x93" /* which a word processor makes of a hyphen */

static bool read_rank(const char **at, int *rank)
{
    char *end;
    *at += strspn(*at, BLANKS);
    if (!g_ascii_isdigit(**at))
        return false;
    guint64 number = g_ascii_strtoull(*at, &end, 10);
    *rank = (int)MIN(number, PW_MAX_RANKS);
    *at = end + strspn(end, BLANKS);
    return true;
}

static bool read_span(const char **at, struct pw_rank_span *span)
{
    if (!read_rank(at, &span->first))
        return false;
    span->last = span->first;
    size_t dash = **at == '-' ? 1 : g_str_has_prefix(*at, EN_DASH) ? strlen(EN_DASH) : 0;
    *at += dash;
    return !dash || read_rank(at, &span->last);
}

static int by_first(const void *left, const void *right)
{
    return ((const struct pw_rank_span *)left)->first - ((const struct pw_rank_span *)right)->first;
}

static GArray *joined(GArray *spans)
{
    GArray *apart = PW_ARRAY_OF(struct pw_rank_span);
    g_array_sort(spans, by_first);
    PW_EACH (const struct pw_rank_span, span, spans) {
        struct pw_rank_span *last =
            apart->len ? PW_ROW(struct pw_rank_span, apart, apart->len - 1) : NULL;
        if (last && span->first <= last->last + 1)
            last->last = MAX(last->last, span->last);
        else
            g_array_append_vals(apart, span, 1);
    }
    return apart;
}

GArray *pw_parse_rank_list(const char *text, struct pw_error *error)
{
    g_autoptr(GArray) spans = PW_ARRAY_OF(struct pw_rank_span);
    const char *at = text + strspn(text, BLANKS "[,");
    for (struct pw_rank_span span; spans->len == 0 || *at; at += strspn(at, BLANKS "[,]")) {
        if (!read_span(&at, &span)) {
            pw_fail(error, 0, "--rank takes ranks and ranges, such as 0-3,8, not '%s'",
                    pw_printable(text));
            return NULL;
        }
        if (span.last < span.first) {
            pw_fail(error, 0, "--rank takes a range with its lower end first, not %d-%d",
                    span.first, span.last);
            return NULL;
        }
        g_array_append_val(spans, span);
    }
    return joined(spans);
}

bool pw_rank_list_meets(const GArray *spans, int first, int last)
{
    guint low = 0, high = spans->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (PW_ROW(struct pw_rank_span, spans, middle)->last < first)
            low = middle + 1;
        else
            high = middle;
    }
    return low < spans->len && PW_ROW(struct pw_rank_span, spans, low)->first <= last;
}

const char *pw_rank_list_text(const GArray *spans)
{
    g_autoptr(GString) text = g_string_new(NULL);
    PW_EACH (const struct pw_rank_span, span, spans) {
        g_string_append_printf(text, "%s%d", text->len ? "," : "", span->first);
        if (span->last > span->first)
            g_string_append_printf(text, "-%d", span->last);
    }
    return g_intern_string(text->str);
}
