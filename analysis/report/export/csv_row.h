/* csv_row.h - writes CSV so that a column's name and its value stand together in the code.
 *
 * The first row gives the names, and its values are ignored. */
#pragma once

#include "analysis/figures/totals.h"

#include <stdio.h>

enum pw_cell_type { PW_TEXT_CELL, PW_FLAG_CELL, PW_COUNT_CELL, PW_NUMBER_CELL };

struct pw_table_cell {
    enum pw_cell_type type;
    const char *name, *text; /* valid only during the call */
    double number;           /* 0 or 1 for a flag */
};

/* Takes the cells in place of a CSV file, with their types. */
struct pw_cell_sink {
    void (*add_cell)(struct pw_cell_sink *sink, const struct pw_table_cell *cell);
    void (*end_row)(struct pw_cell_sink *sink);
};

/* Start with all but `out` or `sink` zero. */
struct pw_csv {
    FILE *out;
    struct pw_cell_sink *sink;
    GString *row;
    bool has_names;
};

void pw_csv_text(struct pw_csv *csv, const char *name, const char *value);
void pw_csv_flag(struct pw_csv *csv, const char *name, bool value);

/* The field is empty if the value is not finite. A count is a whole number. */
void pw_csv_number(struct pw_csv *csv, const char *name, double value);
void pw_csv_count(struct pw_csv *csv, const char *name, double value);

/* kwh, co2e_grams and cost. */
void pw_csv_footprint(struct pw_csv *csv, double joules, const struct pw_tariff *tariff);

void pw_csv_end_row(struct pw_csv *csv);
