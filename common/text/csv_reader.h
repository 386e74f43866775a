/* csv_reader.h - tables over time, as people export them from spreadsheets and dashboards.
 *
 * The header decides the separator: a comma, a semicolon, a tab, a bar or spaces. Lines above it
 * are passed over. A value that could be read in two ways is settled by the rest of its column, or
 * refused. Errors name the file and the line. */
#pragma once

#include "common/text/timestamp.h"

struct pw_csv_reader;

/* Whether these cells, which end with NULL, are the header. */
typedef bool pw_csv_header_test(char *const *names, void *context);

/* The whole of a file or a pipe, as text without a byte order mark. The caller frees it. */
char *pw_read_table_file(const char *path, struct pw_error *error);

/* Takes the text. `expected` completes "no line names ...". */
struct pw_csv_reader *pw_csv_create(char *text, const char *path, pw_csv_header_test *is_header,
                                    void *context, const char *expected, struct pw_error *error);

/* Both in one. */
struct pw_csv_reader *pw_csv_open(const char *path, pw_csv_header_test *is_header, void *context,
                                  const char *expected, struct pw_error *error);

void pw_csv_destroy(struct pw_csv_reader *csv);
typedef struct pw_csv_reader pw_csv_reader;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pw_csv_reader, pw_csv_destroy)

/* 1 for a row and 0 at the end. Passes over empty lines, comments and repeats of the header. */
int pw_csv_next(struct pw_csv_reader *csv, struct pw_error *error);

/* Trimmed, and empty past the row's end. It lasts until the next row. */
const char *pw_csv_cell(const struct pw_csv_reader *csv, int column);
int pw_csv_line(const struct pw_csv_reader *csv);

/* Whether the cell is empty, or has a word such as NaN or N/A. */
bool pw_csv_is_missing(const struct pw_csv_reader *csv, int column);

/* *unit is the text after the number or before it, and lasts until the next call. With unit NULL
 * there must be none. */
int pw_csv_read_number(struct pw_csv_reader *csv, int column, double *value, const char **unit,
                       struct pw_error *error);

/* zone is as in pw_time_hints. A cell may hold a span, "A - B", unless end_seconds is NULL; without
 * one, *end_seconds is NaN. */
int pw_csv_time(struct pw_csv_reader *csv, int column, GTimeZone *zone, double *unix_seconds,
                double *end_seconds, struct pw_error *error);

/* The same for a text that the caller has made of that cell, and perhaps others. */
int pw_csv_time_of(struct pw_csv_reader *csv, int column, const char *text, GTimeZone *zone,
                   double *unix_seconds, struct pw_error *error);

/* As pw_fail, after the file's name and the line. */
int pw_csv_fail(const struct pw_csv_reader *csv, struct pw_error *error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
