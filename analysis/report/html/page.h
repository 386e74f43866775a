/* page.h - one HTML file that needs no other: the template, styles, scripts and data.
 *
 * Text from a run reaches the page as JSON only, and scripts put it into text nodes. The page's
 * policy lets no other script run, and lets nothing be fetched. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#define PW_WEB "analysis/report/web/"

/* The files that the makefiles list in WEB_ASSETS. Ends with a NULL path. */
extern const struct pw_asset {
    const char *path, *text;
} pw_assets[];

/* `assets` are paths of .css and .js files as in WEB_ASSETS, or of folders of them, and end with
 * NULL. They follow those that all pages share. The scripts find `data` under that name. */
void pw_page_write(const char *const *assets, const json_t *data, FILE *out);

/* The bytes that a part of the data takes. */
size_t pw_page_size_of(const json_t *value);

/* Cuts the middle out of all long text inside a value, so that a page's size has a bound. */
void pw_page_shorten(json_t *value);
json_t *pw_page_shortened(json_t *value); /* the same, and returns the value */
