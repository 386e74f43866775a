#include "common/text/host_list.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 255 };

/* Adds each name that the pattern, up to `end`, stands for after the start in `name`. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each bracket, and a name's length bounds those */
static bool expand(GString *name, const char *pattern, const char *end, GPtrArray *names)
{
    const char *bracket = memchr(pattern, '[', (size_t)(end - pattern));
    g_string_append_len(name, pattern, (bracket ? bracket : end) - pattern);
    if (name->len > LONGEST_NAME || names->len == PW_MOST_HOSTS)
        return false;
    if (!bracket) {
        g_ptr_array_add(names, g_strdup(name->str));
        return true;
    }
    const char *closing = memchr(bracket, ']', (size_t)(end - bracket));
    size_t stem = name->len;
    for (char *at = (char *)bracket; closing && (at == bracket || *at == ',');) {
        int width = (int)strspn(at + 1, "0123456789");
        guint64 first = g_ascii_strtoull(at + 1, &at, 10);
        guint64 last = *at == '-' ? g_ascii_strtoull(at + 1, &at, 10) : first;
        if (width == 0 || last < first)
            return false;
        for (guint64 number = first; number <= last; number++) {
            g_string_append_printf(g_string_truncate(name, stem), "%0*" G_GUINT64_FORMAT, width,
                                   number);
            if (!expand(name, closing + 1, end, names))
                return false;
        }
        if (at == closing)
            return true;
    }
    return false;
}

static const char *end_of_entry(const char *at)
{
    while (*at && *at != ',')
        at = *at == '[' ? strchrnul(at, ']') : at + 1;
    return at;
}

GPtrArray *pw_expand_host_list(const char *list)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) name = g_string_new(NULL);
    for (const char *end; *(list += strspn(list, ",")); list = end) {
        end = end_of_entry(list);
        if (!expand(g_string_truncate(name, 0), list, end, names)) {
            g_ptr_array_set_size(names, 0);
            break;
        }
    }
    return names;
}

int pw_place_in_host_list(const char *list, const char *name)
{
    guint place;
    g_autoptr(GPtrArray) names = pw_expand_host_list(list);
    return g_ptr_array_find_with_equal_func(names, name, g_str_equal, &place) ? (int)place : -1;
}
