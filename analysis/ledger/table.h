/* table.h - what a ledger command has to show, and its four formats. */
#pragma once

#include "common/text/json.h"

#include <stdbool.h>
#include <stdio.h>

/* The page knows these by their number. */
enum pw_column_kind {
    PW_TEXT_COLUMN,
    PW_COUNT_COLUMN,
    PW_AMOUNT_COLUMN, /* in the unit that its title names */
    PW_MONEY_COLUMN,
    PW_JOULES_COLUMN,
    PW_WATTS_COLUMN,
    PW_GRAMS_COLUMN,
    PW_SHARE_COLUMN,
};

/* What stands for a key that a run lacks, except in JSON, where that is null. */
#define PW_NO_KEY "(none)"

struct pw_column {
    const char *key;
    const char *title; /* NULL if only CSV and JSON have it */
    enum pw_column_kind kind;
    bool is_key; /* rows are grouped by it */
};

/* An object with the keys of the table's columns. Rows become JSON one at a time. */
typedef json_t *pw_ledger_row_json(const void *row, const void *context);

struct pw_ledger_table {
    const char *id, *title, *remark;
    GArray *columns, *rows;
    pw_ledger_row_json *row_json;
    void *context;
    bool is_for_programs; /* text leaves it out */
    bool is_timeline;     /* the page draws it as such */
};

struct pw_ledger_report {
    json_t *facts;     /* the keys of its JSON beside rows and warnings; "total" is like a row */
    GString *heading;  /* for text */
    json_t *lines;     /* the same as [label, text], for the page */
    json_t *warnings;  /* texts */
    GPtrArray *tables; /* in CSV and JSON, their rows make one list */
};

struct pw_ledger_report *pw_ledger_report_create(const char *command);
void pw_ledger_report_destroy(struct pw_ledger_report *report);
typedef struct pw_ledger_report pw_ledger_report;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pw_ledger_report, pw_ledger_report_destroy)

/* Adds a line to the heading. */
void pw_ledger_report_say(struct pw_ledger_report *report, const char *label, const char *format,
                          ...) G_GNUC_PRINTF(3, 4);

/* Copies the columns, which end with a NULL key. Takes over the rows, and the context, which may be
 * NULL and is freed with g_free. */
struct pw_ledger_table *pw_ledger_report_add_table(struct pw_ledger_report *report, const char *id,
                                                   const char *title,
                                                   const struct pw_column *columns, GArray *rows,
                                                   pw_ledger_row_json *row_json, void *context);

/* As text shows it. Interned. */
const char *pw_ledger_figure(double value, enum pw_column_kind kind);

typedef void pw_ledger_writer(const struct pw_ledger_report *report, FILE *out);
pw_ledger_writer pw_ledger_text, pw_ledger_csv, pw_ledger_json, pw_ledger_html;
