#include "analysis/report/export/csv_row.h"

#include "common/text/escape.h"

static void add_cell(struct pw_csv *csv, const struct pw_table_cell *cell)
{
    if (csv->sink) {
        csv->sink->add_cell(csv->sink, cell);
        return;
    }
    csv->row = csv->row ? g_string_append_c(csv->row, ',') : g_string_new(NULL);
    if (!csv->has_names)
        pw_append_csv(csv->row, cell->name);
    else if (cell->type == PW_TEXT_CELL || cell->type == PW_FLAG_CELL)
        pw_append_csv(csv->row, cell->text);
    else
        pw_append_number(csv->row, cell->number);
}

void pw_csv_text(struct pw_csv *csv, const char *name, const char *value)
{
    add_cell(csv, &(struct pw_table_cell){PW_TEXT_CELL, name, value ? value : ""});
}

void pw_csv_flag(struct pw_csv *csv, const char *name, bool value)
{
    add_cell(csv, &(struct pw_table_cell){PW_FLAG_CELL, name, value ? "true" : "false", value});
}

void pw_csv_number(struct pw_csv *csv, const char *name, double value)
{
    add_cell(csv, &(struct pw_table_cell){PW_NUMBER_CELL, name, .number = value});
}

void pw_csv_count(struct pw_csv *csv, const char *name, double value)
{
    add_cell(csv, &(struct pw_table_cell){PW_COUNT_CELL, name, .number = value});
}

void pw_csv_footprint(struct pw_csv *csv, double joules, const struct pw_tariff *tariff)
{
    struct pw_footprint footprint = pw_footprint_of(joules, 0, tariff);
    pw_csv_number(csv, "kwh", footprint.kwh);
    pw_csv_number(csv, "co2e_grams", footprint.co2e_grams);
    pw_csv_number(csv, "cost", footprint.cost);
}

void pw_csv_end_row(struct pw_csv *csv)
{
    if (csv->sink) {
        csv->sink->end_row(csv->sink);
    } else {
        fprintf(csv->out, "%s\n", csv->row->str);
        g_string_free(g_steal_pointer(&csv->row), TRUE);
    }
    csv->has_names = true;
}
