/* tables.h - the tables of the CSV export, for formats that hold all of them at once. */
#pragma once

#include "analysis/report/export/csv_row.h"
#include "analysis/report/report.h"

/* A plural such as "ranks"; NULL after the last. */
const char *pw_table_name(size_t index);

/* The first row is only for the names and types of its cells. */
void pw_write_table(const struct pw_job *job, const struct pw_request *request, size_t index,
                    struct pw_cell_sink *sink);
