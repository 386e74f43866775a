/* The data of waits.js: the longest waits and their causes, and file I/O and sleep. */
#include "analysis/figures/sites.h"
#include "analysis/figures/sorting.h"
#include "analysis/figures/waits/causes.h"
#include "analysis/figures/waits/io.h"
#include "analysis/report/html/views.h"
#include "analysis/report/json/sites.h"
#include "analysis/report/json/waits.h"

enum { MOST_CAUSES = 300, MOST_RANKS = 256, MOST_IO_ROWS = 100 };

static json_t *cause_json(const struct pw_job *job, const int *positions,
                          const struct pw_job_wait *wait)
{
    const struct pw_job_site *sites = (const void *)job->sites->data;
    json_t *object = json_pack(
        "{si ss ss so ss ss? ss?}", "site", positions[wait->site], "site_name",
        pw_site_name(&sites[wait->site]), "kind", wait->kind, "rank",
        wait->cause_rank < 0 ? json_null() : json_integer(wait->cause_rank), "phase",
        pw_cause_phase_name(job, wait), "function", pw_cause_function(job, wait), "next_call",
        wait->cause_next_site < 0 ? NULL : pw_site_name(&sites[wait->cause_next_site]));
    return pw_json_set_amount(object, wait->seconds, wait->joules);
}

static json_t *rank_json(const void *row)
{
    const struct pw_job_rank_wait *rank = row;
    json_t *object = json_pack("{si so so}", "rank", rank->rank, "caused_seconds",
                               pw_json_number(rank->caused_seconds), "caused_joules",
                               pw_json_number(rank->caused_joules));
    return pw_json_set_amount(object, rank->seconds, rank->joules);
}

void pw_waits_view(json_t *data, const struct pw_job *job,
                   const struct pw_request *request G_GNUC_UNUSED)
{
    if (job->waits.rows->len == 0)
        return;
    g_autoptr(GArray) causes = pw_sum_waits(job, job->waits.rows, PW_BY_CAUSE);
    g_autoptr(GArray) ranks =
        pw_top_rows(job->waits.ranks, offsetof(struct pw_job_rank_wait, caused_joules), MOST_RANKS);
    g_autofree int *positions = pw_site_positions(job);
    json_t *rows = json_array(), *waits = pw_waiting_json(job);
    for (guint i = 0; i < MIN(causes->len, MOST_CAUSES); i++)
        json_array_append_new(rows,
                              cause_json(job, positions, PW_ROW(struct pw_job_wait, causes, i)));
    waits = json_is_object(waits) ? waits : json_object();
    pw_json_set(waits, "causes", pw_listing(rows, causes->len));
    pw_json_set(waits, "ranks",
                pw_listing(pw_rows_json(ranks, MOST_RANKS, rank_json), job->waits.ranks->len));
    pw_json_set(waits, "sampled", json_string(pw_snapshots_line(job)));
    pw_json_set(data, "waits", waits);
}

void pw_io_view(json_t *data, const struct pw_job *job,
                const struct pw_request *request G_GNUC_UNUSED)
{
    if (job->waits.io->len == 0)
        return;
    g_autoptr(GArray) totals = pw_io_by_site(job);
    g_autoptr(GArray) parts = pw_io_parts(job, false);
    json_t *place_rows = json_array(), *part_rows = json_array();
    for (guint i = 0; i < MIN(totals->len, MOST_IO_ROWS); i++) {
        const struct pw_io_total *total = PW_ROW(struct pw_io_total, totals, i);
        json_t *object = pw_io_total_json(job, total);
        pw_json_set(object, "name",
                    json_string(pw_io_label(pw_io_site_of(job, total->sum.site), 72)));
        json_array_append_new(place_rows, object);
    }
    pw_sort_falling(parts, offsetof(struct pw_job_io, seconds));
    for (guint i = 0; i < MIN(parts->len, MOST_IO_ROWS); i++) {
        const struct pw_job_io *part = PW_ROW(struct pw_job_io, parts, i);
        json_t *object = pw_io_part_json(job, part);
        pw_json_set(object, "name", json_string(pw_io_part_name(job, part)));
        json_array_append_new(part_rows, object);
    }
    pw_json_set(data, "io",
                json_pack("{so so}", "places", pw_listing(place_rows, totals->len), "parts",
                          pw_listing(part_rows, parts->len)));
}
