#include "analysis/ledger/table.h"

#include "analysis/report/export/csv_row.h"
#include "analysis/report/html/page.h"
#include "analysis/report/json/stream.h"
#include "analysis/report/text/terminal.h"
#include "common/text/escape.h"

enum { MOST_ROWS_ON_A_PAGE = 5000, MOST_TEXT_COLUMNS = 40, LEAST_TEXT_COLUMNS = 12, GAP = 2 };

static void destroy_table(void *data)
{
    struct pw_ledger_table *table = data;
    g_array_unref(table->columns);
    g_array_unref(table->rows);
    g_free(table->context);
    g_free(table);
}

struct pw_ledger_report *pw_ledger_report_create(const char *command)
{
    struct pw_ledger_report *report = g_new(struct pw_ledger_report, 1);
    *report = (struct pw_ledger_report){
        json_pack("{si ss}", "format_version", 1, "command", command), g_string_new(NULL),
        json_array(), json_array(), g_ptr_array_new_with_free_func(destroy_table)};
    return report;
}

void pw_ledger_report_destroy(struct pw_ledger_report *report)
{
    if (!report)
        return;
    json_decref(report->facts);
    g_string_free(report->heading, TRUE);
    json_decref(report->lines);
    json_decref(report->warnings);
    g_ptr_array_unref(report->tables);
    g_free(report);
}

void pw_ledger_report_say(struct pw_ledger_report *report, const char *label, const char *format,
                          ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    pw_add_labelled(report->heading, label, PW_ANY_LINES, "%s", text);
    json_array_append_new(report->lines, json_pack("[s o]", label, pw_json_text(text)));
}

struct pw_ledger_table *pw_ledger_report_add_table(struct pw_ledger_report *report, const char *id,
                                                   const char *title,
                                                   const struct pw_column *columns, GArray *rows,
                                                   pw_ledger_row_json *row_json, void *context)
{
    struct pw_ledger_table *table = g_new(struct pw_ledger_table, 1);
    *table = (struct pw_ledger_table){id,   title,    "",     PW_ARRAY_OF(struct pw_column),
                                      rows, row_json, context};
    for (; columns->key; columns++)
        g_array_append_vals(table->columns, columns, 1);
    g_ptr_array_add(report->tables, table);
    return table;
}

