#include "analysis/aggregate/wait_totals.h"

#include "analysis/waits/estimates.h"
#include "analysis/waits/io_sites.h"

struct pw_wait_totals {
    struct pw_job *job;
    struct pw_wait_evidence evidence;
    GHashTable *io_numbering;
};

struct pw_wait_totals *pw_wait_totals_create(struct pw_job *job)
{
    struct pw_wait_totals *totals = g_new(struct pw_wait_totals, 1);
    *totals = (struct pw_wait_totals){job, .io_numbering = pw_numbering_create()};
    pw_object_init(&totals->evidence, &pw_wait_evidence_schema);
    return totals;
}

/* Returns the job's row for each of the node's io_sites, which the caller frees. */
static int *add_io(struct pw_wait_totals *totals, const struct pw_job *node_job, const int *regions)
{
    struct pw_job_waits *all = &totals->job->waits;
    const GArray *own_sites = node_job->waits.io_sites;
    int *sites = g_new0(int, own_sites->len + 1);
    for (guint i = 0; i < own_sites->len; i++)
        sites[i] = pw_io_site_row(all->io_sites, totals->io_numbering,
                                  PW_ROW(struct pw_job_io_site, own_sites, i));
    PW_EACH (const struct pw_job_io, own, node_job->waits.io) {
        struct pw_job_io io = *own;
        io.region = own->region < 0 ? -1 : regions[own->region];
        io.site = sites[own->site];
        g_array_append_val(all->io, io);
    }
    return sites;
}

void pw_wait_totals_add(struct pw_wait_totals *totals, struct pw_job_index *index,
                        const struct pw_site_totals *sites, const struct pw_node_result *result)
{
    const struct pw_job *node_job = result->job;
    g_autofree int *regions = g_new0(int, node_job->regions->len + 1);
    g_autofree int *phases = g_new0(int, node_job->phases->len + 1);
    g_autofree int *site_rows = g_new0(int, node_job->sites->len + 1);
    for (guint i = 0; i < node_job->regions->len; i++) {
        const struct pw_job_region *own = PW_ROW(struct pw_job_region, node_job->regions, i);
        regions[i] = pw_region_row(index, own->parent < 0 ? -1 : regions[own->parent], own->name);
    }
    for (guint i = 0; i < node_job->phases->len; i++) {
        const struct pw_job_phase *own = PW_ROW(struct pw_job_phase, node_job->phases, i);
        phases[i] = pw_phase_row(index, own->region < 0 ? -1 : regions[own->region], own->call);
    }
    for (guint i = 0; i < node_job->sites->len; i++)
        site_rows[i] = pw_site_totals_row(sites, (int)i);
    g_autofree int *io_sites = add_io(totals, node_job, regions);
    struct pw_node_rows rows = {(int)totals->job->nodes->len - 1, phases, site_rows, io_sites};
    pw_wait_evidence_add(&totals->evidence, &result->waits, &rows);
}

static int by_rank(const void *left, const void *right)
{
    return ((const struct pw_job_io *)left)->rank - ((const struct pw_job_io *)right)->rank;
}

void pw_wait_totals_finish(struct pw_wait_totals *totals)
{
    g_array_sort(totals->job->waits.io, by_rank);
    pw_estimate_waits(totals->job, &totals->evidence);
    pw_object_clear(&totals->evidence, &pw_wait_evidence_schema);
    g_hash_table_unref(totals->io_numbering);
    g_free(totals);
}
