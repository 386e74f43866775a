/* stream.h - writes one JSON object a piece at a time, as jansson would write the whole.
 *
 * A key is NULL for an item of a list. Each call takes over its json_t. */
#pragma once

#include "analysis/report/json/objects.h"

#include <stdio.h>

/* Start with all but `out` zero. Without that, the object is kept for pw_stream_take. */
struct pw_json_stream {
    FILE *out;
    GString *text; /* that is yet to be written */
    int depth;
    bool has_member, is_in_list;
};

/* With a NULL value, the key is left out. */
void pw_stream_value(struct pw_json_stream *stream, const char *key, json_t *value);

/* A list in the outermost object, which ends at that object's next key. */
void pw_stream_list(struct pw_json_stream *stream, const char *key);
void pw_stream_item(struct pw_json_stream *stream, json_t *value);

/* A whole list, with an item for each row. */
void pw_stream_rows(struct pw_json_stream *stream, const char *key, const GArray *table,
                    pw_row_to_json *to_json);

/* For what comes by the million, since making a json_t takes several times as long as writing it.
 * The brackets are those of JSON. A number that is not finite, and NULL for a text, become null. */
void pw_stream_open(struct pw_json_stream *stream, const char *key, char bracket);
void pw_stream_close(struct pw_json_stream *stream, char bracket);
void pw_stream_number(struct pw_json_stream *stream, const char *key, double value);
void pw_stream_integer(struct pw_json_stream *stream, const char *key, int64_t value);
void pw_stream_text(struct pw_json_stream *stream, const char *key, const char *text);

/* Adds the keys of an object to the one that is open. */
void pw_stream_members(struct pw_json_stream *stream, json_t *object);

/* One of these ends a stream, after at least one key. */
void pw_stream_end(struct pw_json_stream *stream);
json_t *pw_stream_take(struct pw_json_stream *stream);