#define EACH_TABLE(table, report)                                                              \
    for (guint table##_at = 0; table##_at < (report)->tables->len; table##_at++)               \
        for (const struct pw_ledger_table *table = (report)->tables->pdata[table##_at]; table; \
             table = NULL)

static json_t *row_at(const struct pw_ledger_table *table, size_t index)
{
    size_t size = g_array_get_element_size(table->rows);
    return table->row_json(table->rows->data + index * size, table->context);
}

static const char *text_in(const json_t *row, const struct pw_column *column)
{
    const json_t *value = json_object_get(row, column->key);
    return json_is_string(value)     ? json_string_value(value)
           : column->is_key && value ? PW_NO_KEY
                                     : "";
}

static double number_in(const json_t *row, const struct pw_column *column)
{
    const json_t *value = json_object_get(row, column->key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

/* Text. */

static void append_figure(GString *out, double value, enum pw_column_kind kind)
{
    double size = fabs(value);
    if (isnan(value))
        g_string_append_c(out, '-');
    else if (kind == PW_JOULES_COLUMN || kind == PW_WATTS_COLUMN)
        pw_append_si(out, value, kind == PW_JOULES_COLUMN ? "J" : "W");
    else if (kind == PW_GRAMS_COLUMN)
        pw_append_si(out, size >= 999500 ? value / 1e6 : value, size >= 999500 ? "t" : "g");
    else if (kind == PW_SHARE_COLUMN)
        g_string_append_printf(out, "%.0f%%", 100 * value);
    else if (kind == PW_MONEY_COLUMN)
        g_string_append_printf(out, size >= 0.1 || size == 0 ? "%.2f" : "%.2g", value);
    else
        g_string_append_printf(out, kind == PW_COUNT_COLUMN || size >= 99.95 ? "%.0f" : "%.3g",
                               value);
}

const char *pw_ledger_figure(double value, enum pw_column_kind kind)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_figure(text, value, kind);
    return g_intern_string(text->str);
}

/* With row NULL, the column's title. */
static const char *cell_of(const json_t *row, const struct pw_column *column, GString *scratch)
{
    if (!row || column->kind == PW_TEXT_COLUMN)
        return row ? text_in(row, column) : column->title;
    append_figure(g_string_truncate(scratch, 0), number_in(row, column), column->kind);
    return scratch->str;
}

static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += 1 + g_unichar_iswide(g_utf8_get_char(text));
    return width;
}

static void widen_for(const GArray *columns, const json_t *row, int *widths)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    PW_EACH (const struct pw_column, column, columns) {
        int width = column->title ? width_of(cell_of(row, column, scratch)) : 0;
        *widths = MAX(*widths, MIN(width, MOST_TEXT_COLUMNS));
        widths++;
    }
}

/* Names give way, down to a length that still tells them apart. Figures are never cut. */
static void narrow_to_screen(const GArray *columns, int *widths)
{
    for (;;) {
        int total = -GAP, *widest = NULL;
        for (guint i = 0; i < columns->len; i++) {
            total += widths[i] ? widths[i] + GAP : 0;
            if (PW_ROW(struct pw_column, columns, i)->kind == PW_TEXT_COLUMN &&
                widths[i] > (widest ? *widest : LEAST_TEXT_COLUMNS))
                widest = &widths[i];
        }
        if (total <= PW_COLUMNS || !widest)
            return;
        --*widest;
    }
}

static void print_row(const GArray *columns, const json_t *row, const int *widths, FILE *out)
{
    g_autoptr(GString) line = g_string_new(NULL), scratch = g_string_new(NULL);
    PW_EACH (const struct pw_column, column, columns) {
        int width = *widths++;
        if (!column->title)
            continue;
        g_string_append_printf(line, "%*s", line->len ? GAP : 0, "");
        if (column->kind == PW_TEXT_COLUMN)
            pw_append_fitted(line, cell_of(row, column, scratch), width);
        else
            g_string_append_printf(line, "%*s", width, cell_of(row, column, scratch));
    }
    fprintf(out, "%s\n", g_strchomp(line->str));
}

static void print_table(const struct pw_ledger_table *table, const json_t *total, FILE *out)
{
    g_autofree int *widths = g_new0(int, table->columns->len);
    widen_for(table->columns, NULL, widths);
    widen_for(table->columns, total, widths);
    for (guint i = 0; i < table->rows->len; i++) {
        json_auto_t *row = row_at(table, i);
        widen_for(table->columns, row, widths);
    }
    narrow_to_screen(table->columns, widths);
    print_row(table->columns, NULL, widths, out);
    for (guint i = 0; i < table->rows->len; i++) {
        json_auto_t *row = row_at(table, i);
        print_row(table->columns, row, widths, out);
    }
    if (total)
        print_row(table->columns, total, widths, out);
}

void pw_ledger_text(const struct pw_ledger_report *report, FILE *out)
{
    fputs(report->heading->str, out);
    EACH_TABLE(table, report)
    {
        if (table->is_for_programs)
            continue;
        json_auto_t *total =
            table->rows->len > 1 ? json_copy(json_object_get(report->facts, "total")) : NULL;
        if (total)
            pw_json_set(total, PW_ROW(struct pw_column, table->columns, 0)->key,
                        json_string("(all)"));
        fputc('\n', out);
        if (*table->remark)
            fprintf(out, "%s%s\n", table->title, table->rows->len ? "" : ": none");
        if (table->rows->len)
            print_table(table, total, out);
        else if (!*table->remark)
            fputs("No run matches\n", out);
    }
}

/* CSV and JSON. */

static GArray *all_columns(const struct pw_ledger_report *report)
{
    GArray *columns = PW_ARRAY_OF(struct pw_column);
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    EACH_TABLE(table, report)
    PW_EACH (const struct pw_column, column, table->columns)
        if (g_hash_table_add(keys, (void *)column->key))
            g_array_append_vals(columns, column, 1);
    return columns;
}

static void write_csv_row(struct pw_csv *csv, const GArray *columns, const json_t *row)
{
    PW_EACH (const struct pw_column, column, columns) {
        if (column->kind == PW_TEXT_COLUMN)
            pw_csv_text(csv, column->key, text_in(row, column));
        else
            pw_csv_number(csv, column->key, number_in(row, column));
    }
    pw_csv_end_row(csv);
}

void pw_ledger_csv(const struct pw_ledger_report *report, FILE *out)
{
    g_autoptr(GArray) columns = all_columns(report);
    struct pw_csv csv = {out};
    write_csv_row(&csv, columns, NULL);
    EACH_TABLE(table, report)
    for (guint i = 0; i < table->rows->len; i++) {
        json_auto_t *row = row_at(table, i);
        write_csv_row(&csv, columns, row);
    }
}

void pw_ledger_json(const struct pw_ledger_report *report, FILE *out)
{
    struct pw_json_stream stream = {out};
    const char *key;
    json_t *value;
    json_object_foreach(report->facts, key, value)
        pw_stream_value(&stream, key, json_incref(value));
    pw_stream_list(&stream, "rows");
    EACH_TABLE(table, report)
    for (guint i = 0; i < table->rows->len; i++)
        pw_stream_item(&stream, row_at(table, i));
    pw_stream_value(&stream, "warnings", json_incref(report->warnings));
    pw_stream_end(&stream);
}

/* The page. */

static json_t *table_json(const struct pw_ledger_table *table)
{
    json_t *columns = json_array(), *rows = json_array();
    PW_EACH (const struct pw_column, column, table->columns)
        if (column->title)
            json_array_append_new(columns, json_pack("{ss ss si sb}", "key", column->key, "title",
                                                     column->title, "kind", column->kind, "is_key",
                                                     column->is_key));
    for (guint i = 0; i < MIN(table->rows->len, MOST_ROWS_ON_A_PAGE); i++)
        json_array_append_new(rows, row_at(table, i));
    pw_page_shorten(rows);
    return json_pack("{ss ss ss sb so so si}", "id", table->id, "title", table->title, "remark",
                     table->remark, "is_timeline", table->is_timeline, "columns", columns, "rows",
                     rows, "row_count", table->rows->len);
}

void pw_ledger_html(const struct pw_ledger_report *report, FILE *out)
{
    static const char *const assets[] = {"analysis/ledger/web/ledger.js", NULL};
    json_t *tables = json_array();
    EACH_TABLE(table, report)
    json_array_append_new(tables, table_json(table));
    json_auto_t *data = json_copy(report->facts);
    pw_json_set(data, "lines", json_incref(report->lines));
    pw_json_set(data, "warnings", json_incref(report->warnings));
    pw_json_set(data, "tables", tables);
    pw_page_write(assets, data, out);
}
