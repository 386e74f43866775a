#include "analysis/aggregate/site_totals.h"

#include "analysis/aggregate/matrices.h"
#include "analysis/attribute/sites/site_index.h"

/* Of all ranks together. In a large job each rank keeps its share of these, the largest first. */
enum { MOST_RANK_SITES = 1 << 18, LEAST_SITES_PER_RANK = 4 };

struct pw_site_totals {
    struct pw_site_index index;
    struct pw_matrices *matrices;
    GArray *rows; /* int, by the latest node's row */
};

struct pw_site_totals *pw_site_totals_create(struct pw_job *job)
{
    struct pw_site_totals *totals = g_new(struct pw_site_totals, 1);
    pw_site_index_init(&totals->index, job);
    totals->matrices = pw_matrices_create();
    totals->rows = PW_ARRAY_OF(int);
    return totals;
}

int pw_site_totals_row(const struct pw_site_totals *totals, int node_row)
{
    return *PW_ROW(int, totals->rows, node_row);
}

static void add_sites(struct pw_site_totals *totals, const struct pw_job *node_job)
{
    struct pw_site_index *index = &totals->index;
    g_array_set_size(totals->rows, 0);
    PW_EACH (const struct pw_job_site, own, node_job->sites) {
        int row = pw_site_row(index, own);
        struct pw_job_site *sum = PW_ROW(struct pw_job_site, index->job->sites, row);
        PW_ADD_SITE_FIGURES(sum, own);
        sum->rank_count += own->rank_count;
        g_array_append_val(totals->rows, row);
    }
    PW_EACH (const struct pw_job_site_place, own, node_job->site_places)
        pw_site_place_of(index, PW_ROW(struct pw_job_site, node_job->sites, own->site)->call,
                         &(struct pw_site_module){own->path, own->identity}, own->offset)
            ->site = pw_site_totals_row(totals, own->site);
    PW_EACH (const struct pw_job_site_size, own, node_job->site_sizes)
        pw_add_site_size(index,
                         &(struct pw_job_site_size){pw_site_totals_row(totals, own->site),
                                                    own->size_class, own->messages, own->bytes});
}

static int by_rank(const void *left, const void *right)
{
    return ((const struct pw_job_rank_site *)left)->rank -
           ((const struct pw_job_rank_site *)right)->rank;
}

static int by_rank_and_energy(const void *left, const void *right)
{
    const struct pw_job_rank_site *a = left, *b = right;
    return a->rank != b->rank ? by_rank(a, b) : (a->joules < b->joules) - (a->joules > b->joules);
}

static void add_rank_sites(struct pw_site_totals *totals, const struct pw_job *node_job)
{
    struct pw_job *job = totals->index.job;
    int most = MAX(MOST_RANK_SITES / MAX(job->rank_count, 1), LEAST_SITES_PER_RANK);
    int rank = -1, count = 0;
    g_autoptr(GArray) parts = PW_ARRAY_OF(struct pw_job_rank_site);
    g_array_append_vals(parts, node_job->rank_sites->data, node_job->rank_sites->len);
    g_array_sort(parts, by_rank_and_energy);
    PW_EACH (struct pw_job_rank_site, part, parts) {
        count = part->rank == rank ? count + 1 : 0;
        rank = part->rank;
        part->site = count < most ? pw_site_totals_row(totals, part->site) : -1;
        if (count <= most)
            g_array_append_vals(job->rank_sites, part, 1);
        else
            PW_ADD_SITE_FIGURES(
                PW_ROW(struct pw_job_rank_site, job->rank_sites, job->rank_sites->len - 1), part);
    }
}

void pw_site_totals_add(struct pw_site_totals *totals, const struct pw_job *node_job)
{
    add_sites(totals, node_job);
    add_rank_sites(totals, node_job);
    pw_matrices_add(totals->matrices, node_job);
}

static int by_site_and_class(const void *left, const void *right)
{
    const struct pw_job_site_size *a = left, *b = right;
    return a->site != b->site ? a->site - b->site : a->size_class - b->size_class;
}

void pw_site_totals_finish(struct pw_site_totals *totals)
{
    struct pw_job *job = totals->index.job;
    g_array_sort(job->rank_sites, by_rank);
    g_array_sort(job->site_sizes, by_site_and_class);
    pw_matrices_finish(totals->matrices, job);
    pw_site_index_clear(&totals->index);
    g_array_unref(totals->rows);
    g_free(totals);
}
