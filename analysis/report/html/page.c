#include "analysis/report/html/page.h"

#include <glib.h>
#include <string.h>

#define ESCAPED_BRACKET "\\u003c"

enum { LONGEST_TEXT = 160 };

enum { JSON_FLAGS = JSON_COMPACT | JSON_REAL_PRECISION(15) };

static const char *const first_assets[] = {PW_WEB "page.css",
                                           PW_WEB "base.js",
                                           PW_WEB "sections.js",
                                           PW_WEB "selection.js",
                                           PW_WEB "marks.js",
                                           PW_WEB "chart.js",
                                           PW_WEB "heat.js",
                                           PW_WEB "columns.js",
                                           PW_WEB "table.js",
                                           PW_WEB "save.js",
                                           NULL};
static const char *const last_assets[] = {PW_WEB "start.js", NULL};

static const char *asset_text(const char *path)
{
    for (const struct pw_asset *asset = pw_assets; asset->path; asset++)
        if (strcmp(asset->path, path) == 0)
            return asset->text;
    g_error("%s is not in WEB_ASSETS", path);
}

static void append_assets(GString *text, const char *const *paths, const char *suffix)
{
    for (; *paths; paths++)
        for (const struct pw_asset *asset = pw_assets; asset->path; asset++)
            if (g_str_has_prefix(asset->path, *paths) && g_str_has_suffix(asset->path, suffix))
                g_string_append(text, asset->text);
}

static char *joined_assets(const char *const *own, const char *suffix)
{
    GString *text = g_string_new(NULL);
    append_assets(text, first_assets, suffix);
    append_assets(text, own, suffix);
    append_assets(text, last_assets, suffix);
    return g_string_free(text, FALSE);
}

/* As a content security policy names a script. */
static char *hash_of(const char *script)
{
    guint8 digest[32];
    gsize size = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)script, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

/* Without a '<', nothing in the data can end its element. JSON has one only inside strings. */
static int write_data(const char *text, size_t size, void *out)
{
    for (const char *at = text; at < text + size; at++)
        if (*at == '<')
            fputs(ESCAPED_BRACKET, out);
        else
            putc(*at, out);
    return 0;
}

void pw_page_write(const char *const *assets, const json_t *data, FILE *out)
{
    g_autofree char *style = joined_assets(assets, ".css");
    g_autofree char *script = joined_assets(assets, ".js"), *hash = hash_of(script);
    /* Split at "@", the template alternates between text and the names of its @slots@. */
    g_auto(GStrv) parts = g_strsplit(asset_text(PW_WEB "page.html"), "@", -1);
    for (int i = 0; parts[i]; i++) {
        if (i % 2 == 0)
            fputs(parts[i], out);
        else if (strcmp(parts[i], "style") == 0)
            fputs(style, out);
        else if (strcmp(parts[i], "script") == 0)
            fputs(script, out);
        else if (strcmp(parts[i], "hash") == 0)
            fputs(hash, out);
        else
            json_dump_callback(data, write_data, out, JSON_FLAGS);
    }
}

static int count_data(const char *text, size_t size, void *total)
{
    for (const char *at = text; at < text + size; at++)
        *(size_t *)total += *at == '<' ? strlen(ESCAPED_BRACKET) : 1;
    return 0;
}

size_t pw_page_size_of(const json_t *value)
{
    size_t size = 0;
    json_dump_callback(value, count_data, &size, JSON_FLAGS);
    return size;
}

static void shorten_text(json_t *value)
{
    const char *text = json_string_value(value);
    glong length = g_utf8_strlen(text, -1);
    if (length <= LONGEST_TEXT)
        return;
    g_autofree char *start = g_utf8_substring(text, 0, LONGEST_TEXT / 2);
    g_autofree char *shorter = g_strconcat(
        start, "\u2026", g_utf8_offset_to_pointer(text, length - LONGEST_TEXT / 2 + 1), NULL);
    json_string_set(value, shorter);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a page's data, which is a few levels */
void pw_page_shorten(json_t *value)
{
    if (json_is_string(value))
        shorten_text(value);
    for (size_t i = 0; i < json_array_size(value); i++)
        pw_page_shorten(json_array_get(value, i));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        pw_page_shorten(json_object_iter_value(at));
}

json_t *pw_page_shortened(json_t *value)
{
    pw_page_shorten(value);
    return value;
}
