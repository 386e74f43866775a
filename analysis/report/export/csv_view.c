#include "analysis/report/export/csv_view.h"

#include "analysis/figures/figures.h"

void pw_end_table_row(struct pw_csv_table *table, double joules)
{
    const struct pw_job *job = table->job;
    pw_csv_footprint(&table->csv, joules, &table->request->tariff);
    TEXT("job", job->id);
    TEXT("energy_kind", job->energy_kind);
    NUMBER("job_energy_delay_joule_seconds", job->joules * job->seconds);
    NUMBER("job_overhead_share", table->overhead_share);
    pw_csv_end_row(&table->csv);
}

void pw_add_energy_cells(struct pw_csv_table *table, double seconds, double joules,
                         double error_joules)
{
    NUMBER("seconds", seconds);
    NUMBER("joules", joules);
    NUMBER("joules_error", error_joules);
}

void pw_add_region_cells(struct pw_csv_table *table, int region)
{
    const GArray *regions = table->job->regions;
    bool has_region = table->csv.has_names && region >= 0;
    g_autofree char *path = pw_region_path_text(regions, has_region ? region : -1);
    TEXT("region", has_region ? PW_ROW(struct pw_job_region, regions, region)->name : "");
    TEXT("path", path);
}
